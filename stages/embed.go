package stages

import (
	"context"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/infer"
)

// newEmbedStage returns the stage that computes the vector of each example without a triage prediction.
func newEmbedStage(encoder embed.Encoder) Stage {
	return newBatchStage("embed", func(ctx context.Context, records ...*Record) error { return embedRecords(ctx, encoder, records...) })
}

// newBatchStage returns a stage that calls processRecords for entire batches, including their faulty records.
func newBatchStage(name string, processRecords func(context.Context, ...*Record) error) Stage {
	perRecordStage := NewRecordStage(name, func(ctx context.Context, record *Record) error { return processRecords(ctx, record) })
	return Stage{Name: perRecordStage.Name, ProcessBatch: func(ctx context.Context, batch []*Record) (err error) {
		defer func() {
			if recover() != nil { // retry one record at a time, so that only the cause of the panic is assigned a fault
				err = perRecordStage.ProcessBatch(ctx, batch)
			}
		}()
		return processRecords(ctx, batch...)
	}}
}

func embedRecords(ctx context.Context, encoder embed.Encoder, records ...*Record) error {
	var examples []*infer.Example
	var recordsByExample []*Record
	var texts []string
	for _, record := range records {
		if !record.isValidMessage() {
			continue
		}
		for i := range record.ListClassExamples() {
			if example := &record.ListClassExamples()[i]; example.TriagePrediction == nil {
				examples = append(examples, example)
				recordsByExample = append(recordsByExample, record)
				texts = append(texts, example.GetEncoderText())
			}
		}
	}
	embeddings, err := encoder.EmbedTexts(ctx, texts...)
	for i, embedding := range embeddings {
		examples[i].Vector = embedding.Vector
		if embedding.Truncated {
			recordsByExample[i].Result.Truncated = true
		}
	}
	return err
}

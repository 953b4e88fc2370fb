package export

import (
	"fmt"
	"io"

	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// A labelStudioWriter writes an array of tasks with predictions. The labeling interface must have a Text
// named "text", Choices named "label" and Labels named "spans". Sentences are regions of Labels named "label".
type labelStudioWriter struct {
	output    io.Writer
	schema    stages.OutputSchema
	separator string // precedes the next task
}

type jsonObject = map[string]any

func newLabelStudioWriter(output io.Writer, schema stages.OutputSchema) (Writer, error) {
	_, err := io.WriteString(output, "[")
	return &labelStudioWriter{output: output, schema: schema, separator: "\n"}, err
}

func (w *labelStudioWriter) WriteRecord(record *stages.Record) error {
	result := &record.Result
	task := jsonObject{"data": jsonObject{"id": result.ID, "text": result.Text}, "predictions": []jsonObject{w.buildPrediction(result)}}
	_, err := io.WriteString(w.output, w.separator+formatJSON(task))
	w.separator = ",\n"
	return err
}

// buildPrediction returns a prediction whose score is the minimum confidence of its regions.
func (w *labelStudioWriter) buildPrediction(result *stages.Result) jsonObject {
	regions := []jsonObject{}
	score := 1.0
	addRegion := func(controlName, controlType string, confidence float64, value jsonObject) {
		regions = append(regions, jsonObject{
			"id": fmt.Sprint("r", len(regions)), "from_name": controlName, "to_name": "text", "type": controlType, "score": confidence, "value": value,
		})
		score = min(score, confidence)
	}
	resultOffsets := tokenize.OffsetConverter{Text: result.Text, Unit: w.schema.OffsetUnit}
	charOffsets := tokenize.OffsetConverter{Text: result.Text, Unit: tokenize.Chars}
	newRangeValue := func(start int, text string, labels ...string) jsonObject {
		startByte, _ := resultOffsets.ConvertToBytes(start)
		return jsonObject{"start": charOffsets.ConvertFromBytes(startByte), "end": charOffsets.ConvertFromBytes(startByte + len(text)), "text": text, "labels": labels}
	}
	if result.Status == stages.Labeled {
		addRegion("label", "choices", result.Confidence, jsonObject{"choices": result.ListLabels()})
	} else if result.Status != "" {
		score = 0 // an unlabeled record sorts first for review
	}
	for _, sentence := range result.Sentences {
		if sentence.Status == stages.Labeled {
			addRegion("label", "labels", sentence.Confidence, newRangeValue(sentence.Start, sentence.Text, sentence.ListLabels()...))
		}
	}
	for _, span := range result.Spans {
		addRegion("spans", "labels", span.Confidence, newRangeValue(span.Start, span.Text, span.Label))
	}
	return jsonObject{"model_version": w.schema.ModelID, "score": score, "result": regions}
}

func (w *labelStudioWriter) Close() error {
	_, err := io.WriteString(w.output, "\n]\n")
	return err
}

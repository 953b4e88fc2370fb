package train

import (
	"context"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/model"
)

// openTokenEncoders implements infer.TrainingSet.OpenTokenEncoders.
func (t *trainer) openTokenEncoders(ctx context.Context) (encoders *infer.TokenEncoders, err error) {
	encoders, t.spanEncoder, err = t.resources.OpenTokenEncoders(ctx, t.task.Task)
	return encoders, err
}

// recordSpanEncoder adds the encoder of the span model to the manifest, if that model runs it.
func (t *trainer) recordSpanEncoder(fitted *model.Model) {
	if !fitted.Scorer.RequiresTokenVectors() {
		return
	}
	fitted.Manifest.SpanLayerCount = new(t.spanEncoder.Layers.GetLayerCount())
	if !fitted.Scorer.RequiresVectors() {
		fitted.Manifest.Encoder = t.spanEncoder
	}
}

// limitTokenCount returns evenly spaced examples with about as many tokens as the encoder processes in a few seconds.
func limitTokenCount(examples []*infer.Example) (selected []*infer.Example) {
	const maxTokenCount = 100_000
	tokenCount := 0
	for _, example := range examples {
		tokenCount += len(example.Tokens)
	}
	for i := 0; i < len(examples); i += 1 + tokenCount/maxTokenCount {
		selected = append(selected, examples[i])
	}
	return selected
}

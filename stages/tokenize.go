package stages

import (
	"context"

	"github.com/weakstream/weakstream/label"
)

// newTokenizeStage returns the stage that computes the required tokens, POS tags and sentences.
func newTokenizeStage(features label.Features) Stage {
	return NewRecordStage("tokenize", func(ctx context.Context, record *Record) error {
		doc := &record.Input.Doc
		if features.HasAny(label.TokensFeature) && ctx.Err() == nil {
			doc.Tokens()
		}
		if features.HasAny(label.POSTagsFeature) && ctx.Err() == nil {
			doc.Tagged()
		}
		if features.HasAny(label.SentencesFeature) && ctx.Err() == nil {
			doc.Sentences()
		}
		return ctx.Err()
	})
}

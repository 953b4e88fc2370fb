package stages

import (
	"context"

	"github.com/weakstream/weakstream/infer"
)

// newTriageStage returns the stage that predicts the examples for which the model is confident without
// their vectors. The embed stage skips those examples.
func newTriageStage(model infer.Triager) Stage {
	return NewRecordStage("triage", func(_ context.Context, record *Record) error {
		examples := record.ListClassExamples()
		for i := range examples {
			if prediction, isConfident := model.TriageExample(&examples[i]); isConfident {
				examples[i].TriagePrediction = &prediction
			}
		}
		return nil
	})
}

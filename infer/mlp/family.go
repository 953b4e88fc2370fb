package mlp

import (
	"context"

	"github.com/weakstream/weakstream/infer"
)

// NewFamily returns the classifier family "TEACHER-mlp", which is trained on the predictions of a model of teacherFamily.
func NewFamily(teacherFamily infer.Family) infer.Family {
	family := infer.NewFamily(teacherFamily.Name+"-mlp", func(ctx context.Context, set *infer.TrainingSet) (*Model, error) {
		teacher, err := teacherFamily.FitModel(ctx, set)
		if err != nil {
			return nil, err
		}
		return FitModel(ctx, set, teacher.(infer.Classifier))
	})
	family.RequiresEncoder = true
	family.Capabilities = infer.FitOnlyVotes | infer.SimilarPhrases
	return family
}

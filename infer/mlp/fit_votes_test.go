package mlp

import (
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/testutil/infertest"
	"github.com/weakstream/weakstream/label"
)

func TestFitModel_LearnsFromFitOnlyVotesAlone(t *testing.T) {
	newVotes := func(weights ...label.ClassWeight) *label.FitVotes {
		return &label.FitVotes{Classes: []label.FitVote{{Weights: weights}}}
	}
	set := &infer.TrainingSet{
		Schema:   infer.Schema{Classes: []string{"a", "b"}, FitLFs: make([]label.LF, 1), DimensionCount: 2},
		Settings: infer.Settings{Steps: new(100), LearningRate: 0.01},
		Examples: []infer.Example{
			{Text: "hard", Vector: []float32{1, 0}},
			{Text: "hard", Vector: []float32{1, 0}, Fit: newVotes(label.ClassWeight{Class: 0, Weight: 1})},
			{Text: "soft", Vector: []float32{0, 1}, Fit: newVotes(label.ClassWeight{Class: 0, Weight: 0.25}, label.ClassWeight{Class: 1, Weight: 0.75})},
		},
	}
	model := infertest.FitAndReload[*Model](t, NewFamily(votes.NewNaiveBayesFamily()), set)
	infertest.RequireClose(t, "hard vote", model.PredictClass(&infer.Example{Vector: []float32{1, 0}}).Probabilities, []float64{1, 0}, 0.05)
	infertest.RequireClose(t, "soft vote", model.PredictClass(&infer.Example{Vector: []float32{0, 1}}).Probabilities, []float64{0.25, 0.75}, 0.05)
}

package votes

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// Union is majority vote for a multi-label task: a class has probability 1 if an LF votes for it and none against it.
type Union struct{ classCount int }

// NewUnionFamily returns the multi-label model "majority".
func NewUnionFamily() infer.Family {
	family := infer.NewFamily("majority", func(_ context.Context, set *infer.TrainingSet) (*Union, error) {
		return &Union{classCount: len(set.Classes)}, nil
	})
	family.Capabilities = infer.NegativeVotes
	family.ReadsOnlyVotes = true
	return family
}

// InitModel implements infer.Model.
func (m *Union) InitModel(schema infer.Schema) error {
	m.classCount = len(schema.Classes)
	return nil
}

// GetRequiredFeatures implements infer.Model.
func (*Union) GetRequiredFeatures() label.Features { return 0 }

// PredictClass implements infer.Classifier.
func (m *Union) PredictClass(example *infer.Example) infer.Prediction {
	probabilities := make([]float64, m.classCount)
	for _, vote := range example.Votes {
		probabilities[vote.Class] = 1
	}
	for _, vote := range example.NegativeVotes {
		probabilities[vote.Class] = 0
	}
	return infer.Prediction{Probabilities: probabilities, HasNoEvidence: len(example.Votes) == 0}
}

// ExplainClass implements infer.Explainer. The votes for a class share a weight of 1, which those against it cancel.
func (m *Union) ExplainClass(example *infer.Example) (contributions []infer.Contribution, isProbabilityScale bool) {
	addVotes := func(votes []label.Vote, totals []float64) {
		voteCounts := make([]float64, m.classCount)
		for _, vote := range votes {
			voteCounts[vote.Class]++
		}
		for _, vote := range votes {
			scores := make([]float64, m.classCount)
			scores[vote.Class] = totals[vote.Class] / voteCounts[vote.Class]
			contributions = append(contributions, infer.Contribution{Kind: infer.VoteContribution, LF: vote.LF, Scores: scores})
		}
	}
	totals := m.PredictClass(&infer.Example{Votes: example.Votes}).Probabilities
	addVotes(example.Votes, totals)
	floats.Scale(-1, totals)
	addVotes(example.NegativeVotes, totals)
	return contributions, true
}

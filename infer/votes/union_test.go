package votes_test

import (
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/testutil/infertest"
	"github.com/weakstream/weakstream/label"
)

func TestUnion_AssignsVotedClassesWithoutNegativeVote(t *testing.T) {
	model := infertest.FitAndReload[*votes.Union](t, votes.NewUnionFamily(), &infer.TrainingSet{Schema: infer.Schema{Classes: []string{"a", "b", "c", "d"}}})
	example := &infer.Example{
		Votes:         []label.Vote{{LF: 0, Class: 0}, {LF: 0, Class: 1}, {LF: 1, Class: 0}, {LF: 2, Class: 2}},
		NegativeVotes: []label.Vote{{LF: 3, Class: 2}, {LF: 3, Class: 3}},
	}
	expected := []float64{1, 1, 0, 0}
	infertest.RequireClose(t, "probabilities", model.PredictClass(example).Probabilities, expected, 0)
	contributions, _ := model.ExplainClass(example)
	infertest.RequireClose(t, "sum of contributions", infertest.SumContributions(contributions, 4), expected, 0)
}

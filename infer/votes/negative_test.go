package votes_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func TestNegativeVote_CancelsOneVote(t *testing.T) {
	forA, alsoForA, forB, againstA := label.Vote{LF: 0, Class: 0}, label.Vote{LF: 1, Class: 0}, label.Vote{LF: 2, Class: 1}, []label.Vote{{LF: 3, Class: 0}}
	set := &infer.TrainingSet{
		Schema:   infer.Schema{Classes: []string{"a", "b", "c"}, LFs: []label.LF{{Label: "a"}, {Label: "a"}, {Label: "b"}, {NotLabel: "a"}}},
		Examples: []infer.Example{{Votes: []label.Vote{forA}}, {Votes: []label.Vote{forB}}},
	}
	// With accuracy 0.7 and three classes, one vote multiplies the odds of its class by 0.7 / 0.15 = 14/3.
	for _, test := range []struct {
		votes                      []label.Vote
		majorityOdds, bayesianOdds []float64
	}{
		{nil, []float64{0, 1, 1}, []float64{3, 14, 14}},
		{[]label.Vote{forA}, []float64{1, 1, 1}, []float64{1, 1, 1}},
		{[]label.Vote{forA, forB}, []float64{0, 1, 0}, []float64{3, 14, 3}},
		{[]label.Vote{forA, alsoForA}, []float64{1, 0, 0}, []float64{14, 3, 3}},
	} {
		example := &infer.Example{Votes: test.votes, NegativeVotes: againstA}
		for i, family := range []infer.Family{votes.NewMajorityFamily(), votes.NewNaiveBayesFamily()} {
			model, err := family.FitModel(t.Context(), set)
			testutil.RequireNoError(t, err)
			expected := infer.NormalizeWeights([][]float64{test.majorityOdds, test.bayesianOdds}[i])
			prediction := model.(infer.Classifier).PredictClass(example)
			contributions, isProbabilityScale := model.(infer.Explainer).ExplainClass(example)
			explained := make([]float64, len(expected))
			for _, contribution := range contributions {
				floats.Add(explained, contribution.Scores)
			}
			if !isProbabilityScale {
				infer.ApplySoftmax(explained)
			}
			if prediction.HasNoEvidence || !floats.EqualApprox(prediction.Probabilities, expected, 1e-9) || !floats.EqualApprox(explained, expected, 1e-9) {
				t.Errorf("%s, votes %v: prediction %v, explained as %v, expected %v", family.Name, test.votes, prediction, explained, expected)
			}
		}
	}
}

func TestNaiveBayes_NegativeVoteOutweighsThePrior(t *testing.T) {
	model := &votes.NaiveBayes{Accuracies: votes.NewAccuracies(1, 2, 0.7), LogPrior: []float64{math.Log(0.95), math.Log(0.05)}}
	testutil.RequireNoError(t, model.InitModel(infer.Schema{Classes: []string{"a", "b"}, LFs: []label.LF{{NotLabel: "a"}}}))
	class, _ := model.PredictClass(&infer.Example{NegativeVotes: []label.Vote{{LF: 0, Class: 0}}}).FindBestClass()
	testutil.AssertEqual(t, "class", class, 1)
}

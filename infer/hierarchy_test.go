package infer_test

import (
	"slices"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/infertest"
	"github.com/weakstream/weakstream/label"
)

// newHierarchySchema has the parents ab and cd, whose label indexes are 4 and 5.
func newHierarchySchema(isMultiLabel bool) infer.Schema {
	return infer.Schema{
		Classes: []string{"a", "b", "c", "d"}, Parents: label.Parents{{Name: "ab", End: 2}, {Name: "cd", Start: 2, End: 4}},
		LFs: make([]label.LF, 2), IsMultiLabel: isMultiLabel,
	}
}

func TestHierarchy_MultipliesOddsOfVotedParent(t *testing.T) {
	example := &infer.Example{ParentVotes: []label.Vote{{Class: 4}}}
	prediction := infer.Prediction{Probabilities: []float64{0.1, 0.2, 0.6, 0.1}, HasNoEvidence: true}
	for _, test := range []struct {
		isMultiLabel              bool
		expected, expectedParents []float64
	}{
		// An accuracy of 0.9 is a likelihood ratio of 9.
		{false, []float64{0.9 / 3.4, 1.8 / 3.4, 0.6 / 3.4, 0.1 / 3.4}, []float64{2.7 / 3.4, 0.7 / 3.4}},
		{true, []float64{0.9 / 2.6, 1.8 / 2.6, 0.6, 0.1}, []float64{0.9, 0.6}},
	} {
		hierarchy := infer.NewHierarchy(newHierarchySchema(test.isMultiLabel))
		actual := hierarchy.ApplyVotes(example, prediction)
		infertest.RequireClose(t, "probabilities", actual.Probabilities, test.expected, 1e-12)
		infertest.RequireClose(t, "parents", hierarchy.ComputeParentProbabilities(example, actual.Probabilities), test.expectedParents, 1e-12)
		testutil.AssertEqual(t, "HasNoEvidence", actual.HasNoEvidence, false)

		contributions := append(hierarchy.ExplainVotes(example, prediction.Probabilities, true), infer.Contribution{Scores: prediction.Probabilities})
		infertest.RequireClose(t, "sum of contributions", infertest.SumContributions(contributions, 4), test.expected, 1e-12)
	}
}

func TestFitHierarchy_WeighsLFsByAgreementAndByGold(t *testing.T) {
	prediction := infer.Prediction{Probabilities: []float64{0.3, 0.3, 0.2, 0.2}}
	example := &infer.Example{ParentVotes: []label.Vote{{LF: 0, Class: 4}, {LF: 1, Class: 5}}}
	unlabeled := slices.Repeat([]infer.PredictedExample{{Example: example, Prediction: prediction}}, 90)
	hasNoSharedInput := func(int) bool { return false }
	logOdds := infer.FitHierarchy(newHierarchySchema(false), unlabeled, nil, hasNoSharedInput).LogOdds
	infertest.RequireClose(t, "accuracies", []float64{infer.ComputeSigmoid(logOdds[0]), infer.ComputeSigmoid(logOdds[1])}, []float64{0.99, 0.6}, 1e-9)

	// With a shared input, only the LF that agrees with the classifier is redundant: by 0.75 for 90 of 100 votes.
	discounted := infer.FitHierarchy(newHierarchySchema(false), unlabeled, nil, func(int) bool { return true }).LogOdds
	infertest.RequireClose(t, "discounted log odds", discounted, []float64{0.325 * logOdds[0], logOdds[1]}, 1e-9)

	// Of the gold rows with a vote for ab, 60% have that parent, which the classifier already predicts.
	var gold []infer.PredictedExample
	for i := range 1000 {
		example := &infer.Example{ParentVotes: []label.Vote{{LF: 0, Class: 4}}}
		gold = append(gold, infer.PredictedExample{Example: example, Prediction: prediction, GoldLabels: []int{[]int{0, 1, 4, 2, 5}[i%5]}})
	}
	infertest.RequireClose(t, "log odds", infer.FitHierarchy(newHierarchySchema(false), unlabeled, gold, hasNoSharedInput).LogOdds[:1], []float64{0}, 0.02)
}

func TestHierarchy_InitNamesInvalidField(t *testing.T) {
	testutil.AssertErrorContains(t, (&infer.Hierarchy{LogOdds: []float64{1}}).InitModel(newHierarchySchema(false)), "log_odds has length 1, expected 2")
	testutil.AssertErrorContains(t, (&infer.Hierarchy{LogOdds: []float64{1, 1e3}}).InitModel(newHierarchySchema(false)), "log_odds[1] is 1000")
}

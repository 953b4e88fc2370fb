package votes_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/infertest"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// simulateVotes samples the votes of LFs with the given accuracies and a coverage of 0.5.
func simulateVotes(rng *rand.Rand, exampleCount, classCount int, accuracies ...float64) *infer.TrainingSet {
	set := &infer.TrainingSet{Schema: infer.Schema{LFs: make([]label.LF, len(accuracies))}, Examples: make([]infer.Example, exampleCount)}
	for class := range classCount {
		set.Classes = append(set.Classes, fmt.Sprint("class", class))
	}
	for i := range set.Examples {
		trueClass := rng.IntN(classCount)
		for lf, accuracy := range accuracies {
			vote := label.Vote{LF: lf, Class: trueClass}
			if rng.Float64() > accuracy {
				vote.Class = (trueClass + 1 + rng.IntN(classCount-1)) % classCount
			}
			if rng.IntN(2) == 0 {
				set.Examples[i].Votes = append(set.Examples[i].Votes, vote)
			}
		}
	}
	return set
}

// A referenceModel is an independent implementation of naive Bayes with EM. It multiplies probabilities
// instead of adding logarithms, and iterates over examples instead of distinct vote patterns.
type referenceModel struct {
	classPrior    []float64
	accuracyPrior votes.BetaPrior
	isPerLabel    bool
	accuracies    [][]float64
}

func (r *referenceModel) computePosterior(example infer.Example) []float64 {
	joint := slices.Clone(r.classPrior)
	for class := range joint {
		for _, vote := range example.Votes {
			if accuracy := r.accuracies[vote.LF][class]; vote.Class == class {
				joint[class] *= accuracy
			} else {
				joint[class] *= (1 - accuracy) / float64(len(joint)-1)
			}
		}
	}
	floats.Scale(1/floats.Sum(joint), joint)
	return joint
}

func (r *referenceModel) runEM(set *infer.TrainingSet) {
	r.accuracies = slices.Repeat([][]float64{slices.Repeat([]float64{r.accuracyPrior.Mean}, len(r.classPrior))}, len(set.LFs))
	for range 100 {
		var posteriors [][]float64
		for _, example := range set.Examples {
			posteriors = append(posteriors, r.computePosterior(example))
		}
		for lf := range set.LFs {
			r.accuracies[lf] = nil
			for class := range r.classPrior {
				r.accuracies[lf] = append(r.accuracies[lf], r.estimateAccuracy(set.Examples, posteriors, lf, class))
			}
		}
	}
}

func (r *referenceModel) estimateAccuracy(examples []infer.Example, posteriors [][]float64, lf, class int) float64 {
	totalCount := r.accuracyPrior.PseudoCount
	correctCount := totalCount * r.accuracyPrior.Mean
	for i, example := range examples {
		for _, vote := range example.Votes {
			for trueClass, probability := range posteriors[i] {
				if vote.LF != lf || r.isPerLabel && trueClass != class {
					continue
				}
				totalCount += probability
				if vote.Class == trueClass {
					correctCount += probability
				}
			}
		}
	}
	return min(max(correctCount/totalCount, 1e-6), 1-1e-6)
}

func TestNaiveBayes_MatchesReferenceEM(t *testing.T) {
	for _, prior := range [][]float64{nil, {0.4, 0.35, 0.25}} {
		set := simulateVotes(rand.New(rand.NewPCG(3, 3)), 200, 3, 0.9, 0.8, 0.7, 0.65)
		set.Prior = prior
		reference := referenceModel{classPrior: prior, accuracyPrior: votes.BetaPrior{Mean: 0.7, PseudoCount: 10}}
		if prior == nil {
			reference.classPrior = []float64{1, 1, 1}
		}
		reference.runEM(set)
		model := infertest.FitAndReload[*votes.NaiveBayes](t, votes.NewNaiveBayesFamily(), set)
		infertest.RequireClose(t, "accuracy table", slices.Concat(model.Accuracies...), slices.Concat(reference.accuracies...), 1e-12)
		for _, example := range set.Examples {
			expected := reference.computePosterior(example)
			prediction := model.PredictClass(&example)
			infertest.RequireClose(t, "posterior", prediction.Probabilities, expected, 1e-12)
			infertest.AssertEqual(t, "NoEvidence", prediction.HasNoEvidence, len(example.Votes) == 0)
			contributions, isProbabilityScale := model.ExplainClass(&example)
			infertest.AssertEqual(t, "isProbabilityScale", isProbabilityScale, false)
			infertest.RequireClose(t, "softmax of the contributions", infer.ApplySoftmax(infertest.SumContributions(contributions, 3)), expected, 1e-12)
		}
	}
}

func TestTokenBayes_MatchesReferenceEM(t *testing.T) {
	set := simulateVotes(rand.New(rand.NewPCG(4, 4)), 200, 3, 0.9, 0.8, 0.7, 0.65)
	document := infer.Example{Tokens: make([]tokenize.Token, len(set.Examples))} // one token per simulated example
	for i, example := range set.Examples {
		for _, vote := range example.Votes {
			document.Spans = append(document.Spans, label.SpanVote{LF: vote.LF, Label: vote.Class, Start: i, End: i + 1})
		}
	}
	spanSet := &infer.TrainingSet{Schema: infer.Schema{Entities: []string{"A", "B"}, LFs: set.LFs}, Examples: []infer.Example{document}}
	for _, isPerLabel := range []bool{false, true} {
		reference := referenceModel{classPrior: []float64{1, 1, 1}, accuracyPrior: votes.BetaPrior{Mean: 0.9, PseudoCount: 1e-6}, isPerLabel: isPerLabel}
		reference.runEM(set)
		model := infertest.FitAndReload[*votes.TokenBayes](t, votes.NewTokenBayesFamily("test", isPerLabel), spanSet)
		infertest.RequireClose(t, "accuracy table", slices.Concat(model.Accuracies...), slices.Concat(reference.accuracies...), 1e-10)
		prediction := model.PredictSpans(&document)
		for i, example := range set.Examples {
			infertest.RequireClose(t, "marginal", prediction.GetMarginal(i), reference.computePosterior(example), 1e-10)
		}
	}
}

func TestTokenBayes_SelectsMostProbableVotedLabel(t *testing.T) {
	model := votes.TokenBayes{Accuracies: votes.Accuracies{{0.9, 0.9, 0.9}, {0.90001, 0.90001, 0.90001}, {0.1, 0.1, 0.1}}}
	testutil.RequireNoError(t, model.InitModel(infer.Schema{Entities: []string{"A", "B"}, LFs: make([]label.LF, 3)}))
	// The tokens have a tie within the tolerance, a conflict, one vote with below-chance accuracy, and no vote.
	prediction := model.PredictSpans(&infer.Example{Tokens: make([]tokenize.Token, 4), Spans: []label.SpanVote{
		{LF: 0, Label: 0, Start: 0, End: 1}, {LF: 1, Label: 2, Start: 0, End: 2}, {LF: 2, Label: 1, Start: 1, End: 2}, {LF: 2, Label: 1, Start: 2, End: 3},
	}})
	infertest.AssertEqual(t, "label sequence", prediction.Labels, []int{0, 2, 1, 0})
}

func TestNaiveBayes_RecoversSimulatedAccuracies(t *testing.T) {
	expected := []float64{0.95, 0.85, 0.7, 0.6, 0.5}
	model, err := votes.FitNaiveBayes(t.Context(), simulateVotes(rand.New(rand.NewPCG(1, 1)), 30_000, 3, expected...))
	testutil.RequireNoError(t, err)
	for lf := range expected {
		infertest.RequireClose(t, fmt.Sprint("accuracy of LF ", lf), model.Accuracies[lf][:1], expected[lf:][:1], 0.02)
	}
}

func TestNaiveBayes_PredictsClassOfUnanimousVotes(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for iteration := range 200 {
		classCount := 2 + rng.IntN(4)
		accuracies := make([]float64, 1+rng.IntN(4))
		for lf := range accuracies {
			accuracies[lf] = rng.Float64() // includes accuracies below chance level
		}
		set := simulateVotes(rng, 1+rng.IntN(300), classCount, accuracies...)
		for range classCount * (iteration % 2) {
			set.Prior = append(set.Prior, math.Pow(rng.Float64(), 3)+1e-3)
		}
		model, err := votes.FitNaiveBayes(t.Context(), set)
		testutil.RequireNoError(t, err)
		for expected := range classCount {
			for lf := range accuracies {
				actual, isTied := model.PredictClass(&infer.Example{Votes: []label.Vote{{LF: lf, Class: expected}}}).FindBestClass()
				if actual != expected || isTied {
					t.Fatalf("iteration %d: class is %d and isTied is %v, expected %d and false", iteration, actual, isTied, expected)
				}
			}
		}
	}
}

func TestNaiveBayes_InitNamesInvalidField(t *testing.T) {
	schema := infer.Schema{Classes: []string{"a", "b"}, LFs: make([]label.LF, 1)}
	for expected, model := range map[string]votes.NaiveBayes{
		"log_prior has length 0, expected 2":     {},
		"accuracies has length 0, expected 1":    {LogPrior: []float64{0, 0}},
		"accuracies[0] has length 0, expected 2": {LogPrior: []float64{0, 0}, Accuracies: votes.Accuracies{{}}},
		"accuracies[0] is [0.5 1]":               {LogPrior: []float64{0, 0}, Accuracies: votes.Accuracies{{0.5, 1}}},
		"accuracies[0] is [0 0.5]":               {LogPrior: []float64{0, 0}, Accuracies: votes.Accuracies{{0, 0.5}}},
	} {
		testutil.AssertErrorContains(t, model.InitModel(schema), expected)
	}
}

func TestMajority_PredictsAndExplainsVoteFractions(t *testing.T) {
	model := infertest.FitAndReload[*votes.Majority](t, votes.NewMajorityFamily(), &infer.TrainingSet{Schema: infer.Schema{Classes: []string{"a", "b", "c"}}})
	example := &infer.Example{Votes: []label.Vote{{LF: 0, Class: 2}, {LF: 1, Class: 0}, {LF: 2, Class: 2}, {LF: 5, Class: 2}}}
	expected := []float64{0.25, 0, 0.75}
	infertest.AssertEqual(t, "distribution", model.PredictClass(example).Probabilities, expected)
	contributions, isProbabilityScale := model.ExplainClass(example)
	infertest.AssertEqual(t, "isProbabilityScale", isProbabilityScale, true)
	infertest.AssertEqual(t, "sum of the contributions", infertest.SumContributions(contributions, 3), expected)
	infertest.AssertEqual(t, "LF of the last contribution", contributions[3].LF, 5)
}

func TestSpanMajority_BackgroundOutsideVotesOnlyReduceConfidence(t *testing.T) {
	model := infertest.FitAndReload[*votes.SpanMajority](t, votes.NewSpanMajorityFamily(), &infer.TrainingSet{Schema: infer.Schema{Entities: []string{"A", "B"}}})
	// The votes per token are {O, O, A, A, B}, {O, A, B, B}, {O} and none.
	actual := model.PredictSpans(&infer.Example{Tokens: make([]tokenize.Token, 4), Spans: []label.SpanVote{
		{Label: 0, End: 3}, {Label: 0, End: 1}, {Label: 1, End: 2}, {Label: 1, End: 1}, {Label: 2, End: 2}, {Label: 2, Start: 1, End: 2},
	}})
	infertest.AssertEqual(t, "prediction", actual, infer.SpanPrediction{
		Spans:     []infer.Span{{End: 1, Label: 1, Confidence: 0.4}, {Start: 1, End: 2, Label: 2, Confidence: 0.5}},
		Labels:    []int{1, 2, 0, 0},
		Marginals: []float64{0.4, 0.4, 0.2, 0.25, 0.25, 0.5, 1, 0, 0, 1, 0, 0},
	})
}

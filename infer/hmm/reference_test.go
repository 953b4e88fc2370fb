package hmm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil/infertest"
	"github.com/weakstream/weakstream/label"
)

// The tests in this file compare fitting and prediction with independent implementations, which multiply
// probabilities and enumerate all state paths.

// A singleReference implements Baum-Welch for SingleAccuracyModel with three labels.
type singleReference struct {
	accuracies, initial, transitions []float64
	hasOutsideLF                     bool
}

func (r *singleReference) enumerateExample(example infer.Example) enumeration {
	votesByToken := label.GroupVotesByToken(example.Spans, len(example.Tokens))
	return enumeratePaths(3, len(example.Tokens), func(t, from, to int) float64 {
		factor := r.initial[to]
		if from >= 0 {
			factor = r.transitions[from*3+to]
		}
		if len(votesByToken[t]) == 0 && to > 0 && !r.hasOutsideLF {
			return 0
		}
		for _, vote := range votesByToken[t] {
			if vote.Class == to {
				factor *= r.accuracies[vote.LF]
			} else {
				factor *= (1 - r.accuracies[vote.LF]) / 2
			}
		}
		return factor
	})
}

func (r *singleReference) runIteration(examples []infer.Example) {
	const pseudoCount = 1e-6
	initial := slices.Repeat([]float64{pseudoCount}, 3)
	transitions := slices.Repeat([]float64{pseudoCount}, 9)
	totalCounts := slices.Repeat([]float64{pseudoCount}, len(r.accuracies))
	correctCounts := slices.Repeat([]float64{0.9 * pseudoCount}, len(r.accuracies))
	for _, example := range examples {
		result := r.enumerateExample(example)
		floats.Add(initial, result.posteriors[:3])
		floats.Add(transitions, result.transitionCounts)
		for _, vote := range example.Spans {
			for t := vote.Start; t < vote.End; t++ {
				totalCounts[vote.LF]++
				correctCounts[vote.LF] += result.posteriors[t*3+vote.Label]
			}
		}
	}
	for _, row := range [][]float64{initial, transitions[:3], transitions[3:6], transitions[6:]} {
		floats.Scale(1/floats.Sum(row), row)
	}
	r.initial, r.transitions = initial, transitions
	for lf := range r.accuracies {
		r.accuracies[lf] = min(max(correctCounts[lf]/totalCounts[lf], 1e-6), 1-1e-6)
	}
}

// generateTrainingSet returns four-token examples with random votes, for the entities A and B. The tokens are
// lowercase, except that all tokens are capitalized in 80% of the examples if hasCapitals is set.
func generateTrainingSet(lfLabels []string, hasCapitals bool) *infer.TrainingSet {
	rng := rand.New(rand.NewPCG(3, 3))
	set := &infer.TrainingSet{Schema: infer.Schema{Entities: []string{"A", "B"}}}
	for _, lfLabel := range lfLabels {
		set.LFs = append(set.LFs, label.LF{Label: lfLabel, IsSpanLevel: true})
	}
	for i := range 30 {
		pattern := "aa%[1]c bb%[1]c cc%[1]c dd%[1]c"
		if hasCapitals && i%5 > 0 {
			pattern = "Aa%[1]c Bb%[1]c Cc%[1]c Dd%[1]c"
		}
		example := newExample(fmt.Sprintf(pattern, 'a'+i%26))
		for lf, lfLabel := range lfLabels {
			start := rng.IntN(6)
			if lfLabel == "O" {
				start %= 3 // a background LF, which has no veto
			}
			if start < 4 {
				end := min(4, start+1+rng.IntN(2))
				example.Spans = append(example.Spans, label.SpanVote{LF: lf, Label: slices.Index(set.Entities, lfLabel) + 1, Start: start, End: end})
			}
		}
		set.Examples = append(set.Examples, example)
	}
	return set
}

func TestSingleAccuracyModel_MatchesReferenceEM(t *testing.T) {
	for _, lfLabels := range [][]string{{"A", "A", "B", "B"}, {"A", "A", "B", "O"}} {
		set := generateTrainingSet(lfLabels, false)
		reference := singleReference{
			accuracies:   slices.Repeat([]float64{0.9}, 4),
			initial:      slices.Repeat([]float64{1.0 / 3}, 3),
			transitions:  slices.Repeat([]float64{1.0 / 3}, 9),
			hasOutsideLF: slices.Contains(lfLabels, "O"),
		}
		for range 100 {
			reference.runIteration(set.Examples)
		}
		model := infertest.FitAndReload[*SingleAccuracyModel](t, NewSingleFamily(), set)
		infertest.RequireClose(t, "initial distribution", model.InitialWeights, reference.initial, 1e-9)
		infertest.RequireClose(t, "transition matrix", model.Transitions, reference.transitions, 1e-9)
		for lf, accuracy := range reference.accuracies {
			infertest.RequireClose(t, "accuracy row", model.Accuracies[lf], []float64{accuracy, accuracy, accuracy}, 1e-9)
		}
		for _, example := range set.Examples {
			expected := reference.enumerateExample(example)
			actual := model.PredictSpans(&example)
			infertest.RequireClose(t, "marginal matrix", actual.Marginals, expected.posteriors, 1e-9)
			infertest.AssertEqual(t, "label sequence", actual.Labels, model.BuildPrediction(&example, infer.SpanPrediction{Labels: expected.bestPath, Marginals: expected.posteriors}, fragmentTokenCost).Labels)
		}
	}
}

// stateLabels are the labels of the states O, B-A, I-A, B-B and I-B.
var stateLabels = [testStateCount]int{0, 1, 1, 2, 2}

// abstainOutcome is the emission outcome that follows the five tags.
const abstainOutcome = testStateCount

// listOutcomes returns the tag or abstainOutcome of each of lfCount LFs at token t.
func listOutcomes(example infer.Example, lfCount, t int) []int {
	outcomes := slices.Repeat([]int{abstainOutcome}, lfCount)
	for _, vote := range example.Spans {
		if vote.Start <= t && t < vote.End {
			outcomes[vote.LF] = 2 * vote.Label
			if t == vote.Start && vote.Label > 0 {
				outcomes[vote.LF]--
			}
		}
	}
	return outcomes
}

// A modelReference implements Model for the sets of generateTrainingSet, in which either both entities are
// proper names or neither is. It represents emissions as probability tables.
type modelReference struct {
	lfWeights      []float64
	hasProperNames bool
	initial        []float64
	transitions    [testStateCount][]float64
	emissions      [][abstainOutcome + 1][testStateCount]float64 // indexed by LF, outcome and state
}

func (r *modelReference) enumerateExample(example infer.Example, isTraining bool) enumeration {
	return enumeratePaths(testStateCount, len(example.Tokens), func(t, from, to int) float64 {
		factor := r.initial[to]
		if from >= 0 {
			factor = r.transitions[from][to]
		}
		if isBoundary := from >= 0 && (to%2 == 1 || to == 0 && from > 0); isBoundary && example.Text[0] == 'A' {
			factor *= math.Exp(-3)
		}
		var hasVote [3]bool
		for lf, outcome := range listOutcomes(example, len(r.lfWeights), t) {
			factor *= math.Pow(r.emissions[lf][outcome][to], r.lfWeights[lf])
			if outcome != abstainOutcome {
				hasVote[stateLabels[outcome]] = true
			}
		}
		isAllowed := hasVote[stateLabels[to]] || r.hasProperNames && (to == 0 || !isTraining) || to == 0 && !hasVote[1] && !hasVote[2]
		if !isAllowed {
			return 0
		}
		return factor
	})
}

func (r *modelReference) runMStep(examples []infer.Example, runEStep func(infer.Example) enumeration) {
	initialCounts := make([]float64, testStateCount)
	transitionCounts := make([]float64, testStateCount*testStateCount)
	stateCounts := make([]float64, testStateCount)
	emissions := make([][abstainOutcome + 1][testStateCount]float64, len(r.lfWeights))
	for _, example := range examples {
		result := runEStep(example)
		floats.Add(initialCounts, result.posteriors[:testStateCount])
		floats.Add(transitionCounts, result.transitionCounts)
		for t := range example.Tokens {
			posterior := result.posteriors[t*testStateCount:][:testStateCount]
			floats.Add(stateCounts, posterior)
			for lf, outcome := range listOutcomes(example, len(r.lfWeights), t) {
				floats.Add(emissions[lf][outcome][:], posterior)
			}
		}
	}
	for lf := range emissions {
		for outcome, counts := range emissions[lf] {
			marginal := (floats.Sum(counts[:]) + 0.01) / (floats.Sum(stateCounts) + 0.06)
			emissions[lf][outcome][0] = (counts[0] + 2*marginal) / (stateCounts[0] + 2)
			for state := 1; state < testStateCount; state++ {
				if state == outcome {
					counts[state] += 0.1
				}
				emissions[lf][outcome][state] = (counts[state] + 2*marginal) / (stateCounts[state] + 2.1)
			}
		}
	}
	for lf := range emissions { // relative to abstention, an O vote is at most as likely in an entity state as in O
		outside, abstain := &emissions[lf][0], emissions[lf][abstainOutcome]
		for state := range outside {
			outside[state] = min(outside[state], abstain[state]*outside[0]/abstain[0])
		}
	}
	r.emissions = emissions
	successorMasks := [][]float64{{1, 1, 0, 1, 0}, {1, 0, 1, 1, 0}, {1, 1, 0, 0, 1}} // indexed by the previous label
	estimateRow := func(counts []float64, fromLabel int) (weights []float64) {
		floats.AddConst(1, counts)
		floats.Mul(counts, successorMasks[fromLabel])
		for _, count := range counts {
			weights = append(weights, math.Sqrt(count/floats.Sum(counts)))
		}
		return weights
	}
	r.initial = estimateRow(initialCounts, 0)
	for from, fromLabel := range stateLabels {
		r.transitions[from] = estimateRow(transitionCounts[from*testStateCount:][:testStateCount], fromLabel)
	}
}

// The initialization and the LF weights are shared with the code under test, and are verified in fit_test.go.
func TestModel_MatchesReferenceEM(t *testing.T) {
	for _, hasCapitals := range []bool{false, true} {
		set := generateTrainingSet([]string{"A", "A", "B", "O"}, hasCapitals)
		tr := newTrainer(set)
		tr.model.BoundaryExemptions = make([][2]bool, len(set.LFs)) // not implemented by the reference
		tr.model.CompetingEntities = map[int][]int{0: {2}, 1: {2}, 2: {1}}
		for i := range set.Examples {
			tr.sequences[i] = tr.model.buildSequence(&set.Examples[i])
		}
		infertest.AssertEqual(t, "EM error", tr.runEM(t.Context()), nil)

		reference := modelReference{lfWeights: tr.redundancyWeights, hasProperNames: hasCapitals}
		reference.runMStep(set.Examples, func(example infer.Example) enumeration {
			counts := make([]float64, testStateCount*testStateCount)
			return enumeration{posteriors: tr.computeInitialPosteriors(tr.model.buildSequence(&example), counts), transitionCounts: counts}
		})
		for range 5 {
			reference.runMStep(set.Examples, func(example infer.Example) enumeration { return reference.enumerateExample(example, true) })
		}
		infertest.RequireClose(t, "transition matrix", tr.model.Transitions, slices.Concat(reference.transitions[:]...), 1e-10)
		for _, example := range set.Examples {
			result := reference.enumerateExample(example, false)
			expected := infer.SpanPrediction{Marginals: make([]float64, 3*len(example.Tokens))}
			for i, probability := range result.posteriors {
				expected.Marginals[i/testStateCount*3+stateLabels[i%testStateCount]] += probability
			}
			for _, state := range result.bestPath {
				expected.Labels = append(expected.Labels, stateLabels[state])
			}
			actual := tr.model.PredictSpans(&example)
			infertest.RequireClose(t, "marginal matrix", actual.Marginals, expected.Marginals, 1e-10)
			infertest.AssertEqual(t, "label sequence", actual.Labels, tr.model.BuildPrediction(&example, expected, fragmentTokenCost).Labels)
		}
	}
}

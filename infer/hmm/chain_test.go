package hmm

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/internal/testutil/infertest"
)

// testStateCount corresponds to two entities.
const testStateCount = 5

// An enumeration is the result of inference by brute force.
type enumeration struct {
	posteriors, transitionCounts []float64
	bestPath                     []int
}

// enumeratePaths evaluates all n^tokenCount state paths. computeFactor returns the transition weight times
// the emission weight at token t; from is -1 at the first token.
func enumeratePaths(n, tokenCount int, computeFactor func(t, from, to int) float64) enumeration {
	result := enumeration{posteriors: make([]float64, tokenCount*n), transitionCounts: make([]float64, n*n)}
	var totalWeight, maxWeight float64
	path := make([]int, tokenCount)
	var extendPath func(t, from int, weight float64)
	extendPath = func(t, from int, weight float64) {
		if t < tokenCount {
			for to := range n {
				path[t] = to
				extendPath(t+1, to, weight*computeFactor(t, from, to))
			}
			return
		}
		for i, state := range path {
			result.posteriors[i*n+state] += weight
			if i > 0 {
				result.transitionCounts[path[i-1]*n+state] += weight
			}
		}
		totalWeight += weight
		if weight > maxWeight {
			maxWeight = weight
			result.bestPath = slices.Clone(path)
		}
	}
	extendPath(0, -1, 1)
	floats.Scale(1/totalWeight, result.posteriors)
	floats.Scale(1/totalWeight, result.transitionCounts)
	return result
}

// generateChain returns a random chain with the BIO constraints and two transition kinds.
func generateChain(rng *rand.Rand) *chain {
	generateWeights := func(fromLabel int) []float64 {
		counts := make([]float64, testStateCount)
		for i := range counts {
			counts[i] = 100 * rng.Float64()
		}
		return estimateTransitionWeights(counts, fromLabel)
	}
	transitions := make([][]float64, 2)
	for kind := range transitions {
		for from := range testStateCount {
			transitions[kind] = append(transitions[kind], generateWeights(getStateLabel(from))...)
		}
	}
	return newChain(generateWeights(0), transitions...)
}

func generateLattice(rng *rand.Rand, tokenCount int, standardDeviation float64) (result lattice) {
	for range tokenCount {
		result.transitionKinds = append(result.transitionKinds, uint8(rng.IntN(2)))
		for range testStateCount {
			result.scores = append(result.scores, standardDeviation*rng.NormFloat64())
		}
	}
	return result
}

func TestChain_MatchesPathEnumeration(t *testing.T) {
	const n = testStateCount
	rng := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		tokenCount := 1 + rng.IntN(5)
		markovChain := generateChain(rng)
		input := generateLattice(rng, tokenCount, 3)
		expected := enumeratePaths(n, tokenCount, func(i, from, to int) float64 {
			if from < 0 {
				return markovChain.initial[to] * math.Exp(input.scores[to])
			}
			return markovChain.transitions[input.transitionKinds[i]][from*n+to] * math.Exp(input.scores[i*n+to])
		})
		transitionCounts := make([]float64, n*n)
		infertest.RequireClose(t, "posterior matrix", markovChain.computePosteriors(input, transitionCounts), expected.posteriors, 1e-10)
		infertest.RequireClose(t, "transition count matrix", transitionCounts, expected.transitionCounts, 1e-10)
		infertest.AssertEqual(t, "Viterbi path", markovChain.decodeViterbi(input), expected.bestPath)
	}
}

func TestChain_DoesNotUnderflowOnLongSequenceWithExtremeScores(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	transitionCounts := make([]float64, testStateCount*testStateCount)
	for posterior := range slices.Chunk(generateChain(rng).computePosteriors(generateLattice(rng, 20_000, 2000), transitionCounts), testStateCount) {
		infertest.RequireClose(t, "posterior sum", []float64{floats.Sum(posterior)}, []float64{1}, 1e-9)
	}
	infertest.RequireClose(t, "total transition count", []float64{floats.Sum(transitionCounts)}, []float64{19_999}, 1e-6)
}

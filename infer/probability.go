package infer

import (
	"math"
	"slices"
)

// ApplySoftmax converts log scores to probabilities in place, and returns the slice. If a score is NaN or the
// maximum is infinite, all results are NaN.
func ApplySoftmax(scores []float64) []float64 {
	maxScore := slices.Max(scores)
	for i, score := range scores {
		scores[i] = 1
		if difference := score - maxScore; difference != 0 { // the test is faster than Exp
			scores[i] = math.Exp(difference)
		}
	}
	return NormalizeWeights(scores)
}

// NormalizeWeights scales weights in place to sum to 1, and returns the slice. If all weights are zero,
// the result is the uniform distribution. If one is NaN, all results are NaN.
func NormalizeWeights(weights []float64) []float64 {
	sum := 0.0
	for _, weight := range weights {
		sum += weight
	}
	for i := range weights {
		if sum != 0 {
			weights[i] /= sum
		} else {
			weights[i] = 1 / float64(len(weights))
		}
	}
	return weights
}

// ComputeMeanProbabilities returns the mean of softmax(row + shift) over the rows of log scores.
func ComputeMeanProbabilities(scores [][]float64, shift []float64) []float64 {
	mean := make([]float64, len(shift))
	shifted := make([]float64, len(shift))
	for _, row := range scores {
		for class := range shifted {
			shifted[class] = row[class] + shift[class]
		}
		for class, probability := range ApplySoftmax(shifted) {
			mean[class] += probability
		}
	}
	return NormalizeWeights(mean)
}

// FitPriorShift returns the shift for which ComputeMeanProbabilities equals prior, by iterative scaling.
func FitPriorShift(scores [][]float64, prior []float64) []float64 {
	const iterationCount, epsilon = 100, 1e-9
	shift := make([]float64, len(prior))
	for range iterationCount {
		for class, mean := range ComputeMeanProbabilities(scores, shift) {
			shift[class] += math.Log((prior[class] + epsilon) / (mean + epsilon))
		}
	}
	return shift
}

package infer

import "math"

// ComputeSigmoid converts log odds to a probability.
func ComputeSigmoid(logOdds float64) float64 { return 1 / (1 + math.Exp(-logOdds)) }

// ComputeLogOdds is the inverse of ComputeSigmoid. Its result is finite even for a probability of 0 or 1.
func ComputeLogOdds(probability float64) float64 {
	const epsilon = 1e-15
	return math.Log(max(probability, epsilon) / max(1-probability, epsilon))
}

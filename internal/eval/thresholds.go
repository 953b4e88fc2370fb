package eval

import "slices"

// A ThresholdFit is the result of FitThresholds.
type ThresholdFit struct {
	// Thresholds has one minimum confidence per label.
	Thresholds []float64
	// RetainedCount is the number of candidates that reach their label's threshold, and CorrectCount that of the correct ones.
	RetainedCount, CorrectCount int
}

// ComputePrecision returns the precision of the retained candidates.
func (f ThresholdFit) ComputePrecision() float64 {
	return ComputeRatio(f.CorrectCount, f.RetainedCount)
}

// FitThresholds returns the lowest thresholds, not below minThresholds, at which each label is estimated to have
// targetPrecision. A label that never has it gets the threshold 1. The thresholds are then raised until the retained
// candidates of all labels would have targetPrecision even with one more error. If no thresholds achieve that,
// it returns those with the best such precision.
func FitThresholds(candidatesByLabel [][]ScoredLabel, minThresholds []float64, targetPrecision float64) ThresholdFit {
	const stepCount = 50
	curves := estimatePrecisionCurves(candidatesByLabel)
	var best ThresholdFit
	bestBound := -1.0
	for step := range stepCount {
		labelTarget := targetPrecision + (1-targetPrecision)*float64(step)/stepCount
		fit := ThresholdFit{Thresholds: make([]float64, len(curves))}
		for labelIndex, curve := range curves {
			threshold := 1.0
			for _, point := range curve {
				if point.Precision >= labelTarget {
					threshold = max(point.Threshold, minThresholds[labelIndex])
				}
			}
			fit.Thresholds[labelIndex] = threshold
			counts := countRetained(candidatesByLabel[labelIndex], threshold)
			fit.RetainedCount += counts.predictedCount
			fit.CorrectCount += counts.correctCount
		}
		bound := ComputeRatio(fit.CorrectCount, fit.RetainedCount+1)
		if bound >= targetPrecision {
			return fit
		}
		if bound > bestBound {
			best, bestBound = fit, bound
		}
	}
	return best
}

func countRetained(candidates []ScoredLabel, threshold float64) (counts matchCounts) {
	for _, candidate := range candidates {
		if candidate.Confidence >= threshold {
			counts.addPrediction(candidate.IsCorrect)
		}
	}
	return counts
}

// estimatePrecisionCurves returns the precision of each label at common, descending thresholds. A label usually has few
// candidates, so its precision is smoothed toward that of all labels at the same threshold.
func estimatePrecisionCurves(candidatesByLabel [][]ScoredLabel) [][]CurvePoint {
	const pseudoCount, maxThresholdCount = 40, 500
	pooled := slices.Concat(candidatesByLabel...)
	curves := make([][]CurvePoint, len(candidatesByLabel))
	nextCount := 0
	for threshold, pooledCounts := range iterateThresholds(pooled) {
		if pooledCounts.predictedCount < min(nextCount, len(pooled)) {
			continue
		}
		nextCount = pooledCounts.predictedCount + len(pooled)/maxThresholdCount
		for labelIndex, candidates := range candidatesByLabel {
			counts := countRetained(candidates, threshold)
			precision := (float64(counts.correctCount) + pseudoCount*pooledCounts.computePrecision()) / float64(counts.predictedCount+pseudoCount)
			curves[labelIndex] = append(curves[labelIndex], CurvePoint{Threshold: threshold, Precision: precision})
		}
	}
	return curves
}

package eval

import (
	"cmp"
	"iter"
	"slices"
)

// A ScoredLabel is one candidate label of a record or span, with the model's confidence in it.
type ScoredLabel struct {
	Confidence float64
	IsCorrect  bool
}

// A CurvePoint has the precision and recall of the candidates whose confidence is at least Threshold.
type CurvePoint struct {
	Threshold float64 `json:"threshold"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
}

// iterateThresholds sorts candidates by descending confidence, and yields each distinct confidence with the counts of
// the candidates that reach it.
func iterateThresholds(candidates []ScoredLabel) iter.Seq2[float64, matchCounts] {
	slices.SortFunc(candidates, func(a, b ScoredLabel) int { return cmp.Compare(b.Confidence, a.Confidence) })
	return func(yield func(float64, matchCounts) bool) {
		var counts matchCounts
		for i, candidate := range candidates {
			counts.addPrediction(candidate.IsCorrect)
			isLastOfTies := i+1 == len(candidates) || candidates[i+1].Confidence != candidate.Confidence
			if isLastOfTies && !yield(candidate.Confidence, counts) {
				return
			}
		}
	}
}

// setCurve sets the average precision, without interpolation as in scikit-learn, and the curve. Support must be set.
// It exceeds the number of correct candidates if a gold label is no candidate.
func (s *LabelScore) setCurve(candidates []ScoredLabel) {
	const stepCount = 50 // the curve has the first point of each recall interval of width 1/stepCount
	previousCorrectCount, previousStep := 0, -1
	for threshold, counts := range iterateThresholds(candidates) {
		if counts.correctCount == previousCorrectCount {
			continue
		}
		counts.goldCount = s.Support
		s.AveragePrecision += counts.computePrecision() * ComputeRatio(counts.correctCount-previousCorrectCount, s.Support)
		previousCorrectCount = counts.correctCount
		if step := stepCount * counts.correctCount / s.Support; step > previousStep {
			s.Curve = append(s.Curve, CurvePoint{Threshold: threshold, Precision: counts.computePrecision(), Recall: counts.computeRecall()})
			previousStep = step
		}
	}
}

// GetSpanCandidates returns the predicted spans of the entity with this index in the task, and the number of its gold spans.
func (e *Evaluator) GetSpanCandidates(entityIndex int) (candidates []ScoredLabel, goldCount int) {
	return e.spanCandidates[entityIndex], e.spanCountsByLabel[entityIndex+1].spans.goldCount
}

// computeMeanAveragePrecision averages over the labels that occur in the gold.
func computeMeanAveragePrecision(scores []LabelScore) float64 {
	sum, labelCount := 0.0, 0
	for _, score := range scores {
		sum += score.AveragePrecision
		labelCount += min(1, score.Support)
	}
	return sum / float64(max(1, labelCount))
}

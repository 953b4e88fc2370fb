package eval

import (
	"math"
	"slices"
)

// An outcome is the gold and predicted labels of a record or sentence, at one level of the class hierarchy.
type outcome struct {
	gold, predicted []int
	// probabilities is indexed by label, in units of 1/probabilityScale, which represent the output's decimals exactly.
	probabilities                  []int32
	isRejected, hasVote, isTriaged bool
}

const probabilityScale = 1e6

func (o *outcome) getProbability(labelIndex int) float64 {
	return float64(o.probabilities[labelIndex]) / probabilityScale
}

func (o *outcome) isExactMatch() bool { return !o.isRejected && slices.Equal(o.gold, o.predicted) }

// An outcomeSet has the outcomes for the classes, or for the parents. In its methods, outcome i has multiplicity weights[i].
type outcomeSet struct {
	names    []string
	outcomes []outcome
}

func (s *outcomeSet) newOutcome(predictedNames []string, getProbability func(labelIndex int) float64) outcome {
	result := outcome{probabilities: make([]int32, len(s.names))}
	for i, name := range s.names {
		result.probabilities[i] = int32(math.Round(getProbability(i) * probabilityScale))
		if slices.Contains(predictedNames, name) {
			result.predicted = append(result.predicted, i)
		}
	}
	return result
}

func (s *outcomeSet) hasGold() bool {
	return slices.ContainsFunc(s.outcomes, func(item outcome) bool { return item.gold != nil })
}

func (s *outcomeSet) countMatches(weights []int) []matchCounts {
	countsByLabel := make([]matchCounts, len(s.names))
	for i := range s.outcomes {
		item := &s.outcomes[i]
		for _, labelIndex := range item.gold {
			countsByLabel[labelIndex].goldCount += weights[i]
		}
		for _, labelIndex := range item.predicted {
			countsByLabel[labelIndex].predictedCount += weights[i]
			if slices.Contains(item.gold, labelIndex) {
				countsByLabel[labelIndex].correctCount += weights[i]
			}
		}
	}
	return countsByLabel
}

func (s *outcomeSet) sumMatches(weights []int) *matchCounts {
	var total matchCounts
	for _, counts := range s.countMatches(weights) {
		total.addCounts(counts)
	}
	return &total
}

// computeAccuracy returns the fraction of outcomes whose labels are exactly the gold labels.
func (s *outcomeSet) computeAccuracy(weights []int) float64 {
	correctCount := 0
	for i := range s.outcomes {
		if s.outcomes[i].isExactMatch() {
			correctCount += weights[i]
		}
	}
	return ComputeRatio(correctCount, len(weights))
}

func (s *outcomeSet) computeMicroF1(weights []int) float64 { return s.sumMatches(weights).computeF1() }

// computeMacroF1 averages over the labels that occur in the gold or the predictions, as scikit-learn does.
func (s *outcomeSet) computeMacroF1(weights []int) float64 {
	sum, labelCount := 0.0, 0
	for _, counts := range s.countMatches(weights) {
		if counts.goldCount+counts.predictedCount > 0 {
			sum += counts.computeF1()
			labelCount++
		}
	}
	return sum / float64(max(1, labelCount))
}

func (s *outcomeSet) computeCoverage() float64 {
	labeledCount := 0
	for _, item := range s.outcomes {
		labeledCount += min(1, len(item.predicted))
	}
	return ComputeRatio(labeledCount, len(s.outcomes))
}

// listLabelScores ranks the outcomes by each label's probability, regardless of the thresholds.
func (s *outcomeSet) listLabelScores() (scores []LabelScore) {
	candidates := make([]ScoredLabel, 0, len(s.outcomes))
	for labelIndex, counts := range s.countMatches(newUnitWeights(len(s.outcomes))) {
		candidates = candidates[:0]
		for _, item := range s.outcomes {
			if !item.isRejected {
				candidates = append(candidates, ScoredLabel{item.getProbability(labelIndex), slices.Contains(item.gold, labelIndex)})
			}
		}
		score := counts.newLabelScore(s.names[labelIndex])
		score.setCurve(candidates)
		scores = append(scores, score)
	}
	return scores
}

package eval

import (
	"math"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

func (e *Evaluator) addClassification(example *infer.Example, result *stages.Classification, goldLabels []int) {
	classOutcome := e.classes.newOutcome(result.ListLabels(), result.GetProbability)
	classOutcome.hasVote, classOutcome.isTriaged = len(example.Votes) > 0, result.Triaged
	e.addOutcomes(goldLabels, classOutcome, e.parents.newOutcome(result.ListParents(), func(i int) float64 { return result.ParentProbs[i].P }))
	if e.isParentGold(goldLabels) {
		return
	}
	for _, vote := range example.ListAllVotes() {
		e.lfCounts[vote.LF].addVote(vote.Class, isVoteCorrect(&e.lfs[vote.LF], vote.Class, goldLabels))
	}
}

func (e *Evaluator) isParentGold(goldLabels []int) bool {
	return len(goldLabels) > 0 && goldLabels[0] >= len(e.schema.Classes)
}

// addOutcomes scores gold that names a class at both levels, and gold that names a parent only at that level.
func (e *Evaluator) addOutcomes(goldLabels []int, classOutcome, parentOutcome outcome) {
	if !e.isParentGold(goldLabels) {
		classOutcome.gold = goldLabels
		e.classes.outcomes = append(e.classes.outcomes, classOutcome)
	}
	if e.schema.Parents == nil {
		return
	}
	parentOutcome.gold = e.schema.Parents.ListParentIndexes(goldLabels)
	e.parents.outcomes = append(e.parents.outcomes, parentOutcome)
}

// isVoteCorrect reports whether a vote for a label agrees with some gold class, or a vote against one with all of them.
func isVoteCorrect(lf *label.LF, votedLabel int, goldClasses []int) bool {
	isDecisive := func(class int) bool { return lf.IsCorrect(votedLabel, class) != lf.IsNegative() }
	return slices.ContainsFunc(goldClasses, isDecisive) != lf.IsNegative()
}

// countPossibleVotes returns the denominator of a class LF's recall: the number of correct votes that it could cast with votedLabels.
func (e *Evaluator) countPossibleVotes(lf *label.LF, votedLabels []int) (count int) {
	for _, item := range e.classes.outcomes {
		correctCount := 0
		for _, votedLabel := range votedLabels {
			if item.gold != nil && isVoteCorrect(lf, votedLabel, item.gold) && (correctCount == 0 || e.schema.IsMultiLabel) {
				correctCount++
			}
		}
		count += correctCount
	}
	return count
}

func (e *Evaluator) computeClassScores() *ClassScores {
	const binCount, minHighConfidence = 10, 0.9
	set := &e.classes
	weights := newUnitWeights(len(set.outcomes))
	total := set.sumMatches(weights)
	scores := &ClassScores{
		Accuracy: set.computeAccuracy(weights), MacroF1: set.computeMacroF1(weights), Coverage: set.computeCoverage(), Classes: set.listLabelScores(),
		MicroF1: total.computeF1(), MicroPrecision: total.computePrecision(), MicroRecall: total.computeRecall(),
	}
	scores.AveragePrecision = computeMeanAveragePrecision(scores.Classes)
	var voted, confident matchCounts
	var confidentCount, triagedCount int
	var residualSums [binCount]float64 // of confidence minus correctness
	for _, item := range set.outcomes {
		if item.hasVote {
			voted.addPrediction(item.isExactMatch())
		}
		if item.isTriaged {
			triagedCount++
		}
		previousCount := confident.predictedCount
		for _, class := range item.predicted {
			confidence, isCorrect := item.getProbability(class), slices.Contains(item.gold, class)
			residual := confidence
			if isCorrect {
				residual--
			}
			residualSums[min(binCount-1, int(confidence*binCount))] += residual
			if confidence >= minHighConfidence {
				confident.addPrediction(isCorrect)
			}
		}
		confidentCount += min(1, confident.predictedCount-previousCount)
	}
	for _, residualSum := range residualSums {
		scores.CalibrationError += math.Abs(residualSum) / float64(max(1, total.predictedCount))
	}
	scores.VotedAccuracy = voted.computePrecision()
	scores.TriagedFraction = ComputeRatio(triagedCount, len(set.outcomes))
	scores.ConfidentFraction = ComputeRatio(confidentCount, len(set.outcomes))
	scores.ConfidentPrecision = confident.computePrecision()
	if !e.schema.IsMultiLabel {
		scores.Confusion = e.buildConfusionMatrix()
	}
	return scores
}

func (e *Evaluator) buildConfusionMatrix() [][]int {
	classCount := len(e.schema.Classes)
	confusion := slices.Collect(slices.Chunk(make([]int, classCount*(classCount+1)), classCount+1))
	for _, item := range e.classes.outcomes {
		column := classCount
		if item.predicted != nil {
			column = item.predicted[0]
		}
		if item.gold != nil {
			confusion[item.gold[0]][column]++
		}
	}
	return confusion
}

func (e *Evaluator) computeParentScores() *ParentScores {
	set := &e.parents
	weights := newUnitWeights(len(set.outcomes))
	return &ParentScores{
		ParentAccuracy: set.computeAccuracy(weights), ParentMicroF1: set.computeMicroF1(weights), ParentMacroF1: set.computeMacroF1(weights),
		ParentCoverage: set.computeCoverage(), Parents: set.listLabelScores(),
	}
}

package infer

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A PredictedExample is an example with a classifier's prediction, before any parent votes.
type PredictedExample struct {
	*Example
	Prediction
	// GoldLabels are the label indexes of a gold example's classes, or of its parent.
	GoldLabels []int
}

// FitHierarchy estimates the accuracy of each LF's parent votes from their agreement with the predictions for the
// unlabeled examples. It then corrects the estimates on gold, whose predictions must be cross-validated.
// hasSharedInput reports whether an LF reads only what the classifier also reads, which is the text.
func FitHierarchy(schema Schema, unlabeled, gold []PredictedExample, hasSharedInput func(lf int) bool) *Hierarchy {
	h := &Hierarchy{LogOdds: make([]float64, len(schema.LFs)), schema: schema}
	agreementCounts, voteCounts := make([]float64, len(schema.LFs)), make([]float64, len(schema.LFs))
	specificities := make([]float64, len(schema.LFs))
	for _, predicted := range unlabeled {
		// In a multi-label task, other classes do not contradict a vote.
		if predicted.HasNoEvidence || schema.IsMultiLabel {
			continue
		}
		bestParent := floats.MaxIdx(h.ComputeParentProbabilities(predicted.Example, predicted.Probabilities))
		for _, vote := range predicted.ParentVotes {
			voteCounts[vote.LF]++
			specificities[vote.LF] = h.computeSpecificity(h.getVotedParent(vote))
			if schema.Parents.GetParentIndex(vote.Class) == bestParent {
				agreementCounts[vote.LF]++
			}
		}
	}
	for lf := range h.LogOdds {
		accuracy := (agreementCounts[lf] + parentPseudoCount*parentPriorAccuracy) / (voteCounts[lf] + parentPseudoCount)
		h.LogOdds[lf] = ComputeLogOdds(max(accuracy, minParentAccuracy))
		if hasSharedInput(lf) {
			h.LogOdds[lf] -= estimateRedundancy(accuracy, voteCounts[lf]) * (h.LogOdds[lf] + specificities[lf])
		}
	}
	h.correctLogOdds(gold)
	return h
}

// estimateRedundancy returns the fraction of an LF's weight that the classifier has already derived from the same input.
// It increases with their agreement. At full weight, such LFs lowered the validation accuracy of a good classifier.
func estimateRedundancy(agreement, voteCount float64) float64 {
	const slope, maxRedundancy = 3, 0.75
	return min(maxRedundancy, max(0, 1-slope*(1-agreement))) * voteCount / (voteCount + parentPseudoCount)
}

// correctLogOdds maximizes the likelihood of the gold parents, under a normal prior around the current LogOdds. A classifier
// that has learned from gold already knows much of what a vote indicates, so the weights usually decrease.
func (h *Hierarchy) correctLogOdds(gold []PredictedExample) {
	const priorPrecision, stepCount = 0.5, 200
	initialLogOdds := slices.Clone(h.LogOdds)
	for range stepCount { // gradient ascent; the step size is the inverse of the maximum curvature
		gradient := floats.SubTo(make([]float64, len(h.LogOdds)), initialLogOdds, h.LogOdds)
		floats.Scale(priorPrecision, gradient)
		curvatures := slices.Repeat([]float64{priorPrecision}, len(h.LogOdds))
		for _, predicted := range gold {
			probabilities := h.ApplyVotes(predicted.Example, predicted.Prediction).Probabilities
			for _, vote := range predicted.ParentVotes {
				gradient[vote.LF] -= h.combineProbabilities(probabilities, h.getVotedParent(vote))
				curvatures[vote.LF] += float64(len(predicted.ParentVotes)) / 4
				if slices.ContainsFunc(predicted.GoldLabels, func(labelIndex int) bool { return h.schema.Parents.HasCommonClass(labelIndex, vote.Class) }) {
					gradient[vote.LF]++
				}
			}
		}
		for lf := range h.LogOdds {
			h.LogOdds[lf] = min(max(h.LogOdds[lf]+gradient[lf]/curvatures[lf], -maxFittedLogOdds), maxFittedLogOdds)
		}
	}
}

// maxFittedLogOdds bounds the weight of an LF whose gold rows have a classifier probability of exactly 0 or 1.
const maxFittedLogOdds = 6

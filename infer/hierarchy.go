package infer

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/label"
)

const (
	// A parent LF's accuracy is estimated with parentPseudoCount votes of accuracy parentPriorAccuracy. Without gold it is at
	// least minParentAccuracy, because the classifier's errors also count as disagreement.
	parentPriorAccuracy, minParentAccuracy = 0.9, 0.6
	parentPseudoCount                      = 10
)

// A Hierarchy applies the votes for parents to the prediction of any classifier. A vote multiplies the odds of its
// parent, and preserves the proportions among that parent's classes.
type Hierarchy struct {
	// LogOdds has the log odds that a parent vote is correct, by LF. If it is nil, every LF has parentPriorAccuracy.
	LogOdds []float64 `json:"log_odds"`

	schema Schema
}

// NewHierarchy returns the hierarchy that requires no training, or nil if the schema has no parents.
func NewHierarchy(schema Schema) *Hierarchy {
	if schema.Parents == nil {
		return nil
	}
	return &Hierarchy{schema: schema}
}

// InitModel validates a deserialized hierarchy.
func (h *Hierarchy) InitModel(schema Schema) error {
	const maxLogOdds = 50
	h.schema = schema
	if h.LogOdds == nil {
		return nil
	}
	if lf := slices.IndexFunc(h.LogOdds, func(logOdds float64) bool { return math.Abs(logOdds) > maxLogOdds }); lf >= 0 {
		return fmt.Errorf("log_odds[%d] is %g, expected a value in [-%d, %[3]d]", lf, h.LogOdds[lf], maxLogOdds)
	}
	return CheckLength("log_odds", len(h.LogOdds), len(schema.LFs), "LF count")
}

func (h *Hierarchy) getLogOdds(lf int) float64 {
	if h.LogOdds == nil {
		return ComputeLogOdds(parentPriorAccuracy)
	}
	return h.LogOdds[lf]
}

func (h *Hierarchy) getVotedParent(vote label.Vote) label.Parent {
	return h.schema.Parents[h.schema.Parents.GetParentIndex(vote.Class)]
}

// computeSpecificity returns the log odds against a parent if all classes are equally frequent, or 0 if that is negative.
// A vote for a small parent is stronger evidence than an equally accurate one for a large parent.
func (h *Hierarchy) computeSpecificity(parent label.Parent) float64 {
	if h.schema.IsMultiLabel {
		return 0
	}
	return max(0, -ComputeLogOdds(float64(parent.End-parent.Start)/float64(len(h.schema.Classes))))
}

// combineProbabilities returns the sum of the probabilities of a parent's classes or, in a multi-label task, their maximum.
func (h *Hierarchy) combineProbabilities(probabilities []float64, parent label.Parent) float64 {
	if h.schema.IsMultiLabel {
		return slices.Max(probabilities[parent.Start:parent.End])
	}
	return min(1, floats.Sum(probabilities[parent.Start:parent.End]))
}

// applyVote updates probabilities in place by Bayes' rule.
func (h *Hierarchy) applyVote(probabilities []float64, vote label.Vote) {
	parent := h.getVotedParent(vote)
	likelihoodRatio := math.Exp(h.getLogOdds(vote.LF) + h.computeSpecificity(parent))
	parentProbability := h.combineProbabilities(probabilities, parent)
	evidence := likelihoodRatio*parentProbability + 1 - parentProbability
	for class := range probabilities {
		if parent.Start <= class && class < parent.End {
			probabilities[class] = min(1, probabilities[class]*likelihoodRatio/evidence)
		} else if !h.schema.IsMultiLabel {
			probabilities[class] /= evidence
		}
	}
}

// ApplyVotes returns prediction after the example's parent votes. The receiver may be nil if there are none.
func (h *Hierarchy) ApplyVotes(example *Example, prediction Prediction) Prediction {
	if len(example.ParentVotes) == 0 {
		return prediction
	}
	prediction.Probabilities = slices.Clone(prediction.Probabilities)
	prediction.HasNoEvidence = false
	for _, vote := range example.ParentVotes {
		h.applyVote(prediction.Probabilities, vote)
	}
	return prediction
}

// ExplainVotes returns the contribution of each parent vote to the classifier's probabilities, on the scale of Explainer.
func (h *Hierarchy) ExplainVotes(example *Example, probabilities []float64, isProbabilityScale bool) (contributions []Contribution) {
	convertProbability := func(probability float64) float64 {
		switch {
		case isProbabilityScale:
			return probability
		case h.schema.IsMultiLabel:
			return ComputeLogOdds(probability)
		}
		return math.Log(max(probability, math.SmallestNonzeroFloat64))
	}
	for _, vote := range example.ParentVotes {
		updated, scores := slices.Clone(probabilities), make([]float64, len(probabilities))
		h.applyVote(updated, vote)
		for class := range scores {
			scores[class] = convertProbability(updated[class]) - convertProbability(probabilities[class])
		}
		contributions = append(contributions, Contribution{Kind: VoteContribution, LF: vote.LF, Scores: scores})
		probabilities = updated
	}
	return contributions
}

// ComputeParentProbabilities returns the probability of each parent, given the result of ApplyVotes. In a multi-label
// task a vote can establish a parent although none of its classes is probable.
func (h *Hierarchy) ComputeParentProbabilities(example *Example, probabilities []float64) []float64 {
	parentProbabilities := make([]float64, len(h.schema.Parents))
	for i, parent := range h.schema.Parents {
		parentProbabilities[i] = h.combineProbabilities(probabilities, parent)
	}
	for _, vote := range example.ParentVotes {
		if i := h.schema.Parents.GetParentIndex(vote.Class); h.schema.IsMultiLabel {
			parentProbabilities[i] = max(parentProbabilities[i], ComputeSigmoid(h.getLogOdds(vote.LF)))
		}
	}
	return parentProbabilities
}

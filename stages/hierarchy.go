package stages

import (
	"slices"

	"github.com/weakstream/weakstream/infer"
)

// selectParents sets ParentProbs, and Parent or Parents. The parent of an assigned class is always assigned. Any
// other parent must reach its own threshold.
func (s *Scorer) selectParents(classification *Classification, example *infer.Example, modelThreshold float64) {
	prediction := infer.Prediction{Probabilities: s.Hierarchy.ComputeParentProbabilities(example, classification.probabilities)}
	classification.ParentProbs = make([]Prob, len(s.Parents))
	for i, parent := range s.Parents {
		classification.ParentProbs[i] = Prob{parent.Name, roundDecimal(prediction.Probabilities[i])}
	}
	switch {
	case s.IsMultiLabel:
		classification.Parents = []string{}
		for i, parent := range s.Parents {
			hasLabel := slices.ContainsFunc(classification.Labels, func(name string) bool { return slices.Contains(s.Classes[parent.Start:parent.End], name) })
			if hasLabel || s.isAssigned(parent.Name, classification.ParentProbs[i].P, modelThreshold) {
				classification.Parents = append(classification.Parents, parent.Name)
			}
		}
	case classification.Status == Labeled:
		classification.Parent = s.Parents[s.Parents.FindParentIndex(slices.Index(s.Classes, classification.Label))].Name
	case classification.Status == Tie || classification.Status == LowConfidence:
		index, isTied := prediction.FindBestClass()
		if best := classification.ParentProbs[index]; !isTied && best.P >= s.GetThreshold(best.Label, s.MinConfidence) {
			classification.Parent = best.Label
		}
	}
}

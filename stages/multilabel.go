package stages

import (
	"cmp"

	"github.com/weakstream/weakstream/infer"
)

// isAssigned reports whether a class or parent of a multi-label task reaches its threshold. A threshold of 0 does not
// assign the classes that the model excludes.
func (s *Scorer) isAssigned(labelName string, probability, modelThreshold float64) bool {
	const defaultThreshold = 0.5
	return probability > 0 && probability >= s.GetThreshold(labelName, cmp.Or(s.MinConfidence, modelThreshold, defaultThreshold))
}

// selectLabels decides each class of a multi-label task independently.
func (s *Scorer) selectLabels(classification *Classification, prediction infer.Prediction) {
	classification.Labels, classification.Confidence = []string{}, 1
	for class, name := range s.Classes {
		probability := classification.GetProbability(class)
		classification.Confidence = min(classification.Confidence, max(probability, roundDecimal(1-probability)))
		if s.isAssigned(name, probability, prediction.Threshold) {
			classification.Labels = append(classification.Labels, name)
		}
	}
	switch {
	case len(classification.Labels) > 0:
		classification.Status = Labeled
	case prediction.HasNoEvidence:
		classification.Status = NoVotes
	default:
		classification.Status = LowConfidence
	}
}

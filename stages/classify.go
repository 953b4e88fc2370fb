package stages

import (
	"math"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/infer"
)

// GetThreshold returns the minimum confidence of a class or entity, which is fallback unless Thresholds has the label.
func (s *Scorer) GetThreshold(labelName string, fallback float64) float64 {
	threshold, isSet := s.Thresholds[labelName]
	if !isSet {
		return fallback
	}
	return threshold
}

// ClassifyExample returns the classification of one example.
func (s *Scorer) ClassifyExample(example *infer.Example) Classification {
	return s.ClassifyPrediction(example, s.PredictClass(example))
}

// PredictClass returns the classifier's prediction, before parent votes and authoritative votes are applied.
func (s *Scorer) PredictClass(example *infer.Example) infer.Prediction {
	hasNoFeatures := len(example.Votes)+len(example.ParentVotes) == 0 && strings.TrimSpace(example.Text) == ""
	switch {
	case hasNoFeatures && s.IsMultiLabel:
		return infer.Prediction{Probabilities: make([]float64, len(s.Classes)), HasNoEvidence: true}
	case hasNoFeatures:
		return infer.PredictByMajority(example, len(s.Classes))
	case example.TriagePrediction != nil:
		return *example.TriagePrediction
	}
	return s.Classifier.PredictClass(example)
}

// ClassifyPrediction returns the classification of an example whose result of PredictClass is prediction.
func (s *Scorer) ClassifyPrediction(example *infer.Example, prediction infer.Prediction) (classification Classification) {
	s.setClassification(&classification, example, &prediction)
	return classification
}

// setClassification fills the zero classification, and modifies prediction. It takes pointers, because
// both structs are large and this runs for every record.
func (s *Scorer) setClassification(classification *Classification, example *infer.Example, prediction *infer.Prediction) {
	if len(example.ParentVotes) > 0 {
		*prediction = s.Hierarchy.ApplyVotes(example, *prediction)
	}
	if len(example.Votes) > 0 {
		*prediction = s.applyAuthoritativeVotes(example, *prediction)
	}
	classification.Probs, classification.Triaged, classification.probabilities = s.listProbs(prediction.Probabilities), prediction.IsTriaged, prediction.Probabilities
	if s.IsMultiLabel {
		s.selectLabels(classification, *prediction)
	} else {
		s.selectLabel(classification, prediction)
	}
	if s.Hierarchy != nil {
		s.selectParents(classification, example, prediction.Threshold)
	}
	classification.Votes = s.listNamedVotes(example)
	if model, ok := s.Classifier.(infer.DensityModel); s.IncludeLikelihoods && ok {
		for _, estimate := range model.ComputeLikelihoods(example) {
			likelihood := Likelihood{LF: s.FormatVoterName(estimate.Vote), LogDensity: roundDecimal(estimate.LogDensity)}
			if estimate.HasPosterior {
				likelihood.Posterior = new(roundDecimal(estimate.Posterior))
			}
			classification.Likelihoods = append(classification.Likelihoods, likelihood)
		}
	}
}

// applyAuthoritativeVotes replaces prediction or, in a multi-label task, only the probabilities of the voted classes.
func (s *Scorer) applyAuthoritativeVotes(example *infer.Example, prediction infer.Prediction) infer.Prediction {
	decided, isDecided := s.PredictByAuthority(example)
	if !isDecided {
		return prediction
	}
	if s.IsMultiLabel {
		decided.Threshold = prediction.Threshold
		for class, probability := range prediction.Probabilities {
			decided.Probabilities[class] = max(probability, math.Ceil(decided.Probabilities[class]))
		}
	}
	return decided
}

func (s *Scorer) selectLabel(classification *Classification, prediction *infer.Prediction) {
	bestClass, isTied := prediction.FindBestClass()
	classification.Confidence = roundDecimal(prediction.Probabilities[bestClass])
	switch {
	case prediction.IsUnrelated:
		classification.Status = Unrelated
	case prediction.HasNoEvidence:
		classification.Status = NoVotes
	case isTied:
		classification.Status = Tie
	case classification.Confidence < s.GetThreshold(s.Classes[bestClass], s.MinConfidence):
		classification.Status = LowConfidence
	default:
		classification.Status, classification.Label = Labeled, s.Classes[bestClass]
	}
}

// listNamedVotes returns the example's class votes, without those of fit-only LFs.
func (s *Scorer) listNamedVotes(example *infer.Example) (namedVotes []NamedVote) {
	votes := example.ListAllVotes()
	for _, vote := range votes {
		if vote.LF >= len(s.LFs) {
			break
		}
		if namedVotes == nil {
			namedVotes = make([]NamedVote, 0, len(votes))
		}
		lf := &s.LFs[vote.LF]
		namedVotes = append(namedVotes, NamedVote{lf.Name, lf.FormatVote(s.GetLabelName(vote.Class))})
	}
	return namedVotes
}

// listProbs returns the probability of each class or, with TopK, of the most probable classes in descending order.
func (s *Scorer) listProbs(probabilities []float64) []Prob {
	if s.TopK == 0 {
		return newProbs(s.Classes, probabilities)
	}
	probs := make([]Prob, 0, min(s.TopK, len(s.Classes))+1)
	for class, probability := range probabilities {
		index := len(probs)
		for index > 0 && probs[index-1].P < probability {
			index--
		}
		if index < s.TopK {
			probs = slices.Insert(probs, index, Prob{s.Classes[class], probability})[:min(s.TopK, len(probs)+1)]
		}
	}
	for i := range probs {
		probs[i].P = roundDecimal(probs[i].P)
	}
	return probs
}

func newProbs(labels []string, probabilities []float64) []Prob {
	probs := make([]Prob, len(labels))
	for i, probability := range probabilities {
		probs[i] = Prob{labels[i], roundDecimal(probability)}
	}
	return probs
}

package fused

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
	"github.com/weakstream/weakstream/label"
)

const (
	// inverseTemperature multiplies the scores before the softmax.
	inverseTemperature = 0.7
	// The estimates for a voter are smoothed by voterPseudoCount rows with accuracy voterPriorAccuracy.
	voterPseudoCount   = 4
	voterPriorAccuracy = 0.7
	// negativeVotePenalty is subtracted from the score of the class of a negative vote. It is not estimated from the
	// text, because a negative LF usually matches the texts that resemble that class.
	negativeVotePenalty = 8
)

// IsTriageEnabled implements infer.Triager.
func (m *Model) IsTriageEnabled() bool { return m.Student != nil }

// TriageExample implements infer.Triager. It must be called only if IsTriageEnabled returns true.
func (m *Model) TriageExample(example *infer.Example) (infer.Prediction, bool) {
	return m.predictWithStudent(example, m.Featurizer.extractNgramFeatures(example))
}

func (m *Model) predictWithStudent(example *infer.Example, features []feature) (prediction infer.Prediction, isTriaged bool) {
	if m.Student == nil {
		return infer.Prediction{}, false
	}
	scores := m.computeScores(m.Student, example, features)
	decisionMargin := m.applyOverrideMargins(scores, example)
	if decisionMargin <= m.TriageMargin || m.Domain != nil && m.Featurizer.computeKnownFraction(example) < m.Domain.MinKnownFraction {
		return infer.Prediction{}, false
	}
	return infer.Prediction{Probabilities: m.convertToProbabilities(scores, example), IsTriaged: true}, true
}

// PredictClass implements infer.Classifier. example.Vector is not required if TriageExample returns true for example.
func (m *Model) PredictClass(example *infer.Example) infer.Prediction {
	if m.Head == nil {
		prediction := infer.PredictByMajority(m.resolveNegativeVotes(example), m.classCount)
		m.smoothProbabilities(prediction.Probabilities, example)
		prediction.IsUnrelated = m.Domain.isUnrelated(example)
		return prediction
	}
	features := m.Featurizer.extractNgramFeatures(example)
	if prediction, isTriaged := m.predictWithStudent(example, features); isTriaged {
		return prediction
	}
	scores := m.computeScores(m.Head, example, features)
	m.applyOverrideMargins(scores, example)
	return infer.Prediction{Probabilities: m.convertToProbabilities(scores, example), IsUnrelated: m.Domain.isUnrelated(example)}
}

// resolveNegativeVotes returns an example with the votes that majority vote counts.
func (m *Model) resolveNegativeVotes(example *infer.Example) *infer.Example {
	if len(example.NegativeVotes) == 0 {
		return example
	}
	return &infer.Example{Votes: appendImpliedVotes(m.listMarginProtectedVotes(example), example.NegativeVotes, m.classCount, 0)}
}

// computeScores returns the linear class scores under head. features are the n-gram features of example.
func (m *Model) computeScores(head *linearHead, example *infer.Example, features []feature) []float64 {
	textScores := slices.Clone(head.Bias)
	addFeatureScores(textScores, features, head.NgramWeights)
	addFeatureScores(textScores, m.extractLexiconFeatures(head, example), head.LexiconWeights)
	m.addVectorScores(textScores, head, example)
	if m.GoldCorrection.appliesToVotes(example.Votes) {
		m.GoldCorrection.correctTextScores(textScores, example)
	}
	scores := make([]float64, m.classCount)
	for class, score := range textScores {
		scores[class] = float64(score)
	}
	for _, vote := range example.Votes {
		m.addVoteScores(scores, head, vote, false)
	}
	for _, vote := range example.NegativeVotes {
		m.addVoteScores(scores, head, vote, true)
	}
	return scores
}

func (m *Model) extractLexiconFeatures(head *linearHead, example *infer.Example) []feature {
	if len(head.LexiconWeights) == 0 {
		return nil
	}
	return m.Lexicon.extractNgramFeatures(example)
}

func (m *Model) addVectorScores(scores []float32, head *linearHead, example *infer.Example) {
	if len(head.VectorWeights) > 0 {
		normalized := make([]float32, len(m.Featurizer.Mean))
		normalizeVector(normalized, example.Vector, m.Featurizer.Mean)
		vec.AddProduct(vec.NewMatrix(scores, m.classCount), vec.NewMatrix(normalized, len(normalized)), vec.NewMatrix(head.VectorWeights, m.classCount))
	}
}

func (m *Model) addVoteScores(scores []float64, head *linearHead, vote label.Vote, isNegative bool) {
	voterIndex, isKnown := slices.BinarySearchFunc(m.Voters, vote, infer.CompareVotes)
	switch {
	case isKnown:
		for class, weight := range head.VoterWeights[voterIndex*m.classCount:][:m.classCount] {
			scores[class] += float64(weight)
		}
	case isNegative:
		scores[vote.Class] -= negativeVotePenalty
	default:
		floats.Add(scores, convertToLogRatios(make([]float64, m.classCount), 0, vote.Class, m.ClassFractions))
	}
}

// convertToLogRatios replaces probabilitySums, the class probabilities summed over the matchCount rows of a voter,
// by the smoothed estimate of log(P(class | vote) / P(class)), and returns it.
func convertToLogRatios(probabilitySums []float64, matchCount, votedClass int, classFractions []float64) []float64 {
	probabilitySums[votedClass] += voterPseudoCount * voterPriorAccuracy
	for class, fraction := range classFractions {
		smoothedSum := probabilitySums[class] + voterPseudoCount*(1-voterPriorAccuracy)*fraction
		probabilitySums[class] = math.Log(smoothedSum / float64(matchCount+voterPseudoCount) / fraction)
	}
	return probabilitySums
}

// convertToProbabilities overwrites scores with the smoothed probabilities, and returns them.
func (m *Model) convertToProbabilities(scores []float64, example *infer.Example) []float64 {
	floats.Scale(inverseTemperature, scores)
	return m.smoothProbabilities(infer.ApplySoftmax(scores), example)
}

func (m *Model) getTrust(example *infer.Example) float64 {
	if m.UnvotedTrust > 0 && len(m.listMarginProtectedVotes(example)) == 0 {
		return m.UnvotedTrust
	}
	return m.Trust
}

func (m *Model) smoothProbabilities(probabilities []float64, example *infer.Example) []float64 {
	return mixWithUniform(probabilities, m.getTrust(example))
}

// mixWithUniform mixes probabilities in place with the uniform distribution, at weight 1 - trust, and returns them.
func mixWithUniform(probabilities []float64, trust float64) []float64 {
	floats.Scale(trust, probabilities)
	floats.AddConst((1-trust)/float64(len(probabilities)), probabilities)
	return probabilities
}

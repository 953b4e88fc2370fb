package votes

import (
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// TokenBayes labels each token independently by naive Bayes. The label prior is uniform, because with a
// learned prior the model predicts O for every token.
type TokenBayes struct {
	infer.SpanRules
	Accuracies Accuracies `json:"accuracies"`

	labelCount     int
	logLikelihoods LogLikelihoods
}

// FitTokenBayes estimates one accuracy per LF, or one per LF and true label if isPerLabel is set.
func FitTokenBayes(set *infer.TrainingSet, isPerLabel bool) (*TokenBayes, error) {
	rules := infer.FitSpanRules(set)
	histogram := newPatternHistogram()
	for i := range set.Examples {
		example := rules.ApplyVetoes(&set.Examples[i])
		for _, votes := range label.GroupVotesByToken(example.Spans, len(example.Tokens)) {
			histogram.addPattern(votes)
		}
	}
	uniformLogPrior := make([]float64, len(set.Entities)+1)
	model := &TokenBayes{SpanRules: rules, Accuracies: histogram.fitAccuracies(len(set.LFs), uniformLogPrior, GetTokenAccuracyPrior(), isPerLabel)}
	return model, model.InitModel(set.Schema)
}

// InitModel implements infer.Model.
func (m *TokenBayes) InitModel(schema infer.Schema) error {
	m.labelCount = len(schema.Entities) + 1
	if err := m.Accuracies.ValidateTable(len(schema.LFs), m.labelCount); err != nil {
		return err
	}
	m.logLikelihoods = m.Accuracies.ComputeLogLikelihoods()
	return nil
}

// GetRequiredFeatures implements infer.Model.
func (*TokenBayes) GetRequiredFeatures() label.Features { return label.TokensFeature }

// PredictSpans implements infer.SpanModel. It selects the most probable of a token's voted labels, or O
// without votes. Ties resolve to the lowest label index, which is O before any entity.
func (m *TokenBayes) PredictSpans(example *infer.Example) infer.SpanPrediction {
	const maxTieRatio = 1.001 // accuracies that converge to 0 or 1 do so at different rates
	example = m.ApplyVetoes(example)
	prediction := infer.SpanPrediction{Labels: make([]int, len(example.Tokens)), Marginals: m.logLikelihoods.ComputeTokenScores(example, m.labelCount)}
	for t, votes := range label.GroupVotesByToken(example.Spans, len(example.Tokens)) {
		maxProbability := 0.0
		for candidate, probability := range infer.ApplySoftmax(prediction.GetMarginal(t)) {
			if probability > maxTieRatio*maxProbability && slices.ContainsFunc(votes, func(vote label.Vote) bool { return vote.Class == candidate }) {
				prediction.Labels[t] = candidate
				maxProbability = probability
			}
		}
	}
	return m.BuildPrediction(example, prediction, 0)
}

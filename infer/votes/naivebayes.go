package votes

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

const (
	// priorAccuracy is the accuracy of an LF before any evidence.
	priorAccuracy = 0.7
	// logOddsMargin is the amount by which a vote must outweigh the prior.
	logOddsMargin = 0.1
)

// NaiveBayes is the label model of data programming: the LFs are conditionally independent given the class,
// and each has one accuracy, which EM estimates from their agreements.
type NaiveBayes struct {
	Accuracies Accuracies `json:"accuracies"`
	LogPrior   []float64  `json:"log_prior"`

	logLikelihoods  LogLikelihoods
	negativeWeights []float64 // indexed by class
}

// FitNaiveBayes fixes the class prior at set.Prior, or at the uniform distribution, because a learned prior
// converges to the class with the most LFs.
func FitNaiveBayes(_ context.Context, set *infer.TrainingSet) (*NaiveBayes, error) {
	model := &NaiveBayes{LogPrior: make([]float64, len(set.Classes))}
	for class, probability := range set.Prior {
		model.LogPrior[class] = math.Log(probability)
	}
	histogram := newPatternHistogram()
	for i := range set.Examples {
		histogram.addPattern(set.Examples[i].Votes)
	}
	// The accuracy of an LF that rarely overlaps with others is not identifiable, so it remains near the prior mean.
	model.Accuracies = histogram.fitAccuracies(len(set.LFs), model.LogPrior, BetaPrior{Mean: priorAccuracy, PseudoCount: 10}, false)
	model.applyMinAccuracies(set.Schema)
	return model, model.InitModel(set.Schema)
}

// applyMinAccuracies raises each accuracy until the log-likelihood ratio of one vote exceeds the log prior
// ratio against its class. The prediction for unanimous votes is then always the voted class.
func (m *NaiveBayes) applyMinAccuracies(schema infer.Schema) {
	for i, lf := range schema.LFs {
		votedLogPrior := slices.Min(m.LogPrior) // the worst case for an LF without a fixed label
		if class := slices.Index(schema.Classes, lf.Label); class >= 0 {
			votedLogPrior = m.LogPrior[class]
		}
		minOdds := math.Exp(slices.Max(m.LogPrior)-votedLogPrior+logOddsMargin) / float64(len(schema.Classes)-1)
		for class, accuracy := range m.Accuracies[i] {
			m.Accuracies[i][class] = max(accuracy, minOdds/(1+minOdds))
		}
	}
}

// InitModel implements infer.Model.
func (m *NaiveBayes) InitModel(schema infer.Schema) error {
	if err := cmp.Or(
		infer.CheckLength("log_prior", len(m.LogPrior), len(schema.Classes), "class count"),
		m.Accuracies.ValidateTable(len(schema.LFs), len(schema.Classes)),
	); err != nil {
		return err
	}
	m.logLikelihoods = m.Accuracies.ComputeLogLikelihoods()
	m.negativeWeights = m.computeNegativeWeights(schema)
	return nil
}

// GetRequiredFeatures implements infer.Model.
func (*NaiveBayes) GetRequiredFeatures() label.Features { return 0 }

// PredictClass implements infer.Classifier.
func (m *NaiveBayes) PredictClass(example *infer.Example) infer.Prediction {
	scores := slices.Clone(m.LogPrior)
	for _, vote := range example.Votes {
		m.logLikelihoods.addVote(scores, vote.LF, vote.Class)
	}
	for _, vote := range example.NegativeVotes {
		scores[vote.Class] -= m.negativeWeights[vote.Class]
	}
	return infer.Prediction{Probabilities: infer.ApplySoftmax(scores), HasNoEvidence: len(example.Votes)+len(example.NegativeVotes) == 0}
}

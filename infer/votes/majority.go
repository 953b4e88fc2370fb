// Package votes implements majority vote and naive Bayes, for classes and for spans. These models read
// only votes, and label each record or token independently.
//
//	model, err := votes.FitNaiveBayes(ctx, trainingSet)
//	prediction := model.PredictClass(&example)
package votes

import (
	"context"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// Majority predicts each class's fraction of the votes on a record. It has no learned parameters.
type Majority struct{ classCount int }

// FitMajority returns the model for the training set's classes.
func FitMajority(_ context.Context, set *infer.TrainingSet) (*Majority, error) {
	return &Majority{classCount: len(set.Classes)}, nil
}

// InitModel implements infer.Model.
func (m *Majority) InitModel(schema infer.Schema) error {
	m.classCount = len(schema.Classes)
	return nil
}

// GetRequiredFeatures implements infer.Model.
func (*Majority) GetRequiredFeatures() label.Features { return 0 }

// PredictClass implements infer.Classifier.
func (m *Majority) PredictClass(example *infer.Example) infer.Prediction {
	return infer.PredictByMajority(example, m.classCount)
}

// SpanMajority labels each token with the entity that has the most votes, the lowest index on a tie, or O
// without entity votes. O votes that are not vetoes only reduce a span's confidence: they cover
// so many tokens that counting them causes more false negatives than it removes false positives.
type SpanMajority struct {
	infer.SpanRules

	labelCount int
}

// FitSpanMajority returns the model for the training set's entities.
func FitSpanMajority(_ context.Context, set *infer.TrainingSet) (*SpanMajority, error) {
	return &SpanMajority{SpanRules: infer.FitSpanRules(set), labelCount: len(set.Entities) + 1}, nil
}

// InitModel implements infer.Model.
func (m *SpanMajority) InitModel(schema infer.Schema) error {
	m.labelCount = len(schema.Entities) + 1
	return nil
}

// GetRequiredFeatures implements infer.Model.
func (*SpanMajority) GetRequiredFeatures() label.Features { return label.TokensFeature }

// PredictSpans implements infer.SpanModel.
func (m *SpanMajority) PredictSpans(example *infer.Example) infer.SpanPrediction {
	example = m.ApplyVetoes(example)
	prediction := infer.SpanPrediction{Labels: make([]int, len(example.Tokens)), Marginals: make([]float64, len(example.Tokens)*m.labelCount)}
	for _, vote := range example.Spans {
		for t := vote.Start; t < vote.End; t++ {
			prediction.Marginals[t*m.labelCount+vote.Label]++
		}
	}
	for t := range prediction.Labels {
		voteCounts := prediction.GetMarginal(t)
		maxCount := 0.0
		for entity := 1; entity < m.labelCount; entity++ {
			if voteCounts[entity] > maxCount {
				prediction.Labels[t] = entity
				maxCount = voteCounts[entity]
			}
		}
		if maxCount == 0 {
			voteCounts[0] = 1
		}
		infer.NormalizeWeights(voteCounts)
	}
	return m.BuildPrediction(example, prediction, 0)
}

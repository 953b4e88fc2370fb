package model

import (
	"cmp"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/stages"
)

// NewScorer returns the scorer that applies the models with the task's settings. Either model may be nil.
func NewScorer(t *task.Compiled, classifier infer.Classifier, spanModel infer.SpanModel) *stages.Scorer {
	return &stages.Scorer{
		Schema: t.GetSchema(), Classifier: classifier, SpanModel: spanModel, Hierarchy: infer.NewHierarchy(t.GetSchema()),
		MinConfidence: t.Model.MinConfidence, Thresholds: t.Model.Thresholds, TopK: t.Output.TopK,
		OffsetUnit: t.Output.GetOffsetUnit(), IncludeLikelihoods: t.Output.Likelihoods, IncludeMarginals: t.Output.Marginals,
	}
}

// NewMajorityScorer returns the scorer that labels by majority vote, which requires no training.
func NewMajorityScorer(t *task.Compiled) (*stages.Scorer, error) {
	scorer := NewScorer(t, nil, nil)
	var classErr, spanErr error
	if len(t.Classes) > 0 {
		scorer.Classifier = new(votes.Majority)
		if t.IsMultiLabel {
			scorer.Classifier = new(votes.Union)
		}
		classErr = scorer.Classifier.InitModel(scorer.Schema)
	}
	if len(t.Entities) > 0 {
		scorer.SpanModel = infer.NewLayeredFamily(votes.NewSpanMajorityFamily(), scorer.Schema).NewModel().(infer.SpanModel)
		spanErr = scorer.SpanModel.InitModel(scorer.Schema)
	}
	return scorer, cmp.Or(classErr, spanErr)
}

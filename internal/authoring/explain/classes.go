package explain

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// explainClasses returns the attribution of the most probable class or, in a multi-label task, those of several classes.
func explainClasses(scorer *stages.Scorer, example *infer.Example, result *stages.Classification) []*Attribution {
	predicted := prediction{probabilities: make([]float64, len(scorer.Classes)), isProbabilityScale: true}
	if result.Status != stages.NoVotes {
		predicted = explainModel(scorer, example)
	}
	if scorer.IsMultiLabel {
		return explainLabels(scorer, example, result, predicted)
	}
	if votes := scorer.SelectAuthoritativeVotes(example); votes != nil {
		predicted = explainAuthoritativeVotes(votes, len(scorer.Classes))
	}
	predicted.labelIndex = floats.MaxIdx(predicted.probabilities)
	attribution := newAttribution(scorer.LFs, scorer.Classes, predicted)
	attribution.Status, attribution.Confidence, attribution.Parent, attribution.IsTriaged = result.Status, result.Confidence, result.Parent, result.Triaged
	return []*Attribution{attribution}
}

// explainModel returns the prediction of the classifier and the parent votes.
func explainModel(scorer *stages.Scorer, example *infer.Example) prediction {
	classifierPrediction := scorer.Classifier.PredictClass(example)
	predicted := prediction{probabilities: scorer.Hierarchy.ApplyVotes(example, classifierPrediction).Probabilities}
	if explainer, ok := scorer.Classifier.(infer.Explainer); ok {
		predicted.contributions, predicted.isProbabilityScale = explainer.ExplainClass(example)
	} else if example.ParentVotes != nil {
		predicted.contributions = []infer.Contribution{{Kind: infer.ModelContribution}}
		for _, probability := range classifierPrediction.Probabilities {
			predicted.contributions[0].Scores = append(predicted.contributions[0].Scores, math.Log(max(probability, math.SmallestNonzeroFloat64)))
		}
	}
	predicted.contributions = append(predicted.contributions, scorer.Hierarchy.ExplainVotes(example, classifierPrediction.Probabilities, predicted.isProbabilityScale)...)
	return predicted
}

// explainLabels returns an attribution for the most probable class, and for each class that is assigned or has a vote,
// by descending probability.
func explainLabels(scorer *stages.Scorer, example *infer.Example, result *stages.Classification, predicted prediction) (attributions []*Attribution) {
	for class, name := range scorer.Classes {
		isForClass := func(vote label.Vote) bool { return vote.Class == class }
		isAssigned := slices.Contains(result.Labels, name)
		if !isAssigned && !slices.ContainsFunc(example.Votes, isForClass) && class != floats.MaxIdx(predicted.probabilities) {
			continue
		}
		classPrediction := predicted
		if votes := slices.DeleteFunc(scorer.SelectAuthoritativeVotes(example), func(vote label.Vote) bool { return !isForClass(vote) }); len(votes) > 0 {
			classPrediction = explainAuthoritativeVotes(votes, len(scorer.Classes))
		}
		attribution := newAttribution(scorer.LFs, []string{name, "not " + name}, classPrediction.selectClass(class))
		attribution.Status, attribution.Confidence = result.Status, result.GetProbability(class)
		if !isAssigned && result.Status == stages.Labeled {
			attribution.Status = stages.LowConfidence
		}
		attributions = append(attributions, attribution)
	}
	slices.SortStableFunc(attributions, func(a, b *Attribution) int { return cmp.Compare(b.Confidence, a.Confidence) })
	return attributions
}

// selectClass converts a multi-label prediction to the binary prediction of one class, whose score is its log odds or its probability.
func (p prediction) selectClass(class int) prediction {
	binary := prediction{probabilities: []float64{p.probabilities[class], 0}, isProbabilityScale: p.isProbabilityScale}
	if !p.isProbabilityScale {
		binary.probabilities[1] = max(1-p.probabilities[class], 1e-15) // the sigmoid rounds to 1 beyond that
	}
	for _, contribution := range p.contributions {
		if contribution.Scores[class] != 0 {
			contribution.Scores = []float64{contribution.Scores[class], 0}
			binary.contributions = append(binary.contributions, contribution)
		}
	}
	return binary
}

// isRelevantMatch reports whether a class vote affects the score of a class. In a multi-label task, votes on other classes do not.
func isRelevantMatch(t *task.Compiled, match corpus.Match, className string) bool {
	classes := t.Parents.ListClasses(match.LabelIndex)
	if lf := &t.LFSet.ListAllLFs()[match.LF]; lf.IsNegative() {
		classes = lf.ListClasses()
	}
	return !t.IsMultiLabel || slices.Contains(classes, slices.Index(t.Classes, className))
}

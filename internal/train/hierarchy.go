package train

import (
	"context"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/parallel"
	"github.com/weakstream/weakstream/stages"
)

// separateParentGold moves the gold examples that name only a parent from classes.gold to parentGold.
func (t *trainer) separateParentGold() {
	var classGold []infer.GoldExample
	for _, gold := range t.classes.gold {
		if gold.Class < len(t.task.Classes) {
			classGold = append(classGold, gold)
		} else {
			t.parentGold = append(t.parentGold, gold)
		}
	}
	t.classes.gold = classGold
}

// predictGold returns a prediction for each gold example of a class or parent, from a model that was not trained on its label.
func (t *trainer) predictGold(ctx context.Context, scorer *stages.Scorer) ([]infer.PredictedExample, error) {
	var crossValidated [][]float64
	if diagnoser, ok := scorer.Classifier.(infer.Diagnoser); ok {
		crossValidated = diagnoser.GetDiagnostics().GoldProbabilities
	}
	gold := slices.Concat(t.classes.gold, t.parentGold)
	predicted := make([]infer.PredictedExample, len(gold))
	return predicted, parallel.RunRange(ctx, t.workerCount, len(gold), func(i int) error {
		predicted[i] = infer.PredictedExample{Example: &gold[i].Example, Prediction: scorer.PredictClass(&gold[i].Example), GoldLabels: gold[i].Classes}
		if !t.task.IsMultiLabel {
			predicted[i].GoldLabels = []int{gold[i].Class}
		}
		if i < len(crossValidated) && crossValidated[i] != nil {
			predicted[i].Probabilities = crossValidated[i]
		}
		return nil
	})
}

// fitHierarchy replaces the hierarchy of a scorer whose classifier is fitted.
func (t *trainer) fitHierarchy(ctx context.Context, scorer *stages.Scorer, family infer.Family) (err error) {
	var unlabeled, gold []infer.PredictedExample
	for _, example := range subsampleExamples(t.classes.examples) {
		if example.ParentVotes != nil {
			unlabeled = append(unlabeled, infer.PredictedExample{Example: example, Prediction: scorer.PredictClass(example)})
		}
	}
	if family.UsesGold {
		if gold, err = t.predictGold(ctx, scorer); err != nil {
			return err
		}
	}
	gold = slices.DeleteFunc(gold, func(predicted infer.PredictedExample) bool { return predicted.ParentVotes == nil })
	scorer.Hierarchy = infer.FitHierarchy(scorer.Schema, unlabeled, gold, func(lf int) bool {
		return !family.ReadsOnlyVotes && len(t.task.LFSet.ListFieldsOfLF(scorer.LFs[lf].Name)) == 0
	})
	return nil
}

package train

import (
	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/stages"
)

// estimateOverturnedFraction returns the fraction of unanimous votes on new records that are assigned another label. results
// are those of scorer for examples. A text that repeats in the sample represents new records that the model was
// trained on. A unique text represents unseen ones, so the rate for those is measured on holdout, unless that is nil.
func estimateOverturnedFraction(examples []*infer.Example, results []stages.Classification, scorer *stages.Scorer, holdout *infer.Holdout) float64 {
	textCounts := map[string]int{}
	for _, example := range examples {
		textCounts[example.Text]++
	}
	var repeated, unique, heldOut overrideCounter
	holdoutScorer := *scorer
	for i, example := range examples {
		class, isUnanimous := infer.FindUnanimousClass(example.Votes)
		switch {
		case !isUnanimous:
		case holdout == nil || textCounts[example.Text] > 1:
			repeated.addLabel(results[i].Label, scorer.Classes[class])
		default:
			unique.addLabel(results[i].Label, scorer.Classes[class])
			if holdout.ContainsExample(example) {
				holdoutScorer.Classifier = holdout.Classifier
				heldOut.addLabel(holdoutScorer.ClassifyExample(example).Label, scorer.Classes[class])
			}
		}
	}
	if heldOut.voteCount == 0 {
		heldOut = unique
	}
	uniqueFraction := eval.ComputeRatio(unique.voteCount, unique.voteCount+repeated.voteCount)
	return uniqueFraction*heldOut.computeRate() + (1-uniqueFraction)*repeated.computeRate()
}

type overrideCounter struct{ voteCount, overriddenCount int }

// addLabel counts one unanimous vote. An empty label does not overturn it.
func (c *overrideCounter) addLabel(label, votedLabel string) {
	c.voteCount++
	if label != "" && label != votedLabel {
		c.overriddenCount++
	}
}

func (c *overrideCounter) computeRate() float64 {
	return eval.ComputeRatio(c.overriddenCount, c.voteCount)
}

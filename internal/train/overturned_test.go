package train

import (
	"math"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// A memorizingClassifier predicts class 0 for its text, and class 1 for any other.
type memorizingClassifier struct {
	infer.Classifier
	text string
}

func (c memorizingClassifier) PredictClass(example *infer.Example) infer.Prediction {
	if example.Text == c.text {
		return infer.Prediction{Probabilities: []float64{1, 0}}
	}
	return infer.Prediction{Probabilities: []float64{0, 1}}
}

func TestEstimateOverturnedFraction_MeasuresUniqueTextsOnTheHoldout(t *testing.T) {
	var examples []*infer.Example
	var results []stages.Classification
	for _, text := range []string{"repeated", "repeated", "held out, kept", "held out, overturned", "trained"} {
		examples = append(examples, &infer.Example{Text: text, Votes: []label.Vote{{}}})
		results = append(results, stages.Classification{Label: "a"})
	}
	results[0].Label, results[1].Label = "b", ""
	scorer := &stages.Scorer{Classes: []string{"a", "b"}, LFs: make([]label.LF, 1)}
	holdout := &infer.Holdout{
		Classifier:      memorizingClassifier{text: "held out, kept"},
		ContainsExample: func(example *infer.Example) bool { return example.Text != "trained" },
	}
	// One of the 2 repeated texts is overturned, and an estimated half of the 3 unique ones.
	for expected, holdout := range map[float64]*infer.Holdout{2.5 / 5: holdout, 1. / 5: nil} {
		if actual := estimateOverturnedFraction(examples, results, scorer, holdout); math.Abs(actual-expected) > 1e-12 {
			t.Errorf("overturned fraction = %v, expected %v", actual, expected)
		}
	}
}

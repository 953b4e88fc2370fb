package stages_test

import (
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

func TestScorer_ThresholdReplacesMinConfidence(t *testing.T) {
	scorer := stages.Scorer{
		Schema: infer.Schema{Classes: []string{"a", "b", "c"}}, MinConfidence: 0.7, Thresholds: map[string]float64{"a": 0.9, "b": 0},
		Classifier: fixedClassifier{map[string][]float64{"a": {0.8, 0.1, 0.1}, "b": {0.3, 0.4, 0.3}, "c": {0.2, 0.2, 0.6}}},
	}
	for text, expected := range map[string]stages.Status{"a": stages.LowConfidence, "b": stages.Labeled, "c": stages.LowConfidence} {
		testutil.AssertEqual(t, text, scorer.ClassifyExample(&infer.Example{Text: text}).Status, expected)
	}
}

func TestScorer_ThresholdOmitsSpansOfOneEntity(t *testing.T) {
	example := &infer.Example{
		Text: "a", Tokens: []tokenize.Token{{Range: tokenize.Range{End: 1}}}, Spans: []label.SpanVote{{Label: 1, End: 1}, {LF: 1, Label: 2, End: 1}},
	}
	for entity, expectedCount := range map[string]int{"A": 0, "B": 1} {
		schema := infer.Schema{Classes: []string{"a", "b"}, Entities: []string{"A", "B"}, LFs: make([]label.LF, 2)}
		scorer := stages.Scorer{Schema: schema, SpanModel: new(votes.SpanMajority), Thresholds: map[string]float64{entity: 0.6}}
		testutil.RequireNoError(t, scorer.SpanModel.InitModel(schema))
		_, spans := scorer.PredictSpans(example)
		testutil.AssertEqual(t, "span count with a threshold for "+entity, len(spans), expectedCount)
	}
}

func TestScorer_TopKListsMostProbableClasses(t *testing.T) {
	sorted := []stages.Prob{{Label: "d", P: 0.4}, {Label: "a", P: 0.25}, {Label: "c", P: 0.25}, {Label: "b", P: 0.1}}
	for topK := 1; topK <= 5; topK++ {
		scorer := stages.Scorer{
			Schema: infer.Schema{Classes: []string{"a", "b", "c", "d"}}, TopK: topK,
			Classifier: fixedClassifier{map[string][]float64{"text": {0.25, 0.1, 0.25, 0.4}}},
		}
		actual := scorer.ClassifyExample(&infer.Example{Text: "text"})
		testutil.AssertEqual(t, "probs", actual.Probs, sorted[:min(topK, 4)])
		testutil.AssertEqual(t, "probability of b", actual.GetProbability(1), 0.1)
	}
}

func TestScorer_UnrelatedPredictionHasNoLabel(t *testing.T) {
	scorer := stages.Scorer{Schema: infer.Schema{Classes: []string{"a", "b"}}}
	actual := scorer.ClassifyPrediction(&infer.Example{Text: "text"}, infer.Prediction{Probabilities: []float64{0.9, 0.1}, IsUnrelated: true})
	testutil.AssertEqual(t, "status, label and confidence", []any{actual.Status, actual.Label, actual.Confidence}, []any{stages.Unrelated, "", 0.9})
}

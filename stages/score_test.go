package stages_test

import (
	"fmt"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

func TestScorer_AssignsStatusAndRoundsConfidence(t *testing.T) {
	scorer := stages.Scorer{
		Schema:        infer.Schema{Classes: []string{"a", "b"}},
		MinConfidence: 0.666667,
		Classifier:    fixedClassifier{map[string][]float64{"rounded up": {1.0 / 3, 2.0 / 3}, "low": {0.6, 0.4}, "tied": {0.5, 0.5}}},
	}
	for text, expected := range map[string]string{
		"rounded up": `labeled "b" 0.666667`,
		"low":        `low_confidence "" 0.6`,
		"tied":       `tie "" 0.5`,
		" \n":        `no_votes "" 0.5`,
	} {
		actual := scorer.ClassifyExample(&infer.Example{Text: text})
		testutil.AssertEqual(t, text, fmt.Sprintf("%s %q %v", actual.Status, actual.Label, actual.Confidence), expected)
	}
}

func TestScoreStage_ReportsSpansInOffsetUnit(t *testing.T) {
	// The emoji is 1 code point, 2 UTF-16 code units and 4 bytes.
	for unit, start := range map[tokenize.OffsetUnit]int{"chars": 5, "utf16": 6, "bytes": 8} {
		config := newChainConfig(t, false)
		config.Scorer.OffsetUnit = unit
		config.Scorer.IncludeMarginals = true
		result := processTexts(t, config, "🎉 in New York")[0].Result
		testutil.AssertEqual(t, string(unit), result.Spans, []stages.Span{
			{Start: start, End: start + 8, Text: "New York", Label: "CITY", Confidence: 1, Votes: []string{"cities"}},
		})
		testutil.AssertEqual(t, "third token", result.Tokens[2], stages.Token{
			Start: start, End: start + 3, Text: "New", Probs: []stages.Prob{{Label: "O", P: 0}, {Label: "CITY", P: 1}},
		})
	}
}

func TestScorer_ThresholdsSpansOnlyWithoutClasses(t *testing.T) {
	example := &infer.Example{
		Text: "a", Tokens: []tokenize.Token{{Range: tokenize.Range{End: 1}}}, Spans: []label.SpanVote{{Label: 1, End: 1}, {LF: 1, Label: 2, End: 1}},
	}
	for expectedCount, classes := range [][]string{nil, {"a", "b"}} {
		scorer := stages.Scorer{Schema: infer.Schema{Classes: classes, Entities: []string{"A", "B"}, LFs: make([]label.LF, 2)}, SpanModel: new(votes.SpanMajority), MinConfidence: 0.8}
		testutil.RequireNoError(t, scorer.SpanModel.InitModel(scorer.Schema))
		_, spans := scorer.PredictSpans(example)
		testutil.AssertEqual(t, "span count", len(spans), expectedCount)
	}
}

func TestScoreStage_ClassifiesEachSentence(t *testing.T) {
	record := processTexts(t, newChainConfig(t, true), "The café is down. I need a refund.")[0]
	var actual []string
	for _, sentence := range record.Result.Sentences {
		actual = append(actual, fmt.Sprint(sentence.Start, sentence.End, sentence.Votes, sentence.Label))
	}
	testutil.AssertEqual(t, "sentences", actual, []string{"0 17 [{down outage}]outage", "18 34 [{refund billing}]billing"})
	testutil.AssertEqual(t, "classification count", len(record.Result.ListClassifications()), 2)
	testutil.AssertEqual(t, "HasVote of cities, down and refund", []bool{record.HasVote(0), record.HasVote(1), record.HasVote(2)}, []bool{false, true, true})
}

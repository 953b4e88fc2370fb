package eval

import (
	"math"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

func assertClose(t *testing.T, name string, actual, expected float64) {
	t.Helper()
	if !(math.Abs(actual-expected) < 1e-12) {
		t.Errorf("%s = %v, expected %v", name, actual, expected)
	}
}

func newClassEvaluator(outcomes ...outcome) *Evaluator {
	names := []string{"a", "b", "c", "unused"}
	return &Evaluator{schema: infer.Schema{Classes: names}, classes: outcomeSet{names: names, outcomes: outcomes}}
}

func newClassOutcome(gold, predicted int, confidence float64) outcome {
	result := outcome{gold: []int{gold}, probabilities: make([]int32, 4)}
	if predicted != NoClass {
		result.predicted, result.hasVote = []int{predicted}, true
		result.probabilities[predicted] = int32(math.Round(confidence * probabilityScale))
	}
	return result
}

// The labels and the expected values are the example in the documentation of sklearn.metrics.f1_score.
func TestClassScores_MatchScikitLearn(t *testing.T) {
	evaluator := newClassEvaluator()
	for i, predicted := range []int{0, 2, 1, 0, 0, 1} {
		evaluator.classes.outcomes = append(evaluator.classes.outcomes, newClassOutcome(i%3, predicted, 1))
	}
	scores := evaluator.computeClassScores()
	assertClose(t, "accuracy", scores.Accuracy, 1.0/3)
	assertClose(t, "macro F1", scores.MacroF1, 0.8/3)
	assertClose(t, "precision of a", scores.Classes[0].Precision, 2.0/3)
	assertClose(t, "recall of a", scores.Classes[0].Recall, 1)
	assertClose(t, "F1 of a", scores.Classes[0].F1, 0.8)
}

func TestClassScores_CalibrationAndCoverage(t *testing.T) {
	outcomes := []outcome{newClassOutcome(0, 0, 1), newClassOutcome(0, 1, 0.9), newClassOutcome(1, 1, 0.65), newClassOutcome(1, NoClass, 0)}
	outcomes[0].isTriaged = true
	scores := newClassEvaluator(outcomes...).computeClassScores()
	// The top bin has mean confidence 0.95 and accuracy 0.5 on two records; another has 0.65 and 1 on one record.
	assertClose(t, "calibration error", scores.CalibrationError, (2*0.45+0.35)/3)
	assertClose(t, "coverage", scores.Coverage, 0.75)
	assertClose(t, "voted accuracy", scores.VotedAccuracy, 2.0/3)
	assertClose(t, "confident fraction", scores.ConfidentFraction, 0.5)
	assertClose(t, "confident precision", scores.ConfidentPrecision, 0.5)
	assertClose(t, "triaged fraction", scores.TriagedFraction, 0.25)
}

// The spans and the span scores are the example in seqeval's README. Of 6 predicted tokens, 5 are the 5 gold tokens.
func TestSpanScores_MatchSeqeval(t *testing.T) {
	evaluator := &Evaluator{schema: infer.Schema{Entities: []string{"MISC", "PER"}}, spanCountsByLabel: make([]spanCounts, 3), spanCandidates: make([][]ScoredLabel, 2)}
	example := &infer.Example{Tokens: make([]tokenize.Token, 7)}
	for i := range example.Tokens {
		example.Tokens[i].Range = tokenize.Range{Start: i, End: i + 1}
	}
	newSpans := func(start, end, entity int) []label.Span {
		return []label.Span{{Range: tokenize.Range{Start: start, End: end}, Label: entity}}
	}
	evaluator.addSpans(example, newSpans(3, 6, 1), newSpans(2, 6, 1))
	evaluator.addSpans(example, newSpans(0, 2, 2), newSpans(0, 2, 2))
	scores := evaluator.computeSpanScores()
	assertClose(t, "span F1", scores.SpanF1, 0.5)
	assertClose(t, "F1 of MISC", scores.Entities[0].F1, 0)
	assertClose(t, "F1 of PER", scores.Entities[1].F1, 1)
	assertClose(t, "token precision", scores.TokenPrecision, 5.0/6)
	assertClose(t, "token recall", scores.TokenRecall, 1)
}

// The expected widths are the normal approximation 2 * 1.96 * sqrt(p(1-p)/n).
func TestBootstrap_MatchesNormalApproximation(t *testing.T) {
	const itemCount = 400
	newEvaluator := func(errorCount int) *Evaluator {
		outcomes := slices.Repeat([]outcome{newClassOutcome(0, 0, 1)}, itemCount)
		for i := range errorCount {
			outcomes[i] = newClassOutcome(0, 1, 1)
		}
		return newClassEvaluator(outcomes...)
	}
	assertInterval := func(interval Interval, proportion float64) {
		t.Helper()
		expectedWidth := 3.92 * math.Sqrt(proportion*(1-proportion)/itemCount)
		if math.Abs((interval[1]-interval[0])/expectedWidth-1) > 0.15 || interval[0] >= proportion || interval[1] <= proportion {
			t.Errorf("interval = %v, expected a width of about %v around %v", interval, expectedWidth, proportion)
		}
	}
	baselineEvaluator, degradedEvaluator := newEvaluator(80), newEvaluator(60)
	assertInterval(computeBootstrapInterval(itemCount, baselineEvaluator.classes.computeAccuracy), 0.8)

	// Only 20 items differ, so the paired interval is that of a proportion of 0.05.
	change := CompareScores(baselineEvaluator, degradedEvaluator)[0]
	assertClose(t, "accuracy difference", change.Difference, 0.05)
	assertInterval(change.Interval, 0.05)
}

package eval

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// An Interval is the lower and upper bound of a 95% confidence interval.
type Interval [2]float64

// A metric is a primary score, as a function of the multiplicity of each item in a resample.
type metric struct {
	name         string
	itemCount    int
	computeScore func(weights []int) float64
}

func (e *Evaluator) listMetrics() (metrics []metric) {
	for _, level := range []struct {
		prefix string
		set    *outcomeSet
	}{{"", &e.classes}, {"parent_", &e.parents}} {
		itemCount := len(level.set.outcomes)
		if itemCount == 0 {
			continue
		}
		if e.schema.IsMultiLabel {
			metrics = append(metrics, metric{name: level.prefix + "micro_f1", itemCount: itemCount, computeScore: level.set.computeMicroF1})
		}
		metrics = append(metrics,
			metric{name: level.prefix + "accuracy", itemCount: itemCount, computeScore: level.set.computeAccuracy},
			metric{name: level.prefix + "macro_f1", itemCount: itemCount, computeScore: level.set.computeMacroF1})
	}
	if itemCount := len(e.spanCountsByRecord); itemCount > 0 {
		metrics = append(metrics,
			metric{name: "span_f1", itemCount: itemCount, computeScore: func(weights []int) float64 { return e.sumSpanCounts(weights).spans.computeF1() }},
			metric{name: "token_f1", itemCount: itemCount, computeScore: func(weights []int) float64 { return e.sumSpanCounts(weights).tokens.computeF1() }})
	}
	return metrics
}

func newUnitWeights(itemCount int) []int { return slices.Repeat([]int{1}, itemCount) }

// computeBootstrapInterval returns the percentile bootstrap interval of a score, with a fixed seed.
func computeBootstrapInterval(itemCount int, computeScore func(weights []int) float64) Interval {
	// A large itemCount has a narrow interval, which fewer resamples estimate with sufficient precision.
	resampleCount := min(1000, max(200, 50_000_000/itemCount))
	generator := rand.New(rand.NewPCG(1, 1))
	weights := make([]int, itemCount)
	scores := make([]float64, resampleCount)
	for i := range scores {
		clear(weights)
		for range itemCount {
			weights[generator.IntN(itemCount)]++
		}
		scores[i] = computeScore(weights)
	}
	slices.Sort(scores)
	return Interval{stat.Quantile(0.025, stat.Empirical, scores, nil), stat.Quantile(0.975, stat.Empirical, scores, nil)}
}

// ScoreChange is the difference in one metric between two models on the same records.
type ScoreChange struct {
	Metric     string   `json:"metric"`
	Before     float64  `json:"before"`
	After      float64  `json:"after"`
	Difference float64  `json:"difference"`
	Interval   Interval `json:"interval"` // of Difference, by paired bootstrap
}

// CompareScores returns the paired differences between two evaluators of the same records.
func CompareScores(oldEvaluator, newEvaluator *Evaluator) (changes []ScoreChange) {
	for _, beforeMetric := range oldEvaluator.listMetrics() {
		for _, afterMetric := range newEvaluator.listMetrics() {
			if beforeMetric.name == afterMetric.name && beforeMetric.itemCount == afterMetric.itemCount {
				changes = append(changes, compareMetric(beforeMetric, afterMetric))
			}
		}
	}
	return changes
}

func compareMetric(oldMetric, newMetric metric) ScoreChange {
	unitWeights := newUnitWeights(oldMetric.itemCount)
	beforeScore, afterScore := oldMetric.computeScore(unitWeights), newMetric.computeScore(unitWeights)
	interval := computeBootstrapInterval(oldMetric.itemCount, func(weights []int) float64 { return newMetric.computeScore(weights) - oldMetric.computeScore(weights) })
	return ScoreChange{Metric: oldMetric.name, Before: beforeScore, After: afterScore, Difference: afterScore - beforeScore, Interval: interval}
}

package eval

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/infer"
)

// MinScores maps the JSON name of a metric to its lowest acceptable score.
type MinScores map[string]float64

// ValidateMetrics returns an error that lists the metrics of a model, unless all of m's are among them.
func (m MinScores) ValidateMetrics(schema infer.Schema) error {
	var template Report
	if len(schema.Classes) > 0 {
		template.ClassScores = new(ClassScores)
	}
	if len(schema.Parents) > 0 {
		template.ParentScores = new(ParentScores)
	}
	if len(schema.Entities) > 0 {
		template.SpanScores = new(SpanScores)
	}
	validNames := slices.Sorted(maps.Keys(template.collectScores()))
	for _, name := range slices.Sorted(maps.Keys(m)) {
		if !slices.Contains(validNames, name) {
			return fmt.Errorf("this model has no metric %q; expected one of %s", name, strings.Join(validNames, ", "))
		}
	}
	return nil
}

// CheckReport returns an error that names each score that is below its minimum or absent from report.
func (m MinScores) CheckReport(report *Report) error {
	const tolerance = 1e-12 // the rounding error of a score that equals its minimum
	scores := report.collectScores()
	var failures []string
	for _, name := range slices.Sorted(maps.Keys(m)) {
		score, ok := scores[name]
		if !ok {
			failures = append(failures, name+" cannot be computed, since the input has no gold for it")
		} else if score < m[name]-tolerance {
			failures = append(failures, fmt.Sprintf("%s is %.6g, expected at least %v", name, score, m[name]))
		}
	}
	if failures == nil {
		return nil
	}
	return errors.New(strings.Join(failures, "; "))
}

// collectScores returns the aggregate scores for which higher is better, by JSON name.
func (r *Report) collectScores() map[string]float64 {
	scores := map[string]float64{}
	if r.ClassScores != nil {
		maps.Copy(scores, map[string]float64{
			"accuracy": r.Accuracy, "macro_f1": r.MacroF1, "micro_f1": r.MicroF1, "micro_precision": r.MicroPrecision, "micro_recall": r.MicroRecall,
			"average_precision": r.AveragePrecision, "coverage": r.Coverage, "voted_accuracy": r.VotedAccuracy,
			"confident_share": r.ConfidentFraction, "confident_precision": r.ConfidentPrecision,
		})
	}
	if r.ParentScores != nil {
		maps.Copy(scores, map[string]float64{
			"parent_accuracy": r.ParentAccuracy, "parent_macro_f1": r.ParentMacroF1, "parent_micro_f1": r.ParentMicroF1, "parent_coverage": r.ParentCoverage,
		})
	}
	if r.SpanScores != nil {
		maps.Copy(scores, map[string]float64{
			"span_f1": r.SpanF1, "span_precision": r.SpanPrecision, "span_recall": r.SpanRecall, "span_average_precision": r.SpanAveragePrecision,
			"token_f1": r.TokenF1, "token_precision": r.TokenPrecision, "token_recall": r.TokenRecall,
		})
	}
	return scores
}

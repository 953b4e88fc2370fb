package eval

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestMinScores_ChecksEachLimit(t *testing.T) {
	report := &Report{ClassScores: &ClassScores{Accuracy: 0.5, MacroF1: 0.7999999999999999, Coverage: 0.25}}
	testutil.RequireNoError(t, MinScores{"accuracy": 0.5, "macro_f1": 0.8}.CheckReport(report))
	testutil.AssertErrorContains(t, MinScores{"accuracy": 0.501, "coverage": 0.3, "span_f1": 0}.CheckReport(report),
		"accuracy is 0.5, expected at least 0.501; coverage is 0.25, expected at least 0.3; span_f1 cannot be computed")
}

func TestMinScores_AcceptsOnlyMetricsOfModel(t *testing.T) {
	schema := infer.Schema{Entities: []string{"CITY"}}
	testutil.RequireNoError(t, MinScores{"token_f1": 1}.ValidateMetrics(schema))
	testutil.AssertErrorContains(t, MinScores{"accuracy": 1}.ValidateMetrics(schema), `no metric "accuracy"; expected one of span_average_precision, span_f1,`)
}

func TestReport_CollectsScoresByJSONName(t *testing.T) {
	report := &Report{ClassScores: new(ClassScores), ParentScores: new(ParentScores), SpanScores: new(SpanScores)}
	distinctScore := 0.0
	for _, scores := range []any{report.ClassScores, report.ParentScores, report.SpanScores} {
		for _, field := range reflect.ValueOf(scores).Elem().Fields() {
			if field.CanFloat() {
				distinctScore++
				field.SetFloat(distinctScore)
			}
		}
	}
	text, err := json.Marshal(report)
	testutil.RequireNoError(t, err)
	var expected map[string]any
	testutil.RequireNoError(t, json.Unmarshal(text, &expected))
	for name, actual := range report.collectScores() {
		testutil.AssertEqual[any](t, name, actual, expected[name])
	}
}

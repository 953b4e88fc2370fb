package eval

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
)

// evaluateRecords scores majority vote on modeltest.SmallTask, and also returns the log.
func evaluateRecords(t *testing.T, lines string) (*Report, string, error) {
	t.Helper()
	labelModel := modeltest.NewMajorityModel(t, modeltest.SmallTask)
	var log strings.Builder
	input := modeltest.NewInput(lines)
	input.Runner.Log = zerolog.New(&log)
	report, err := EvaluateModel(t.Context(), input, labelModel.GetChainConfig(), NewGoldReader(labelModel.Task, "", ""))
	return report, log.String(), err
}

func assertValues(t *testing.T, expected string, values ...any) {
	t.Helper()
	if actual := strings.TrimSpace(fmt.Sprintln(values...)); actual != expected {
		t.Errorf("values = %s, expected %s", actual, expected)
	}
}

func TestEvaluator_CountsAbstentionsAndRejectedRecordsAsErrors(t *testing.T) {
	report, _, err := evaluateRecords(t, `{"text":"refund in Reno","label":"billing","spans":[{"start":10,"end":14,"label":"PLACE"}]}
{"text":"refund","label":"outage","spans":[]}
{"text":"down in New York City","label":"outage","tokens":["down","in","New","York","City"],"tags":["O","O","B-PLACE","I-PLACE","I-PLACE"]}
{"text":"hello","label":"billing"}
{"label":"outage","tags":["B-PLACE"]}
{"text":"no gold"}`)
	testutil.RequireNoError(t, err)
	assertValues(t, "6 1 1", report.RowCount, report.RejectedCount, report.MissingGoldCount)
	// Of 5 records with gold, 2 are correct, 1 incorrect, 1 unlabeled and 1 rejected. F1 is 2/4 for each class.
	assertValues(t, "0.4 0.5 0.6 [[1 0 1] [1 1 1]]", report.Accuracy, report.MacroF1, report.Coverage, report.Confusion)
	// 1 of 2 predicted spans is among the 3 gold spans, and 3 of 3 predicted tokens are among the 5 gold tokens.
	assertValues(t, "0.4 0.75", report.SpanF1, report.TokenF1)
	assertValues(t, "[{down outage 1 1 0.3333333333333333} {places PLACE 3 1 0.6} {refund billing 2 0.5 0.5}]", report.LFs)
}

func TestEvaluator_RequiresGold(t *testing.T) {
	_, _, err := evaluateRecords(t, "")
	testutil.AssertErrorContains(t, err, "the input is empty")
	_, _, err = evaluateRecords(t, `{"text":"refund"}`)
	testutil.AssertErrorContains(t, err, "1 have no gold in the field label or spans or tags")
	assertValues(t, fmt.Sprint(hint.GoldField), hint.FindCode(err))
}

func TestEvaluator_IgnoresAndCountsOtherEntityTypes(t *testing.T) {
	const gold = `{"text":"Zoë in Reno","spans":[{"start":0,"end":3,"label":"PER"},{"start":7,"end":11,"label":"PLACE"}]}
{"text":"New York Times or Oslo","tokens":["New","York","Times","or","Oslo"],"tags":["I-ORG","I-ORG","I-ORG","O","B-PLACE"]}
{"text":"Bo","spans":"[{\"start\":0,\"end\":2,\"label\":\"PER\"}]"}
`
	report, log, err := evaluateRecords(t, gold)
	testutil.RequireNoError(t, err)
	// Reno is a true positive, New York a false positive and Oslo a false negative.
	assertValues(t, `0 0.5 0.5 "ORG" (1), "PER" (2)`, report.RejectedCount, report.SpanPrecision, report.SpanRecall, report.IgnoredSpans)
	testutil.AssertContains(t, log, `\"ORG\" (1), \"PER\" (2)`)

	// The spans of a rejected record are false negatives, and a tag with an unknown prefix is a fault.
	report, log, err = evaluateRecords(t, gold+`{"tags":["B-PER","B-PLACE"]}`+"\n"+`{"text":"a","tokens":["a"],"tags":["X-PER"]}`)
	testutil.RequireNoError(t, err)
	assertValues(t, "2 0.3333333333333333", report.RejectedCount, report.SpanRecall)
	testutil.AssertContains(t, log, "line 5")
}

func TestGoldReader_LogsEachDistinctErrorOnce(t *testing.T) {
	gold := strings.Repeat(`{"text":"refund","label":"billing"}
{"text":"refund","label":"biling"}
{"text":"down","label":"neutral"}
{"text":"down","label":"outage"}
`, 300)
	report, log, err := evaluateRecords(t, gold)
	testutil.RequireNoError(t, err)
	testutil.AssertContains(t, log, "line 2, and 299 more", "did you mean", "line 3, and 299 more", "billing, outage")
	assertValues(t, "2 600 0.5", strings.Count(log, "\n"), report.RejectedCount, report.Accuracy)

	// Each tag count has a different message. Of the 32 distinct messages, 10 are logged.
	for tagCount := 2; tagCount < 32; tagCount++ {
		gold += `{"text":"a","tokens":["a"],"tags":["O"` + strings.Repeat(`,"O"`, tagCount-1) + "]}\n"
	}
	_, log, err = evaluateRecords(t, gold)
	testutil.RequireNoError(t, err)
	testutil.AssertContains(t, log, "the gold of 22 more")
	assertValues(t, "11", strings.Count(log, "\n"))
}

package suggest

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/analyze"
	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestSelectForReview_CoversLFsBeforeOtherReasons(t *testing.T) {
	c := authoringtest.LoadCorpus(t, `classes: [a, b]
lfs: [{name: apple, label: a, keywords: [apple]}, {name: bean, label: b, keywords: [bean]}, {name: corn, label: b, keywords: [corn]}]`,
		authoringtest.EncodeTexts(t, "apple", "apple bean", "bean apple", "corn", "plum", "plum"))
	for maxCount, expected := range map[int]string{
		1: "apple bean: covers apple; [corn]",
		9: "apple bean: covers apple; corn: covers corn; plum: no vote; apple: low confidence; bean apple: conflict; []",
	} {
		items, uncoveredLFs := SelectForReview(c, maxCount)
		var actual string
		for _, item := range items {
			actual += item.Record.Result.Text + ": " + item.Reason + "; "
		}
		testutil.AssertEqual(t, "selection", actual+fmt.Sprint(uncoveredLFs), expected)
	}
}

func TestReviewItem_EncodesPredictionsInGoldFormat(t *testing.T) {
	taskText := authoringtest.ReadExampleFile(t, "task.yaml") + authoringtest.NoEncoder
	c := authoringtest.LoadCorpus(t, taskText, authoringtest.TruncateLines(authoringtest.ReadExampleFile(t, "tickets.jsonl"), 400))
	labelModel := authoringtest.FitModel(t, c)
	items, _ := SelectForReview(c, 20)
	var unreviewedLines, reviewedLines string
	for _, item := range items {
		line, err := item.EncodeLine(c)
		testutil.RequireNoError(t, err)
		unreviewedLines += string(line) + "\n"
		record := authoringtest.DecodeJSON[map[string]any](t, string(line))
		prediction := record["review"].(map[string]any)
		record["label"], record["spans"] = prediction["label"], prediction["spans"]
		reviewedLines += authoringtest.EncodeJSON(t, record) + "\n"
	}
	report := analyzeTask(t, taskText, unreviewedLines)
	testutil.AssertEqual(t, "row count", report.RowCount, 20)
	testutil.AssertEqual(t, "presence of an uncovered LF", slices.ContainsFunc(report.LFs, func(lf analyze.LF) bool { return lf.VoteCount == 0 }), false)
	_, err := c.FitModel(t.Context(), authoringtest.Resources, authoringtest.LoadGold(t, c, unreviewedLines))
	testutil.AssertErrorContains(t, err, "no record has gold")

	gold := authoringtest.LoadGold(t, c, reviewedLines)
	result, err := c.FitModel(t.Context(), authoringtest.Resources, gold)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "gold row count", result.Summary.GoldRows, 20)
	scores, err := eval.EvaluateModel(t.Context(), authoringtest.NewInput(reviewedLines), labelModel.GetChainConfig(), gold.Reader)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "accuracy and span F1 against the model's predictions", fmt.Sprint(scores.Accuracy, scores.SpanF1), "1 1")
}

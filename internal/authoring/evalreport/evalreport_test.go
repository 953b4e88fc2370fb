package evalreport

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestWriteHTML_PlotsCurvesAndEscapesLabels(t *testing.T) {
	score := eval.LabelScore{
		Label: authoringtest.Markup, Support: 4, AveragePrecision: 0.625,
		Curve: []eval.CurvePoint{{Threshold: 0.9, Precision: 1, Recall: 0.25}, {Threshold: 0.4, Precision: 0.5, Recall: 1}},
	}
	var page strings.Builder
	testutil.RequireNoError(t, WriteHTML(&page, "m", &eval.Report{ParentScores: &eval.ParentScores{Parents: []eval.LabelScore{score}}}))
	testutil.AssertContains(t, page.String(), "<h2>Parents</h2>", "average precision 62.5", `points="0.0,0.0 50.0,0.0 50.0,60.0 200.0,60.0"`, "&lt;script&gt;")
	testutil.AssertEqual(t, "contains a script", strings.Contains(page.String(), "<script"), false)
}

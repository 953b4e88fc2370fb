package inspect

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// inspectRecords returns the report on five records with fixed likelihoods. Apple matches records 0, 1 and 4, and bean record 2.
func inspectRecords(t *testing.T, hasPosteriors bool) *Report {
	t.Helper()
	c := authoringtest.LoadCorpus(t, "classes: [a, b]\nlfs: [{name: apple, label: a, keywords: [apple]}, {name: bean, label: b, keywords: [bean]}]",
		authoringtest.EncodeTexts(t, "apple", "apple pie", "bean", "plum", "apple"))
	posteriorsByLF := map[string][]float64{"apple": {0.9, 0.2, 0.1, 0.5, 0.9}, "bean": {0.1, 0.2, 0.8, 0.3, 0.1}}
	for i, record := range c.Records {
		for _, name := range []string{"apple", "bean"} {
			likelihood := stages.Likelihood{LF: name, LogDensity: math.Log(posteriorsByLF[name][i])}
			if hasPosteriors {
				likelihood.Posterior = &posteriorsByLF[name][i]
			}
			record.Result.Likelihoods = append(record.Result.Likelihoods, likelihood)
		}
	}
	inspector := NewInspector(c.Task, 2)
	_, err := inspector.Write(t.Context(), append(c.Records, &stages.Record{}))
	testutil.RequireNoError(t, err)
	return inspector.BuildReport()
}

// Computed manually, apple has 2 true positives, 1 false positive and 1 false negative, and bean has no errors.
func TestInspector_ScoresPosteriorsAgainstMatches(t *testing.T) {
	report := inspectRecords(t, true)
	testutil.AssertEqual(t, "row count", report.RowCount, 5)
	testutil.AssertEqual(t, "metrics of apple", *report.LFs[0].Prediction, Prediction{Accuracy: 0.6, Precision: 2.0 / 3, Recall: 2.0 / 3, F1: 2.0 / 3, Coverage: 0.6})
	testutil.AssertEqual(t, "metrics of bean", *report.LFs[1].Prediction, Prediction{Accuracy: 1, Precision: 1, Recall: 1, F1: 1, Coverage: 0.2})
	testutil.AssertEqual(t, "overall metrics", *report.Overall, Prediction{Accuracy: 0.8, Precision: 0.75, Recall: 0.75, F1: 0.75, Coverage: 0.4})
	authoringtest.AssertNear(t, "correlation", report.Correlation.Matrix[0][1], -0.6*0.2/math.Sqrt(0.6*0.4*0.2*0.8), 1e-12)
}

func TestInspector_RanksDistinctTextsByDensity(t *testing.T) {
	report := inspectRecords(t, false)
	var actual string
	for _, example := range slices.Concat(report.LFs[0].MostLikely, report.LFs[0].LeastLikely) {
		actual += fmt.Sprintf("%s %v; ", example.Text, example.IsMatched)
	}
	testutil.AssertEqual(t, "most and least likely texts", actual, "apple true; plum false; bean false; apple pie true; ")
	testutil.AssertEqual(t, "overall metrics without posteriors", report.Overall, nil)
}

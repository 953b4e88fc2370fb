package cli_test

import (
	"math"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestInspect_MatchesLabelOutput(t *testing.T) {
	t.Parallel()
	model := fitModel(t, extendExampleTask(t, "model: {classes: weanf-n}\noutput: {likelihoods: true}"), readFile(t, exampleTicketsPath))
	report := decodeJSON[jsonObject](t, runCommand(t, "", "inspect", "--model", model, "--input", exampleTestPath, "--json").requireExitCode(t, 0).stdout)
	// Recompute the statistics from the output of label.
	var matchCount, predictedCount, truePositiveCount, cooccurrenceCount, parcelMatchCount float64
	maxLogDensity, maxDensityID := math.Inf(-1), any(nil)
	for _, line := range runCommand(t, "", "label", "--model", model, "--input", exampleTestPath).parseLines(t) {
		indicator := map[bool]float64{true: 1}
		likelihood, votes := line["likelihoods"].(jsonObject)["amount"].(jsonObject), line["votes"].(jsonObject)
		matchIndicator, predictionIndicator, parcelIndicator := indicator[votes["amount"] != nil], indicator[likelihood["posterior"].(float64) >= 0.5], indicator[votes["parcel"] != nil]
		matchCount, predictedCount, truePositiveCount, cooccurrenceCount, parcelMatchCount = matchCount+matchIndicator, predictedCount+predictionIndicator, truePositiveCount+matchIndicator*predictionIndicator, cooccurrenceCount+matchIndicator*parcelIndicator, parcelMatchCount+parcelIndicator
		if density := likelihood["log_density"].(float64); density > maxLogDensity {
			maxLogDensity, maxDensityID = density, line["id"]
		}
	}
	lf := report["lfs"].([]any)[0].(jsonObject)
	if lf["name"] != "amount" || lf["precision"] != truePositiveCount/predictedCount || lf["recall"] != truePositiveCount/matchCount || lf["coverage"] != predictedCount/400 ||
		truePositiveCount < matchCount/2 || lf["most_likely"].([]any)[0].(jsonObject)["id"] != maxDensityID {
		t.Errorf("LF report is %v, expected the statistics computed from the output of label", lf)
	}
	correlation := report["correlation"].(jsonObject)
	names := correlation["lfs"].([]any)
	actual := correlation["matrix"].([]any)[slices.Index(names, any("amount"))].([]any)[slices.Index(names, any("parcel"))].(float64)
	if expected := (400*cooccurrenceCount - matchCount*parcelMatchCount) / math.Sqrt(matchCount*(400-matchCount)*parcelMatchCount*(400-parcelMatchCount)); math.Abs(actual-expected) > 1e-12 {
		t.Errorf("correlation %v, expected %v", actual, expected)
	}
}

func TestEval_RendersScoresAndRanking(t *testing.T) {
	// Two of the four records are correct, one is incorrect, and one is rejected.
	const gold = `{"text":"refund in Reno","label":"billing","spans":[{"start":0,"end":6,"label":"PER"},{"start":10,"end":14,"label":"PLACE"}]}
{"text":"down","label":"outage"}
{"text":"refund","label":"outage"}
{"label":"outage"}`
	model := fitModel(t, smallTask, smallRecords)
	testutil.AssertContains(t, runCommand(t, gold, "eval", "--model", model).requireExitCode(t, 3, "line 4").stdout,
		"on 4 records, of which 1 could not be read", "accuracy 50.0", "span F1 100.0", `gold spans of "PER" (1)`)
	training := testutil.WriteFile(t, t.TempDir(), "train.jsonl", smallRecords)
	ranking := runCommand(t, gold, "eval", "--model", model, "--train", training, "--compare", "majority,weanf-s").requireExitCode(t, 3).stdout
	testutil.AssertContains(t, ranking, "majority      50.0", "- weanf-s: ")
	runCommand(t, smallRecords, "eval", "--model", model).requireExitCode(t, 1, "--gold-field")
}

package train

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// sharedResources loads the encoder and the tagger once for all tests.
var sharedResources model.Resources

// formatRecords returns JSON Lines whose texts are prefix followed by the record index.
func formatRecords(prefix string, recordCount int) string {
	var lines strings.Builder
	for i := range recordCount {
		fmt.Fprintf(&lines, `{"text":"%s %d"}`+"\n", prefix, i)
	}
	return lines.String()
}

func reverseLines(text string) string {
	lines := slices.Collect(strings.Lines(text))
	slices.Reverse(lines)
	return strings.Join(lines, "")
}

func readExampleFile(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile("../../examples/support/" + name)
	testutil.RequireNoError(t, err)
	return string(data)
}

func readExampleRecords(t *testing.T, name string, recordCount int) string {
	t.Helper()
	return strings.Join(strings.SplitAfter(readExampleFile(t, name), "\n")[:recordCount], "")
}

// readExampleTask returns the example task with extraKeys appended.
func readExampleTask(t *testing.T, extraKeys string) string {
	t.Helper()
	return strings.ReplaceAll(readExampleFile(t, "task.yaml"), "products.txt", "../../examples/support/products.txt") + extraKeys
}

func newJob(t *testing.T, taskText, records string) Job {
	t.Helper()
	compiled := modeltest.CompileTask(t, &sharedResources, taskText)
	return Job{Task: compiled, Input: modeltest.NewInput(records), GoldReader: eval.NewGoldReader(compiled, "", ""), Seed: DefaultSeed}
}

func requireFit(t *testing.T, job Job) *Result {
	t.Helper()
	result, err := FitModel(t.Context(), &sharedResources, job)
	testutil.RequireNoError(t, err)
	return result
}

// evaluateFit fits the job, reopens the model file and scores it on testRecords.
func evaluateFit(t *testing.T, job Job, testRecords string) *eval.Report {
	t.Helper()
	loaded, err := sharedResources.OpenModel(t.Context(), requireFit(t, job).File)
	testutil.RequireNoError(t, err)
	report, err := eval.EvaluateModel(t.Context(), modeltest.NewInput(testRecords), loaded.GetChainConfig(), job.GoldReader)
	testutil.RequireNoError(t, err)
	return report
}

func TestFitModel_IgnoresGoldOrderWorkersAndCache(t *testing.T) {
	recordsWithGold := readExampleRecords(t, "test.jsonl", 200)
	var recordsWithoutGold strings.Builder
	for line := range strings.Lines(recordsWithGold) {
		record, _, _ := strings.Cut(line, `,"label":`)
		recordsWithoutGold.WriteString(record + "}\n")
	}
	uncachedResources := model.Resources{NoVectorCache: true}
	defer uncachedResources.Close()
	for _, keys := range []string{"", "model: {classes: weanf-s, spans: hmm, steps: 30}"} {
		taskText := readExampleTask(t, keys)
		job := newJob(t, taskText, recordsWithGold)
		job.Input.Runner.Limits.WorkerCount = 1
		expected, err := FitModel(t.Context(), &uncachedResources, job)
		testutil.RequireNoError(t, err)

		job = newJob(t, taskText, reverseLines(recordsWithoutGold.String()))
		job.Input.Runner.Limits.WorkerCount = 8
		if actual := requireFit(t, job).Summary.Model; actual != expected.Summary.Model {
			t.Errorf("%q: model id = %s, expected %s", keys, actual, expected.Summary.Model)
		}
	}
}

// The model id hashes the seed itself, so this test compares the weights.
func TestFitModel_SeedChangesFlowWeights(t *testing.T) {
	fitWeights := func(seed uint64) string {
		job := newJob(t, modeltest.ClassTask+"model: {classes: weanf-s, steps: 5}", formatRecords("refund", 20)+formatRecords("down", 20))
		job.Seed = seed
		return requireFit(t, job).File.Manifest.Checksums["classes.json"]
	}
	if fitWeights(1) == fitWeights(2) {
		t.Error("seeds 1 and 2 have the same weights")
	}
}

func TestFitModel_VoteOnlyFamilyIgnoresTextsAndLFOrder(t *testing.T) {
	const keys = "model: {classes: naive-bayes}"
	fitTexts := func(taskText string, texts ...string) string {
		return requireFit(t, newJob(t, taskText+keys, `{"text":"`+strings.Join(texts, "\"}\n{\"text\":\"")+`"}`)).Summary.Model
	}
	header, lfs, _ := strings.Cut(modeltest.ClassTask, "lfs:\n")
	expected := fitTexts(modeltest.ClassTask, "refund", "it is down", "refund, it is down", "hello", "refund me")
	if actual := fitTexts("# comment\n"+header+"lfs:\n"+reverseLines(lfs), "good day", "down, so refund", "refund", "refund", "down"); actual != expected {
		t.Errorf("model id = %s, expected %s", actual, expected)
	}
}

func TestFitModel_SummarizesSample(t *testing.T) {
	job := newJob(t, modeltest.SmallTask+"input: {id: ticket}\nmodel: {classes: majority, spans: majority}", `{"ticket":1,"text":"refund in Reno or New York"}
{"text":"refund, it is down"}
{"text":"down"}
{"text":"hello"}
invalid`)
	job.GoldInput = modeltest.NewInput(`{"text":"a","label":"outage"}` + "\n" + `{"text":"b","label":"unknown"}`)
	var rejectSink stages.MemorySink
	job.RejectSink = &rejectSink
	summary := requireFit(t, job).Summary
	// Three of four records have a class vote, and one of those is a tie. One record has two spans.
	for expected, actual := range map[string]any{
		"[4 1 2 5 2]":                     []int{summary.Rows, summary.GoldRows, int(summary.Rejected), len(rejectSink.Records), summary.Classes.MajorityLabelCount},
		"[0.75 0.5 1 0]":                  []float64{summary.Classes.Coverage, summary.Classes.Labeled, summary.Classes.Agreement, summary.Classes.Overturned},
		"[{billing 0.25} {outage 0.25}]":  summary.Classes.Shares,
		"{majority 0.25 [{PLACE 0.5}] 1}": *summary.Spans,
		"[{down outage 2 0.5 false 0} {places PLACE 1 0.25 false 0} {refund billing 2 0.5 false 0}]": summary.LFs,
	} {
		if fmt.Sprint(actual) != expected {
			t.Errorf("summary values = %v, expected %s", actual, expected)
		}
	}
	testutil.AssertContains(t, strings.Join(summary.Notes, "\n"), `3 of the 4 records have no field "ticket"`, "majority does not use gold labels")
}

func TestFitModel_RejectsOrAnnotatesDegenerateInput(t *testing.T) {
	identicalRecords := strings.Repeat(`{"text":"refund, it is down"}`+"\n", 400)
	smallSample := formatRecords("refund", 5) + formatRecords("down", 5)
	for _, testCase := range []struct{ keys, records, expectedError, expectedNote string }{
		{expectedError: "no valid record to fit on"},
		{records: formatRecords("hello", 100), expectedError: `task.yaml:1: no LF votes for class "billing"`},
		{records: smallSample, expectedNote: "at least 50 records"},
		{records: identicalRecords, expectedNote: "majority vote"},
		{keys: "classes: weanf-s", records: formatRecords("refund", 50) + formatRecords("down", 5), expectedError: `"outage"`},
		{keys: "classes: weanf-s, min_matches: 1", records: identicalRecords, expectedError: "weanf-s: "},
		{keys: "classes: weanf-s, min_matches: 1, flow: paper, keep_duplicates: true", records: identicalRecords, expectedError: "weanf-s: "},
		{keys: "classes: weanf-n, min_matches: 1, steps: 20", records: smallSample, expectedNote: "these LFs match no record: places"},
		{keys: "classes: majority-mlp", records: identicalRecords, expectedError: "majority-mlp: "},
		{keys: "classes: naive-bayes, spans: hmm", records: identicalRecords, expectedNote: "no LF votes for PLACE"},
		{keys: "spans: hmm-single, encoder: none", records: identicalRecords, expectedNote: "no LF votes for PLACE"},
	} {
		result, err := FitModel(t.Context(), &sharedResources, newJob(t, modeltest.SmallTask+"model: {"+testCase.keys+"}", testCase.records))
		if testCase.expectedError != "" {
			testutil.AssertErrorContains(t, err, testCase.expectedError)
			if testCase.keys != "" && !errors.Is(err, infer.ErrInsufficientData) {
				t.Errorf("%s: error = %v, expected ErrInsufficientData", testCase.keys, err)
			}
			continue
		}
		testutil.RequireNoError(t, err)
		testutil.AssertContains(t, strings.Join(result.Summary.Notes, "\n"), testCase.expectedNote)
		loaded, err := sharedResources.OpenModel(t.Context(), result.File)
		testutil.RequireNoError(t, err)
		record := &stages.Record{Value: []byte(`{"text":"refund in Reno"}`)}
		testutil.RequireNoError(t, stages.ProcessRecord(t.Context(), stages.BuildChain(loaded.GetOutputChainConfig()), record))
	}
}

func TestFitModel_GoldPriorAndTriageAffectScores(t *testing.T) {
	labeledLines := strings.SplitAfter(readExampleFile(t, "test.jsonl"), "\n")
	evaluateKeys := func(keys string, goldInput *stages.Input) *eval.Report {
		job := newJob(t, readExampleTask(t, keys), readExampleFile(t, "tickets.jsonl"))
		job.GoldInput = goldInput
		return evaluateFit(t, job, strings.Join(labeledLines[200:], ""))
	}
	baseline := evaluateKeys("", nil)
	goldReport := evaluateKeys("model: {token_vectors: false}", modeltest.NewInput(strings.Join(labeledLines[:200], "")))
	if goldReport.Accuracy <= baseline.Accuracy || goldReport.SpanF1 <= baseline.SpanF1 {
		t.Errorf("accuracy and span F1 = %v, %v with gold, expected above %v, %v", goldReport.Accuracy, goldReport.SpanF1, baseline.Accuracy, baseline.SpanF1)
	}
	untriagedReport := evaluateKeys("model: {triage: false, spans: majority}", nil)
	if baseline.TriagedFraction < 0.5 || baseline.TriagedFraction == 1 || untriagedReport.TriagedFraction != 0 {
		t.Errorf("triaged fraction = %v, and %v without triage, expected [0.5, 1) and 0", baseline.TriagedFraction, untriagedReport.TriagedFraction)
	}
	// A quarter of the tickets are billing, so a prior of 0.7 lowers its precision.
	priorReport := evaluateKeys("class_prior: {billing: 0.7, outage: 0.1, account: 0.1, delivery: 0.1}\nmodel: {spans: majority}", nil)
	if baselinePrecision, priorPrecision := baseline.Classes[0].Precision, priorReport.Classes[0].Precision; baselinePrecision < 0.7 || priorPrecision > 0.5 {
		t.Errorf("precision of billing = %v, and %v with the prior, expected at least 0.7 and at most 0.5", baselinePrecision, priorPrecision)
	}
}

func TestFitModel_ClassifiesPairsByWordsBetween(t *testing.T) {
	// Each text has a couple and two colleagues. The LFs match only the phrases with "married" and "works".
	var records strings.Builder
	names := strings.Fields("Ada Ben Cora Dev Eli Fay Gus Hal Ivy Jon Kim")
	for i := range 330 {
		spouse, subject, colleague := names[i%11], names[(i+1+i/11%3)%11], names[(i+4+i/33%5)%11]
		couplePhrase := []string{"married, in a church wedding,", "had a church wedding with", "married her love", "is the love of"}[i%4]
		workPhrase := []string{"works at the office with", "shares an office with", "works in a team with", "leads a team with"}[i/4%4]
		text := fmt.Sprintf("%s %s %s, who %s %s since 19%02d", spouse, couplePhrase, subject, workPhrase, colleague, i%100)
		fmt.Fprintf(&records, `{"text":%q,"a":%q,"b":%q,"label":"couple"}`+"\n", text, spouse, subject)
		fmt.Fprintf(&records, `{"text":%q,"a":%q,"b":%q,"label":"other"}`+"\n", text, colleague, subject)
	}
	const taskText = `
input: {pair: [a, b]}
classes: [couple, other]
lfs:
  - {name: married, label: couple, keywords: married, scope: between}
  - {name: works, label: other, keywords: works, scope: between}`
	if report := evaluateFit(t, newJob(t, taskText, records.String()), records.String()); report.Accuracy < 0.95 {
		t.Errorf("accuracy = %v, expected at least 0.95", report.Accuracy)
	}
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/analyze"
	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/authoring/diff"
	"github.com/weakstream/weakstream/internal/authoring/suggest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

const smallTask = `classes: [a, b]
entities: [CITY]
model: {classes: majority, spans: majority}
lfs:
  - {name: apple, label: a, regex: apple|pie}
  - {name: bean, label: b, keywords: [bean]}
  - {name: cities, label: CITY, keywords: [York]}
`

const smallInput = `{"id":"r1","text":"Apples and a bean"}
{"id":"r2","text":"pie in New York","label":"b"}
{"id":"r3","text":"bean","label":"b"}
{"id":"r4","text":"plum","label":"a"}
{"id":"r5","text":"pineapple","label":"a"}
`

// chdirToSmallTask changes the working directory to a temporary one with task.yaml and in.jsonl.
func chdirToSmallTask(t *testing.T) {
	t.Chdir(t.TempDir())
	writeFile(t, "task.yaml", smallTask)
	writeFile(t, "in.jsonl", smallInput)
}

func TestAnalyze_RendersMatchesAndValidatesFlags(t *testing.T) {
	chdirToSmallTask(t)
	testutil.AssertContains(t, runCommand(t, "analyze", "task.yaml", "--input", "in.jsonl", "--lf", "apple"),
		"pine[apple]", "[Apple]s and a bean  conflicts with bean")
	testutil.AssertContains(t, runCommand(t, "analyze", "task.yaml", "--input", "in.jsonl", "--lf", "cities"), "in New [York]")
	gold := writeFile(t, "gold.jsonl", `{"text":"pie in New York","label":"a"}`)
	report := runJSONCommand[analyze.Report](t, "analyze", "task.yaml", "--input", "in.jsonl", "--gold", gold)
	testutil.AssertEqual(t, "accuracy of apple with r2 overridden by --gold", *report.LFs[0].Accuracy, 1)
	assertStderrContains(t, 2, `did you mean "apple"?`, "analyze", "task.yaml", "--input", "in.jsonl", "--lf", "aple")
	assertStderrContains(t, 2, "would replace an input", "analyze", "task.yaml", "--input", "in.jsonl", "--html", "task.yaml")
}

func TestAnalyze_ReadsTopicRange(t *testing.T) {
	chdirToSmallTask(t)
	brokers := startBroker(t, "in")
	produceLines(kafkatest.ConnectCluster(t, brokers), "in", smallInput+smallInput)
	report := runJSONCommand[analyze.Report](t, "analyze", "task.yaml", "--brokers", brokers[0], "--topic", "in", "--from", "2", "--to", "7")
	testutil.AssertEqual(t, "row count and coverages", fmt.Sprint(report.RowCount, report.LFs[0].Coverage, report.LFs[1].Coverage), "5 0.6 0.4")
}

func TestCommands_EscapeControlCharacters(t *testing.T) {
	t.Chdir(t.TempDir())
	const taskText = "classes: [<i>a, b]\nlfs: [{name: <u>all, label: <i>a, regex: '<.*'}, {name: b, label: b, keywords: [b]}]\n" + authoringtest.NoEncoder
	task, otherTask := writeFile(t, "task.yaml", taskText), writeFile(t, "other.yaml", strings.Replace(taskText, "'<.*'", "img", 1))
	input := writeFile(t, "in.jsonl", authoringtest.EncodeTexts(t, authoringtest.Markup, "<s>\x1b[2J", "b"))
	runCommand(t, "fit", task, "--input", input, "--out", "model")
	for _, args := range [][]string{
		{"analyze", task, "--html", "report.html"}, {"analyze", task, "--lf", "<u>all"}, {"explain", "--model", "model"}, {"diff", task, otherTask},
	} {
		stdout := runCommand(t, append(args, "--input", input)...)
		testutil.AssertContains(t, stdout, `<s>\x1b[2`)
		if strings.Contains(stdout, "\x1b") {
			t.Errorf("the output of %q contains an escape character", args)
		}
	}
	testutil.AssertContains(t, testutil.ReadFile(t, "report.html"), "&lt;img src=x", "by model")
}

func TestDiff_RendersTransitionsAndScores(t *testing.T) {
	chdirToSmallTask(t)
	newTask := writeFile(t, "new.yaml", strings.NewReplacer("apple|pie", "apple|plum", "[bean]", "[bean, pie]", "[York]", "[New York]").Replace(smallTask))
	testutil.AssertContains(t, runCommand(t, "diff", "task.yaml", newTask, "--input", "in.jsonl"), "a -> b: 1", "pie in [New York]", "50.0 (0.0 to 100.0)")
	otherInputTask := writeFile(t, "other.yaml", "input: {text: [text, text]}\n"+smallTask)
	assertStderrContains(t, 1, "different texts", "diff", "task.yaml", otherInputTask, "--input", "in.jsonl")
}

func TestDiff_FitsSameModelAsFit(t *testing.T) {
	chdirToExample(t)
	truncateExampleInputs(t, 200)
	runCommand(t, "fit", "task.yaml", "--input", "tickets.jsonl", "--out", "model")
	report := runJSONCommand[diff.Report](t, "diff", "model", "task.yaml", "--input", "tickets.jsonl")
	testutil.AssertEqual(t, "changed count", report.ChangedCount, 0)
	testutil.AssertEqual(t, "new model ID", report.NewModelID, report.OldModelID)
}

func TestExplain_RendersVotesAndSelectsRecords(t *testing.T) {
	chdirToExample(t)
	writeLightweightTask(t)
	truncateExampleInputs(t, 200)
	runCommand(t, "fit", "task.yaml", "--input", "tickets.jsonl", "--out", "model")
	const text = "Dr. Rao was Charged  twice and wants a refund"
	testutil.AssertContains(t, runCommand(t, "explain", "--model", "model", text), "money_back votes billing", `PERSON "Rao"`, "after_title (PERSON) +")
	report := runJSONCommand[struct{ ID string }](t, "explain", "--model", "model", "--input", "test.jsonl", "--id", "T-1202")
	testutil.AssertEqual(t, "record ID", report.ID, "T-1202")
	assertStderrContains(t, 1, "no record has the id T-0", "explain", "--model", "model", "--input", "test.jsonl", "--id", "T-0")
	assertStderrContains(t, 2, "cannot be combined", "explain", "--model", "model", "--input", "test.jsonl", text)

	input := writeFile(t, "in.jsonl", authoringtest.TruncateLines(testutil.ReadFile(t, "test.jsonl"), 1))
	prefix, _, hasExplanation := strings.Cut(runCommand(t, "label", "--model", "model", "--input", input, "--explain"), `,"explanation":`)
	testutil.AssertEqual(t, "presence of the explanation", hasExplanation, true)
	testutil.AssertEqual(t, "output without the explanation", prefix+"}\n", runCommand(t, "label", "--model", "model", "--input", input))
}

func TestSuggest_PrintsYAMLThatAddsReportedCoverage(t *testing.T) {
	chdirToExample(t)
	writeLightweightTask(t)
	args := []string{"suggest", "task.yaml", "--input", "test.jsonl", "--top", "2"}
	writeFile(t, "extended.yaml", strings.Replace(testutil.ReadFile(t, "task.yaml"), "\noutput:", runCommand(t, args...)+"\noutput:", 1))
	var reportedCoverage float64
	for _, suggestion := range runJSONCommand[struct{ Suggestions []suggest.Suggestion }](t, args...).Suggestions {
		if suggestion.Kind == "keyword" {
			reportedCoverage += suggestion.NewCoverage
		}
	}
	originalReport := runJSONCommand[analyze.Report](t, "analyze", "task.yaml", "--input", "test.jsonl")
	extendedReport := runJSONCommand[analyze.Report](t, "analyze", "extended.yaml", "--input", "test.jsonl")
	testutil.AssertEqual(t, "presence of added coverage", reportedCoverage > 0, true)
	authoringtest.AssertNear(t, "added coverage", extendedReport.Coverage-originalReport.Coverage, reportedCoverage, 1e-9)
}

func TestSuggest_WritesReviewFileAndWarnsOfUncoveredLFs(t *testing.T) {
	chdirToSmallTask(t)
	assertStderrContains(t, 0, "raise --review", "suggest", "task.yaml", "--input", "in.jsonl", "--review", "1", "--output", "review.jsonl")
	testutil.AssertContains(t, testutil.ReadFile(t, "review.jsonl"), `"id":"r1"`, `"reason":"covers apple"`)
	assertStderrContains(t, 1, "no record has gold", "fit", "task.yaml", "--input", "in.jsonl", "--gold", "review.jsonl", "--out", "model")
}

func TestStudio_ValidatesFlags(t *testing.T) {
	chdirToSmallTask(t)
	assertStderrContains(t, 2, "loopback", "studio", "task.yaml", "--input", "in.jsonl", "--listen", ":0")
	assertStderrContains(t, 2, "would replace an input", "studio", "task.yaml", "--input", "in.jsonl", "--gold", "in.jsonl")
}

func TestStudio_WritesSameModelAsFit(t *testing.T) {
	chdirToSmallTask(t)
	taskText := strings.Replace(smallTask, "majority", "fused", 2)
	url := startStudio(t, "studio", writeFile(t, "task.yaml", taskText), "--input", "in.jsonl")
	sendPost(t, url+"api/mark", `{"index":1,"label":"b","spans":[{"start":7,"end":15,"label":"CITY"}]}`)
	sendPost(t, url+"api/fit", authoringtest.EncodeJSON(t, map[string]string{"text": taskText}))
	testutil.AssertContains(t, runCommand(t, "fit", "task.yaml", "--input", "in.jsonl", "--gold", "gold.jsonl", "--out", "command.model"), "1 with gold")
	testutil.AssertEqual(t, "equality of the model files", testutil.ReadFile(t, "studio.model") == testutil.ReadFile(t, "command.model"), true)
}

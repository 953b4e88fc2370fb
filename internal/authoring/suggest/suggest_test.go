package suggest

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/analyze"
	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/testutil"
)

func loadFittedCorpus(t *testing.T, taskText, lines string) *corpus.Corpus {
	t.Helper()
	c := authoringtest.LoadCorpus(t, taskText, lines)
	authoringtest.FitModel(t, c)
	return c
}

func analyzeTask(t *testing.T, taskText, lines string) *analyze.Report {
	t.Helper()
	c := authoringtest.LoadCorpus(t, taskText, lines)
	report, err := analyze.BuildReport(t.Context(), c, authoringtest.LoadGold(t, c, ""))
	testutil.RequireNoError(t, err)
	return report
}

func TestBuildSuggestions_YAMLAddsReportedCoverage(t *testing.T) {
	taskText, tickets := authoringtest.ReadExampleFile(t, "task.yaml")+authoringtest.NoEncoder, authoringtest.ReadExampleFile(t, "tickets.jsonl")
	c := loadFittedCorpus(t, taskText, tickets)
	suggestions := BuildSuggestions(c, 2)
	lfText, err := FormatYAML(c.Task.Task, suggestions)
	testutil.RequireNoError(t, err)
	extendedTask := strings.Replace(taskText, "\noutput:", lfText+"\noutput:", 1)
	var reportedCoverage float64
	hasSuggestion := map[string]bool{}
	for _, suggestion := range suggestions {
		hasSuggestion[suggestion.Label] = true
		if suggestion.Kind == keywordKind {
			reportedCoverage += suggestion.NewCoverage
		}
		testutil.AssertEqual(t, "match of the first example", strings.ToLower(suggestion.Examples[0].Match), strings.ToLower(suggestion.Keyword))
	}
	originalReport, extendedReport := analyzeTask(t, taskText, tickets), analyzeTask(t, extendedTask, tickets)
	authoringtest.AssertNear(t, "added coverage", extendedReport.Coverage-originalReport.Coverage, reportedCoverage, 1e-9)
	for _, label := range []string{"billing", "outage", "account", "delivery", "PERSON", "PRODUCT"} {
		testutil.AssertEqual(t, "presence of a suggestion for "+label, hasSuggestion[label], true)
	}

	// The gold in test.jsonl is produced by the example's generator. Random votes would have an accuracy of 0.25.
	var correctCount, incorrectCount int
	for _, lf := range analyzeTask(t, extendedTask, authoringtest.ReadExampleFile(t, "test.jsonl")).LFs[len(originalReport.LFs):] {
		correctCount += lf.CorrectCount
		incorrectCount += lf.IncorrectCount
	}
	if correctCount < 4*incorrectCount || correctCount < 100 {
		t.Errorf("the suggested LFs have %d correct and %d incorrect votes, expected at least 100 correct and an accuracy of 0.8", correctCount, incorrectCount)
	}
}

func TestBuildSuggestions_FindsKeywordsInTaskWithDefaultClass(t *testing.T) {
	first := BuildSuggestions(loadFittedCorpus(t, `input: {text: body}
classes: [billing, other]
default_class: other
lfs: [{name: refund, label: billing, keywords: [refund, money back]}, {name: twice, label: billing, keywords: [twice]}]
`, authoringtest.ReadExampleFile(t, "tickets.jsonl")), DefaultMaxPerLabel)[0]
	testutil.AssertEqual(t, "label of the first suggestion", first.Label, "billing")
	var matchCount, billingCount int
	for line := range strings.Lines(authoringtest.ReadExampleFile(t, "test.jsonl")) {
		record := authoringtest.DecodeJSON[struct{ Body, Label string }](t, line)
		if !strings.Contains(strings.ToLower(record.Body), first.Keyword) {
			continue
		}
		matchCount++
		if record.Label == "billing" {
			billingCount++
		}
	}
	if 2*billingCount <= matchCount {
		t.Errorf("%q matches %d test tickets, of which %d have the label billing; expected a majority", first.Keyword, matchCount, billingCount)
	}
}

func TestBuildSuggestions_IgnoresGold(t *testing.T) {
	taskText, lines := authoringtest.ReadExampleFile(t, "task.yaml")+authoringtest.NoEncoder, authoringtest.ReadExampleFile(t, "test.jsonl")
	corruptedLines := regexp.MustCompile(`"label":"[a-z]+"`).ReplaceAllString(lines, `"label":"outage"`)
	expected := BuildSuggestions(loadFittedCorpus(t, taskText, lines), DefaultMaxPerLabel)
	actual := BuildSuggestions(loadFittedCorpus(t, taskText, corruptedLines), DefaultMaxPerLabel)
	testutil.AssertEqual(t, "presence of suggestions", len(expected) > 0, true)
	testutil.AssertEqual(t, "suggestions", authoringtest.EncodeJSON(t, actual), authoringtest.EncodeJSON(t, expected))
}

func TestSelectRoundRobin_RanksByMarginalGain(t *testing.T) {
	newCandidate := func(phrase string, items ...int) *candidate {
		return &candidate{phrase: phrase, items: items, gainPerItem: 1}
	}
	// After a is selected, b has 2 new items and ranks below c. d has only 1 new item, which is below the minimum.
	heaps := []candidateHeap{
		{newCandidate("b", 0, 1, 5, 6), newCandidate("c", 7, 8, 9), newCandidate("a", 0, 1, 2, 3, 4)},
		{newCandidate("d", 4, 10), newCandidate("e", 11, 12)},
	}
	var actual string
	for _, selected := range selectRoundRobin(heaps, make([]bool, 13), 5) {
		actual += fmt.Sprintf("%d:%s%v ", selected.labelIndex, selected.phrase, selected.newItems)
	}
	testutil.AssertEqual(t, "selections", actual, "0:a[0 1 2 3 4] 1:e[11 12] 0:c[7 8 9] 0:b[5 6] ")
}

func TestEstimatePrecision_ReweightsClasses(t *testing.T) {
	// The phrase matches 6 of 10 and 2 of 30 units: the balanced fraction is 0.9, and the raw fraction 0.75.
	for isRepresentative, expected := range map[bool]float64{false: (0.9*8 + 1) / 10, true: (0.75*8 + 1) / 10} {
		precision, lowerBound := estimatePrecision([]float64{6, 2}, []float64{10, 30}, isRepresentative)
		authoringtest.AssertNear(t, "precision", precision, expected, 1e-12)
		authoringtest.AssertNear(t, "lower bound", lowerBound, expected-math.Sqrt(expected*(1-expected)/10), 1e-12)
	}
}

func TestVisitPhrases_RequiresContentWord(t *testing.T) {
	var actual string
	visitPhrases("it is down, don't 'retry' 42", func(phrase string, start int) { actual += fmt.Sprintf("%s@%d; ", phrase, start) })
	testutil.AssertEqual(t, "phrases", actual, "down@6; is down@3; don't@12; retry@19; ")
}

func TestInsertSuggestion_ModifiesOneLine(t *testing.T) {
	const header = "classes: [a, b] # two\nentities: [P]\n"
	const lf = `{name: a_no, label: a, keywords: ["no"]}`
	keyword := Suggestion{Label: "a", Kind: keywordKind, Keyword: "no"}
	entry := Suggestion{Label: "P", Kind: gazetteerKind, Keyword: "O'Neil, Jr"}
	for _, testCase := range []struct {
		text, expectedText string
		suggestion         Suggestion
		expectedLine       int
	}{
		{
			text:         "lfs:\n  - name: x # why\n    regex: x\n\n# next\nname: n\n",
			expectedText: "lfs:\n  - name: x # why\n    regex: x\n  - " + lf + "\n\n# next\nname: n\n", suggestion: keyword, expectedLine: 6,
		},
		{text: "lfs:\n- {name: x}", expectedText: "lfs:\n- {name: x}\n- " + lf, suggestion: keyword, expectedLine: 5},
		{text: "lfs: [{name: a_no}]", expectedText: "lfs: [" + strings.Replace(lf, "a_no", "a_no_2", 1) + ", {name: a_no}]", suggestion: keyword, expectedLine: 3},
		{
			text:         "lfs:\n  - {name: p_names_é, label: P, keywords: [Li]}\n",
			expectedText: "lfs:\n  - {name: p_names_é, label: P, keywords: [\"O'Neil, Jr\", Li]}\n", suggestion: entry, expectedLine: 4,
		},
	} {
		actualText, actualLine, err := InsertSuggestion("task.yaml", header+testCase.text, testCase.suggestion)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, "task text", actualText, header+testCase.expectedText)
		testutil.AssertEqual(t, "line number", actualLine, testCase.expectedLine)
	}
}

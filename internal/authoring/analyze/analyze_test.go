package analyze

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/testutil"
)

const storedVotesTask = `
classes: [no, yes]
lfs: [{name: z, field: votes.0}, {name: y, field: votes.1}, {name: x, field: votes.2}]
`

// The votes are the label matrix in the documentation of Snorkel's LFAnalysis.
const storedVotes = `{"text":"a","votes":[-1,0,0],"label":"no"}
{"text":"b","votes":[-1,-1,-1],"label":"yes"}
{"text":"c","votes":[1,0,-1],"label":"yes"}
{"text":"d","votes":[-1,0,-1],"label":"yes"}
{"text":"e","votes":[0,0,0],"label":"no"}
`

func buildReport(t *testing.T, c *corpus.Corpus, goldLines string) *Report {
	t.Helper()
	report, err := BuildReport(t.Context(), c, authoringtest.LoadGold(t, c, goldLines))
	testutil.RequireNoError(t, err)
	return report
}

func loadDefectiveLFCorpus(t *testing.T) *corpus.Corpus {
	return authoringtest.LoadCorpus(t, `
classes: [spam, ham]
entities: [CITY]
lfs:
  - {name: free, label: spam, regex: free}
  - {name: song, label: ham, keywords: [song]}
  - {name: song_again, label: ham, regex: '\bsong\b'}
  - {name: never, label: ham, keywords: [zebra]}
  - {name: anything, label: ham, expr: 'len(text) > 0'}
  - {name: cities, label: CITY, keywords: [New York]}
`, authoringtest.EncodeTexts(t, "Free gift", "free", "freedom song", "carefree", "in New York", "hi", "ho", "ha"))
}

// The coverages, overlaps and conflicts are from Snorkel's documentation. The other values are computed manually.
func TestBuildReport_MatchesSnorkelSummary(t *testing.T) {
	report := buildReport(t, authoringtest.LoadCorpus(t, storedVotesTask, storedVotes), "")
	var actual string
	for _, lf := range report.LFs {
		actual += fmt.Sprintln(lf.Name, lf.Polarity, lf.Coverage, lf.Overlaps, lf.Conflicts, lf.CorrectCount, lf.IncorrectCount, *lf.Accuracy)
	}
	testutil.AssertEqual(t, "LF table", actual, "z [no yes] 0.4 0.4 0.2 2 0 1\ny [no] 0.8 0.6 0.2 2 2 0.5\nx [no] 0.4 0.4 0 2 0 1\n")
	testutil.AssertEqual(t, "coverage", report.Coverage, 0.8)
	testutil.AssertEqual(t, "conflicts", report.Conflicts, 0.2)
	authoringtest.AssertNear(t, "correlation of z and x", report.Correlation[0][2], (0.2-0.16)/0.24, 1e-12)
	testutil.AssertEqual(t, "retained fraction at threshold 1", report.Confidence[0].RetainedFractions[20], 0.6) // b has no vote, and c is a tie
	authoringtest.AssertNear(t, "estimated precision without conflicts", *report.LFs[2].EstimatedPrecision, 0.9, 1e-12)
	authoringtest.AssertNear(t, "estimated precision of z", *report.LFs[0].EstimatedPrecision, 0.9*(1+math.Sqrt2/(1+math.Sqrt2))/2, 1e-8)
}

func TestBuildReport_FlagsDefectiveLFs(t *testing.T) {
	report := buildReport(t, loadDefectiveLFCorpus(t), "")
	var findings []string
	for _, finding := range report.Findings {
		findings = append(findings, finding.LF+" "+finding.Kind)
	}
	testutil.AssertEqual(t, "findings", strings.Join(findings, ", "), "free broad, song_again duplicate, never dead, anything broad")
	testutil.AssertEqual(t, "top phrases", fmt.Sprint(report.LFs[0].TopPhrases), "[{free 2} {carefree 1} {freedom 1}]")
	testutil.AssertEqual(t, "partial word fraction", report.LFs[0].PartialWordFraction, 0.5)
	authoringtest.AssertNear(t, "token coverage of the span LF", report.LFs[5].Coverage, 2.0/12, 1e-12)
	testutil.AssertEqual(t, "HasGold", report.HasGold(), false)
}

func TestBuildReport_NotesInvalidGoldAndAppliesOverrides(t *testing.T) {
	c := authoringtest.LoadCorpus(t, storedVotesTask, strings.Replace(storedVotes, `"yes"`, `"maybe"`, 1))
	report := buildReport(t, c, `{"text":"d","votes":[-1,0,-1],"label":"no"}`)
	testutil.AssertContains(t, strings.Join(report.Notes, ""), "in.jsonl, line 2")
	testutil.AssertEqual(t, "accuracy of y with the gold of d overridden", *report.LFs[1].Accuracy, 0.75)
}

func TestListMatchContexts_ReportsConflictingLFs(t *testing.T) {
	c := loadDefectiveLFCorpus(t)
	for name, expected := range map[string]string{
		"free":   "[Free] gift [anything]; [free] [anything]; [free]dom song [anything song song_again]; care[free] [anything]; ",
		"cities": "in [New York] []; ",
	} {
		lfIndex, err := FindLF(c, name)
		testutil.RequireNoError(t, err)
		var actual string
		for _, context := range ListMatchContexts(c, lfIndex, 20) {
			actual += fmt.Sprintf("%s[%s]%s %v; ", context.Before, context.Match, context.After, context.ConflictingLFs)
		}
		testutil.AssertEqual(t, "contexts of "+name, actual, expected)
	}
	_, err := FindLF(c, "fre")
	testutil.AssertErrorContains(t, err, `did you mean "free"?`)
}

func TestConfidenceDistribution_AssignsBoundariesToUpperBin(t *testing.T) {
	distribution := newConfidenceDistribution("classes", []float64{0.35, 0.97, 1}, 4)
	testutil.AssertEqual(t, "histogram", distribution.Histogram, [binCount]float64{7: 0.25, 19: 0.5})
	for index, expected := range map[int]float64{0: 0.75, 7: 0.75, 8: 0.5, 19: 0.5, 20: 0.25} {
		testutil.AssertEqual(t, fmt.Sprint("retained fraction ", index), distribution.RetainedFractions[index], expected)
	}
}

func TestReport_WriteHTMLEscapesTextAndLoadsNoResources(t *testing.T) {
	c := authoringtest.LoadCorpus(t, "name: <b>x\nclasses: [<i>a, b]\nlfs: [{name: <u>all, label: <i>a, regex: '<.*'}, {name: b, label: b, keywords: [b]}]",
		authoringtest.EncodeTexts(t, authoringtest.Markup, "<s>\x1b[2J", "b"))
	var html strings.Builder
	testutil.RequireNoError(t, buildReport(t, c, `{"text":"b","label":"b"}`).WriteHTML(&html))
	testutil.AssertContains(t, html.String(), "&lt;img src=x", "Coverage against threshold", "Correlation", "Confidence of classes", "<polyline",
		"<dd>3</dd><dt>records</dt>", "1 correct, 0 incorrect", "by majority vote", ">broad</span>")
	for _, forbidden := range []string{"<img", "<script", "<b>x", "<i>a", "<u>", "<link", "http://", "https://", "ZgotmplZ"} {
		if strings.Contains(html.String(), forbidden) {
			t.Errorf("the report contains %q", forbidden)
		}
	}
}

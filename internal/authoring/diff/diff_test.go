package diff

import (
	"fmt"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/testutil"
)

// compareTasks fits two tasks on JSON Lines, and compares the first model, as loaded from its file, with the second.
func compareTasks(t *testing.T, oldTask, newTask, lines string) (*Report, error) {
	t.Helper()
	oldModel := authoringtest.FitModel(t, authoringtest.LoadCorpus(t, oldTask, lines))
	newCorpus := authoringtest.LoadCorpus(t, newTask, lines)
	oldCorpus, err := newCorpus.DeriveCorpusWithModel(t.Context(), oldModel)
	testutil.RequireNoError(t, err)
	authoringtest.FitModel(t, newCorpus)
	return BuildReport(t.Context(), oldCorpus, newCorpus, [2]*eval.GoldReader{authoringtest.LoadGold(t, oldCorpus, "").Reader, authoringtest.LoadGold(t, newCorpus, "").Reader}, 1)
}

func formatChanges(changes Changes) (text string) {
	for _, transition := range changes.Transitions {
		text += fmt.Sprintf("%s>%s %d %v; ", transition.From, transition.To, transition.Count, transition.Examples[0].LFs)
	}
	for _, cause := range changes.LFs {
		text += fmt.Sprint(*cause)
	}
	return text
}

const taskHeader = "classes: [a, b]\nentities: [CITY, TEAM]\nmodel: {classes: majority, spans: majority}\n"

const baselineTask = taskHeader + `lfs:
  - {name: apple, label: a, keywords: [apple, pie]}
  - {name: bean, label: b, keywords: [bean]}
  - {name: cities, label: CITY, keywords: [York, Reno, Rome, Oslo]}
`

const records = `{"text":"apple é Oslo","label":"a"}
{"text":"pie in New York","label":"b"}
{"text":"bean Reno and Rome","label":"b"}
{"text":"plum","label":"a"}
{"text":"plum Lima"}`

// The expected changes are derived manually. The first record is unchanged, although the offset units differ.
func TestBuildReport_CountsByTransitionAndLF(t *testing.T) {
	report, err := compareTasks(t, baselineTask, taskHeader+`output: {offsets: bytes}
lfs:
  - {name: apple, label: a, keywords: [apple]}
  - {name: bean, label: b, keywords: [bean, pie]}
  - {name: added, label: a, keywords: [plum]}
  - {name: cities, label: CITY, keywords: [New York, Oslo, Lima]}
  - {name: teams, label: TEAM, keywords: [Reno]}`, records)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "row and changed counts", fmt.Sprint(report.RowCount, report.ChangedCount), "5 4")
	testutil.AssertEqual(t, "label changes", formatChanges(report.Labels), "(none)>a 2 [added]; a>b 1 [apple bean]; {added 2}{apple 1}{bean 1}")
	testutil.AssertEqual(t, "span changes", formatChanges(report.Spans),
		"CITY>CITY 1 [cities]; CITY>TEAM 1 [cities teams]; CITY>(none) 1 [cities]; (none)>CITY 1 [cities]; {cities 4}{teams 1}")
	testutil.AssertEqual(t, "example count", len(report.Labels.Transitions[0].Examples), 1)
	testutil.AssertEqual(t, "excerpt of the boundary change", report.Spans.Transitions[0].Examples[0].Match, "New York")
	testutil.AssertEqual(t, "accuracy", fmt.Sprint(report.Gold[0]), "{accuracy 0.5 1 0.5 [0 1]}")
}

func TestBuildReport_FindsNoChangeBetweenModelAndItsTask(t *testing.T) {
	report, err := compareTasks(t, baselineTask, baselineTask, records)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "changed count", report.ChangedCount, 0)
	testutil.AssertEqual(t, "new model ID", report.NewModelID, report.OldModelID)
}

func TestBuildReport_RejectsDifferentTexts(t *testing.T) {
	_, err := compareTasks(t, baselineTask, baselineTask+"input: {text: [text, text]}", records)
	testutil.AssertErrorContains(t, err, "in.jsonl, line 1", "different texts")
}

func TestBuildReport_SkipsRecordsInvalidUnderEitherTask(t *testing.T) {
	report, err := compareTasks(t, baselineTask+"input: {text: body}", baselineTask, `{"text":"pie bean Oslo","body":"pie bean Oslo"}`+"\n"+`{"text":"pie"}`)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "row and skipped counts", fmt.Sprint(report.RowCount, report.SkippedCount), "1 1")
}

func TestBuildReport_ScoresOnlyComparableGold(t *testing.T) {
	const cityTask = "model: {spans: majority}\nlfs: [{name: city, label: CITY, keywords: [Oslo]}]\n"
	// Both tasks ignore ORG, so the second record is scored. Only the old task ignores PER, so the first is excluded.
	report, err := compareTasks(t, cityTask+"entities: [CITY]", cityTask+"entities: [CITY, PER]",
		`{"text":"Ada in Oslo","spans":[{"start":0,"end":3,"label":"PER"},{"start":7,"end":11,"label":"CITY"}]}
{"text":"UN in Oslo","spans":[{"start":0,"end":2,"label":"ORG"},{"start":6,"end":10,"label":"CITY"}]}`)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "excluded record count", report.ExcludedGoldCount, 1)
	testutil.AssertEqual(t, "span F1", fmt.Sprint(report.Gold[0]), "{span_f1 1 1 0 [0 0]}")
}

func TestListCauses_AttributesEqualVotesToModel(t *testing.T) {
	votes := []annotation{{lfName: "x", label: "a"}}
	testutil.AssertEqual(t, "causes", fmt.Sprint(listCauses(votes, votes)), "[(model)]")
}

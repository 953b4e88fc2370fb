package corpus_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/tokenize"
)

const cityTask = `
classes: [a, b]
entities: [CITY, TEAM]
model: {classes: majority, spans: majority}
lfs:
  - {name: apple, label: a, keywords: [apple]}
  - {name: bean, label: b, keywords: [bean]}
  - {name: long, label: a, expr: 'len(text) > 30'}
  - {name: cities, label: CITY, keywords: [Oslo, Reno]}
  - {name: teams, label: TEAM, keywords: [Reno]}
`

func TestLoadCorpus_SamplesAtMostMaxRowCount(t *testing.T) {
	input := authoringtest.NewInput(authoringtest.EncodeTexts(t, "a", "b", "c", "d", "e") + "{invalid\n")
	c, counts, err := corpus.LoadCorpus(t.Context(), authoringtest.CompileTask(t, cityTask), input, 1, 3)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "sampled, read and rejected counts", fmt.Sprint(len(c.Records), c.ReadRowCount, counts.Rejected), "3 5 1")
}

func TestLoadCorpus_RejectsInputWithoutValidRecords(t *testing.T) {
	_, _, err := corpus.LoadCorpus(t.Context(), authoringtest.CompileTask(t, cityTask), authoringtest.NewInput(`{"body":"apple"}`), 1, 3)
	testutil.AssertErrorContains(t, err, "no valid record", "input.text")
}

func TestCorpus_DeriveWithTaskPreservesOrderAndSource(t *testing.T) {
	original := authoringtest.LoadCorpus(t, cityTask, `{"text":"apple"}`+"\n"+`{"text":"plum","title":"bean"}`)
	deriveCorpus := func(c *corpus.Corpus, taskText string) *corpus.Corpus {
		derived, err := c.DeriveCorpusWithTask(t.Context(), authoringtest.CompileTask(t, taskText))
		testutil.RequireNoError(t, err)
		return derived
	}
	formatLabels := func(c *corpus.Corpus) (labels string) {
		for _, record := range c.Records {
			labels += record.Result.Text + "=" + record.Result.Label + " "
		}
		return labels
	}
	testutil.AssertEqual(t, "labels with other LFs", formatLabels(deriveCorpus(original, strings.Replace(cityTask, "[apple]", "[plum]", 1))), "apple= plum=a ")
	byTitle := deriveCorpus(original, cityTask+"input: {text: title}")
	testutil.AssertEqual(t, "labels with another text field", formatLabels(byTitle), "bean=b ")
	testutil.AssertEqual(t, "labels with the first task again", formatLabels(deriveCorpus(byTitle, cityTask)), "apple=a plum= ")
	testutil.AssertEqual(t, "labels of the source corpus", formatLabels(original), "apple=a plum= ")
}

func TestListMatches_ReturnsByteRangesAndUnitIndexes(t *testing.T) {
	// The second sentence starts at byte 11, because é has two bytes.
	c := authoringtest.LoadCorpus(t, cityTask+"input: {unit: sentence}", authoringtest.EncodeTexts(t, "Café bean. An apple in Oslo, and then another apple."))
	var actual []string
	for _, match := range corpus.ListMatches(c.Task, c.Records[0]) {
		actual = append(actual, fmt.Sprintf("%s %s %d-%d unit %d", c.Task.LFSet.ListLFs()[match.LF].Name, match.Label, match.Start, match.End, match.UnitIndex))
	}
	testutil.AssertEqual(t, "matches", strings.Join(actual, "; "),
		"bean b 6-10 unit 0; apple a 15-20 unit 1; apple a 47-52 unit 1; long a 12-12 unit 1; cities CITY 24-28 unit 0")
}

func TestVotePredicates_CoverClassesAndSpans(t *testing.T) {
	c := authoringtest.LoadCorpus(t, cityTask, authoringtest.EncodeTexts(t, "apple", "apple bean", "Oslo", "apple Reno"))
	for i, expected := range []string{"true false", "true true", "false false", "true true"} {
		record := c.Records[i]
		testutil.AssertEqual(t, "HasLabelVote and HasConflict of "+record.Result.Text, fmt.Sprint(corpus.HasLabelVote(record), corpus.HasConflict(c.Task, record)), expected)
	}
	spanCorpus := authoringtest.LoadCorpus(t, "entities: [CITY]\nlfs: [{name: city, label: CITY, keywords: [Oslo]}, {name: outside, label: O, keywords: [in]}]",
		authoringtest.EncodeTexts(t, "Oslo", "in"))
	testutil.AssertEqual(t, "HasLabelVote for an entity and for O",
		fmt.Sprint(corpus.HasLabelVote(spanCorpus.Records[0]), corpus.HasLabelVote(spanCorpus.Records[1])), "true false")
}

func TestGetSpanRange_ConvertsCodePointsToBytes(t *testing.T) {
	c := authoringtest.LoadCorpus(t, cityTask, authoringtest.EncodeTexts(t, "🎉 Oslo"))
	testutil.AssertEqual(t, "range", corpus.GetSpanRange(c.Task, c.Records[0], c.Records[0].Result.Spans[0]), tokenize.Range{Start: 5, End: 9})
}

func TestNewExcerpt_TruncatesAtRuneBoundaries(t *testing.T) {
	// 48 bytes of context are one space and 23.5 two-byte runes, which rounds up to 24.
	padding, context := strings.Repeat("é", 60), strings.Repeat("é", 24)
	record := authoringtest.LoadCorpus(t, cityTask, authoringtest.EncodeTexts(t, padding+" x "+padding)).Records[0]
	excerpt := corpus.NewExcerpt(record, tokenize.Range{Start: 121, End: 122})
	testutil.AssertEqual(t, "excerpt", excerpt.Before+"["+excerpt.Match+"]"+excerpt.After, "…"+context+" [x] "+context+"…")
	excerpt = corpus.NewExcerpt(record, tokenize.Range{})
	testutil.AssertEqual(t, "excerpt of an empty range", excerpt.Before+excerpt.Match+"|"+excerpt.After, "|"+context+context+"…")
}

func TestEncodeWithFields_PreservesOtherFields(t *testing.T) {
	record := authoringtest.LoadCorpus(t, cityTask, `{"z": 1790000000000000001, "label": "a", "text": "x"}`).Records[0]
	line, err := corpus.EncodeWithFields(record, map[string]any{"spans": nil, "label": "b"})
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "line", string(line), `{"z":1790000000000000001,"text":"x","label":"b","spans":null}`)
}

func TestSampleEvenly_ReturnsAtMostMaxCount(t *testing.T) {
	for maxCount, expected := range map[int]string{0: "[]", 3: "[0 2 4]", 9: "[0 1 2 3 4 5]"} {
		testutil.AssertEqual(t, fmt.Sprint("sample of ", maxCount), fmt.Sprint(corpus.SampleEvenly([]int{0, 1, 2, 3, 4, 5}, maxCount)), expected)
	}
}

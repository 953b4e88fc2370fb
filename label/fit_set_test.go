package label_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func mustApplyFitLFs(t *testing.T, set *label.Set, input *label.Input) (*label.FitVotes, []*label.FitVotes) {
	t.Helper()
	document, sentences, err := set.ApplyFitLFs(t.Context(), input, mustApplyLFs(t, set, input).Tokens)
	testutil.RequireNoError(t, err)
	return document, sentences
}

func formatFitVotes(fit *label.FitVotes) string {
	if fit == nil {
		return "abstain"
	}
	var parts []string
	for _, vote := range fit.Classes {
		parts = append(parts, fmt.Sprintf("%.2v", vote.Weights))
	}
	for _, vote := range fit.Negative {
		parts = append(parts, fmt.Sprint("not ", vote.Class))
	}
	for _, vote := range fit.Spans {
		parts = append(parts, fmt.Sprintf("%d:%d-%d", vote.Label, vote.Start, vote.End))
	}
	if fit.CompleteSpanLFs != nil {
		parts = append(parts, "complete")
	}
	if fit.InvalidLFs != nil {
		parts = append(parts, "invalid")
	}
	return strings.Join(parts, " ")
}

func TestFitOnlyField_ReadsHardAndSoftVotes(t *testing.T) {
	for isMultiLabel, expectedByValue := range map[bool]map[string]string{
		false: {
			`"b"`: "[{01 1}]", `" B"`: "[{01 1}]", `2`: "[{02 1}]", `null`: "abstain", `-1`: "abstain", `""`: "abstain",
			`"d"`: "invalid", `3`: "invalid", `0.5`: "invalid", `true`: "invalid", `["a"]`: "invalid", `{}`: "invalid",
			`{"A":0.75,"c":0.25}`: "[{00 0.75} {02 0.25}]", `"{\"a\":1}"`: "[{00 1}]", `{"a":0.2}`: "[{00 0.2} {01 0.4} {02 0.4}]", `{"a":3,"b":1}`: "[{00 0.75} {01 0.25}]",
			`{"a":-1}`: "invalid", `{"d":1}`: "invalid", `{"a":"1"}`: "invalid", `{"a":0,"b":0,"c":0}`: "invalid", `{"a":1e999}`: "invalid",
		},
		true: {`["C","a"]`: "[{00 1} {02 1}]", `[]`: "[]", `{"a":0.9,"b":0.8}`: "[{00 0.9} {01 0.8}]", `["a","d"]`: "invalid", `{"a":2}`: "invalid"},
	} {
		set := mustCompileSet(t, label.Config{Classes: []string{"a", "b", "c"}, IsMultiLabel: isMultiLabel}, label.Spec{Name: "crowd", Field: "v", FitOnly: true})
		for value, expected := range expectedByValue {
			fit, _ := mustApplyFitLFs(t, set, newInput("text", `{"v":`+value+`}`))
			testutil.AssertEqual(t, value, formatFitVotes(fit), expected)
		}
	}
}

func TestFitOnlyField_ReadsSpans(t *testing.T) {
	set := mustCompileSet(t, newConfig(), label.Spec{Name: "crowd", Field: "v", Level: "span", FitOnly: true})
	for value, expected := range map[string]string{
		`null`: "abstain", `[]`: "complete", `[[4,12,"f"]]`: "2:1-3 complete", `[[0,3,"E"],[4,7,"G"]]`: "1:0-1 invalid", `[[4,99,"E"]]`: "invalid", `7`: "invalid",
	} {
		fit, _ := mustApplyFitLFs(t, set, newInput("see New York", `{"v":`+value+`}`))
		testutil.AssertEqual(t, value, formatFitVotes(fit), expected)
	}
}

func TestFitOnlyLFs_AreSeparateFromOtherLFs(t *testing.T) {
	config := newConfig()
	config.IsSentenceLevel, config.DefaultClass = true, "no"
	set := mustCompileSet(t, config,
		label.Spec{Name: "for", Label: "yes", Keywords: values{"good"}, FitOnly: true}, label.Spec{Name: "against", NotLabel: "yes", Keywords: values{"bad"}, FitOnly: true},
		label.Spec{Name: "part", Label: "E", Regex: "oo", FitOnly: true}, label.Spec{Name: "phrases", Label: "no", SimilarTo: values{"good"}})
	input := newInput("It is good. It is bad. It is.", "")
	votes := mustApplyLFs(t, set, input)
	testutil.AssertEqual(t, "votes when labeling", fmt.Sprint(len(set.ListLFs()), votes.Sentences, votes.Spans), "1 [[{0 1}] [{0 1}] [{0 1}]] []")
	document, sentences := mustApplyFitLFs(t, set, input)
	actual := []string{formatFitVotes(document), formatFitVotes(sentences[0]), formatFitVotes(sentences[1]), formatFitVotes(sentences[2])}
	testutil.AssertEqual(t, "fit-only votes", actual, []string{"1:2-3", "[{00 1}]", "not 0", "abstain"})
}

func TestReadQuotedSpans_LocatesWholeTokens(t *testing.T) {
	set := mustCompileSet(t, newConfig(), label.Spec{Name: "llm", Prompt: "Find places.", Level: "span"})
	input := newInput("US flights take us to New  York and York", "")
	for quotes, expected := range map[string]string{
		`[]`: "complete", `[{"text":"US","label":"E"}]`: "1:0-1 complete", `[{"text":"FLIGHTS","label":"E"}]`: "1:1-2 complete",
		`[{"text":"York","label":"E"},{"text":"New York","label":"F"}]`: "2:5-7 1:8-9 complete",
		`[{"text":"light","label":"E"}]`:                                "invalid", `[{"text":"","label":"E"}]`: "invalid", `"US"`: "invalid",
	} {
		testutil.AssertEqual(t, quotes, formatFitVotes(set.ReadQuotedSpans(0, jsonpath.ParseValue(quotes), input.Doc.Source, input.Doc.Tokens())), expected)
	}
}

func TestNegativeLF_SuppressesOnlyTheDefaultVoteThatItOpposes(t *testing.T) {
	config := newConfig()
	config.DefaultClass = "no"
	set := mustCompileSet(t, config, label.Spec{Name: "a", NotLabel: "yes", Keywords: values{"a"}}, label.Spec{Name: "b", NotLabel: "no", Keywords: values{"b"}})
	for text, expected := range map[string]string{"a": "[{0 1}] [{1 0}]", "b": "[] [{2 1}]"} {
		votes := mustApplyLFs(t, set, newInput(text, ""))
		testutil.AssertEqual(t, text, fmt.Sprint(votes.Classes, votes.Negative), expected)
	}
}

func TestCompileSet_RejectsInvalidSources(t *testing.T) {
	for expected, spec := range map[string]label.Spec{
		"reserved for gold":         {Field: "label", FitOnly: true},
		"mutually exclusive":        {Label: "yes", NotLabel: "no", Regex: "x"},
		"use `label: O`":            {NotLabel: "E", Regex: "x"},
		`did you mean "yes"`:        {NotLabel: "yess", Regex: "x"},
		"not_label has no effect":   {NotLabel: "no", SimilarTo: values{"x"}},
		"must be a class":           {Label: "E", SimilarTo: values{"x"}},
		"phrase 2 of similar_to":    {Label: "no", SimilarTo: values{"x", " "}},
		"examples cannot be":        {Prompt: "x", Examples: &label.Examples{}},
		"the LLM chooses the label": {Prompt: "x", Label: "no"},
		"max_rows has no effect":    {Label: "no", Regex: "x", MaxRows: 5},
	} {
		spec.Name = "lf"
		_, err := label.CompileSet(newConfig(), []label.Spec{spec})
		testutil.AssertErrorContains(t, err, expected)
	}
}

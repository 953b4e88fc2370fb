package label_test

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func TestTokenTest_MatchesValueThatTokenizerSplits(t *testing.T) {
	contractionTest, word := tokenTest{Lower: values{"won't"}}, []tokenTest{{Regex: `^[a-z]{3,}$`}}
	for _, testCase := range []struct {
		spec           label.Spec
		text, expected string
	}{
		{label.Spec{Tokens: []tokenTest{contractionTest, {Lower: values{"load"}}}}, "It WON’T load, wo n't load", "WON’T load"},
		{label.Spec{Tokens: []tokenTest{{Text: values{"15%", "$9", "and/or", "東京"}}}}, "15% 15 % 115% $9 and/or 明日東京", "15%|$9|and/or|東京"},
		{label.Spec{Tokens: []tokenTest{{Lower: values{"fig.", "<b>", "__init__"}}}}, "Fig. <b> __init__", "Fig.|<b>|__init__"},
		{label.Spec{Tokens: []tokenTest{{Shape: values{"dd%", "$d"}, Op: "+"}}}, "15% $9 20% or 5%", "15% $9 20%"},
		{label.Spec{Tokens: []tokenTest{{Text: values{"$9"}, Tag: values{"CD"}, Shape: values{"$d"}}}}, "pay $9", "$9"},
		{label.Spec{Tokens: []tokenTest{{Regex: `^\d+%$`}}}, "(15%) 7 %", "15%"},
		{label.Spec{Tokens: []tokenTest{{Regex: `won't|never`}}}, `"won't" (never)`, "won't|never"},
		{label.Spec{Tokens: []tokenTest{{Regex: `^\w+\.$`}}}, "Dr. Ito left.", "Dr."},
		{label.Spec{Tokens: word, Before: []tokenTest{contractionTest}}, "won't load, can't save", "load"},
		{label.Spec{Tokens: word, After: []tokenTest{contractionTest}}, "app won't, site can't", "app"},
		{label.Spec{Keywords: values{"load", "save"}, Before: []tokenTest{{Not: &contractionTest}}}, "won't load, can't save", "save"},
		{label.Spec{Keywords: values{"load", "save"}, Near: &tokenTest{Lower: contractionTest.Lower, Within: 1}}, "won't load, can't save", "load"},
		{label.Spec{Regex: `\S+ load`, Contains: &contractionTest}, "won't load, can't load", "won't load"},
	} {
		testCase.spec.Name, testCase.spec.Label = "lf", "E"
		actual := formatSpanVotes(t, mustCompileSet(t, newConfig(), testCase.spec), newInput(testCase.text, ""))
		testutil.AssertEqual(t, "span votes on "+testCase.text, actual, testCase.expected)
	}
}

func TestTokenTest_MatchesValueAcrossGivenTokens(t *testing.T) {
	config := newConfig()
	config.HasGivenTokens = true
	set := mustCompileSet(t, config, label.Spec{Name: "lf", Label: "E", Tokens: []tokenTest{{Lower: values{"won't", "15%"}}}})
	input := newInput("wo n't or won't pay 15 % or 1 5 %", "")
	testutil.RequireNoError(t, input.Doc.SetTokens(strings.Fields(input.Doc.Source), nil))
	testutil.AssertEqual(t, "span votes", formatSpanVotes(t, set, input), "wo n't|won't|15 %")
}

func TestCompileSet_RejectsTokenLFThatCannotMatch(t *testing.T) {
	config := newConfig()
	config.HasPairs = true
	paidTest := tokenTest{Lower: values{"paid"}}
	specs := []label.Spec{
		{Tokens: []tokenTest{paidTest}, Contains: &tokenTest{Lower: values{"late"}}},
		{Tokens: []tokenTest{{Tag: values{"NN"}}, {Tag: values{"VB"}}}, Starts: &tokenTest{Tag: values{"VB"}}},
		{Tokens: []tokenTest{paidTest, paidTest}, Scope: "left", Window: 1},
	}
	for _, test := range []tokenTest{
		{Text: values{""}}, {Lower: values{"\u200b"}}, {Shape: values{"Xx Xx"}}, {Regex: `new york`}, {Regex: `a\s+b|c\td`},
		{Text: values{"Paid"}, Lower: values{"late"}}, {Text: values{"Paid"}, Shape: values{"xxxx"}}, {Lower: values{"paid"}, Shape: values{"ddd"}},
		{Lower: values{"paid"}, Regex: `\d`}, {Text: values{"Paid"}, Not: &paidTest}, {Not: &tokenTest{}},
		{Tag: values{"NN"}, Not: &tokenTest{Tag: values{"NN", "VB"}}},
	} {
		specs = append(specs, label.Spec{Tokens: []tokenTest{test}}, label.Spec{Keywords: values{"a"}, After: []tokenTest{test}})
	}
	for _, spec := range specs {
		spec.Name, spec.Label = "lf", "E"
		config.AllowsUnmatchableLFs = false
		_, err := label.CompileSet(config, []label.Spec{spec})
		testutil.AssertErrorContains(t, err, `LF "lf"`, "can never match")
		config.AllowsUnmatchableLFs = true
		mustCompileSet(t, config, spec)
	}
}

func TestCompileSet_AcceptsCompatibleTokenKeys(t *testing.T) {
	for text, test := range map[string]tokenTest{
		"iPad":  {Lower: values{"ipad"}, Shape: values{"xXxx"}},
		"US":    {Lower: values{"us"}, Not: &tokenTest{Text: values{"us", "Us"}}},
		"paid":  {Text: values{"paid"}, Not: &tokenTest{Lower: values{"paid"}, Tag: values{"NNP"}}},
		"co-op": {Regex: `^co[ -]op$`},
	} {
		set := mustCompileSet(t, newConfig(), label.Spec{Name: "lf", Label: "E", Tokens: []tokenTest{test}})
		testutil.AssertEqual(t, "span votes", formatSpanVotes(t, set, newInput("we "+text, "")), text)
	}
}

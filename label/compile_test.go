package label_test

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func TestCompileSet_ReportsKeyPathOfError(t *testing.T) {
	for _, testCase := range []struct {
		spec                          label.Spec
		expectedKeys, expectedMessage string
	}{
		{spec: label.Spec{Name: "first", Label: "yes", Regex: "a"}, expectedKeys: "name", expectedMessage: "another LF"},
		{spec: label.Spec{Label: "Yes", Regex: "a"}, expectedKeys: "label", expectedMessage: `did you mean "yes"`},
		{spec: label.Spec{Label: "yes"}, expectedKeys: "", expectedMessage: "add one of keywords"},
		{spec: label.Spec{Label: "yes", Regex: "a", Expr: "true"}, expectedKeys: "expr", expectedMessage: "two LFs"},
		{spec: label.Spec{Label: "yes", Regex: "a", MinTokens: 2}, expectedKeys: "min_tokens", expectedMessage: "no effect"},
		{spec: label.Spec{Label: "yes", Regex: "a", Scope: "between"}, expectedKeys: "scope", expectedMessage: "input.pair"},
		{spec: label.Spec{Label: "yes", Keywords: values{"a", " "}}, expectedKeys: "keywords 1", expectedMessage: "empty"},
		{spec: label.Spec{Label: "E", Gazetteer: values{"missing"}}, expectedKeys: "gazetteer", expectedMessage: "not exist"},
		{
			spec:            label.Spec{Label: "E", Tokens: []tokenTest{{}, {Not: &tokenTest{Tag: values{"NNPX"}}}}},
			expectedKeys:    "tokens 1 not tag",
			expectedMessage: `"NNP"`,
		},
		{spec: label.Spec{Label: "E", Tokens: []tokenTest{{Shape: values{"Xxxxxx"}}}}, expectedKeys: "tokens 0 shape", expectedMessage: `write "Xxxxx"`},
		{
			spec:            label.Spec{Label: "E", Tokens: []tokenTest{{Lower: values{"new york"}}}},
			expectedKeys:    "tokens 0 lower",
			expectedMessage: "a test for each",
		},
		{spec: label.Spec{Label: "yes", Expr: `now().Year() > 2000`}, expectedKeys: "expr", expectedMessage: "unknown name now"},
		{spec: label.Spec{Label: "yes", Expr: `len(text)`}, expectedKeys: "expr", expectedMessage: "true or false"},
		{spec: label.Spec{Label: "yes", Expr: `fields.label == "yes"`}, expectedKeys: "expr", expectedMessage: "gold"},
		{spec: label.Spec{Field: "tags.0"}, expectedKeys: "field", expectedMessage: "gold"},
		{spec: label.Spec{Label: "yes", Func: "missing"}, expectedKeys: "func", expectedMessage: `"missing"`},
		{spec: label.Spec{Name: label.DefaultLFName, Label: "yes", Regex: "a"}, expectedKeys: "name", expectedMessage: "reserved"},
		{spec: label.Spec{Regex: "a"}, expectedKeys: "", expectedMessage: "label is missing"},
		{spec: label.Spec{Label: "c", Regex: "a"}, expectedKeys: "label", expectedMessage: `"c" is not among`},
		{spec: label.Spec{Label: "yes", Regex: "(y"}, expectedKeys: "regex", expectedMessage: "missing closing )"},
		{spec: label.Spec{Label: "yes", Regex: "a", Scope: "sentense"}, expectedKeys: "scope", expectedMessage: `did you mean "sentence"`},
		{spec: label.Spec{Label: "yes", Regex: "a", Window: 2}, expectedKeys: "window", expectedMessage: "scope: left"},
		{spec: label.Spec{Label: "yes", Regex: "a", Window: -1}, expectedKeys: "window", expectedMessage: "window is -1"},
		{spec: label.Spec{Label: "yes", Regex: "a", Before: []tokenTest{}}, expectedKeys: "before", expectedMessage: "empty list"},
		{spec: label.Spec{Label: "yes", Regex: "a", Near: &tokenTest{Within: -2}}, expectedKeys: "near within", expectedMessage: "within is -2"},
		{spec: label.Spec{Label: "yes", Regex: "a", Starts: &tokenTest{Op: "+"}}, expectedKeys: "starts op", expectedMessage: "op is valid only"},
		{spec: label.Spec{Label: "yes", Keywords: values{"a"}, MinTokens: 2}, expectedKeys: "keywords", expectedMessage: "2 or more words"},
		{spec: label.Spec{Label: "yes", Keywords: values{"a"}, MinTokens: -1}, expectedKeys: "min_tokens", expectedMessage: "min_tokens is -1"},
		{spec: label.Spec{Label: "E", Gazetteer: values{"cities"}, MinTokens: 4}, expectedKeys: "gazetteer", expectedMessage: "4 or more words"},
		{spec: label.Spec{Label: "E", Tokens: []tokenTest{{Op: "{2}"}}}, expectedKeys: "tokens 0 op", expectedMessage: `op is "{2}"`},
		{spec: label.Spec{Label: "yes", Expr: `pair[0] == "a"`}, expectedKeys: "expr", expectedMessage: "input.pair"},
		{spec: label.Spec{Label: "yes", Expr: `text matches text`}, expectedKeys: "expr", expectedMessage: "string literal"},
		{spec: label.Spec{Field: "label"}, expectedKeys: "field", expectedMessage: "gold"},
		{spec: label.Spec{Label: "yes", Field: "v"}, expectedKeys: "label", expectedMessage: "remove label"},
		{spec: label.Spec{Field: "v", Level: "token"}, expectedKeys: "level", expectedMessage: `level is "token"`},
		{spec: label.Spec{Field: "v", Scope: "sentence"}, expectedKeys: "scope", expectedMessage: "no effect"},
	} {
		testCase.spec.Name = cmp.Or(testCase.spec.Name, "second")
		_, err := label.CompileSet(newConfig(), []label.Spec{{Name: "first", Label: "no", Regex: "b"}, testCase.spec})
		testutil.AssertErrorContains(t, err, testCase.expectedMessage)
		if specErr, ok := errors.AsType[*label.SpecError](err); !ok || specErr.Index != 1 || strings.Join(specErr.Keys, " ") != testCase.expectedKeys {
			t.Errorf("%v: error is %#v, expected index 1 and keys %q", err, specErr, testCase.expectedKeys)
		}
	}
}

func TestCompileSet_CollectsRequiredFeatures(t *testing.T) {
	const tokens, tags, sentences = label.TokensFeature, label.POSTagsFeature, label.SentencesFeature
	config := newConfig()
	config.Entities = nil // entities always require tokens
	config.HasPairs = true
	word, noun := tokenTest{Lower: values{"a"}}, tokenTest{Tag: values{"NN"}}
	for i, testCase := range []struct {
		spec     label.Spec
		expected label.Features
	}{
		{label.Spec{Keywords: values{"a"}}, 0},
		{label.Spec{Keywords: values{"a"}, Before: []tokenTest{word}}, tokens},
		{label.Spec{Keywords: values{"a"}, After: []tokenTest{word, noun}}, tokens | tags},
		{label.Spec{Gazetteer: values{"cities"}, Starts: &noun}, tokens | tags},
		{label.Spec{Regex: "a", Near: &noun}, tokens | tags},
		{label.Spec{Regex: "a", Contains: &word}, tokens},
		{label.Spec{Regex: "a", Scope: "sentence"}, sentences},
		{label.Spec{Regex: "a", Scope: "between"}, 0},
		{label.Spec{Regex: "a", Scope: "left"}, tokens},
		{label.Spec{Tokens: []tokenTest{{Not: &noun}}}, tokens | tags},
		{label.Spec{Expr: `len(text) > 1`}, 0},
		{label.Spec{Expr: `token.tag == "NN"`}, tokens | tags},
		{label.Spec{Expr: `len(sentences) > 1`}, sentences},
	} {
		testCase.spec.Name, testCase.spec.Label = "lf", "yes"
		set := mustCompileSet(t, config, testCase.spec)
		testutil.AssertEqual(t, fmt.Sprint("features of case ", i), set.GetRequiredFeatures(), testCase.expected)
		testutil.AssertEqual(t, "may read undeclared features", set.MayReadUndeclaredFeatures(), false)
	}
}

func TestCompileSet_CollectsFieldsAndSortsLFs(t *testing.T) {
	set := mustCompileSet(t, newConfig(),
		label.Spec{Name: "b", Field: "votes.0"},
		label.Spec{Name: "a", Label: "yes", Expr: `fields.user.followers > fields.limit`})
	testutil.AssertEqual(t, "fields", set.ListFields(), []string{"votes.0", "user", "limit"})
	testutil.AssertEqual(t, "first LF", set.ListLFs()[0].Name, "a")
}

func TestSpec_ListResourcesReturnsWritablePaths(t *testing.T) {
	spec := label.Spec{
		Gazetteer: values{"a", "b"},
		Near:      &tokenTest{In: values{"c"}},
		Tokens:    []tokenTest{{In: values{"d"}, Not: &tokenTest{In: values{"e"}}}},
		Before:    []tokenTest{{In: values{"f"}}},
		After:     []tokenTest{{In: values{"g"}}},
	}
	for _, path := range spec.ListResources() {
		*path = strings.ToUpper(*path)
	}
	actual := ""
	for _, path := range spec.ListResources() {
		actual += *path
	}
	testutil.AssertEqual(t, "paths", actual, "ABCDEFG")
}

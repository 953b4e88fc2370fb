package label_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

// expected is the formatted class votes, or a substring of the error.
func TestSet_ReadsRecordFields(t *testing.T) {
	for _, testCase := range []struct {
		spec             label.Spec
		record, expected string
	}{
		{spec: label.Spec{Field: "v.1"}, record: `{"v":[0,"no"]}`, expected: "[{0 1}]"},
		{spec: label.Spec{Field: "v.0"}, record: `{"v":[1.0]}`, expected: "[{0 1}]"},
		{spec: label.Spec{Field: "a.b"}, record: `{"a.b":0}`, expected: "[{0 0}]"},
		{spec: label.Spec{Field: "v"}, record: `{"v":-1}`, expected: "[]"},
		{spec: label.Spec{Field: "v"}, record: `{"v":null}`, expected: "[]"},
		{spec: label.Spec{Field: "v"}, record: `{}`, expected: "[]"},
		{spec: label.Spec{Field: "v"}, record: `{"v":2}`, expected: "an index from 0 to 1"},
		{spec: label.Spec{Field: "v"}, record: `{"v":true}`, expected: "a boolean"},
		{spec: label.Spec{Field: "v"}, record: `{"v":"Yes"}`, expected: `did you mean "yes"`},
		{spec: label.Spec{Label: "yes", Expr: `fields.user.followers > 100`}, record: `{"user":{"followers":101}}`, expected: "[{0 0}]"},
		{spec: label.Spec{Label: "yes", Expr: `fields.user.followers > 100`}, record: `{}`, expected: "[]"},
		{spec: label.Spec{Label: "yes", Expr: `fields.user.followers > 100`}, record: `{"user":{}}`, expected: "[]"},
		{spec: label.Spec{Label: "yes", Expr: `fields.flag`}, record: `{}`, expected: "[]"},
		{spec: label.Spec{Label: "yes", Expr: `!fields.flag || lower(fields.s) == "a" || len(fields.s) > 1`}, record: `{}`, expected: "[]"},
		{spec: label.Spec{Label: "yes", Expr: `fields.s matches "a" || fields.s contains "a" || tokens[9] == "a"`}, record: `{}`, expected: "[]"},
		{spec: label.Spec{Label: "yes", Expr: `fields.n == 1790000000000000001`}, record: `{"n":1790000000000000000}`, expected: "[]"},
		{spec: label.Spec{Label: "yes", Expr: `fields.n > 100`}, record: `{"n":"500"}`, expected: "convert with int()"},
		{spec: label.Spec{Label: "yes", Expr: `fields["la" + "bel"] == "yes"`}, record: `{"label":"yes"}`, expected: "[]"},
	} {
		testCase.spec.Name = "lf"
		votes, err := mustCompileSet(t, newConfig(), testCase.spec).ApplyLFs(t.Context(), newInput("text", testCase.record))
		if strings.HasPrefix(testCase.expected, "[") {
			testutil.RequireNoError(t, err)
			testutil.AssertEqual(t, testCase.spec.Field+testCase.spec.Expr+" on "+testCase.record, fmt.Sprint(votes.Classes), testCase.expected)
		} else {
			testutil.AssertErrorContains(t, err, testCase.expected)
		}
	}
}

func TestSet_AlignsSpansToGivenTokens(t *testing.T) {
	config := newConfig()
	config.HasGivenTokens = true
	newTokenizedInput := func(recordJSON string) *label.Input {
		input := newInput("é St. John 's Reno-based Reno", recordJSON)
		testutil.RequireNoError(t, input.Doc.SetTokens(strings.Fields(input.Doc.Source), nil))
		return input
	}
	keywordSet := mustCompileSet(t, config, label.Spec{Name: "lf", Label: "E", Keywords: values{"St. John's", "Reno"}})
	testutil.AssertEqual(t, "keyword votes", formatSpanVotes(t, keywordSet, newTokenizedInput("")), "St. John 's|Reno")

	fieldSet := mustCompileSet(t, config, label.Spec{Name: "lf", Field: "v", Level: "span"})
	for record, expected := range map[string]string{
		`{"v":["O","I-E","I-E","I-F","B-F","O"]}`:                                   "St. John|'s|Reno-based",
		`{"v":[{"start":14,"end":18,"label":"F"},{"start":0,"end":1,"label":"E"}]}`: "é|Reno-based",
		`{"v":"[{\"start\":0,\"end\":1,\"label\":\"E\"}]"}`:                         "é",
		`{"v":[]}`: "",
		`{"v":-1}`: "",
	} {
		testutil.AssertEqual(t, record, formatSpanVotes(t, fieldSet, newTokenizedInput(record)), expected)
	}
	for record, expected := range map[string]string{
		`{"v":["O"]}`:   "1 tags for 6 tokens",
		`{"v":["X-E"]}`: "tag 0",
		`{"v":[{"start":0,"end":99,"label":"E"}]}`: "span 0 has invalid offsets",
		`{"v":[{"start":0,"end":1,"label":"X"}]}`:  "span 0 is not an entity",
		`{"v":"O"}`:                         "a string",
		`{"v":["B-X","O","O","O","O","O"]}`: "span 0 is not an entity",
	} {
		_, err := fieldSet.ApplyLFs(t.Context(), newTokenizedInput(record))
		testutil.AssertErrorContains(t, err, `LF "lf"`, expected)
	}
}

func TestSet_SpanFieldProvidesLabels(t *testing.T) {
	set := mustCompileSet(t, newConfig(), label.Spec{Name: "lf", Field: "v", Level: "span"})
	votes := mustApplyLFs(t, set, newInput("a b", `{"v":[{"start":0,"end":1,"label":"F"},{"start":2,"end":3,"label":"O"}]}`))
	testutil.AssertEqual(t, "span votes", votes.Spans, []label.SpanVote{{Label: 2, Start: 0, End: 1}, {Label: 0, Start: 1, End: 2}})

	_, err := set.ApplyLFs(t.Context(), newInput("a b", `{"v":["O","O"]}`))
	testutil.AssertErrorContains(t, err, "input.tokens")
}

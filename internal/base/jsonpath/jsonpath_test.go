package jsonpath_test

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestPath_MatchesEncodingJSON(t *testing.T) {
	values := []string{`"x"`, `""`, `"b"`, `"a\"b"`, `"\\"`, `"é, \u00e9: {"`, `1`, `null`, `["b","y"]`, `{"b":"inner"}`}
	testutil.CheckProperty(t, func(t *rapid.T) {
		drawSpace := func() string { return rapid.SampledFrom([]string{"", "", " ", " ", "\n  "}).Draw(t, "drawSpace") }
		var members []string
		for _, key := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{`"a"`, `"b"`, `"bb"`, `"\u0063"`}), rapid.ID).Draw(t, "keys") {
			members = append(members, drawSpace()+key+drawSpace()+":"+drawSpace()+rapid.SampledFrom(values).Draw(t, "value"))
		}
		record := drawSpace() + "{" + strings.Join(members, ",") + "}"
		var expected map[string]json.RawMessage
		if err := json.Unmarshal([]byte(record), &expected); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"a", "b", "c"} {
			var text string
			_ = json.Unmarshal(expected[name], &text) // it remains empty for a value that is not a string
			if actual := jsonpath.NewPath(name).GetValue(record); actual.GetRaw() != string(expected[name]) || actual.GetText() != text {
				t.Fatalf("%s of %s is %s (%q), expected %s", name, record, actual.GetRaw(), actual.GetText(), expected[name])
			}
		}
	})
}

func TestIsValidJSON_MatchesEncodingJSONAfterOneEdit(t *testing.T) {
	const record = `{"id":"7", "text": "café and more than eight bytes"}`
	for i := range len(record) {
		for _, inserted := range []string{"", `"`, `\`, "\t", "\x1f", "\x7f", " ", "{", "}", ":", ","} {
			for _, edited := range []string{record[:i] + inserted + record[i:], record[:i] + inserted + record[i+1:], record[:i] + inserted} {
				testutil.AssertEqual(t, "validity of "+edited, jsonpath.IsValidJSON(edited), json.Valid([]byte(edited)))
			}
		}
	}
}

func TestPath_TreatsOnlyDotsAsSpecial(t *testing.T) {
	const record = `{"user":{"tags":["a","b"]},"flat.key":1,"a*":2,"ab":3}`
	for name, expected := range map[string]string{"user.tags.1": `"b"`, "flat.key": "1", "a*": "2", "a?": "", "user.tags.#": "", "": ""} {
		testutil.AssertEqual(t, name, jsonpath.NewPath(name).GetValue(record).GetRaw(), expected)
	}
}

func TestValue_GetTextReplacesUnpairedSurrogate(t *testing.T) {
	testutil.AssertEqual(t, "text", jsonpath.ParseValue(`"\ud83d\u0041"`).GetText(), "\ufffdA")
}

func TestValue_GetIntegerRequiresIntegralNumberInRange(t *testing.T) {
	for text, expected := range map[string]bool{"3": true, "3.0": true, "0.3e1": true, "3.5": false, `"3"`: false, "2147483648": false} {
		if integer, ok := jsonpath.ParseValue(text).GetInteger(); ok != expected || ok && integer != 3 {
			t.Errorf("GetInteger of %s returned value %d and ok %v, expected 3 if valid and otherwise false", text, integer, ok)
		}
	}
}

package stages_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// A constantSerializer writes the same result for every record.
type constantSerializer struct{}

func (constantSerializer) AppendOutput(dst []byte, _ *stages.Record) ([]byte, error) {
	return append(dst, `{"label":"a"}`...), nil
}

func newMergingChain(t *testing.T, where string) []stages.Stage {
	t.Helper()
	config := newChainConfig(t, false)
	config.Serializer, config.MergeKey = constantSerializer{}, "weak"
	var err error
	config.Where, err = label.CompilePredicate(label.Config{}, where)
	testutil.RequireNoError(t, err)
	return stages.BuildChain(config)
}

func TestMergeKey_PreservesOtherFields(t *testing.T) {
	chain := newMergingChain(t, "true")
	for value, expectedPrefix := range map[string]string{
		`{"z":12345678901234567890123,"text":"\u00e9","a":[1.10,-0,1E400],"z":{"weak":1}}`: `{"z":12345678901234567890123,"text":"\u00e9","a":[1.10,-0,1E400],"z":{"weak":1}`,
		"\ufeff {\r\n\t\"text\": \"a\\n}\",\n\t\"b\": {}\n}\n":                             `{"text": "a\n}","b": {}`,
		"{\"text\":\"\x7f\u009b\u2028é€\"}":                                                `{"text":"\u007f\u009b\u2028é€"`,
	} {
		record := &stages.Record{Value: []byte(value)}
		testutil.RequireNoError(t, stages.ProcessRecord(t.Context(), chain, record))
		testutil.AssertEqual(t, value, string(record.Output), expectedPrefix+`,"weak":{"label":"a"}}`)
	}
	record := &stages.Record{Value: []byte(`say "hi"`), IsPlainText: true}
	testutil.RequireNoError(t, stages.ProcessRecord(t.Context(), chain, record))
	testutil.AssertEqual(t, "plain text", string(record.Output), `{"text":"say \"hi\"","weak":{"label":"a"}}`)
}

func TestMergeKey_OutputDecodesToInputAndResult(t *testing.T) {
	chain := newMergingChain(t, "true")
	testutil.CheckProperty(t, func(generator *rapid.T) {
		expected := map[string]any{"text": rapid.String().Draw(generator, "text"), "other": testutil.GenerateUnicodeText().Draw(generator, "other")}
		value, err := json.MarshalIndent(expected, "", "\t")
		testutil.RequireNoError(t, err)
		record := &stages.Record{Value: value}
		testutil.RequireNoError(t, stages.ProcessRecord(t.Context(), chain, record))
		var actual map[string]any
		testutil.RequireNoError(t, json.Unmarshal(record.Output, &actual))
		expected["weak"] = map[string]any{"label": "a"}
		testutil.AssertEqual(t, "decoded output", actual, expected)
		testutil.AssertEqual(t, "output has a line break", strings.ContainsAny(string(record.Output), "\n\r\u0085\u2028"), false)
	})
}

func TestMergeKey_RejectsExistingKey(t *testing.T) {
	chain := newMergingChain(t, "true")
	for _, value := range []string{`{"text":"a","weak":"b"}`, `{"weak":null,"text":"a"}`, `{"text":"a","w\u0065ak":1}`} {
		record := &stages.Record{Value: []byte(value)}
		testutil.AssertErrorContains(t, stages.ProcessRecord(t.Context(), chain, record), `already has the field "weak"`)
		testutil.AssertEqual(t, value, []any{record.Fault.Reason, record.Output}, []any{stages.ReasonBadField, []byte(nil)})
	}
}

func TestWhere_TakesPrecedenceOverMissingText(t *testing.T) {
	chain := newMergingChain(t, `fields.op != "d" && !(fields.size > 9)`)
	for value, expected := range map[string]string{
		`{"op":"d","text":null}`: "filtered", `{"op":"d","text":7}`: "filtered", `{"op":"d","text":"a","weak":1}`: "filtered",
		`{"op":"c","text":"a"}`: "labeled", `{"op":"c"}`: stages.ReasonNoText, `{"op":"d"`: stages.ReasonUndecodable,
		`{"size":"large","text":"a"}`: stages.ReasonBadField,
	} {
		record := &stages.Record{Value: []byte(value)}
		err := stages.ProcessRecord(t.Context(), chain, record)
		actual := "labeled"
		if errors.Is(err, stages.ErrFiltered) {
			actual = "filtered"
		} else if err != nil {
			actual = record.Fault.Reason
		}
		testutil.AssertEqual(t, value, actual, expected)
		testutil.AssertEqual(t, value+" has an output", record.Output != nil, expected == "labeled")
	}
}

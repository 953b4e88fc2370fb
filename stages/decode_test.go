package stages_test

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// decodeRecord runs only the decode stage, with a limit of 1000 bytes. Text defaults to the field "text".
func decodeRecord(t *testing.T, fieldPaths stages.FieldPaths, record *stages.Record) *stages.Record {
	t.Helper()
	config := newChainConfig(t, false)
	if fieldPaths.Text == nil {
		fieldPaths.Text = config.FieldPaths.Text
	}
	config.FieldPaths = fieldPaths
	config.Decoding.MaxRecordBytes = 1000
	testutil.RequireNoError(t, stages.ApplyChain(t.Context(), stages.BuildChain(config)[:1], record))
	return record
}

func TestDecodeStage_ExtractsIDAndText(t *testing.T) {
	fieldPaths := stages.FieldPaths{ID: "id", Text: []string{"title", "post.body"}}
	for value, expected := range map[string][2]string{
		`{"id":"007","title":"a","post":{"body":"b"}}`:            {"007", "a\nb"},
		`{"id":9223372036854775809,"title":null,"post.body":"b"}`: {"9223372036854775809", "b"},
		"\ufeff " + `{"title":""}`:                                {"tickets:2:7", ""},
		`{"title":"` + strings.Repeat("[", 300) + `"}`:            {"tickets:2:7", strings.Repeat("[", 300)},
	} {
		record := decodeRecord(t, fieldPaths, &stages.Record{Value: []byte(value), Origin: stages.Origin{Name: "tickets", IsTopic: true, Partition: 2, Offset: 7}})
		testutil.AssertEqual(t, value, [2]string{record.Result.ID, record.Input.Doc.Source}, expected)
	}
}

func TestDecodeStage_RejectsInvalidRecordsWithoutQuotingThem(t *testing.T) {
	tokenPaths := stages.FieldPaths{Tokens: "tokens"}
	pairPaths := stages.FieldPaths{Pair: []string{"a", "b"}}
	for _, testCase := range []struct {
		fieldPaths             stages.FieldPaths
		value, reason, message string
		hintCode               hint.Code
	}{
		{value: "", reason: "no_text", message: "zero bytes"},
		{value: `{"body":"secret"}`, reason: "no_text", message: `no field "text"; it has "body"`},
		{value: `{"text":null}`, reason: "no_text", message: "is null"},
		{value: `{"text":["secret"]}`, reason: "no_text", message: "is a list, expected a string"},
		{value: strings.Repeat("secret", 200), reason: "too_large", message: "1000 bytes", hintCode: hint.MaxRecordBytes},
		{value: strings.Repeat("[", 257), reason: "too_large", message: "256 levels"},
		{value: "secret", reason: "undecodable", message: "not a JSON object", hintCode: hint.InputFormat},
		{value: `"secret"`, reason: "undecodable", message: "is a string", hintCode: hint.TextFormat},
		{value: "\x00\x00\x00\x00\x01secret", reason: "undecodable", message: "Avro", hintCode: hint.RegistryFormat},
		{value: `{"text" secret}`, reason: "undecodable", message: "not valid JSON at byte 9"},
		{value: `{"text":NaN}`, reason: "undecodable", message: "NaN or Infinity at byte 9"},
		{value: "{\"text\":\"secret\xe9\"}", reason: "undecodable", message: "not UTF-8"},
		{fieldPaths: tokenPaths, value: `{"text":"secret"}`, reason: "bad_field", message: "input.tokens"},
		{fieldPaths: tokenPaths, value: `{"tokens":["secret",1]}`, reason: "bad_field", message: "list of strings"},
		{fieldPaths: tokenPaths, value: `{"text":"a","tokens":["secret"]}`, reason: "bad_field", message: "inconsistent"},
		{fieldPaths: pairPaths, value: `{"text":"secret","a":null}`, reason: "bad_field", message: `no field "b"`},
		{fieldPaths: pairPaths, value: `{"text":"secret","a":[0,7],"b":null}`, reason: "bad_field", message: "[start, end)"},
		{fieldPaths: pairPaths, value: `{"text":"secret","a":[2,2],"b":null}`, reason: "bad_field", message: "[start, end)"},
	} {
		fault := decodeRecord(t, testCase.fieldPaths, &stages.Record{Value: []byte(testCase.value)}).Fault
		if fault == nil || fault.Stage != "decode" || fault.Reason != testCase.reason || fault.GetHint() != testCase.hintCode ||
			!strings.Contains(fault.Message, testCase.message) || strings.Contains(fault.Message, "secret") {
			t.Errorf("fault is %#v, expected %+v", fault, testCase)
		}
	}
}

func TestDecodeStage_ConvertsMentionsToByteRanges(t *testing.T) {
	// The words of "Zoë met Al and Al" start at bytes 0, 5, 9, 12 and 16.
	for _, testCase := range []struct{ tokensPath, value string }{
		{"", `{"text":"Zoë met Al and Al","a":[0,3],"b":[8,10]}`},
		{"", `{"text":"Zoë met Al and Al","a":"Zoë","b":"Al"}`},
		{"tokens", `{"tokens":["Zoë","met","Al","and","Al"],"a":[0,1],"b":[2,3]}`},
	} {
		record := decodeRecord(t, stages.FieldPaths{Tokens: testCase.tokensPath, Pair: []string{"a", "b"}}, &stages.Record{Value: []byte(testCase.value)})
		testutil.AssertEqual(t, testCase.value, record.Input.Pair, [2]tokenize.Range{{Start: 0, End: 4}, {Start: 9, End: 11}})
	}
}

func TestDecodeStage_ConvertsPlainTextToRecord(t *testing.T) {
	fieldPaths := stages.FieldPaths{Text: []string{"body"}, Tokens: "words", Pair: []string{"a", "b"}}
	record := decodeRecord(t, fieldPaths, &stages.Record{Value: []byte("x\t\"y\""), IsPlainText: true})
	testutil.AssertEqual(t, "record", record.Input.JSON, `{"body":"x\t\"y\"","words":["x","\"y\""],"a":null,"b":null}`)
}

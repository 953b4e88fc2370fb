package avro_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// The byte strings are written manually from "Binary Encoding" and "Logical Types" in the Avro 1.12
// specification. An int or long n >= 0 is the varint of 2n, and n < 0 that of -2n-1.

const linkedListType = `{"type":"record","name":"Node","fields":[{"name":"next","type":["null","Node"]}]}`

// decodeField decodes data as a record with one field "v" of fieldType.
func decodeField(t *testing.T, fieldType, data string) (stages.Content, error) {
	t.Helper()
	decoder := newDecoder(t, serveEntries(map[string]string{"/schemas/ids/1": formatEntry(formatRecordSchema("R", fieldType))}))
	return decoder.DecodeValue(t.Context(), []byte(schemaHeader+data))
}

func TestDecoder_ConvertsEachTypeToJSON(t *testing.T) {
	formatLogicalType := func(avroType, name string) string { return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, avroType, name) }
	for _, testCase := range [][3]string{ // type, data, expected JSON
		{`"null"`, "", "null"},
		{`"boolean"`, "\x01", "true"},
		{`"int"`, "\x7f", "-64"},
		{`"long"`, "\x80\x01", "64"},
		{`"long"`, "\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01", "9223372036854775807"},
		{`"float"`, "\xcd\xcc\xcc\x3d", "0.1"},
		{`"float"`, "\x00\x00\xc0\x7f", "null"}, // NaN
		{`"double"`, "\x00\x00\x00\x00\x00\x00\xf8\x3f", "1.5"},
		{`"double"`, "\x00\x00\x00\x00\x00\x00\xf0\x7f", "null"}, // infinity
		{`"string"`, "\x06foo", `"foo"`},
		{`"bytes"`, "\x06foo", `"foo"`},
		{`"bytes"`, "\x02\xff", `{"base64":"/w=="}`},
		{`["null","boolean"]`, "\x02\x00", "false"},
		{`{"type":"array","items":"null"}`, "\x04\x00", "[null,null]"},
		{`"bytes"`, "\x00", `""`},
		{`["null","string"]`, "\x00", "null"},
		{`["null","string"]`, "\x02\x02a", `"a"`},
		{`{"type":"enum","name":"E","symbols":["A","B"]}`, "\x02", `"B"`},
		{`{"type":"fixed","name":"F","size":2}`, "\x01\xff", "[1,255]"},
		{`["null",{"type":"fixed","name":"F","size":2}]`, "\x02\x01\xff", "[1,255]"},
		{`{"type":"array","items":"long"}`, "\x04\x06\x36\x00", "[3,27]"},
		{`{"type":"array","items":"long"}`, "\x01\x02\x06\x02\x36\x00", "[3,27]"}, // a negative count precedes a block size
		{`{"type":"array","items":"long"}`, "\x00", "[]"},
		{`{"type":"map","values":"int"}`, "\x04\x02b\x02\x02a\x04\x00", `{"a":2,"b":1}`},
		{`{"type":"map","values":"int"}`, "\x00", "{}"},
		{linkedListType, "\x02\x00", `{"next":{"next":null}}`},
		{`{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`, "\x04\xfb\x2e", "-12.34"},
		{`{"type":"fixed","name":"F","size":2,"logicalType":"decimal","precision":4,"scale":2}`, "\x00\x96", "1.5"},
		{`{"type":"fixed","name":"F","size":12,"logicalType":"duration"}`, strings.Repeat("\x01\x00\x00\x00", 3), `{"days":1,"milliseconds":1,"months":1}`},
		{`{"type":"fixed","name":"F","size":16,"logicalType":"uuid"}`, strings.Repeat("\x07", 16), `"07070707-0707-0707-0707-070707070707"`},
		{formatLogicalType("string", "uuid"), "\x02a", `"a"`},
		{formatLogicalType("bytes", "big-decimal"), "\x06\x02\x0f\x02", "1.5"},
		{`{"type":"bytes","logicalType":"decimal","precision":1,"scale":2}`, "\x02a", `"a"`}, // invalid, and so ignored
		{formatLogicalType("long", "date"), "\x02", "1"},
		{formatLogicalType("int", "date"), "\x01", `"1969-12-31"`},
		{formatLogicalType("int", "time-millis"), "\x02", `"00:00:00.001"`},
		{formatLogicalType("long", "time-micros"), "\x02", `"00:00:00.000001"`},
		{formatLogicalType("long", "timestamp-millis"), "\x01", `"1969-12-31T23:59:59.999Z"`},
		{formatLogicalType("long", "timestamp-micros"), "\x02", `"1970-01-01T00:00:00.000001Z"`},
		{formatLogicalType("long", "timestamp-nanos"), "\x02", `"1970-01-01T00:00:00.000000001Z"`},
		{formatLogicalType("long", "local-timestamp-millis"), "\x02", `"1970-01-01T00:00:00.001"`},
		{formatLogicalType("long", "local-timestamp-micros"), "\x02", `"1970-01-01T00:00:00.000001"`},
		{formatLogicalType("long", "local-timestamp-nanos"), "\x01", `"1969-12-31T23:59:59.999999999"`},
		{formatLogicalType("long", "unknown"), "\x02", "1"},
	} {
		content, err := decodeField(t, testCase[0], testCase[1])
		if expected := `{"v":` + testCase[2] + "}"; err != nil || content.JSON != expected {
			t.Errorf("%s: %q decoded as %s with error %v, expected %s", testCase[0], testCase[1], content.JSON, err, expected)
		}
	}
}

func TestDecoder_RejectsInvalidData(t *testing.T) {
	const oversizedCount = "\x80\x80\x80\x80\x80\x40" // 2^40
	for _, testCase := range [][3]string{             // type, data, expected message
		{`"string"`, "\x0cref", "truncated"},
		{`"string"`, oversizedCount, "truncated"},
		{`"string"`, "\x01", "corrupt"},
		{`"string"`, "\x02\xe9", "not UTF-8"},
		{`"int"`, "\x02\x00\x00", "2 trailing bytes"},
		{`["null","string"]`, "\x04", "corrupt"},
		{`{"type":"enum","name":"E","symbols":["A"]}`, "\x02", "corrupt"},
		{`{"type":"array","items":"null"}`, oversizedCount + "\x00", "corrupt"},
		{`{"type":"array","items":"null"}`, "\x80\x20\x00", "limit of 1072 values"}, // 2048 nulls in 3 bytes
		{`"boolean"`, "\x02", "neither 0 nor 1"},
	} {
		_, err := decodeField(t, testCase[0], testCase[1])
		assertFault(t, err, hint.None, "does not match schema 1", testCase[2])
	}
}

func TestDecoder_RejectsDeepNesting(t *testing.T) {
	_, err := decodeField(t, linkedListType, strings.Repeat("\x02", 300)+"\x00")
	testutil.AssertErrorContains(t, err, "nesting limit of 256 levels")
}

func TestDecoder_StopsDecodingZeroByteItemsAtLimit(t *testing.T) {
	const millionItems = "\x80\x89\x7a\x00"
	for _, itemType := range []string{`"null"`, formatRecordSchema("Item", `"null"`), `{"type":"fixed","name":"F","size":0}`} {
		var initialStats, finalStats runtime.MemStats
		runtime.ReadMemStats(&initialStats)
		_, err := decodeField(t, `{"type":"array","items":`+itemType+"}", millionItems)
		runtime.ReadMemStats(&finalStats)
		assertFault(t, err, hint.None, "limit of 1088 values")
		// The library allocates the array itself, 16 MB, before it decodes the first item.
		if byteCount := finalStats.TotalAlloc - initialStats.TotalAlloc; byteCount > 20<<20 {
			t.Errorf("%s: allocated %d bytes, expected at most 20 MiB", itemType, byteCount)
		}
	}
}

func TestDecoder_AcceptsSchemasThatRegistriesServe(t *testing.T) {
	for _, testCase := range [][3]string{ // schema, data, expected JSON or text
		{`{"type":"record","name":"R","fields":[{"name":"v","type":["string","null"],"default":null}]}`, "\x00\x02a", `{"v":"a"}`},
		{`{"type":"record","name":"R","fields":[{"name":"v","type":"int","default":"x","order":"up","aliases":[""]}]}`, "\x02", `{"v":1}`},
		{`{"type":"record","name":"1-R","namespace":"db-1..shop","fields":[{"name":"a-b $","type":["null","1-R"]}]}`, "\x02\x00", `{"a-b $":{"a-b $":null}}`},
		{formatRecordSchema("R", `{"type":"enum","name":"E","symbols":["n/a"],"default":"x"}`), "\x00", `{"v":"n/a"}`},
		{formatRecordSchema("a.R", `["F",{"type":"array","items":{"type":"fixed","name":"F","size":1}}]`), "\x00\x07", `{"v":[7]}`},
		{formatRecordSchema("a.R", `[{"type":"fixed","name":"F","namespace":"","size":1},{"type":"array","items":{"type":"F"}}]`), "\x02\x02\x07\x00", `{"v":[[7]]}`},
		{`{"type":"error","name":"R","fields":[{"name":"v","type":{"type":"string","avro.java.string":"String"}}]}`, "\x02a", `{"v":"a"}`},
		{`["null",` + formatRecordSchema("R", `"int"`) + "]", "\x02\x02", `{"v":1}`},
		{`"string"`, "\x06foo", "foo"},
		{`"bytes"`, "foo", "foo"}, // Confluent's serializers omit the length
	} {
		decoder := newDecoder(t, serveEntries(map[string]string{"/schemas/ids/1": formatEntry(testCase[0])}))
		content, err := decoder.DecodeValue(t.Context(), []byte(schemaHeader+testCase[1]))
		if err != nil || content.JSON+content.Text != testCase[2] {
			t.Errorf("%s: decoded as %+v with error %v, expected %s", testCase[0], content, err, testCase[2])
		}
	}
}

package protobuf

import (
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/codec/registry"
	"github.com/weakstream/weakstream/internal/testutil"
)

// The byte strings are written manually from the "Encoding" guide of Protocol Buffers. A tag is the field number
// times 8, plus 0 for a varint, 1 for 8 bytes, 2 for a length, and 5 for 4 bytes.

const proto3Header = `syntax = "proto3"; import "google/protobuf/any.proto"; import "google/protobuf/duration.proto";
import "google/protobuf/struct.proto"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
import "google/type/date.proto"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";`

func compileSource(t *testing.T, source string, references ...registry.Reference) registry.PayloadDecoder {
	t.Helper()
	decodePayload, err := compileSchema(&registry.Schema{Text: source, References: references})
	testutil.RequireNoError(t, err)
	return decodePayload
}

// decodeFirstMessage decodes data as the proto3 message M with this body.
func decodeFirstMessage(t *testing.T, body, data string) (string, error) {
	t.Helper()
	content, err := compileSource(t, proto3Header+"message M {"+body+"}")(t.Context(), registry.Payload{Data: []byte("\x00" + data)})
	return content.JSON, err
}

func encodeField(number protowire.Number, data string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), data))
}

func TestDecoder_ConvertsEachTypeToJSON(t *testing.T) {
	const maxVarint = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"
	for _, testCase := range [][3]string{ // fields, data, expected JSON
		{`string full_name = 1 [json_name = "n", (confluent.field_meta) = {doc: "x"}];`, "\x0a\x02a\n", `{"full_name":"a\n"}`},
		{`string s = 2; int64 i = 1; bool b = 3; E e = 4; repeated int32 l = 5; map<string, M> m = 6; enum E { A = 0; }`, "", `{"s":"","i":0,"b":false,"e":"A","l":[],"m":{}}`},
		{`optional int32 v = 1; M m = 2; oneof o { string s = 3; }`, "", `{}`},
		{`optional int32 v = 1;`, "\x08\x00", `{"v":0}`},
		{`oneof o { int32 a = 1; int32 b = 2; }`, "\x08\x01\x10\x00", `{"b":0}`},
		{`int64 i = 1; uint64 u = 2; sint32 s = 3;`, "\x08" + maxVarint + "\x10" + maxVarint + "\x18\x03", `{"i":-1,"u":18446744073709551615,"s":-2}`},
		{`float v = 1;`, "\x0d\xcd\xcc\xcc\x3d", `{"v":0.1}`},
		{`double v = 1;`, "\x09\x00\x00\x00\x00\x00\x00\xf0\x7f", `{"v":null}`},
		{`repeated bytes v = 1;`, "\x0a\x01a\x0a\x01\xff", `{"v":["a",{"base64":"/w=="}]}`},
		{`repeated E v = 1; enum E { option allow_alias = true; A = 0; B = 1; C = 1; }`, "\x0a\x02\x01\x07\x08\x00", `{"v":["B",7,"A"]}`},
		{`map<int32, bool> v = 1;`, "\x0a\x04\x08\x02\x10\x01\x0a\x02\x08\x01", `{"v":{"1":false,"2":true}}`},
		{`repeated VEntry v = 1; message VEntry { option map_entry = true; string key = 1; int32 value = 2; }`, "\x0a\x05\x0a\x01a\x10\x01", `{"v":{"a":1}}`},
		{`int32 v = 1;`, "\x08\x01\x10\x05\x08\x02", `{"v":2}`}, // an unknown field, and a repetition
		{`google.protobuf.Int64Value v = 1;`, "\x0a\x02\x08\x07", `{"v":7}`},
		{`google.protobuf.Timestamp v = 1;`, "\x0a\x04\x08\x3c\x10\x01", `{"v":"1970-01-01T00:01:00.000000001Z"}`},
		{`google.protobuf.Duration v = 1;`, "\x0a\x02\x08\x3c", `{"v":"60s"}`},
		{`google.protobuf.Struct v = 1;`, encodeField(1, encodeField(1, "\x0a\x01k"+encodeField(2, encodeField(6, "\x0a\x02\x20\x01\x0a\x02\x08\x00")))), `{"v":{"k":[true,null]}}`},
		{`google.protobuf.Any v = 1; int32 i = 2;`, encodeField(1, "\x0a\x03x/M\x12\x02\x10\x01"), `{"v":{"@type":"x/M","i":1},"i":0}`},
		{`google.protobuf.Any v = 1;`, encodeField(1, "\x0a\x03x/N\x12\x01\xff"), `{"v":{"@type":"x/N","value":{"base64":"/w=="}}}`},
		{`google.type.Date v = 1;`, "\x0a\x02\x10\x03", `{"v":{"year":0,"month":3,"day":0}}`},
		{`confluent.type.Decimal v = 1;`, "\x0a\x06\x0a\x02\xfb\x2e\x18\x02", `{"v":-12.34}`},
	} {
		actual, err := decodeFirstMessage(t, testCase[0], testCase[1])
		if err != nil || actual != testCase[2] {
			t.Errorf("%s: %q decoded as %s with error %v, expected %s", testCase[0], testCase[1], actual, err, testCase[2])
		}
	}
}

func TestDecoder_RejectsInvalidData(t *testing.T) {
	var nestedMessages, nestedAnys string
	for range maxMessageDepth + 1 {
		nestedMessages, nestedAnys = encodeField(1, nestedMessages), encodeField(1, "\x0a\x01M"+encodeField(2, nestedAnys))
	}
	for _, testCase := range [][3]string{ // fields, data, expected message
		{`string v = 1;`, "\x0a\x05a", "truncated"},
		{`string v = 1;`, "\x0a\x01\xe9", "not UTF-8"},
		{`string v = 1;`, "\x08\x01", "M.v does not have the wire type of string"},
		{`google.protobuf.Timestamp v = 1;`, "\x0a\x07\x08\x80\x80\x80\x80\x80\x40", "years 1 to 9999"},
		{`M v = 1;`, nestedMessages, "100 levels"},
		{`google.protobuf.Any v = 1;`, nestedAnys, "100 levels"},
		{`repeated M v = 1; string ` + strings.Repeat("a", 2000) + ` = 2;`, strings.Repeat("\x0a\x00", 1000), "limit of 1080576 bytes"},
	} {
		_, err := decodeFirstMessage(t, testCase[0], testCase[1])
		testutil.AssertErrorContains(t, err, testCase[2])
	}
}

func TestDecoder_AppliesProto2Rules(t *testing.T) {
	decodePayload := compileSource(t, `syntax = "proto2"; message M { required string s = 1; optional int32 a = 2 [default = 5]; optional int32 b = 3; }`)
	content, err := decodePayload(t.Context(), registry.Payload{Data: []byte("\x00\x0a\x01a")})
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "JSON", content.JSON, `{"s":"a","a":5}`)
	for data, expected := range map[string]string{"\x00\x10\x01": "required field M.s", "\x00\x0a\x01\xe9": "not UTF-8"} {
		_, err = decodePayload(t.Context(), registry.Payload{Data: []byte(data)})
		testutil.AssertErrorContains(t, err, expected)
	}
}

func TestDecoder_ResolvesReferencesAndMessageIndexes(t *testing.T) {
	const source = `syntax = "proto3"; package p; import "a/b.proto"; message First {} message Outer { message Inner { q.B b = 1; } }`
	imported := &registry.Schema{Text: `edition = "2023"; package q; message B { int32 v = 1 [features.field_presence = IMPLICIT]; int32 w = 2; }`}
	decodePayload := compileSource(t, source, registry.Reference{Name: "a/b.proto", Schema: imported})
	content, err := decodePayload(t.Context(), registry.Payload{Data: []byte("\x04\x02\x00\x0a\x00")})
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "JSON", content.JSON, `{"b":{"v":0}}`)
	for _, data := range []string{"", "\x01", "\x02\x04", "\x02\x01", "\x04\x02", "\x04\x00\x00", "\xfe\xff\xff\xff\x0f\x02"} {
		_, err = decodePayload(t.Context(), registry.Payload{Data: []byte(data)})
		testutil.AssertErrorContains(t, err, "message indexes")
	}

	_, err = compileSchema(&registry.Schema{Text: source})
	testutil.AssertErrorContains(t, err, `the import "a/b.proto" is missing`)
	_, err = compileSchema(&registry.Schema{Text: source, References: []registry.Reference{{Name: "a/b.proto", Schema: &registry.Schema{Text: source}}}})
	testutil.AssertErrorContains(t, err, "cyclic")
}

func TestDecoder_ReturnsObjectOrErrorForAnyBytes(t *testing.T) {
	decodePayload := compileSource(t, proto3Header+`message M { M m = 1; map<string, google.protobuf.Value> v = 2; google.protobuf.Any a = 3; repeated int32 l = 4; }`)
	testutil.CheckProperty(t, func(property *rapid.T) {
		data := rapid.SliceOf(rapid.SampledFrom([]byte("\x00\x01\x02\x04\x08\x0a\x12\x1a\x20\x22M\xff"))).Draw(property, "data")
		content, err := decodePayload(t.Context(), registry.Payload{Data: data, HeaderSuffix: []byte{0}})
		if (err == nil) != strings.HasPrefix(content.JSON, "{") || err != nil && strings.Contains(err.Error(), "JSON") {
			property.Fatalf("decoded as %q with error %v", content.JSON, err)
		}
	})
}

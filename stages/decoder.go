package stages

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/jsonpath"
)

// Content is a decoded value: a valid JSON object, or else a plain text.
type Content struct{ JSON, Text string }

// A Decoder converts the values of one source. It is called concurrently.
type Decoder interface {
	// DecodeValue returns a *Fault if this value cannot be decoded. Any other error ends the run.
	DecodeValue(ctx context.Context, value []byte) (Content, error)
}

// A MessageDecoder is a Decoder that also reads a record's headers or origin. DecodeMessage is called instead of DecodeValue.
type MessageDecoder interface {
	Decoder
	DecodeMessage(ctx context.Context, record *Record) (Content, error)
}

// TextDecoder decodes values that are plain text.
type TextDecoder struct{}

// DecodeValue implements Decoder.
func (TextDecoder) DecodeValue(_ context.Context, value []byte) (Content, error) {
	return Content{Text: string(value)}, nil
}

// MaxNestingDepth is the maximum nesting depth of a record's lists and objects.
const MaxNestingDepth = 256

// JSONDecoder decodes values that are one JSON object.
type JSONDecoder struct{}

// DecodeValue implements Decoder.
func (JSONDecoder) DecodeValue(_ context.Context, value []byte) (Content, error) {
	record := string(value)
	if exceedsMaxDepth(record) {
		return Content{}, NewFault(ReasonTooLarge, "the record exceeds the nesting limit of %d levels; flatten it", MaxNestingDepth)
	}
	if !jsonpath.IsValidJSON(record) {
		return Content{}, newInvalidJSONFault(value)
	}
	if record[0] != '{' && strings.TrimLeft(record, " \t\r\n")[0] != '{' {
		return Content{}, NewFault(ReasonUndecodable, `the record is %s, not a JSON object such as {"text": "..."}`,
			jsonpath.ParseValue(record).DescribeType()).SetHint(hint.TextFormat)
	}
	return Content{JSON: record}, nil
}

// exceedsMaxDepth prevents a stack overflow in the validator, which is recursive.
func exceedsMaxDepth(record string) bool {
	if len(record) <= MaxNestingDepth || strings.Count(record, "[")+strings.Count(record, "{") <= MaxNestingDepth {
		return false
	}
	depth := 0
	isInString := false
	for i := 0; i < len(record) && depth <= MaxNestingDepth; i++ {
		switch character := record[i]; {
		case character == '\\':
			i++
		case character == '"':
			isInString = !isInString
		case !isInString && (character == '[' || character == '{'):
			depth++
		case !isInString && (character == ']' || character == '}'):
			depth--
		}
	}
	return depth > MaxNestingDepth
}

func newInvalidJSONFault(value []byte) *Fault {
	switch trimmed := strings.TrimSpace(string(value[:min(len(value), 64)])); {
	case strings.HasPrefix(trimmed, "\x00"):
		return NewFault(ReasonUndecodable, "the record is not JSON and starts with a zero byte, like registry-framed Avro, Protobuf or JSON").SetHint(hint.RegistryFormat)
	case !strings.HasPrefix(trimmed, "{"):
		return NewFault(ReasonUndecodable, "the record is not a JSON object").SetHint(hint.InputFormat)
	}
	// Only the offset is copied from encoding/json, whose message would quote the record.
	offset := int64(len(value))
	if syntaxErr, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(value, new(any))); ok {
		offset = syntaxErr.Offset
	}
	if remainder := string(value[max(0, offset-1):]); strings.HasPrefix(remainder, "NaN") || strings.HasPrefix(remainder, "Infinity") {
		return NewFault(ReasonUndecodable,
			"the record has NaN or Infinity at byte %d, which is not valid JSON although Python writes it; write null, as pandas' to_json does", offset)
	}
	return NewFault(ReasonUndecodable, "the record is not valid JSON at byte %d; expected one complete object, on a single line in a file", offset)
}

package stages

import (
	"strings"
	"unicode/utf8"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
)

// A mergingSerializer writes the input record, with another serializer's output as its last member.
type mergingSerializer struct {
	key    jsonpath.Path
	result Serializer
}

func (s mergingSerializer) AppendOutput(dst []byte, record *Record) ([]byte, error) {
	object := record.Input.JSON
	if s.key.GetValue(object).IsPresent() {
		return nil, NewFault(ReasonBadField, "the record already has the field %q; remove it, or set the task's output.merge_into to an unused key", s.key)
	}
	members := object[strings.IndexByte(object, '{'):strings.LastIndexByte(object, '}')]
	for members[len(members)-1] <= ' ' { // whitespace
		members = members[:len(members)-1]
	}
	output, err := s.result.AppendOutput(jsonBuffer(dst).appendSingleLine(members).appendEscapedKey(s.key.String()), record)
	return append(output, '}'), err
}

// appendSingleLine appends a part of a valid JSON text without changing any value. It drops line breaks and tabs,
// which occur only between tokens, and escapes the non-ASCII characters that appendString escapes.
func (b jsonBuffer) appendSingleLine(text string) jsonBuffer {
	for {
		length := measurePrintablePrefix(text)
		b, text = append(b, text[:length]...), text[length:]
		if text == "" {
			return b
		}
		character, size := utf8.DecodeRuneInString(text)
		switch {
		case character < ' ':
		case requiresUnicodeEscape(character):
			b = b.appendUnicodeEscape(character)
		default:
			b = append(b, text[:size]...)
		}
		text = text[size:]
	}
}

// measurePrintablePrefix returns the index of the first byte that may start a control character or a line separator, or len(text).
func measurePrintablePrefix(text string) (length int) {
	for ; length+8 <= len(text); length += 8 {
		if word := loadWord(text[length:]); (word|(word+lowBitMask)|(word-lowBitMask*' '))&(lowBitMask*0x80) != 0 {
			break
		}
	}
	for length < len(text) && (!isEscapeCandidate[text[length]] || text[length] == '"' || text[length] == '\\') {
		length++
	}
	return length
}

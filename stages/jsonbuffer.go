package stages

import (
	"bytes"
	"encoding/binary"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A jsonBuffer builds JSON text by appending. Encoding by reflection would be slower than all other
// stages of labeling by votes together.
type jsonBuffer []byte

func (b jsonBuffer) appendDelimiter(delimiter byte) jsonBuffer { return append(b, delimiter) }

func (b jsonBuffer) appendLiteral(literal string) jsonBuffer { return append(b, literal...) }

// appendSeparator appends a comma, unless the current object or array is still empty.
func (b jsonBuffer) appendSeparator() jsonBuffer {
	if lastByte := b[len(b)-1]; lastByte == '{' || lastByte == '[' {
		return b
	}
	return append(b, ',')
}

// appendKey starts a member whose key requires no escaping.
func (b jsonBuffer) appendKey(key string) jsonBuffer {
	return append(append(append(b.appendSeparator(), '"'), key...), '"', ':')
}

// appendEscapedKey starts a member with an arbitrary key.
func (b jsonBuffer) appendEscapedKey(key string) jsonBuffer {
	return append(b.appendSeparator().appendString(key), ':')
}

// appendString appends text, which must be valid UTF-8. In addition to the escapes that JSON requires, it
// escapes the characters that terminals interpret and that Python's splitlines treats as line endings.
func (b jsonBuffer) appendString(text string) jsonBuffer {
	b = append(b, '"')
	start := 0
	for i := measureUnescapedPrefix(text); i < len(text); i++ {
		if !isEscapeCandidate[text[i]] {
			continue
		}
		character, size := utf8.DecodeRuneInString(text[i:])
		shortEscapeIndex := strings.IndexRune("\"\\\n\r\t", character)
		switch {
		case shortEscapeIndex >= 0:
			b = append(append(b, text[start:i]...), '\\', `"\nrt`[shortEscapeIndex])
		case requiresUnicodeEscape(character):
			b = append(b, text[start:i]...).appendUnicodeEscape(character)
		default:
			continue
		}
		start = i + size
	}
	return append(append(b, text[start:]...), '"')
}

func requiresUnicodeEscape(character rune) bool {
	return unicode.IsControl(character) || character == '\u2028' || character == '\u2029'
}

func (b jsonBuffer) appendUnicodeEscape(character rune) jsonBuffer {
	return fmt.Appendf(b, `\u%04x`, character)
}

// lowBitMask has the lowest bit of each byte of a word.
const lowBitMask = 0x0101010101010101

// loadWord returns the first eight bytes of text.
func loadWord(text string) uint64 { return binary.LittleEndian.Uint64([]byte(text[:8])) }

// measureUnescapedPrefix returns the length of a prefix of printable ASCII without quotes and backslashes.
// It tests eight bytes at a time.
func measureUnescapedPrefix(text string) (length int) {
	for ; length+8 <= len(text); length += 8 {
		word := loadWord(text[length : length+8])
		// A byte's high bit is set in the result if the byte is at least 0x7f, below a space, a quote or a backslash.
		if (word|(word+lowBitMask)|(word-lowBitMask*' ')|((word^lowBitMask*'"')-lowBitMask)|((word^lowBitMask*'\\')-lowBitMask))&(lowBitMask*0x80) != 0 {
			break
		}
	}
	return length
}

// isEscapeCandidate is true for the first byte of each character that appendString escapes.
var isEscapeCandidate = func() (table [256]bool) {
	for i := range table {
		table[i] = i < ' ' || strings.IndexByte("\"\\\x7f\xc2\xe2", byte(i)) >= 0
	}
	return table
}()

func (b jsonBuffer) appendStrings(texts []string) jsonBuffer {
	b = b.appendDelimiter('[')
	for _, text := range texts {
		b = b.appendSeparator().appendString(text)
	}
	return b.appendDelimiter(']')
}

func (b jsonBuffer) appendInteger(value int64) jsonBuffer { return strconv.AppendInt(b, value, 10) }

// appendDecimal appends a result of roundDecimal, without trailing zeros.
func (b jsonBuffer) appendDecimal(value float64) jsonBuffer {
	if value < 0 {
		b = append(b, '-')
	}
	scaledValue := int64(math.Abs(value)*decimalScale + 0.5)
	b = b.appendInteger(scaledValue / decimalScale)
	if fraction := scaledValue % decimalScale; fraction > 0 {
		b = b.appendInteger(decimalScale + fraction) // the leading 1 preserves leading zeros, and is replaced by the point
		b[len(b)-decimalCount-1] = '.'
		b = bytes.TrimRight(b, "0")
	}
	return b
}

// appendRawValue appends a valid JSON value on one line, in valid Unicode, with its numbers unchanged.
// An empty value becomes null.
func (b jsonBuffer) appendRawValue(value string) jsonBuffer {
	if value == "" {
		return b.appendLiteral("null")
	}
	formatted, _ := jsontext.AppendFormat(nil, []byte(value), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true), jsontext.EscapeForJS(true))
	return append(b, formatted...)
}

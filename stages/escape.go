package stages

import (
	"fmt"
	"regexp"
	"unicode/utf8"
)

var unescapedControlPattern = regexp.MustCompile(`[\x{7f}-\x{9f}]`)

// EscapeControlCharacters escapes the control characters that encoding/json does not escape and that a
// terminal may interpret. The decoded value is unchanged.
func EscapeControlCharacters(encoded []byte) []byte {
	return unescapedControlPattern.ReplaceAllFunc(encoded, func(control []byte) []byte {
		character, _ := utf8.DecodeRune(control)
		return fmt.Appendf(nil, `\u%04x`, character)
	})
}

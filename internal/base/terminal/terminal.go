// Package terminal makes untrusted text safe to print.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
)

// EscapeControlCharacters replaces control characters other than the line feed, and bidirectional
// controls, with Go escape sequences, so that the terminal does not interpret them.
func EscapeControlCharacters(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		if r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

package redact

import (
	"encoding/json/jsontext"
	"net/url"
	"regexp"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/weakstream/weakstream/tokenize"
)

// A skeleton is a text after case folding, without separators and accents. Spellings of one value have equal skeletons.
type skeleton struct {
	text  []byte
	units []unit // one per byte of text
}

// A unit is the source range of the character that produced a byte of a skeleton.
type unit struct {
	start, end    int32
	continuesWord bool
}

// escapePattern matches the JSON or URL escapes of one character.
var escapePattern = regexp.MustCompile(`^(?i:\\ud[89ab][\da-f]{2}\\u[\da-f]{4}|\\u[\da-f]{4}|\\[\\/"bfnrt]|%[\da-f]{2}(?:%[89ab][\da-f]){0,3})`)

// readCharacter returns the folded form and the source length of the first character of text.
func readCharacter(text string, decodesEscapes bool) (folded string, length int) {
	if decodesEscapes && (text[0] == '\\' || text[0] == '%') {
		if escape := escapePattern.FindString(text); escape != "" {
			return decodeEscape(escape), len(escape)
		}
	}
	if r, size := utf8.DecodeRuneInString(text); r == utf8.RuneError {
		return " ", size
	}
	if text[0] < utf8.RuneSelf && (len(text) == 1 || text[1] < utf8.RuneSelf) {
		return text[:1], 1 // buildSkeleton converts it to lowercase
	}
	character := tokenize.ReadCharacter(text)
	return norm.NFD.String(character.Folded), len(character.Source)
}

// decodeEscape returns the folded character of a match of escapePattern, or a space if it is invalid.
func decodeEscape(escape string) string {
	decoded, err := url.PathUnescape(escape)
	if escape[0] == '\\' {
		var unquoted []byte
		unquoted, err = jsontext.AppendUnquote(nil, `"`+escape+`"`)
		decoded = string(unquoted)
	}
	if err != nil {
		return " "
	}
	folded, _ := readCharacter(decoded, false)
	return folded
}

func buildSkeleton(source string, decodesEscapes bool) skeleton {
	result := skeleton{text: make([]byte, 0, len(source)), units: make([]unit, 0, len(source))}
	previous := ' '
	for start := 0; start < len(source); {
		folded, length := readCharacter(source[start:], decodesEscapes)
		for _, r := range folded {
			if unicode.Is(unicode.Diacritic, r) && unicode.IsMark(r) {
				continue
			}
			if !isSeparator(r) {
				result.text = utf8.AppendRune(result.text, unicode.ToLower(r))
			}
			for len(result.units) < len(result.text) {
				result.units = append(result.units, unit{int32(start), int32(start + length), areInOneWord(previous, r)})
			}
			previous = r
		}
		start += length
	}
	return result
}

func (s *skeleton) continuesWord(index int) bool {
	return index < len(s.units) && s.units[index].continuesWord
}

func isSeparator(r rune) bool {
	if r < utf8.RuneSelf {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	return unicode.IsSpace(r) || unicode.IsPunct(r)
}

// areInOneWord reports whether two adjacent runes are both digits or both cased letters. Scripts without case
// may have no spaces between words, so a word can end after any of their letters.
func areInOneWord(left, right rune) bool {
	isCased := func(r rune) bool { return unicode.IsLower(r) || unicode.IsUpper(r) }
	return unicode.IsDigit(left) && unicode.IsDigit(right) || isCased(left) && isCased(right)
}

func isInsideWord(text string, offset int) bool {
	left, _ := utf8.DecodeLastRuneInString(text[:offset])
	right, _ := utf8.DecodeRuneInString(text[offset:])
	return areInOneWord(left, right)
}

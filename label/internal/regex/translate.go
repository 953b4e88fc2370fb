package regex

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/weakstream/weakstream/tokenize"
)

const (
	spaceRun = `(?-i:[` + spaceClassBody + `]+)`

	escapeSyntax = `\\Q.*?(?:\\E|$)|\\[pP]\{[^}]*\}|\\u[[:xdigit:]]{4}|\\U[[:xdigit:]]{8}|\\.`
	classSyntax  = `\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]`
	// The parser merges alternatives into classes, so literal spaces and characters are identified before it runs.
	spaceSyntax    = `(?:\\? |\p{Zs})`
	nonASCIISyntax = `[^\x00-\x7f\p{Zs}]+`
)

var (
	escapePattern = regexp.MustCompile(`(?s)` + escapeSyntax)
	// lexemePattern matches the parts of an expression that translateExpression rewrites.
	lexemePattern = regexp.MustCompile(`(?s)(` + spaceSyntax + `+)|` + escapeSyntax + `|` + classSyntax + `|\{,\d*\}|` + nonASCIISyntax)
	// separatorClassPattern matches a class that lists a space with punctuation only, such as [ -] and [-_. ].
	separatorClassPattern = regexp.MustCompile(`^\[-?(?:\\[[:punct:]]|[^-^\\[:alnum:]\s])* (?:\\[[:punct:]]|[^-\\[:alnum:]\s])*-?\]$`)
)

// The bodies of \W and \S for use inside brackets. \W excludes U+0345, the only combining mark that folds to
// a letter, because (?i)[^\W] would otherwise not match iota.
var (
	getNonWordClassBody  = enumerateClassOnce(`[^` + wordClassBody + `\x{345}]`)
	getNonSpaceClassBody = enumerateClassOnce(`[^` + spaceClassBody + `]`)
)

func enumerateClassOnce(expression string) func() string {
	return sync.OnceValue(func() string {
		var body strings.Builder
		for bounds := range slices.Chunk(parseClassOnce(expression)(), 2) {
			fmt.Fprintf(&body, `\x{%x}-\x{%x}`, bounds[0], bounds[1])
		}
		return body.String()
	})
}

// translateExpression converts Python syntax to RE2, makes \d, \s and \w Unicode-aware, replaces literal spaces
// with runs of whitespace, and normalizes literal characters.
func translateExpression(expression string) string {
	var translated strings.Builder
	copiedEnd := 0
	for _, bounds := range lexemePattern.FindAllStringSubmatchIndex(expression, -1) {
		translated.WriteString(expression[copiedEnd:bounds[0]])
		copiedEnd = bounds[1]
		preceding, lexeme, following := expression[:bounds[0]], expression[bounds[0]:bounds[1]], expression[bounds[1]:]
		isSpace := bounds[2] >= 0
		switch {
		case isSpace:
			hasQuantifier := strings.IndexAny(following, "?*+{") == 0
			if hasQuantifier && utf8.RuneCountInString(strings.ReplaceAll(lexeme, `\`, "")) > 1 { // it applies to the last space only
				translated.WriteString(spaceRun)
			}
			translated.WriteString(spaceRun)
		case lexeme[0] == '{':
			translated.WriteString("{0" + lexeme[1:])
		case lexeme[0] == '[':
			translated.WriteString(translateClass(lexeme))
		case strings.HasPrefix(lexeme, `\Q`):
			translated.WriteString(translateExpression(regexp.QuoteMeta(strings.TrimSuffix(lexeme[2:], `\E`))))
		case lexeme[0] == '\\':
			translated.WriteString(translateEscape(lexeme, false))
		default:
			previousRune, _ := utf8.DecodeLastRuneInString(preceding)
			translated.WriteString(translateCharacters(lexeme, tokenize.IsWordRune(previousRune)))
		}
	}
	return translated.String() + expression[copiedEnd:]
}

func translateClass(class string) string {
	if separatorClassPattern.MatchString(class) {
		return `(?:` + class + `|` + spaceRun + `)`
	}
	return escapePattern.ReplaceAllStringFunc(class, func(escape string) string { return translateEscape(escape, true) })
}

func translateEscape(escape string, isInBrackets bool) string {
	var body, negation string
	switch {
	case escape == `\d`:
		return `\p{Nd}`
	case escape == `\D`:
		return `\P{Nd}`
	case escape == `\W` && isInBrackets:
		return getNonWordClassBody()
	case escape == `\S` && isInBrackets:
		return getNonSpaceClassBody()
	case escape == `\w` || escape == `\W`:
		body = wordClassBody
	case escape == `\s` || escape == `\S`:
		body = spaceClassBody
	default:
		return translatePythonEscape(escape)
	}
	if isInBrackets {
		return body
	}
	if unicode.IsUpper(rune(escape[1])) {
		negation = "^"
	}
	return `(?-i:[` + negation + body + `])`
}

// translatePythonEscape converts the Python escapes that RE2 writes differently: \u, \U and \Z.
func translatePythonEscape(escape string) string {
	switch {
	case escape == `\Z`:
		return `\z`
	case len(escape) > 2 && (escape[1] == 'u' || escape[1] == 'U'):
		return `\x{` + escape[2:] + `}`
	}
	return escape
}

// translateCharacters normalizes non-ASCII literal text. An invisible character is removed if it follows a visible one,
// where it was probably pasted along with the word; in isolation it is part of the pattern.
func translateCharacters(text string, isAfterVisible bool) string {
	var translated strings.Builder
	for text != "" {
		character := tokenize.ReadCharacter(text)
		text = text[len(character.Source):]
		switch {
		case character.Normal == "" && !isAfterVisible && tokenize.RemoveVariationSelectors(character.Source) != "":
			translated.WriteString(character.Source)
			continue
		case character.IsPlain && !tokenize.IsASCII(character.Folded):
			translated.WriteString(character.Source)
		default: // the group makes it one operand of a quantifier, and the empty group prevents merging it into a class
			translated.WriteString("(?:" + regexp.QuoteMeta(character.Normal) + "(?:))")
		}
		isAfterVisible = true
	}
	return translated.String()
}

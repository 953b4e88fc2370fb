package hmm

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weakstream/weakstream/tokenize"
)

// The case classes. They start above utf8.MaxRune because the class of any other token is its first rune.
// The values are hashed into the stored feature buckets.
const (
	allCapitals = utf8.MaxRune + 1 + iota
	initialCapital
	innerCapital
	lowerCase
	initialDigit
	paddingToken
)

func classifyCase(word string) uint64 {
	firstRune, size := utf8.DecodeRuneInString(word)
	var hasUpper, hasLower bool
	for _, r := range word {
		hasUpper = hasUpper || unicode.IsUpper(r)
		hasLower = hasLower || unicode.IsLower(r)
	}
	switch {
	case hasUpper && !hasLower && size < len(word):
		return allCapitals
	case unicode.IsUpper(firstRune):
		return initialCapital
	case hasUpper:
		return innerCapital
	case hasLower:
		return lowerCase
	case unicode.IsDigit(firstRune):
		return initialDigit
	}
	return uint64(firstRune)
}

// isTitleCase reports whether word starts with an uppercase letter. It excludes all-uppercase words of three
// or more runes, which are acronyms or part of a headline.
func isTitleCase(word string) bool {
	firstRune, _ := utf8.DecodeRuneInString(word)
	return unicode.IsUpper(firstRune) && (utf8.RuneCountInString(word) < 3 || strings.ContainsFunc(word, unicode.IsLower))
}

// isAbbreviation reports whether word ends with a period and is longer than an initial, such as "Dr.".
func isAbbreviation(word string) bool { return len(word) > 2 && word[len(word)-1] == '.' }

func isCapitalized(token *tokenize.Token) bool { return token.Text != token.Lower }

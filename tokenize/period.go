package tokenize

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// abbreviations include their period in the token. They are compared case-insensitively.
var abbreviations = slices.Concat(titles, strings.Fields(`rev. gen. sen. rep. col. st. mt. ft.
	jr. sr. inc. corp. co. ltd. bros. dept. univ. ave. blvd. rd. vs. etc. approx. ph.d.
	feb. apr. aug. sep. sept. oct. nov. dec.`))

// titles are the abbreviations that precede a name, and so do not end a sentence.
var titles = strings.Fields(`mr. mrs. ms. dr. prof. gov. lt. sgt. capt.`)

// nameSuffixes are the top-level domains and file extensions that are not also frequent first words of a sentence.
var nameSuffixes = strings.Fields(`com net org edu gov mil info biz io co uk de fr ca au eu ru br nl ly tv fm ai app dev
	pdf doc docx xls xlsx ppt pptx csv txt rtf xml json html htm php asp aspx js py jpg jpeg png gif tif tiff bmp svg
	zip rar gz exe dll dat log msg wav mov avi`)

func isAbbreviation(word string) bool {
	if !strings.HasSuffix(word, ".") || len(word) > len("approx.") {
		return false
	}
	isInitial := len(word) == 2 && word[0]-'A' < 26 && word[0] != 'I'
	return isInitial || slices.Contains(abbreviations, strings.ToLower(word))
}

// separatesWords reports whether a period between previous and next does not have a space after it, as in "arrived.Invoice" and
// "Dr.Rao", instead of being part of a name, as in "Example.Com", "Ph.D" and "java.util.List".
func separatesWords(previous, next string) bool {
	first, size := utf8.DecodeRuneInString(next)
	if !unicode.IsUpper(first) {
		return false
	}
	const maxContextBytes = 32
	next = next[:min(len(next), maxContextBytes)]
	previous = previous[max(0, len(previous)-maxContextBytes):]
	word := strings.TrimSuffix(next, strings.TrimLeftFunc(next, IsWordRune))
	second, _ := utf8.DecodeRuneInString(word[size:])
	last, _ := utf8.DecodeLastRuneInString(previous)
	previousSegment := previous[strings.LastIndexByte(previous, '.')+1:]
	isAfterInitial := utf8.RuneCountInString(previousSegment) == 1 && unicode.IsLetter(last)
	following, isBeforePeriod := strings.CutPrefix(next[len(word):], ".")
	followingRune, _ := utf8.DecodeRuneInString(following)
	switch {
	case slices.Contains(nameSuffixes, strings.ToLower(word)), isBeforePeriod && unicode.IsLower(followingRune):
		return false
	case isAfterInitial:
		return unicode.IsLower(second) && len(word) > len("Sc") // not B.Sc or U.S
	case previousSegment != previous && unicode.IsLetter(last):
		return false
	case unicode.IsLower(second):
		return true
	}
	return unicode.IsLower(last) && (word == "I" || word == "A" || unicode.IsUpper(second))
}

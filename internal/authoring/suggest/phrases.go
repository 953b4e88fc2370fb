package suggest

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weakstream/weakstream/tokenize"
)

// visitPhrases calls visit for each content word of a case-folded text, and for each bigram that has a
// content word and is separated by one space.
func visitPhrases(text string, visit func(phrase string, start int)) {
	previous := tokenize.Range{Start: -1}
	isPreviousContentWord := false
	for start := 0; start < len(text); {
		end := findWordEnd(text, start)
		if end == start {
			_, size := utf8.DecodeRuneInString(text[start:])
			start += size
			continue
		}
		word := text[start:end]
		isContentWord := len(word) > 1 && !stopWords[word] && strings.ContainsFunc(word, unicode.IsLetter)
		if isContentWord {
			visit(word, start)
		}
		if previous.Start >= 0 && text[previous.End:start] == " " && (isContentWord || isPreviousContentWord) {
			visit(text[previous.Start:end], previous.Start)
		}
		previous = tokenize.Range{Start: start, End: end}
		isPreviousContentWord = isContentWord
		start = end
	}
}

// findPhrase returns the range, in the source text, of the first occurrence of phrase.
func findPhrase(text *tokenize.Normalized, phrase string) (first tokenize.Range) {
	visitPhrases(text.Text, func(other string, start int) {
		if other == phrase && first.End == 0 {
			first = text.Source(tokenize.Range{Start: start, End: start + len(phrase)})
		}
	})
	return first
}

// findWordEnd returns the end offset of the word at start. A word includes an inner apostrophe, as in "don't".
func findWordEnd(text string, start int) int {
	for i, r := range text[start:] {
		next, _ := utf8.DecodeRuneInString(text[min(len(text), start+i+1):])
		if !tokenize.IsWordRune(r) && (r != '\'' || i == 0 || !tokenize.IsWordRune(next)) {
			return start + i
		}
	}
	return len(text)
}

// stopWords are function words, whose correlation with a class is sampling noise.
var stopWords = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(`am an and are as at be been but by did do does for from had has have he her him his i'm if in
		into is it it's its me not of on or our she so than that the their them then there these they this those to us was we were will with you`) {
		words[word] = true
	}
	return words
}()

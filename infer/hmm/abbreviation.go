package hmm

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weakstream/weakstream/infer"
)

// findAbbreviations returns, by text, the span that each abbreviation in example is defined for, as in
// "cystic fibrosis (CF)". It returns nil if there are none.
func findAbbreviations(example *infer.Example, spans []infer.Span) (definitions map[string]infer.Span) {
	for _, span := range spans {
		following := example.Tokens[span.End:]
		if len(following) < 3 || following[0].Text != "(" || !slices.Contains([]string{")", ";", ","}, following[2].Text) {
			continue
		}
		byteRange := example.GetByteRange(span.Start, span.End)
		if _, isDefined := definitions[following[1].Text]; !isDefined && isAbbreviationOf(following[1].Text, example.Text[byteRange.Start:byteRange.End]) {
			if definitions == nil {
				definitions = map[string]infer.Span{}
			}
			definitions[following[1].Text] = span
		}
	}
	return definitions
}

// isAbbreviationOf reports whether word is short and has two capitals, and its letters occur in order in phrase,
// the first at the start of a word.
func isAbbreviationOf(word, phrase string) bool {
	const maxLength, minCapitalCount = 10, 2
	letters := slices.DeleteFunc([]rune(word), func(r rune) bool { return !unicode.IsLetter(r) })
	capitalCount := 0
	remainder := strings.ToLower(phrase)
	for _, letter := range letters {
		if unicode.IsUpper(letter) {
			capitalCount++
		}
		_, after, isFound := strings.Cut(remainder, string(unicode.ToLower(letter)))
		if !isFound {
			return false
		}
		remainder = after
	}
	if utf8.RuneCountInString(word) > maxLength || capitalCount < minCapitalCount {
		return false
	}
	phraseWords := strings.FieldsFunc(strings.ToLower(phrase), func(r rune) bool { return unicode.IsSpace(r) || r == '-' || r == '/' })
	return slices.ContainsFunc(phraseWords, func(phraseWord string) bool {
		return strings.HasPrefix(phraseWord, string(unicode.ToLower(letters[0])))
	})
}

// addAbbreviations labels each unlabeled occurrence of an abbreviation like the span that it stands for.
func (d *decoding) addAbbreviations() {
	if !d.model.FindsAbbreviations {
		return
	}
	definitions := findAbbreviations(d.example, d.prediction.Spans)
	if definitions == nil {
		return
	}
	isVetoed := d.findVetoedTokens()
	var spans []infer.Span
	for t := range d.example.Tokens {
		if span, isDefined := definitions[d.example.Tokens[t].Text]; isDefined && d.prediction.Labels[t] == 0 && !isVetoed[t] && !d.model.isClosed(span.Label) {
			spans = append(spans, infer.Span{Start: t, End: t + 1, Label: span.Label, Confidence: span.Confidence})
		}
	}
	d.addSpans(spans, infer.AbbreviationContribution)
}

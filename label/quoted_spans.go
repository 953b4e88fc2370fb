package label

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/tokenize"
)

// ReadQuotedSpans returns the votes of a fit-only LF whose value is a list of {text, label} without offsets, as an LLM
// writes it. Each quote labels all of its occurrences that are whole tokens and outside a longer quote.
func (s *Set) ReadQuotedSpans(lfIndex int, list jsonpath.Value, text string, tokens []tokenize.Token) *FitVotes {
	isValid := list.IsArray()
	normalized, folded := tokenize.NormalizeText(text), tokenize.FoldText(text)
	var annotations []Annotation
	for _, element := range list.ListElements() {
		quote := element.GetChild("text").GetText()
		ranges := findTokenRuns(&normalized, tokenize.NormalizeText(quote).Text, tokens)
		if ranges == nil {
			ranges = findTokenRuns(&folded, tokenize.FoldText(quote).Text, tokens)
		}
		isValid = isValid && ranges != nil
		for _, byteRange := range ranges {
			annotations = append(annotations, Annotation{byteRange, GetSpanType(element)})
		}
	}
	slices.SortStableFunc(annotations, func(a, b Annotation) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	return s.newFitSpans(lfIndex, annotations, tokens, isValid)
}

// findTokenRuns returns the source ranges of the occurrences of quote in text that start and end on token boundaries.
func findTokenRuns(text *tokenize.Normalized, quote string, tokens []tokenize.Token) (ranges []tokenize.Range) {
	for offset := 0; quote != ""; {
		index := strings.Index(text.Text[offset:], quote)
		if index < 0 {
			break
		}
		offset += index + len(quote)
		byteRange := text.Source(tokenize.Range{Start: offset - len(quote), End: offset})
		first, end := tokenize.FindCoveringTokens(tokens, byteRange)
		if first < end && getByteRange(tokens[first:end]) == byteRange {
			ranges = append(ranges, byteRange)
		}
	}
	return ranges
}

package redact

import (
	"index/suffixarray"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/tokenize"
)

// minEmbeddedLength is the skeleton length from which a value is also found inside a longer word or number.
// Below it, such an occurrence is usually a coincidence, as "Ann" is in "annual".
const minEmbeddedLength = 8

// A value is the search pattern of one or more mentions.
type value struct {
	skeleton, label string
	// prefix and suffix are the separators at the ends of the mention, such as the "+" of a phone number.
	prefix, suffix string
	isEmbeddable   bool
}

// listValues returns the distinct values of the mentions in text.
func listValues(text string, mentions []Mention) (values []value) {
	isListed := map[value]bool{}
	for _, mention := range mentions {
		source := text[mention.Start:mention.End]
		mentionSkeleton := buildSkeleton(source, false)
		units := mentionSkeleton.units
		if len(units) == 0 {
			continue
		}
		pattern := value{
			skeleton: string(mentionSkeleton.text), label: mention.Label, prefix: source[:units[0].start], suffix: source[units[len(units)-1].end:],
			isEmbeddable: len(units) >= minEmbeddedLength || isInsideWord(text, mention.Start) || isInsideWord(text, mention.End),
		}
		if !isListed[pattern] {
			isListed[pattern] = true
			values = append(values, pattern)
		}
	}
	return values
}

// findOccurrences returns the occurrences in text of the mentions' values. The suffix array keeps the time
// near linear in a record with thousands of values.
func findOccurrences(text string, mentions []Mention) (occurrences []Mention) {
	values := listValues(text, mentions)
	skeletons := []skeleton{buildSkeleton(text, false)}
	if strings.ContainsAny(text, `\%`) { // these need not start an escape, so both readings are searched
		skeletons = append(skeletons, buildSkeleton(text, true))
	}
	for _, textSkeleton := range skeletons {
		index := suffixarray.New(textSkeleton.text)
		for _, pattern := range values {
			starts := index.Lookup([]byte(pattern.skeleton), -1)
			slices.Sort(starts)
			previousEnd := 0
			for _, start := range starts {
				end := start + len(pattern.skeleton)
				if start < previousEnd || !pattern.isEmbeddable && (textSkeleton.continuesWord(start) || textSkeleton.continuesWord(end)) {
					continue
				}
				previousEnd = end
				occurrences = append(occurrences, pattern.newOccurrence(text, int(textSkeleton.units[start].start), int(textSkeleton.units[end-1].end)))
			}
		}
	}
	return occurrences
}

// newOccurrence returns the range [start, end) of text, extended by the value's separators if text has them too.
func (v *value) newOccurrence(text string, start, end int) Mention {
	if strings.HasSuffix(text[:start], v.prefix) {
		start -= len(v.prefix)
	}
	if strings.HasPrefix(text[end:], v.suffix) {
		end += len(v.suffix)
	}
	return Mention{tokenize.Range{Start: start, End: end}, v.label}
}

// Package redact replaces the values of entity mentions with placeholders, wherever a record contains them.
//
// An occurrence is found regardless of case, white space, punctuation, and JSON or URL escapes, also if it
// continues from one text into the next, as it does in a list of tokens. Start with ReplaceMentions.
package redact

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/weakstream/weakstream/tokenize"
)

// A Mention is the byte range of a value, with the entity that names its placeholder.
type Mention struct {
	tokenize.Range
	Label string
}

// A Text is a redacted text, with the mapping from the offsets of the original.
type Text struct {
	Redacted     string
	replacements []replacement // sorted and disjoint
}

type replacement struct{ original, placeholder tokenize.Range }

// IsModified reports whether the text has a placeholder.
func (t *Text) IsModified() bool { return len(t.replacements) > 0 }

// MapRange converts a byte range of the original text. A boundary inside a value moves outward, so that the
// result contains the entire placeholder.
func (t *Text) MapRange(original tokenize.Range) tokenize.Range {
	mapOffset := func(offset int, isEnd bool) int {
		count := sort.Search(len(t.replacements), func(i int) bool { return t.replacements[i].original.Start >= offset })
		if count == 0 {
			return offset
		}
		previous := t.replacements[count-1]
		if offset < previous.original.End && !isEnd {
			return previous.placeholder.Start
		}
		return previous.placeholder.End + max(0, offset-previous.original.End)
	}
	return tokenize.Range{Start: mapOffset(original.Start, false), End: mapOffset(original.End, true)}
}

// GetExcerpt returns the redacted form of a byte range of the original text.
func (t *Text) GetExcerpt(original tokenize.Range) string {
	mapped := t.MapRange(original)
	return t.Redacted[mapped.Start:mapped.End]
}

// ContainsPhrase reports whether the redacted text contains phrase, apart from case and separators.
func (t *Text) ContainsPhrase(phrase string) bool {
	return strings.Contains(string(buildSkeleton(t.Redacted, false).text), string(buildSkeleton(phrase, false).text))
}

// ReplaceMentions replaces the mentions, which index texts[0], and every other occurrence of their values in texts.
func ReplaceMentions(texts []string, mentions []Mention) []Text {
	joined := strings.Join(texts, "\n")
	ranges := mergeMentions(slices.Concat(mentions, findOccurrences(joined, mentions)))
	results := make([]Text, len(texts))
	start := 0
	for i, text := range texts {
		for len(ranges) > 0 && ranges[0].End <= start {
			ranges = ranges[1:]
		}
		results[i] = replaceRanges(text, start, ranges)
		start += len(text) + 1
	}
	return results
}

// mergeMentions sorts mentions and unites those that overlap, under the label of the first.
func mergeMentions(mentions []Mention) []Mention {
	slices.SortStableFunc(mentions, func(a, b Mention) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	merged := mentions[:0]
	for _, mention := range mentions {
		if last := len(merged) - 1; last >= 0 && mention.Start < merged[last].End {
			merged[last].End = max(merged[last].End, mention.End)
		} else {
			merged = append(merged, mention)
		}
	}
	return merged
}

// replaceRanges redacts the text that starts at textStart in the joined texts, which sortedRanges index.
func replaceRanges(text string, textStart int, sortedRanges []Mention) (result Text) {
	var redacted strings.Builder
	copiedEnd := 0
	for _, mention := range sortedRanges {
		original := tokenize.Range{Start: max(0, mention.Start-textStart), End: min(len(text), mention.End-textStart)}
		if original.Start >= original.End {
			break
		}
		redacted.WriteString(text[copiedEnd:original.Start])
		start := redacted.Len()
		redacted.WriteString("[" + mention.Label + "]")
		result.replacements = append(result.replacements, replacement{original, tokenize.Range{Start: start, End: redacted.Len()}})
		copiedEnd = original.End
	}
	result.Redacted = redacted.String() + text[copiedEnd:]
	return result
}

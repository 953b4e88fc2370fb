package analyze

import (
	"cmp"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/tokenize"
)

// A Phrase is a matched text, case-folded and expanded to word boundaries, with its match count.
type Phrase struct {
	Text  string `json:"text"`
	Count int    `json:"count"`
}

type phraseCounts struct {
	countByText                  map[string]int
	matchCount, partialWordCount int
}

// countPhrases returns the counts of the matched phrases, by LF index.
func countPhrases(ctx context.Context, c *corpus.Corpus) ([]phraseCounts, error) {
	type occurrence struct {
		lfIndex       int
		text          string
		isPartialWord bool
	}
	occurrencesByRecord := make([][]occurrence, len(c.Records))
	err := c.RunParallel(ctx, len(c.Records), func(i int) error {
		text := c.Records[i].Result.Text
		for _, match := range corpus.ListMatches(c.Task, c.Records[i]) {
			if match.Start < match.End {
				expanded := expandToWordBoundaries(text, match.Range)
				occurrencesByRecord[i] = append(occurrencesByRecord[i], occurrence{
					lfIndex: match.LF, text: tokenize.FoldText(text[expanded.Start:expanded.End]).Text, isPartialWord: expanded != match.Range,
				})
			}
		}
		return nil
	})
	countsByLF := make([]phraseCounts, len(c.Task.LFSet.ListAllLFs()))
	for j := range countsByLF {
		countsByLF[j].countByText = map[string]int{}
	}
	for _, occurrence := range slices.Concat(occurrencesByRecord...) {
		counts := &countsByLF[occurrence.lfIndex]
		counts.countByText[occurrence.text]++
		counts.matchCount++
		if occurrence.isPartialWord {
			counts.partialWordCount++
		}
	}
	return countsByLF, err
}

func expandToWordBoundaries(text string, byteRange tokenize.Range) tokenize.Range {
	for isInsideWord(text, byteRange.Start) {
		_, size := utf8.DecodeLastRuneInString(text[:byteRange.Start])
		byteRange.Start -= size
	}
	for isInsideWord(text, byteRange.End) {
		_, size := utf8.DecodeRuneInString(text[byteRange.End:])
		byteRange.End += size
	}
	return byteRange
}

// isInsideWord reports whether offset is between two word runes.
func isInsideWord(text string, offset int) bool {
	if offset == 0 || offset == len(text) {
		return false
	}
	left, _ := utf8.DecodeLastRuneInString(text[:offset])
	right, _ := utf8.DecodeRuneInString(text[offset:])
	return tokenize.IsWordRune(left) && tokenize.IsWordRune(right)
}

func (p phraseCounts) listTopPhrases() []Phrase {
	const maxPhraseCount = 8
	phrases := []Phrase{}
	for text, count := range p.countByText {
		phrases = append(phrases, Phrase{text, count})
	}
	slices.SortFunc(phrases, func(a, b Phrase) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Text, b.Text)) })
	return phrases[:min(maxPhraseCount, len(phrases))]
}

package suggest

import (
	"maps"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// A mention is one occurrence of a name.
type mention struct {
	record    *stages.Record
	byteRange tokenize.Range
	// entity is the label of the predicted span with exactly this range, or empty.
	entity  string
	hasVote bool
}

// suggestGazetteerEntries proposes the texts of predicted spans that also occur without a vote.
func suggestGazetteerEntries(c *corpus.Corpus, maxPerEntity int) (suggestions []Suggestion) {
	const minPrecision = 0.4
	var mentions []mention
	var isCovered []bool
	entities := c.Task.Entities
	heaps := make([]candidateHeap, len(entities))
	mentionsByName := findMentions(c)
	for _, name := range slices.Sorted(maps.Keys(mentionsByName)) {
		var items []int
		countByEntity := map[string]int{}
		for _, m := range mentionsByName[name] {
			countByEntity[m.entity]++
			items = append(items, len(mentions))
			mentions = append(mentions, m)
			isCovered = append(isCovered, m.hasVote)
		}
		best := 0
		for i, entity := range entities {
			if countByEntity[entity] > countByEntity[entities[best]] {
				best = i
			}
		}
		precision := float64(countByEntity[entities[best]]+1) / float64(len(items)+2) // Laplace smoothing
		if precision >= minPrecision {
			heaps[best] = append(heaps[best], &candidate{phrase: name, items: items, precision: precision, gainPerItem: precision * precision})
		}
	}
	for _, selected := range selectRoundRobin(heaps, isCovered, maxPerEntity) {
		records := map[*stages.Record]bool{}
		for _, i := range selected.newItems {
			records[mentions[i].record] = true
		}
		suggestion := selected.newSuggestion(gazetteerKind, entities, corpus.ComputeFraction(len(records), len(c.Records)))
		for _, i := range corpus.SampleEvenly(selected.newItems, maxExampleCount) {
			suggestion.Examples = append(suggestion.Examples, corpus.NewExcerpt(mentions[i].record, mentions[i].byteRange))
		}
		suggestions = append(suggestions, suggestion)
	}
	return suggestions
}

// findMentions returns, by text, every token sequence whose text equals that of a predicted span.
func findMentions(c *corpus.Corpus) map[string][]mention {
	const maxTokenCount = 5
	mentionsByName := map[string][]mention{}
	isFirstToken := map[string]bool{}
	entityByRange := make([]map[tokenize.Range]string, len(c.Records))
	for i, record := range c.Records {
		entityByRange[i] = map[tokenize.Range]string{}
		tokens := record.GetDocumentExample().Tokens
		for _, span := range record.Result.Spans {
			byteRange := corpus.GetSpanRange(c.Task, record, span)
			entityByRange[i][byteRange] = span.Label
			if len(span.Text) > 1 && strings.ContainsFunc(span.Text, tokenize.IsWordRune) {
				start, _ := tokenize.FindCoveringTokens(tokens, byteRange)
				isFirstToken[tokens[start].Text] = true
				mentionsByName[span.Text] = nil
			}
		}
	}
	for i, record := range c.Records {
		document := record.GetDocumentExample()
		for start, token := range document.Tokens {
			for end := start + 1; isFirstToken[token.Text] && end <= min(len(document.Tokens), start+maxTokenCount); end++ {
				byteRange := tokenize.Range{Start: token.Start, End: document.Tokens[end-1].End}
				name := document.Text[byteRange.Start:byteRange.End]
				if mentions, ok := mentionsByName[name]; ok {
					hasVote := slices.ContainsFunc(document.Spans, func(vote label.SpanVote) bool { return vote.Label > 0 && vote.Start < end && start < vote.End })
					mentionsByName[name] = append(mentions, mention{record: record, byteRange: byteRange, entity: entityByRange[i][byteRange], hasVote: hasVote})
				}
			}
		}
	}
	return mentionsByName
}

package hmm

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
)

// fitLexicon stores storableWords by name, and rare capitalized words in shared buckets. It omits identifiers.
func (m *FusedModel) fitLexicon(sequences []sequence, posteriors [][]float64, storableWords map[string]bool) {
	labelCount := m.getLabelCount()
	isEverCapitalized := map[string]bool{}
	countsByWord := map[string][]float64{}
	for i, input := range sequences {
		marginals := m.computeLabelMarginals(posteriors[i])
		// The first token is skipped: its capitalization is uninformative and causes false positive votes.
		for t := 1; t < len(input.tokens); t++ {
			word := input.tokens[t].Lower
			if infer.IsIdentifier(word) {
				continue
			}
			isEverCapitalized[word] = isEverCapitalized[word] || isCapitalized(&input.tokens[t])
			if countsByWord[word] == nil {
				countsByWord[word] = make([]float64, labelCount)
			}
			floats.Add(countsByWord[word], marginals[t*labelCount:][:labelCount])
		}
	}
	var rareWords []string
	for _, word := range slices.Sorted(maps.Keys(countsByWord)) {
		counts := countsByWord[word]
		if storableWords[word] {
			m.Words = append(m.Words, word)
			m.Lexicon = append(m.Lexicon, smoothCounts(counts)...)
		} else if isEverCapitalized[word] {
			rareWords = append(rareWords, word)
		}
	}
	rareCounts := make([]float64, rareBucketsPerWord*len(rareWords)*labelCount)
	for _, word := range rareWords {
		floats.Add(rareCounts[getRareBucket(word, len(rareCounts)/labelCount)*labelCount:][:labelCount], countsByWord[word])
	}
	for counts := range slices.Chunk(rareCounts, labelCount) {
		m.RareLexicon = append(m.RareLexicon, smoothCounts(counts)...)
	}
}

func smoothCounts(counts []float64) infer.Floats {
	floats.Scale(1/(floats.Sum(counts)+1), counts)
	return infer.ConvertToFloats(counts)
}

func getRareBucket(word string, rareBucketCount int) int {
	return int((hashString(word) * 0xbf58476d1ce4e5b9 >> 32) % uint64(rareBucketCount))
}

// getLabelFrequencies returns the lexicon row of word, or nil if it has none.
func (m *FusedModel) getLabelFrequencies(word string) []float32 {
	labelCount := m.getLabelCount()
	if wordIndex, ok := m.wordIndexes[word]; ok {
		return m.Lexicon[wordIndex*labelCount:][:labelCount]
	}
	if len(m.RareLexicon) < labelCount || infer.IsIdentifier(word) {
		return nil
	}
	return m.RareLexicon[getRareBucket(word, len(m.RareLexicon)/labelCount)*labelCount:][:labelCount]
}

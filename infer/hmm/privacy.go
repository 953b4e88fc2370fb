package hmm

import (
	"iter"
	"maps"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/tokenize"
)

// minTextCount is the number of distinct texts in which a word or a feature must occur to have a separate entry
// in a model file. The hash of a rarer one would permit a dictionary attack.
const minTextCount = 4

// findCommonKeys returns the keys that listKeys yields for at least minTextCount distinct texts.
func findCommonKeys[K comparable](examples []infer.Example, listKeys func([]tokenize.Token) iter.Seq[K]) map[K]bool {
	type occurrence struct{ textCount, lastTextNumber int }
	occurrences := map[K]occurrence{}
	isCommon := map[K]bool{}
	seenTexts := map[string]bool{}
	for _, example := range examples {
		if seenTexts[example.Text] {
			continue
		}
		seenTexts[example.Text] = true
		for key := range listKeys(example.Tokens) {
			if previous := occurrences[key]; previous.lastTextNumber < len(seenTexts) && previous.textCount < minTextCount {
				occurrences[key] = occurrence{textCount: previous.textCount + 1, lastTextNumber: len(seenTexts)}
				if previous.textCount+1 == minTextCount {
					isCommon[key] = true
				}
			}
		}
	}
	return isCommon
}

// findStorableWords returns the common words that are not identifiers.
func findStorableWords(examples []infer.Example) map[string]bool {
	return findCommonKeys(examples, func(tokens []tokenize.Token) iter.Seq[string] {
		return func(yield func(string) bool) {
			for _, token := range tokens {
				if !infer.IsIdentifier(token.Lower) && !yield(token.Lower) {
					return
				}
			}
		}
	})
}

// findStorableBuckets returns the sorted buckets of the common features. Of an identifier, only the shape is a feature.
func findStorableBuckets(examples []infer.Example) []uint32 {
	return slices.Sorted(maps.Keys(findCommonKeys(examples, func(tokens []tokenize.Token) iter.Seq[uint32] {
		return func(yield func(uint32) bool) {
			tokenFeaturizer := newFeaturizer(tokens)
			for t := range tokens {
				for template, bucket := range tokenFeaturizer.computeFeatures(t) {
					if !tokenFeaturizer.isIdentifierFeature(t, template) && !yield(bucket) {
						return
					}
				}
			}
		}
	})))
}

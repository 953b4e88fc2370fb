package fused

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/tokenize"
)

const (
	// minRecordCount is the number of distinct records in which a word must occur to be stored in a model file.
	// The hash of a rarer word would permit a dictionary attack. With 4 or 5, the TREC score decreases by 0.4 to 0.8 points on validation.
	minRecordCount = 3
	// minRepeatCount is the number of duplicate records from which a rare word counts as repeated.
	minRepeatCount                 = 10
	bucketsPerWord, maxBucketCount = 4, 256
)

// A wordKind determines whether the n-grams of a word may be stored.
type wordKind int

const (
	plainWord      wordKind = iota // storable if it is frequent
	shapeWord                      // digits or ASCII punctuation, which are always storable
	identifierWord                 // any other part of a token with a digit or '@', which is never storable
)

// visitWords calls visit with each word of text, in the order of visitNgrams.
func visitWords(text string, visit func(hash uint64, kind wordKind)) {
	for token := range strings.SplitSeq(tokenize.FoldText(text).Text, " ") {
		isIdentifier := strings.ContainsFunc(token, func(r rune) bool { return r == '@' || unicode.IsDigit(r) })
		for start := 0; start < len(token); {
			hash, end := hashWord(token, start)
			switch {
			case !strings.ContainsFunc(token[start:end], func(r rune) bool { return !unicode.IsDigit(r) && (r >= utf8.RuneSelf || unicode.IsLetter(r)) }):
				visit(hash, shapeWord)
			case isIdentifier:
				visit(hash, identifierWord)
			default:
				visit(hash, plainWord)
			}
			start = end
		}
	}
}

// wordFrequencies count the records in which each plain word occurs, by word hash.
type wordFrequencies map[uint64]struct{ recordCount, distinctRecordCount int }

// countWords treats records with the same set of plain words as duplicates, so copies that differ in letter
// case, punctuation, numbers or addresses count once.
func countWords(records []infer.Example) wordFrequencies {
	wordCounts := wordFrequencies{}
	seenFingerprints := map[uint64]bool{}
	var hashes []uint64
	for i := range records {
		hashes = hashes[:0]
		visitWords(records[i].Text, func(hash uint64, kind wordKind) {
			if kind == plainWord {
				hashes = append(hashes, hash)
			}
		})
		slices.Sort(hashes)
		hashes = slices.Compact(hashes)
		fingerprint := uint64(fnvOffsetBasis)
		for _, hash := range hashes {
			fingerprint = (fingerprint ^ hash) * fnvPrime
		}
		isDistinct := !seenFingerprints[fingerprint]
		seenFingerprints[fingerprint] = true
		for _, hash := range hashes {
			counts := wordCounts[hash]
			counts.recordCount++
			if isDistinct {
				counts.distinctRecordCount++
			}
			wordCounts[hash] = counts
		}
	}
	return wordCounts
}

// listStorableWords reports for each word of text whether it may be stored.
func (c wordFrequencies) listStorableWords(text string) (isStorable []bool) {
	visitWords(text, func(hash uint64, kind wordKind) {
		isStorable = append(isStorable, kind == shapeWord || kind == plainWord && c[hash].distinctRecordCount >= minRecordCount)
	})
	return isStorable
}

// selectBucketCount returns the number of buckets that the rare words share. It is 0 unless most of their
// occurrences are repeats, as in a stream of templates: in other text, the buckets would only add noise.
// The count is so low that any candidate word has a high probability of hashing to an occupied bucket.
func (c wordFrequencies) selectBucketCount() int {
	var rareWordCount, occurrenceCount, repeatCount int
	for _, counts := range c {
		if counts.distinctRecordCount < minRecordCount {
			rareWordCount++
			occurrenceCount += counts.recordCount
			if counts.recordCount >= minRepeatCount {
				repeatCount += counts.recordCount
			}
		}
	}
	if 2*repeatCount <= occurrenceCount {
		return 0
	}
	return min(maxBucketCount, bucketsPerWord*rareWordCount)
}

// removeNgrams removes the n-grams for which isRemoved is true from the vocabulary, and their weights from models.
// isRemoved must include the private n-grams.
func (f *featurizer) removeNgrams(isRemoved []bool, models ...*linearModel) {
	for _, model := range models {
		ngramWeights := deleteRows(model.getNgramWeights(), model.classCount, isRemoved)
		model.values = slices.Concat(model.getVectorWeights(), ngramWeights, model.getIntercept())
	}
	f.Ngrams = deleteRows(f.Ngrams, 1, isRemoved)
	f.IDF = deleteRows(f.IDF, 1, isRemoved)
	f.isPrivate = nil
	f.buildIndex()
}

// deleteRows returns a copy of the row-major matrix values without the rows for which isDeleted is true.
func deleteRows[T any](values []T, columnCount int, isDeleted []bool) (retained []T) {
	for row := range isDeleted {
		if !isDeleted[row] {
			retained = append(retained, values[row*columnCount:][:columnCount]...)
		}
	}
	return retained
}

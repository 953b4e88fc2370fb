package fused

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// A featurizer converts an example to the input features of a linearHead.
type featurizer struct {
	// Mean is the mean of the training vectors. It is empty without an encoder.
	Mean infer.Floats `json:"mean"`
	// Ngrams is the vocabulary, and IDF is the inverse document frequency of each entry.
	Ngrams []ngram      `json:"grams"`
	IDF    infer.Floats `json:"rarity"`
	// GroupNorms are the L2 norms of the n-gram groups. The norm is larger for a corpus of long texts, whose many
	// small feature values would otherwise be dominated by the sentence vector.
	GroupNorms [groupCount]float32 `json:"gains"`
	// BucketCount, if nonzero, is the number of buckets that the words outside the vocabulary share. A bucket is an entry of Ngrams.
	BucketCount int `json:"buckets,omitempty"`
	// MaskedCount is the number of final entries of Ngrams that only the supervised regression was trained on.
	// They do not change the values of the other features.
	MaskedCount int `json:"masked,omitempty"`

	ngramIndexes map[ngram]int32
	// isPrivate is indexed like Ngrams, and set only during fitting.
	isPrivate []bool
	// maskedIDF has the storable n-grams that leak a vote. It is set only during fitting.
	maskedIDF map[ngram]float32
}

// A feature is one entry of a sparse vector.
type feature struct {
	index int32
	value float32
}

func (f *featurizer) buildIndex() {
	f.ngramIndexes = make(map[ngram]int32, len(f.Ngrams))
	for i, hash := range f.Ngrams {
		f.ngramIndexes[hash] = int32(i)
	}
}

func (f *featurizer) checkFields(name string) error {
	if f.BucketCount < 0 || f.BucketCount > maxBucketCount {
		return fmt.Errorf("%s.buckets is %d, expected a value in [0, %d]", name, f.BucketCount, maxBucketCount)
	}
	if f.MaskedCount < 0 || f.MaskedCount > len(f.Ngrams) {
		return fmt.Errorf("%s.masked is %d, expected a value in [0, %d]", name, f.MaskedCount, len(f.Ngrams))
	}
	return infer.CheckLength(name+".rarity", len(f.IDF), len(f.Ngrams), "n-gram count")
}

func (f *featurizer) includesContext() bool { return f.GroupNorms[contextGroup] > 0 }

// extractNgramFeatures returns one normalized IDF feature per distinct vocabulary n-gram of example, in vocabulary order.
func (f *featurizer) extractNgramFeatures(example *infer.Example) []feature {
	var buffer [128]int32
	indexes := buffer[:0]
	for _, textSegment := range listSegments(example, f.includesContext()) {
		textSegment.visitNgrams(func(hash ngram, _ string, isUnigram bool) {
			index, isKnown := f.ngramIndexes[hash]
			if !isKnown && f.BucketCount > 0 && isUnigram {
				index, isKnown = f.ngramIndexes[hash.getBucket(f.BucketCount)]
			}
			if isKnown {
				indexes = append(indexes, index)
			}
		})
	}
	slices.Sort(indexes)
	indexes = slices.Compact(indexes)
	var squaredNorms [groupCount]float32
	features := make([]feature, 0, len(indexes))
	if f.MaskedCount == 0 {
		return f.appendFeatures(features, indexes, &squaredNorms)
	}
	unmaskedCount, _ := slices.BinarySearch(indexes, int32(len(f.Ngrams)-f.MaskedCount))
	features = f.appendFeatures(features, indexes[:unmaskedCount], &squaredNorms)
	return f.appendFeatures(features, indexes[unmaskedCount:], &squaredNorms)
}

// appendFeatures adds the n-grams at indexes to squaredNorms, and appends their features, normalized by the resulting norms.
func (f *featurizer) appendFeatures(features []feature, indexes []int32, squaredNorms *[groupCount]float32) []feature {
	for _, index := range indexes {
		squaredNorms[f.Ngrams[index].getGroup()] += f.IDF[index] * f.IDF[index]
	}
	var scales [groupCount]float32
	for group, squaredNorm := range squaredNorms {
		scales[group] = f.GroupNorms[group] / float32(math.Sqrt(float64(squaredNorm)))
	}
	for _, index := range indexes {
		features = append(features, feature{index, f.IDF[index] * scales[f.Ngrams[index].getGroup()]})
	}
	return features
}

// restoreMaskedNgrams appends the n-grams that leak a vote to the vocabulary, with zero weights in models.
// They distinguish the errors of an LF from its other matches.
func (f *featurizer) restoreMaskedNgrams(models ...*linearModel) {
	f.MaskedCount = len(f.maskedIDF)
	for _, hash := range slices.Sorted(maps.Keys(f.maskedIDF)) {
		f.Ngrams = append(f.Ngrams, hash)
		f.IDF = append(f.IDF, f.maskedIDF[hash])
	}
	for _, model := range models {
		model.values = slices.Insert(model.values, len(model.values)-model.classCount, make([]float64, f.MaskedCount*model.classCount)...)
	}
	f.buildIndex()
}

func centerVector(dst, vector, mean []float32) {
	copy(dst, vector)
	vec.AddScaledVector(dst, -1, mean)
}

// normalizeVector writes vector - mean, scaled to unit norm, to dst.
func normalizeVector(dst, vector, mean []float32) {
	centerVector(dst, vector, mean)
	infer.ScaleToUnitNorm(dst)
}

// fitFeaturizer builds a vocabulary of the n-grams that are frequent enough and do not leak a vote. Of those that wordCounts
// does not allow to be stored, it includes only the infrequent ones, until removeNgrams: during training they
// absorb the errors of the votes, and they are rare in new records.
func fitFeaturizer(examples []infer.Example, voters []infer.Voter, wordCounts wordFrequencies, dimensionCount int, includesContext bool) *featurizer {
	const typicalNgramCount = 30
	exampleCount := float64(len(examples))
	bucketCount := wordCounts.selectBucketCount()
	ngramsByRow, isStorable := listDistinctNgrams(examples, wordCounts, bucketCount, includesContext)
	frequencies := map[ngram]int32{}
	for _, hashes := range ngramsByRow {
		for _, hash := range hashes {
			frequencies[hash]++
		}
	}
	maps.DeleteFunc(frequencies, func(hash ngram, frequency int32) bool {
		return float64(frequency) < max(2, exampleCount/2000) || !isStorable[hash] && frequency >= minRepeatCount
	})
	unmaskedFrequencies := maps.Clone(frequencies)
	deleteLeakingNgrams(unmaskedFrequencies, ngramsByRow, voters)

	fitted := &featurizer{Mean: computeMeanVector(examples, dimensionCount), BucketCount: bucketCount, maskedIDF: map[ngram]float32{}}
	var occurrenceCounts [groupCount]int
	for _, hash := range slices.Sorted(maps.Keys(frequencies)) {
		idf := float32(1 + math.Log((exampleCount+1)/float64(frequencies[hash]+1)))
		if unmaskedFrequencies[hash] == 0 {
			if isStorable[hash] {
				fitted.maskedIDF[hash] = idf
			}
			continue
		}
		fitted.Ngrams = append(fitted.Ngrams, hash)
		fitted.isPrivate = append(fitted.isPrivate, !isStorable[hash])
		fitted.IDF = append(fitted.IDF, idf)
		occurrenceCounts[hash.getGroup()] += int(frequencies[hash])
	}
	fitted.GroupNorms[primaryGroup] = float32(max(1, math.Sqrt(float64(occurrenceCounts[primaryGroup])/exampleCount/typicalNgramCount)))
	if includesContext {
		fitted.GroupNorms[contextGroup] = 1
	}
	fitted.buildIndex()
	return fitted
}

func computeMeanVector(examples []infer.Example, dimensionCount int) infer.Floats {
	sums := make([]float64, dimensionCount)
	for i := range examples {
		for j := range sums {
			sums[j] += float64(examples[i].Vector[j])
		}
	}
	mean := make(infer.Floats, dimensionCount)
	for j, sum := range sums {
		mean[j] = float32(sum / float64(len(examples)))
	}
	return mean
}

// listDistinctNgrams returns the sorted, distinct n-grams and buckets of each example, and the set of those that may
// be stored: the buckets, and the n-grams with an occurrence that consists of storable words.
func listDistinctNgrams(examples []infer.Example, wordCounts wordFrequencies, bucketCount int, includesContext bool) ([][]ngram, map[ngram]bool) {
	ngramsByRow := make([][]ngram, len(examples))
	isStorable := map[ngram]bool{}
	var hashes []ngram
	for i := range examples {
		hashes = hashes[:0]
		for _, textSegment := range listSegments(&examples[i], includesContext) {
			storableWords := wordCounts.listStorableWords(textSegment.text)
			isPreviousStorable, isCurrentStorable := true, true
			textSegment.visitNgrams(func(hash ngram, _ string, isUnigram bool) {
				if isUnigram {
					isPreviousStorable, isCurrentStorable = isCurrentStorable, storableWords[0]
					storableWords = storableWords[1:]
				}
				if isCurrentStorable && (isUnigram || isPreviousStorable) {
					isStorable[hash] = true
				} else if isUnigram && bucketCount > 0 {
					hash = hash.getBucket(bucketCount)
					isStorable[hash] = true
				}
				hashes = append(hashes, hash)
				if !isUnigram {
					isPreviousStorable = true // the end marker's bigram has only the current word
				}
			})
		}
		slices.Sort(hashes)
		ngramsByRow[i] = slices.Clone(slices.Compact(hashes))
	}
	return ngramsByRow, isStorable
}

// deleteLeakingNgrams removes from frequencies the n-grams that almost always co-occur with one voter.
// With them, the model would only reproduce the LFs and would not generalize to uncovered records.
func deleteLeakingNgrams(frequencies map[ngram]int32, ngramsByRow [][]ngram, voters []infer.Voter) {
	rowCount := float64(len(ngramsByRow))
	for _, voter := range voters {
		matchCount := float64(len(voter.RowIndexes))
		cooccurrenceCounts := map[ngram]float64{}
		for _, row := range voter.RowIndexes {
			for _, hash := range ngramsByRow[row] {
				if frequencies[hash] > 0 {
					cooccurrenceCounts[hash]++
				}
			}
		}
		for hash, count := range cooccurrenceCounts {
			if count >= max(5, 0.1*matchCount) && count >= (0.8+0.2*matchCount/rowCount)*float64(frequencies[hash]) {
				delete(frequencies, hash)
			}
		}
	}
}

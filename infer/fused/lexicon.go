package fused

import (
	"maps"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// A wordLexicon contains the encoder's vector of each vocabulary word. It allows the student to score words that are
// rare in the training text or absent from it.
type wordLexicon struct {
	*featurizer
	// vectors has one centered unit vector per entry of Ngrams, row-major.
	vectors []float32
	// rowFeatures are the lexicon features of each training example.
	rowFeatures [][]feature
}

// newWordLexicon builds the lexicon of words, which are ordered by descending frequency.
func newWordLexicon(words, examples []infer.Example) *wordLexicon {
	segmentName := listSegments(&examples[0], false)[0].name
	dimensionCount := len(words[0].Vector)
	mean := make([]float32, dimensionCount)
	wordVectors := map[ngram][]float32{}
	for _, word := range slices.Backward(words) { // reversed, so that the most frequent of words with equal hashes is retained
		vec.AddScaledVector(mean, 1/float32(len(words)), word.Vector)
		var hashes []ngram
		segment{name: segmentName, text: word.Text}.visitNgrams(func(hash ngram, _ string, _ bool) { hashes = append(hashes, hash) })
		if len(hashes) == 2 { // a single word has its unigram and its bigram with startMarker
			wordVectors[hashes[0]] = word.Vector
		}
	}
	lexicon := &wordLexicon{
		featurizer: &featurizer{
			Ngrams:     slices.Sorted(maps.Keys(wordVectors)),
			IDF:        slices.Repeat(infer.Floats{1}, len(wordVectors)),
			GroupNorms: [groupCount]float32{primaryGroup: 1},
		},
		vectors: make([]float32, len(wordVectors)*dimensionCount),
	}
	for i, hash := range lexicon.Ngrams {
		normalizeVector(lexicon.vectors[i*dimensionCount:][:dimensionCount], wordVectors[hash], mean)
	}
	lexicon.buildIndex()
	for i := range examples {
		lexicon.rowFeatures = append(lexicon.rowFeatures, lexicon.extractNgramFeatures(&examples[i]))
	}
	return lexicon
}

// computeWordScores returns the class scores of each word under the vector weights of model, row-major.
func (l *wordLexicon) computeWordScores(model linearModel) []float32 {
	scores := make([]float32, len(l.Ngrams)*model.classCount)
	weights := infer.ConvertToFloats(model.getVectorWeights())
	vec.AddProduct(vec.NewMatrix(scores, model.classCount), vec.NewMatrix(l.vectors, model.dimensionCount), vec.NewMatrix(weights, model.classCount))
	return scores
}

package tokenize

import (
	"bytes"
	"encoding/gob"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/jdkato/prose/v2"
)

func decodeAsset(name string, target any) error {
	data, err := prose.Asset("model/AveragedPerceptron/" + name)
	if err != nil {
		return err
	}
	return gob.NewDecoder(bytes.NewReader(data)).Decode(target)
}

// loadTagger converts the weights that are embedded in prose v2 to lookup tables.
func loadTagger() (*tagger, error) {
	var featureWeights map[string]map[string]float64
	var lexicon map[string]string
	if err := errors.Join(decodeAsset("weights.gob", &featureWeights), decodeAsset("tags.gob", &lexicon)); err != nil {
		return nil, err
	}
	t := &tagger{
		tagNames: append(ListPOSTags(), "-START-", "-START2-"),
		tagIDs:   map[string]int{},
		words:    map[string]*wordFeatures{"": {}}, // the empty key is the entry for all unknown keys
		suffixes: map[string]*suffixFeatures{"": {}},
	}
	for id, name := range t.tagNames {
		t.tagIDs[name] = id
	}
	for word, tag := range lexicon {
		features := getOrCreateEntry(t.words, canonicalizeWord(&Token{Text: word, Lower: FoldText(word).Text}))
		features.lexiconTags = append(features.lexiconTags, lexiconTag{word, t.tagIDs[tag]})
	}
	for feature, weights := range featureWeights {
		t.addLexicalFeature(feature, t.quantizeWeights(weights))
	}
	for word, features := range t.words {
		features.suffix = t.getSuffixFeatures(word)
	}
	for i, word := range []string{"-START-", "-START2-", "-END-", "-END2-"} {
		t.padding[i] = t.getTokenFeatures(word)
	}
	t.precomputeHistoryScores(featureWeights)
	return t, nil
}

// precomputeHistoryScores sums the bias and the features of the two previous tags, for every pair of tags.
func (t *tagger) precomputeHistoryScores(featureWeights map[string]map[string]float64) {
	var bias tagScores
	for tagID := range bias {
		bias[tagID] = math.MinInt32/2 + tagIDMask - int32(tagID) // a tag without a bias weight is never predicted
	}
	for _, weight := range t.quantizeWeights(featureWeights["bias"]) {
		bias[weight.tagID] = weight.value + tagIDMask - weight.tagID
	}
	for i, previousTag := range t.tagNames {
		for j, secondPreviousTag := range t.tagNames {
			t.historyScores[i][j] = bias
			for _, feature := range []string{"i-1 tag " + previousTag, "i-2 tag " + secondPreviousTag, "i tag+i-2 tag " + previousTag + " " + secondPreviousTag} {
				t.historyScores[i][j].addWeights(t.quantizeWeights(featureWeights[feature]))
			}
		}
	}
}

// quantizeWeights converts weights to the fixed-point format of tagScores.
func (t *tagger) quantizeWeights(weightsByTag map[string]float64) sparseWeights {
	weights := make(sparseWeights, 0, len(weightsByTag))
	for tag, value := range weightsByTag {
		weights = append(weights, tagWeight{int32(t.tagIDs[tag]), int32(math.Round(value*1000)) << tagIDBits})
	}
	return weights
}

// addLexicalFeature stores the weights of a feature that depends on a word, such as "i+1 suffix ing". It ignores other features.
func (t *tagger) addLexicalFeature(feature string, weights sparseWeights) {
	position, remainder, _ := strings.Cut(feature, " ")
	template, value, _ := strings.Cut(remainder, " ")
	windowIndex := slices.Index([]string{"i-2", "i-1", "i", "i+1", "i+2"}, position)
	switch {
	case template == "word":
		getOrCreateEntry(t.words, value).byWindowIndex[windowIndex] = weights
	case template == "suffix":
		getOrCreateEntry(t.suffixes, value)[windowIndex-1] = weights
	case template == "pref1":
		t.firstByteWeights[byte([]rune(value)[0])] = weights
	case template == "tag+i" && position == "i-1":
		tag, word, _ := strings.Cut(strings.TrimPrefix(value, "word "), " ")
		features := getOrCreateEntry(t.words, word)
		features.byPreviousTag = append(features.byPreviousTag, previousTagWeights{t.tagIDs[tag], weights})
	}
}

func getOrCreateEntry[T any](table map[string]*T, key string) *T {
	if table[key] == nil {
		table[key] = new(T)
	}
	return table[key]
}

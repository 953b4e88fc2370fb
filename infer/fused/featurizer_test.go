package fused

import (
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

func TestHashWord_MatchesFNV1a(t *testing.T) {
	for text, word := range map[string]string{"refund now": "refund", "a12, b": "a00", "?!": "?"} {
		reference := fnv.New64a()
		reference.Write([]byte(word))
		if actual, end := hashWord(text, 0); actual != reference.Sum64() || end != len(word) {
			t.Errorf("hashWord(%q) = %x, %d, expected %x, %d", text, actual, end, reference.Sum64(), len(word))
		}
	}
}

func TestFeaturizer_SeparatesTheSegmentsOfAPair(t *testing.T) {
	example := &infer.Example{Text: "Ada met Ada", IsPairTask: true, Pair: &[2]tokenize.Range{{Start: 8, End: 11}, {Start: 0, End: 3}}}
	for contextNorm, expected := range [][]string{{"between: met"}, {"before", "between: met", "first: ada", "in reverse order", "second: ada"}} {
		source := &featurizer{GroupNorms: [groupCount]float32{1, float32(contextNorm)}}
		if actual := slices.Compact(slices.Sorted(maps.Values(source.mapNgramsToText(example)))); !slices.Equal(actual, expected) {
			t.Errorf("n-grams = %q, expected %q", actual, expected)
		}
	}
}

// The expected values are the smoothed IDF, 1 + log((n+1)/(df+1)), with L2 normalization.
func TestFeaturizer_ExcludesRareAndLeakingNgramsAndWeightsByIDF(t *testing.T) {
	examples := slices.Concat(
		slices.Repeat([]infer.Example{{Text: "refund invoice", Votes: []label.Vote{{}}}}, 5),
		slices.Repeat([]infer.Example{{Text: "my invoice"}}, 4),
		[]infer.Example{{Text: "unique"}})
	var records []infer.Example // makes every word storable
	for _, word := range []string{"a", "b", "c", "d", "e"} {
		records = append(records, infer.Example{Text: "refund invoice my unique " + word})
	}
	fitted := fitFeaturizer(examples, infer.ListVoters(examples), countWords(records), 0, false)
	query := &infer.Example{Text: "unique Refund INVOICE invoice my"}
	texts := fitted.mapNgramsToText(query)
	actual := map[string]float64{}
	for _, entry := range fitted.extractNgramFeatures(query) {
		actual[texts[fitted.Ngrams[entry.index]]] += float64(entry.value)
	}
	a, b := 1+math.Log(11./10), 1+math.Log(11./5)
	expected := map[string]float64{"invoice": a / math.Hypot(a, b), "my": b / math.Hypot(a, b)}
	if !maps.EqualFunc(actual, expected, func(x, y float64) bool { return math.Abs(x-y) < 1e-6 }) {
		t.Errorf("features = %v, expected %v", actual, expected)
	}
}

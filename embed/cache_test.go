package embed_test

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestCachedEncoder_DeduplicatesAndEvicts(t *testing.T) {
	uncached, _ := newRecordingEncoder(t)
	inner, backend := newRecordingEncoder(t)
	cached := embed.NewCachedEncoder(inner, 3)
	for _, step := range []struct {
		keys              string
		expectedMissCount int
	}{{"ababa", 2}, {"ba", 0}, {"cdefgh", 6}, {"a", 1}, {"ahb", 1}} {
		var texts []string
		for _, key := range step.keys { // each key has a distinct vector
			texts = append(texts, "outage"+strings.Repeat(" refund", int(key-'a')))
		}
		backend.batchSizes = nil
		if actual, expected := embedTexts(t, cached, texts...), embedTexts(t, uncached, texts...); !reflect.DeepEqual(actual, expected) {
			t.Fatalf("%s: embeddings are %v, expected %v", step.keys, actual, expected)
		}
		missCount := 0
		for _, size := range backend.batchSizes {
			missCount += size
		}
		if missCount != step.expectedMissCount {
			t.Errorf("%s: %d cache misses, expected %d", step.keys, missCount, step.expectedMissCount)
		}
	}
}

func TestCachedEncoder_DoesNotCacheErrors(t *testing.T) {
	inner, backend := newRecordingEncoder(t)
	cached := embed.NewCachedEncoder(inner, 3)
	backend.err = errors.New("out of memory")
	_, err := cached.EmbedTexts(t.Context(), "outage")
	testutil.AssertErrorContains(t, err, "out of memory")
	backend.err = nil
	if actual := embedTexts(t, cached, "outage")[0].Vector; !reflect.DeepEqual(actual, []float32{0, 1}) {
		t.Errorf("vector after a retry is %v, expected [0 1]", actual)
	}
}

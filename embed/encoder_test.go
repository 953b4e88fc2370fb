package embed_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/subword"
	"github.com/weakstream/weakstream/internal/testutil"
)

// A recordingBackend records the calls to a lookupBackend, and can override its result.
type recordingBackend struct {
	lookupBackend
	batchSizes []int
	isClosed   bool
	result     [][]float32
	err        error
}

func (b *recordingBackend) RunBatch(ctx context.Context, batch []embed.Encoding) ([][]float32, error) {
	b.batchSizes = append(b.batchSizes, len(batch))
	if b.result != nil || b.err != nil {
		return b.result, b.err
	}
	return b.lookupBackend.RunBatch(ctx, batch)
}

func (b *recordingBackend) Close() error {
	b.isClosed = true
	return nil
}

func newTokenizer(t *testing.T) embed.Tokenizer {
	tokenizer, err := subword.NewWordPiece([]byte(tokenizerJSON))
	testutil.RequireNoError(t, err)
	return tokenizer
}

func newRecordingEncoder(t *testing.T) (embed.Encoder, *recordingBackend) {
	backend := &recordingBackend{lookupBackend: newLookupBackend()}
	encoder, err := embed.NewEncoder(newTokenizer(t), backend, embed.Identity{GraphSHA256: "graph", TokenizerSHA256: "tokenizer"})
	testutil.RequireNoError(t, err)
	backend.batchSizes = nil // exclude the probe
	return encoder, backend
}

func embedTexts(t *testing.T, encoder embed.Encoder, texts ...string) []embed.Embedding {
	t.Helper()
	embeddings, err := encoder.EmbedTexts(t.Context(), texts...)
	testutil.RequireNoError(t, err)
	return embeddings
}

func TestEncoder_PreservesOrderAcrossBatches(t *testing.T) {
	encoder, backend := newRecordingEncoder(t)
	// The token counts are 256, 3 and 256, which completes a batch of at least 384, and then 2 and 3.
	actual := embedTexts(t, encoder, strings.Repeat("refund ", 254)+"outage", "outage", strings.Repeat("outage ", 254), "", "refund")
	expected := []embed.Embedding{
		{Vector: []float32{1, 0}, Truncated: true}, {Vector: []float32{0, 1}}, {Vector: []float32{0, 1}}, {Vector: []float32{0, 0}}, {Vector: []float32{1, 0}},
	}
	isClose := func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }
	if !slices.EqualFunc(actual, expected, func(a, b embed.Embedding) bool {
		return a.Truncated == b.Truncated && slices.EqualFunc(a.Vector, b.Vector, isClose)
	}) {
		t.Errorf("embeddings are %v, expected %v", actual, expected)
	}
	if !slices.Equal(backend.batchSizes, []int{3, 2}) {
		t.Errorf("batch sizes are %v, expected [3 2]", backend.batchSizes)
	}
}

func TestEncoder_DelegatesToTokenizerAndBackend(t *testing.T) {
	encoder, backend := newRecordingEncoder(t)
	testutil.RequireNoError(t, encoder.Close())
	actual := []any{encoder.GetIdentity(), encoder.GetPlatform(), encoder.ListWords(), backend.isClosed}
	expected := []any{embed.Identity{GraphSHA256: "graph", TokenizerSHA256: "tokenizer", Dimensions: 2}, "lookup", []string{"refund", "outage"}, true}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("identity, platform, words and isClosed are %v, expected %v", actual, expected)
	}
}

func TestEncoder_ReturnsContextError(t *testing.T) {
	encoder, backend := newRecordingEncoder(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := encoder.EmbedTexts(ctx, "refund"); !errors.Is(err, context.Canceled) || len(backend.batchSizes) > 0 {
		t.Errorf("error is %v after %d batches, expected context.Canceled after 0", err, len(backend.batchSizes))
	}
}

func TestNewEncoder_RejectsAndClosesInvalidBackend(t *testing.T) {
	for expected, backend := range map[string]*recordingBackend{
		"out of memory":                      {err: errors.New("out of memory")},
		"2 matrices, expected 1":             {result: [][]float32{{1, 2}, {1, 2}}},
		"length 3, expected a multiple of 2": {result: [][]float32{{1, 2, 3}}},
		"contains NaN":                       {result: [][]float32{{1, float32(math.NaN())}}},
	} {
		backend.lookupBackend = newLookupBackend()
		_, err := embed.NewEncoder(newTokenizer(t), backend, embed.Identity{})
		testutil.AssertErrorContains(t, err, expected)
		if !backend.isClosed {
			t.Errorf("%s: back end was not closed", expected)
		}
	}
}

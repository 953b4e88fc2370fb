//go:build cgo

package onnx

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/embedtest"
)

func resolveRuntime(t testing.TB) string {
	t.Helper()
	libraryPath, err := download.Client{}.ResolveRuntime(t.Context())
	testutil.RequireNoError(t, err)
	return libraryPath
}

// openEncoder joins the graph at graphPath with the default tokenizer, and also returns the session count.
func openEncoder(t testing.TB, graphPath string) (encoder embed.Encoder, layerCount int) {
	t.Helper()
	opened, err := OpenBackend(resolveRuntime(t), graphPath, "last_hidden_state")
	testutil.RequireNoError(t, err)
	encoder, err = embed.NewEncoder(embedtest.LoadDefaultTokenizer(t), opened, embed.Identity{})
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, encoder.Close()) })
	return encoder, len(opened.(*backend).layers)
}

func embedTexts(t testing.TB, encoder embed.Encoder, texts ...string) []embed.Embedding {
	t.Helper()
	embeddings, err := encoder.EmbedTexts(t.Context(), texts...)
	testutil.RequireNoError(t, err)
	return embeddings
}

func TestBackend_MatchesPythonInAnyBatchAndConcurrently(t *testing.T) {
	encoder, _ := openEncoder(t, embedtest.ResolveDefaultFile(t, download.QuantizedGraphFile))
	var texts []string
	var unbatched []embed.Embedding
	for _, expected := range embedtest.ReadReferences(t)[:embedtest.VectorReferenceCount] {
		actual := embedTexts(t, encoder, expected.Text)[0]
		cosine := 0.0
		for i, value := range expected.Vector {
			cosine += float64(value * actual.Vector[i])
		}
		if !(math.Abs(cosine-1) <= 0.001) || actual.Truncated != expected.Truncated {
			t.Errorf("%.40q: cosine is %v and Truncated is %v, expected 1 and %v", expected.Text, cosine, actual.Truncated, expected.Truncated)
		}
		texts = append(texts, expected.Text)
		unbatched = append(unbatched, actual)
	}
	var waitGroup sync.WaitGroup
	for start := range texts {
		waitGroup.Go(func() {
			batched, err := encoder.EmbedTexts(t.Context(), slices.Concat(texts[start:], texts)...)
			if err != nil || !reflect.DeepEqual(batched, slices.Concat(unbatched[start:], unbatched)) {
				t.Errorf("batch starting at text %d differs from the unbatched embeddings (error %v)", start, err)
			}
		})
	}
	waitGroup.Wait()
}

// writeWithExternalWeights copies a model with one matrix in a separate file, and returns the path of the copy.
func writeWithExternalWeights(t *testing.T, graphPath string) string {
	directory := t.TempDir()
	graphData, weights := embedtest.ExtractWeights(t, testutil.ReadFile(t, graphPath), 384*384)
	testutil.WriteFile(t, directory, embedtest.ExternalFile, weights)
	return testutil.WriteFile(t, directory, "model.onnx", graphData)
}

func TestBackend_SplitGraphMatchesUnsplitGraph(t *testing.T) {
	graphPath := embedtest.ResolveDefaultFile(t, download.QuantizedGraphFile)
	split, splitLayerCount := openEncoder(t, graphPath)
	unsplit, unsplitLayerCount := openEncoder(t, writeWithExternalWeights(t, graphPath))
	if splitLayerCount != 6 || unsplitLayerCount != 1 { // all-MiniLM-L6-v2 has 6 transformer layers
		t.Fatalf("layer counts are %d and %d, expected 6 and 1", splitLayerCount, unsplitLayerCount)
	}
	var texts []string
	for _, reference := range embedtest.ReadReferences(t)[:40] {
		texts = append(texts, reference.Text)
	}
	if !reflect.DeepEqual(embedTexts(t, split, texts...), embedTexts(t, unsplit, texts...)) {
		t.Error("vectors of the split graph differ from those of the unsplit graph")
	}
}

func TestOpenBackend_RejectsInvalidGraph(t *testing.T) {
	for data, expected := range map[string]string{"invalid": "truncated or invalid", "": "graph has no output"} {
		_, err := OpenBackend(resolveRuntime(t), testutil.WriteFile(t, t.TempDir(), "model.onnx", data), "last_hidden_state")
		testutil.AssertErrorContains(t, err, "model.onnx is not a valid ONNX file", expected)
	}
}

func BenchmarkEncoder(b *testing.B) {
	encoder, _ := openEncoder(b, embedtest.ResolveDefaultFile(b, download.QuantizedGraphFile))
	for _, textCount := range []int{1, 16} {
		b.Run(fmt.Sprint(textCount, "texts"), func(b *testing.B) {
			texts := slices.Repeat([]string{"Sunday afternoon walking by the harbor in the sun with two old friends and a very tired dog"}, textCount)
			for b.Loop() {
				embedTexts(b, encoder, texts...)
			}
		})
	}
}

//go:build !cgo

package model

import (
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestOpenEncoder_NamesCgoForONNXRuntime(t *testing.T) {
	directory := writeEncoderDirectory(t, map[string]string{"tokenizer.json": testTokenizer, "model.onnx": readTestGraph(t, "unsupported-relu")})
	for _, backendName := range []string{AutoBackend, ONNXRuntimeBackend} {
		_, err := newResources(t, backendName).OpenEncoder(t.Context(), directory, embed.AllLayers)
		testutil.AssertErrorContains(t, err, "CGO_ENABLED=1")
	}
}

//go:build cgo

package model

import (
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/embedtest"
)

func TestOpenStoredEncoder_RunsSameLayersOnOtherBackend(t *testing.T) {
	directory := writeEncoderDirectory(t, getTestEncoderFiles(t, nil))
	for _, layerCount := range []int{0, 1, 2, embed.AllLayers} {
		fitted := requireEncoder(t, newResources(t, GoBackend), directory, layerCount)
		served, err := newResources(t, ONNXRuntimeBackend).acquireStoredEncoder(t.Context(), "tiny.model", fitted.GetManifestEntry())
		testutil.RequireNoError(t, err)
		testutil.AssertContains(t, served.installation.Runtime, "onnxruntime")
		cosine, actual := float32(0), embedText(t, served)
		for i, value := range embedText(t, fitted) {
			cosine += value * actual[i]
		}
		if !(cosine >= 0.995) {
			t.Errorf("%d layers: cosine is %v, expected at least 0.995", layerCount, cosine)
		}
	}
}

func TestOpenEncoder_RunsOtherGraphsOnONNXRuntime(t *testing.T) {
	directory := writeEncoderDirectory(t, map[string]string{"tokenizer.json": testTokenizer, "model.onnx": readTestGraph(t, "unsupported-relu")})
	resources := newResources(t, AutoBackend)
	testutil.AssertEqual(t, "back end", requireEncoder(t, resources, directory, embed.AllLayers).installation.Backend, ONNXRuntimeBackend)
	_, err := resources.OpenEncoder(t.Context(), directory, 1)
	testutil.AssertErrorContains(t, err, "only a float BERT graph")
}

func TestOpenStoredEncoder_KeepsGraphSettingsAndBackendOfLegacyModel(t *testing.T) {
	files := getTestEncoderFiles(t, map[string]string{download.QuantizedGraphFile: readTestGraph(t, "bert-sdpa")})
	embedtest.StartHub(t, files)
	current := requireEncoder(t, newResources(t, GoBackend), testEncoderName, embed.AllLayers).GetIdentity()
	legacy := embed.Identity{GraphSHA256: current.GraphSHA256, TokenizerSHA256: current.TokenizerSHA256, Dimensions: current.Dimensions}
	served, err := newResources(t, AutoBackend).acquireStoredEncoder(t.Context(), "tiny.model", &modelfile.Encoder{Name: testEncoderName, Identity: legacy})
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "back end and graph", []string{served.installation.Backend, served.graphFile}, []string{ONNXRuntimeBackend, "onnx/model.onnx"})
	testutil.AssertEqual(t, "settings", served.GetIdentity().Settings, embed.Settings{})
}

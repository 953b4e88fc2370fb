package model

import (
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/onnx"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/embedtest"
)

const (
	testEncoderName = "acme/tiny"
	testTokenizer   = `{"normalizer": {"type": "BertNormalizer"}, "model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##",
		"vocab": {"[UNK]": 4, "[CLS]": 2, "[SEP]": 3, "refund": 5, "outage": 6, "the": 7, "a": 8}}}`
	tinyMatrixBytes = 16 * 16 * 4
)

// readTestGraph returns a graph with random weights, 16 dimensions, 2 layers and 40 positions.
func readTestGraph(t *testing.T, name string) string {
	return testutil.ReadFile(t, "../../embed/bert/testdata/"+name+".onnx")
}

// getTestEncoderFiles returns the files of an encoder with external weights, with overrides applied.
func getTestEncoderFiles(t *testing.T, overrides map[string]string) map[string]string {
	graphData, weights := embedtest.ExtractWeights(t, readTestGraph(t, "bert-eager"), tinyMatrixBytes)
	files := map[string]string{
		"tokenizer.json": testTokenizer, "onnx/model.onnx": graphData, "onnx/" + embedtest.ExternalFile: weights,
		"1_Pooling/config.json": `{"pooling_mode": "cls"}`, "sentence_bert_config.json": `{"max_seq_length": 32}`,
	}
	maps.Copy(files, overrides)
	return files
}

func writeEncoderDirectory(t *testing.T, files map[string]string) string {
	directory := t.TempDir()
	for relativePath, content := range files {
		testutil.WriteFile(t, directory, relativePath, content)
	}
	return directory
}

func newResources(t *testing.T, backendName string) *Resources {
	resources := &Resources{EncoderBackend: backendName}
	t.Cleanup(func() { testutil.RequireNoError(t, resources.Close()) })
	return resources
}

func requireEncoder(t *testing.T, resources *Resources, name string, layerCount int) *Encoder {
	t.Helper()
	encoder, err := resources.OpenEncoder(t.Context(), name, layerCount)
	testutil.RequireNoError(t, err)
	return encoder
}

func embedText(t *testing.T, encoder embed.Encoder) []float32 {
	t.Helper()
	embeddings, err := encoder.EmbedTexts(t.Context(), "refund the outage")
	testutil.RequireNoError(t, err)
	return embeddings[0].Vector
}

func TestInstallEncoder_FetchesRecordedCommitAndFiles(t *testing.T) {
	hub := embedtest.StartHub(t, getTestEncoderFiles(t, map[string]string{download.QuantizedGraphFile: "unused"}))
	fitted := requireEncoder(t, newResources(t, GoBackend), testEncoderName, embed.AllLayers)
	entry := fitted.GetManifestEntry()
	testutil.AssertEqual(t, "source", []string{entry.Name, entry.Revision, entry.GraphFile}, []string{testEncoderName, embedtest.HubCommit, "onnx/model.onnx"})
	testutil.AssertEqual(t, "settings", entry.Settings, embed.Settings{Pooling: embed.CLSPooling, MaxLength: 32})
	file, err := modelfile.NewFile(modelfile.Manifest{Encoder: entry}, nil)
	testutil.RequireNoError(t, err)
	modelPath := filepath.Join(t.TempDir(), "tiny.model")
	testutil.RequireNoError(t, file.SaveFile(modelPath))

	hub.PushCommit(map[string]string{"tokenizer.json": testTokenizer, "onnx/model.onnx": readTestGraph(t, "bert-sdpa")})
	hub.TakeRequests()
	t.Setenv("HF_HOME", t.TempDir())
	installation, err := newResources(t, GoBackend).InstallEncoder(t.Context(), modelPath)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "requests", hub.TakeRequests(), []string{"tokenizer.json", "onnx/model.onnx", "onnx/model.onnx_data"})
	daemon := newResources(t, GoBackend)
	daemon.Downloader.Offline = true
	served, err := daemon.openStoredEncoder(t.Context(), modelPath, entry)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "vector", embedText(t, served), embedText(t, fitted))

	testutil.WriteFile(t, filepath.Dir(installation.Graph), embedtest.ExternalFile, strings.Repeat("\x00", tinyMatrixBytes))
	_, err = newResources(t, GoBackend).InstallEncoder(t.Context(), modelPath)
	testutil.AssertErrorContains(t, err, "differs", "external weights")
}

func TestOpenEncoder_RejectsUnsupportedEncoderBeforeFetchingGraph(t *testing.T) {
	for expected, overrides := range map[string]map[string]string{
		"WordLevel": {"tokenizer.json": `{"model": {"type": "WordLevel"}}`},
		"Dense":     {"modules.json": `[{"type": "sentence_transformers.models.Dense"}]`},
	} {
		hub := embedtest.StartHub(t, getTestEncoderFiles(t, overrides))
		_, err := newResources(t, AutoBackend).OpenEncoder(t.Context(), testEncoderName, embed.AllLayers)
		testutil.AssertErrorContains(t, err, expected)
		if requests := hub.TakeRequests(); slices.Contains(requests, "onnx/model.onnx") {
			t.Errorf("%s: requests are %q, expected no graph", expected, requests)
		}
	}
}

func TestOpenEncoder_DoesNotCacheErrorPage(t *testing.T) {
	files := getTestEncoderFiles(t, nil)
	hub := embedtest.StartHub(t, files)
	for _, damagedFile := range []string{"tokenizer.json", "onnx/model.onnx", "onnx/" + embedtest.ExternalFile} {
		hub.Intercept = func(writer http.ResponseWriter, _ *http.Request, relativePath string) bool {
			if relativePath == damagedFile {
				writer.Header().Del("X-Linked-Etag")
				_, _ = io.WriteString(writer, "<html>Sign in</html>")
			}
			return relativePath == damagedFile
		}
		_, err := newResources(t, GoBackend).OpenEncoder(t.Context(), testEncoderName, embed.AllLayers)
		testutil.AssertErrorContains(t, err, damagedFile, "text/html", "discarded")
	}
	hub.Intercept = nil
	requireEncoder(t, newResources(t, GoBackend), testEncoderName, embed.AllLayers)
}

func TestOpenEncoder_NamesInvalidInput(t *testing.T) {
	for expected, graphData := range map[string]string{
		"model.onnx is not a valid ONNX file": "invalid",
		`outputs ["classifier_logits"]`:       strings.ReplaceAll(readTestGraph(t, "bert-eager"), "last_hidden_state", "classifier_logits"),
		"requires ONNX Runtime":               readTestGraph(t, "unsupported-relu"),
	} {
		directory := writeEncoderDirectory(t, map[string]string{"tokenizer.json": testTokenizer, "model.onnx": graphData})
		_, err := newResources(t, GoBackend).OpenEncoder(t.Context(), directory, embed.AllLayers)
		testutil.AssertErrorContains(t, err, expected)
	}
	directory := writeEncoderDirectory(t, map[string]string{"tokenizer.json": testTokenizer})
	_, err := newResources(t, GoBackend).OpenEncoder(t.Context(), directory, embed.AllLayers)
	testutil.AssertErrorContains(t, err, directory, "missing file onnx/model.onnx or model.onnx")
	_, err = newResources(t, "gpu").OpenEncoder(t.Context(), directory, embed.AllLayers)
	testutil.AssertErrorContains(t, err, `back end "gpu"`)
}

func TestOpenTaskEncoder_AppliesTaskSettings(t *testing.T) {
	resources := newResources(t, GoBackend)
	resources.EncoderOverride = writeEncoderDirectory(t, getTestEncoderFiles(t, map[string]string{
		"config_sentence_transformers.json": `{"prompts": {"query": "a "}, "default_prompt_name": "query"}`,
	}))
	for expected, keys := range map[embed.Settings]task.Model{
		{Pooling: embed.CLSPooling, MaxLength: 32, Prefix: "a "}:        {}, // the default layer count is not for this encoder
		{Pooling: embed.CLSPooling, MaxLength: 32}:                      {EncoderPrefix: new("")},
		{Layers: embed.NewLayerLimit(0), MaxLength: 32, Prefix: "the "}: {EncoderLayers: new(0), EncoderPrefix: new("the ")},
	} {
		encoder, err := resources.OpenTaskEncoder(t.Context(), &task.Task{Model: keys}, 1)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, "settings", encoder.GetIdentity().Settings, expected)
		testutil.AssertEqual(t, "name", encoder.GetManifestEntry().Name, resources.EncoderOverride)
	}
}

func TestOpenTaskEncoder_LoadsFirstLayersOfDefaultEncoder(t *testing.T) {
	encoder, err := newResources(t, GoBackend).OpenTaskEncoder(t.Context(), &task.Task{}, 0)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "identity", encoder.GetIdentity(), embed.Identity{ // the checksums are the output of sha256sum
		GraphSHA256:     "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
		TokenizerSHA256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
		Dimensions:      384, Settings: embed.Settings{Layers: embed.NewLayerLimit(0)},
	})
}

func TestMinRuntimeVersion_IsEqualInDownloadAndBackend(t *testing.T) {
	if download.MinRuntimeVersion != onnx.MinRuntimeVersion {
		t.Errorf("download.MinRuntimeVersion is %s, expected %s (onnx.MinRuntimeVersion)", download.MinRuntimeVersion, onnx.MinRuntimeVersion)
	}
}

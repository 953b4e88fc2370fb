//go:build cgo

package model_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/embedtest"
)

// copyDefaultEncoder returns a temporary directory with the quantized graph of the fixtures, and the contents of its tokenizer.json.
func copyDefaultEncoder(t *testing.T) (directory, tokenizerJSON string) {
	t.Helper()
	tokenizer, err := os.ReadFile(embedtest.ResolveDefaultFile(t, download.TokenizerFile))
	testutil.RequireNoError(t, err)
	directory = t.TempDir()
	testutil.RequireNoError(t, os.Symlink(embedtest.ResolveDefaultFile(t, download.QuantizedGraphFile), filepath.Join(directory, "model.onnx")))
	testutil.WriteFile(t, directory, "tokenizer.json", string(tokenizer))
	return directory, string(tokenizer)
}

func TestResources_LoadChangedEncoderAndReleaseReplacedOne(t *testing.T) {
	const path = fixtureDirectory + "/pairs-fused-encoder.model"
	directory, tokenizer := copyDefaultEncoder(t)
	resources := model.Resources{EncoderOverride: directory}
	defer resources.Close()
	first, err := resources.LoadModel(t.Context(), path)
	testutil.RequireNoError(t, err)

	changedTokenizer := tokenizer + "\n"
	testutil.WriteFile(t, directory, "tokenizer.json", changedTokenizer)
	file, err := modelfile.ReadFile(path)
	testutil.RequireNoError(t, err)
	file.Manifest.Encoder.TokenizerSHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(changedTokenizer)))
	_, err = resources.OpenModel(t.Context(), file)
	testutil.RequireNoError(t, err)

	// The original encoder is no longer on disk, so its model loads only while another model uses it.
	second, err := resources.LoadModel(t.Context(), path)
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, first.Close())
	_, err = second.GetChainConfig().Encoder.EmbedTexts(t.Context(), "refund")
	testutil.RequireNoError(t, errors.Join(err, second.Close()))
	_, err = resources.LoadModel(t.Context(), path)
	testutil.AssertErrorContains(t, err, "differs")
}

func TestResources_IdentifyEncoderByContents(t *testing.T) {
	const path = fixtureDirectory + "/pairs-fused-encoder.model"
	directory, tokenizer := copyDefaultEncoder(t)

	loadCount := 0
	resources := model.Resources{EncoderOverride: directory, OnEncoderLoaded: func(model.Installation) { loadCount++ }}
	defer resources.Close()
	for range 2 {
		_, err := resources.LoadModel(t.Context(), path)
		testutil.RequireNoError(t, err)
	}
	if loadCount != 1 {
		t.Errorf("the encoder was loaded %d times, expected 1", loadCount)
	}
	testutil.RequireNoError(t, resources.Close())
	testutil.WriteFile(t, directory, "tokenizer.json", tokenizer+"\n")
	_, err := resources.LoadModel(t.Context(), path)
	testutil.AssertErrorContains(t, err, path, directory, "differs")
	if code := hint.FindCode(err); code != hint.Encoder {
		t.Errorf("hint = %d, expected hint.Encoder", code)
	}
}

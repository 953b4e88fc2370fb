package modelfile_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/testutil"
)

const weights = "[0.25, 0.75]"

func newFile(t testing.TB) (file *modelfile.File, contents string) {
	t.Helper()
	file, err := modelfile.NewFile(modelfile.Manifest{Seed: 1}, map[string]string{"weights": weights})
	testutil.RequireNoError(t, err)
	var buffer strings.Builder
	_, err = file.WriteTo(&buffer)
	testutil.RequireNoError(t, err)
	return file, buffer.String()
}

func buildArchive(t *testing.T, entries map[string]string) string {
	t.Helper()
	var buffer strings.Builder
	archive := zip.NewWriter(&buffer)
	for name, content := range entries {
		entry, err := archive.Create(name)
		testutil.RequireNoError(t, err)
		_, err = io.WriteString(entry, content)
		testutil.RequireNoError(t, err)
	}
	testutil.RequireNoError(t, archive.Close())
	return buffer.String()
}

func TestFile_IDHashesManifestWithoutEncoderName(t *testing.T) {
	encoder := &modelfile.Encoder{Name: "/local/path", Identity: embed.Identity{GraphSHA256: "g", TokenizerSHA256: "t", Dimensions: 2}}
	file, err := modelfile.NewFile(modelfile.Manifest{Encoder: encoder}, map[string]string{"blob": "abc"})
	testutil.RequireNoError(t, err)
	// The checksum is the SHA-256 test vector for "abc" from FIPS 180-2.
	const hashedManifest = `{"format":3,"id":"","encoder":{"name":"","graph_sha256":"g","tokenizer_sha256":"t","dimensions":2},"tokenizer":"","seed":0,` +
		`"rows":0,"rows_read":0,"checksums":{"blob":"ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}}`
	expectedID := fmt.Sprintf("%x", sha256.Sum256([]byte(hashedManifest)))[:12]

	path := filepath.Join(t.TempDir(), "a.model")
	testutil.RequireNoError(t, file.SaveFile(path))
	restored, err := modelfile.ReadFile(path)
	testutil.RequireNoError(t, err)
	if restored.Manifest.ID != expectedID || *restored.Manifest.Encoder != *encoder {
		t.Errorf("manifest = %+v, expected id %s and encoder %+v", restored.Manifest, expectedID, encoder)
	}
}

func TestReadFile_RejectsInvalidFileByPath(t *testing.T) {
	file, contents := newFile(t)
	manifestJSON, err := json.Marshal(file.Manifest)
	testutil.RequireNoError(t, err)
	manifest := string(manifestJSON)
	editManifest := func(old, replacement string) string {
		return buildArchive(t, map[string]string{"manifest.json": strings.Replace(manifest, old, replacement, 1), "weights": weights})
	}
	var oversized strings.Builder
	archive := zip.NewWriter(&oversized)
	_, err = archive.CreateRaw(&zip.FileHeader{Name: "weights", UncompressedSize64: modelfile.MaxUncompressedBytes + 1})
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, archive.Close())

	for content, expected := range map[string]string{
		"":                                     "corrupt",
		"classes: [a, b]":                      "not a model file",
		contents[:len(contents)/2]:             "corrupt",
		contents[:100] + "xx" + contents[102:]: "corrupt",
		oversized.String():                     "size limit of 1024 MiB",
		editManifest(`"seed":1`, `"seed":2`):   "does not match its id",
		editManifest(`"format":3,`, `"format":9,"rows":"many",`):                        "upgrade weakstream",
		buildArchive(t, map[string]string{"manifest.json": manifest}):                   "weights",
		buildArchive(t, map[string]string{"manifest.json": manifest, "weights": "[1]"}): "weights does not match its checksum",
	} {
		path := testutil.WriteFile(t, t.TempDir(), "bad.model", content)
		_, err := modelfile.ReadFile(path)
		testutil.AssertErrorContains(t, err, path, expected)
	}
	_, err = modelfile.ReadFile(filepath.Join(t.TempDir(), "absent.model"))
	testutil.AssertErrorContains(t, err, "absent.model", "weakstream fit")
}

// A mutated file either fails with an error that names it, or decodes to the original model.
func FuzzDecode(f *testing.F) {
	file, contents := newFile(f)
	f.Add([]byte(contents))
	for offset := 0; offset < len(contents); offset += 23 {
		mutated := []byte(contents)
		mutated[offset] ^= 0x10
		f.Add(mutated)
		f.Add(mutated[:offset])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		decoded, err := modelfile.DecodeFile("a.model", bytes.NewReader(data), int64(len(data)))
		if err != nil {
			testutil.AssertErrorContains(t, err, "a.model")
		} else if actual, _ := decoded.GetBlob("weights"); actual != weights || decoded.Manifest.ID != file.Manifest.ID {
			t.Errorf("decoded model %s with weights %q, expected %s with %q", decoded.Manifest.ID, actual, file.Manifest.ID, weights)
		}
	})
}

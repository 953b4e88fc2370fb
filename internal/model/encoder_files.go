package model

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/graph"
	"github.com/weakstream/weakstream/embed/subword"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/model/modelfile"
)

// The relative paths at which an encoder has its graph.
var (
	floatGraphFiles     = []string{download.FloatGraphFile, "model.onnx"}
	quantizedGraphFiles = []string{download.QuantizedGraphFile, "model_quantized.onnx"}
)

// encoderFiles are the local files of an encoder.
type encoderFiles struct {
	snapshot *download.Snapshot
	settings embed.Settings

	tokenizer                      embed.Tokenizer
	tokenizerPath, tokenizerSHA256 string

	graphFile, graphPath string // relative to the snapshot, and local
	weightPaths          []string
	outputName           string
	hashGraph            func() (string, error) // memoized
	// isLegacy is set for a model file that records no graph file. It was fitted on ONNX Runtime, on any output.
	isLegacy bool
}

// openEncoderFiles resolves and loads the tokenizer, so that an unsupported one is rejected before weights are downloaded.
func openEncoderFiles(ctx context.Context, snapshot *download.Snapshot) (_ *encoderFiles, err error) {
	snapshot.ValidateFile = validateDownload
	files := &encoderFiles{snapshot: snapshot}
	if files.tokenizerPath, err = snapshot.ResolveFile(ctx, download.TokenizerFile); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(files.tokenizerPath)
	if err != nil {
		return nil, err
	}
	files.tokenizerSHA256 = fmt.Sprintf("%x", sha256.Sum256(data))
	if files.tokenizer, err = subword.NewTokenizer(data); err != nil {
		return nil, fmt.Errorf("%s: %w", files.tokenizerPath, err)
	}
	return files, nil
}

// resolveCurrentFiles returns the files and the declared settings of the named encoder. It prefers a float graph.
func resolveCurrentFiles(ctx context.Context, downloader download.Client, name string) (*encoderFiles, error) {
	snapshot, err := downloader.OpenSnapshot(ctx, name, "")
	if err != nil {
		return nil, err
	}
	files, err := openEncoderFiles(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	files.settings, err = embed.ReadSettings(func(relativePath string) ([]byte, error) {
		localPath, err := snapshot.ResolveFile(ctx, relativePath)
		if errors.Is(err, download.ErrMissingFile) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return os.ReadFile(localPath)
	})
	if err != nil {
		return nil, fmt.Errorf("encoder %s: %w", name, err)
	}
	candidates := slices.Concat(floatGraphFiles, quantizedGraphFiles)
	if snapshot.Name == download.DefaultEncoder {
		candidates = []string{download.FloatGraphFile}
	}
	return files, files.resolveGraph(ctx, candidates, "")
}

// resolveStoredFiles returns the files of the named encoder that a model was fitted with. The caller must compare the hashes.
func resolveStoredFiles(ctx context.Context, downloader download.Client, name string, expected *modelfile.Encoder) (*encoderFiles, error) {
	isRecorded := name == expected.Name && expected.GraphFile != ""
	revision := ""
	if name == expected.Name || expected.GraphFile == "" {
		revision = cmp.Or(expected.Revision, download.MainBranch)
	}
	snapshot, err := downloader.OpenSnapshot(ctx, name, revision)
	if err != nil {
		return nil, err
	}
	if isRecorded {
		snapshot.Checksums = map[string]string{download.TokenizerFile: expected.TokenizerSHA256, expected.GraphFile: expected.GraphSHA256}
	}
	files, err := openEncoderFiles(ctx, snapshot)
	if err != nil {
		return nil, err
	}
	files.settings, files.isLegacy = expected.Settings, expected.GraphFile == ""
	switch {
	case isRecorded:
		err = files.resolveGraph(ctx, []string{expected.GraphFile}, "")
	case files.isLegacy:
		err = files.resolveGraph(ctx, slices.Concat(quantizedGraphFiles, floatGraphFiles), expected.GraphSHA256)
	default:
		err = files.resolveGraph(ctx, slices.Concat([]string{expected.GraphFile}, floatGraphFiles, quantizedGraphFiles), expected.GraphSHA256)
	}
	return files, err
}

// resolveGraph selects the first available candidate that has expectedSHA256, if that is set. If none matches,
// it selects the last available one, so that the caller can report its hash.
func (f *encoderFiles) resolveGraph(ctx context.Context, candidates []string, expectedSHA256 string) error {
	for _, candidate := range candidates {
		localPath, err := f.snapshot.ResolveFile(ctx, candidate)
		if errors.Is(err, download.ErrMissingFile) {
			continue
		} else if err != nil {
			return err
		}
		f.graphFile, f.graphPath = candidate, localPath
		f.hashGraph = sync.OnceValues(func() (string, error) { return download.HashFile(localPath) })
		if expectedSHA256 == "" {
			return f.resolveWeights(ctx)
		}
		if actual, err := f.hashGraph(); err != nil || actual == expectedSHA256 {
			return cmp.Or(err, f.resolveWeights(ctx))
		}
	}
	if f.graphPath == "" || f.snapshot.IsOffline() { // offline, the matching graph may exist on the hub
		return f.snapshot.NewMissingError(slices.DeleteFunc(slices.Compact(candidates), func(file string) bool { return file == f.graphFile })...)
	}
	return f.resolveWeights(ctx)
}

// resolveWeights selects the graph's output, and resolves its external weight files.
func (f *encoderFiles) resolveWeights(ctx context.Context) error {
	parsed, err := graph.OpenFile(f.graphPath)
	if err != nil {
		return err
	}
	defer parsed.Close()
	f.outputName, err = parsed.SelectOutput()
	if f.isLegacy && f.outputName != "last_hidden_state" {
		f.outputName, err = parsed.Outputs[0].Name, nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.graphPath, err)
	}
	relativePaths := []string{f.graphFile}
	for _, externalFile := range parsed.ListExternalFiles() {
		relativePaths = append(relativePaths, path.Join(path.Dir(f.graphFile), externalFile))
	}
	directory, err := f.snapshot.ResolveFiles(ctx, relativePaths...)
	if err != nil {
		return err
	}
	f.graphPath = filepath.Join(directory, f.graphFile)
	for _, relativePath := range relativePaths[1:] {
		f.weightPaths = append(f.weightPaths, filepath.Join(directory, relativePath))
	}
	return f.snapshot.SaveLookups()
}

// computeIdentity returns the identity of the encoder, without its dimension count.
func (f *encoderFiles) computeIdentity() (identity embed.Identity, err error) {
	identity = embed.Identity{TokenizerSHA256: f.tokenizerSHA256, Settings: f.settings}
	if identity.GraphSHA256, err = f.hashGraph(); err != nil || len(f.weightPaths) == 0 {
		return identity, err
	}
	combinedHash := sha256.New()
	for _, weightPath := range f.weightPaths {
		checksum, err := download.HashFile(weightPath)
		if err != nil {
			return identity, err
		}
		fmt.Fprintln(combinedHash, checksum)
	}
	identity.WeightsSHA256 = fmt.Sprintf("%x", combinedHash.Sum(nil))
	return identity, nil
}

// validateDownload rejects a response that is not the requested file, such as the error page of a proxy.
func validateDownload(relativePath, localPath string) error {
	file, err := os.Open(localPath)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 512))
	if err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	content := io.NewSectionReader(file, 0, size)
	switch path.Ext(relativePath) {
	case ".json":
		err = jsontext.NewDecoder(content, jsontext.AllowDuplicateNames(true)).SkipValue()
	case ".onnx":
		_, err = graph.ReadGraph(content, "")
	}
	if contentType := http.DetectContentType(start); err != nil || contentType == "text/html; charset=utf-8" {
		return fmt.Errorf("the response (%d bytes of %s) is not a valid %s", size, contentType, path.Base(relativePath))
	}
	return nil
}

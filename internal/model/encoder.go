package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/bert"
	"github.com/weakstream/weakstream/embed/graph"
	"github.com/weakstream/weakstream/embed/onnx"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/model/modelfile"
)

// The values of Resources.EncoderBackend.
const (
	// AutoBackend selects the fastest back end that can run the graph.
	AutoBackend        = "auto"
	GoBackend          = "go"
	ONNXRuntimeBackend = "onnxruntime"
)

// ListEncoderBackends returns the values of Resources.EncoderBackend.
func ListEncoderBackends() []string { return []string{AutoBackend, GoBackend, ONNXRuntimeBackend} }

// An Installation has the paths of an installed encoder. It is the report of the setup command.
type Installation struct {
	Encoder   string `json:"encoder,omitempty"`
	Revision  string `json:"revision,omitempty"`
	Backend   string `json:"backend,omitempty"`
	Graph     string `json:"graph,omitempty"`
	Runtime   string `json:"runtime,omitempty"` // only for ONNXRuntimeBackend
	Tokenizer string `json:"tokenizer,omitempty"`
}

// InstallEncoder downloads, verifies and loads the encoder of the model file at modelPath, or the default encoder
// for an empty path. It returns the zero Installation for a model that requires no encoder.
func (r *Resources) InstallEncoder(ctx context.Context, modelPath string) (Installation, error) {
	if modelPath == "" {
		encoder, err := r.OpenEncoder(ctx, download.DefaultEncoder, embed.AllLayers)
		if err != nil {
			return Installation{}, err
		}
		return encoder.installation, nil
	}
	file, err := modelfile.ReadFile(modelPath)
	if err != nil || file.Manifest.Encoder == nil {
		return Installation{}, err
	}
	encoder, err := r.acquireStoredEncoder(ctx, modelPath, file.Manifest.Encoder)
	if err != nil {
		return Installation{}, err
	}
	return encoder.installation, nil
}

// checkEncoderBackend returns an error if this build cannot run the selected back end.
func (r *Resources) checkEncoderBackend() error {
	if r.EncoderBackend != "" && !slices.Contains(ListEncoderBackends(), r.EncoderBackend) {
		return fmt.Errorf("invalid encoder back end %q; %s", r.EncoderBackend, spelling.SuggestName(r.EncoderBackend, ListEncoderBackends()))
	}
	if err := onnx.CheckSupport(); err != nil && r.EncoderBackend == ONNXRuntimeBackend {
		return hint.Errorf(hint.EncoderBackend, "%w", err)
	}
	return nil
}

// loadEncoder loads the files into a back end while it hashes them. If checkIdentity rejects the hashes, that is
// the error, since it explains any failure to load.
func (r *Resources) loadEncoder(ctx context.Context, files *encoderFiles, checkIdentity func(embed.Identity) error) (*Encoder, error) {
	var identity embed.Identity
	hashResult := make(chan error)
	go func() {
		var err error
		identity, err = files.computeIdentity()
		hashResult <- err
	}()
	installation := Installation{Encoder: files.snapshot.Name, Revision: files.snapshot.Revision, Graph: files.graphPath, Tokenizer: files.tokenizerPath}
	backend, backendErr := r.openBackend(ctx, files, &installation)
	err := <-hashResult
	if err == nil {
		err = checkIdentity(identity)
	}
	if backendErr != nil {
		return nil, cmp.Or(err, backendErr)
	}
	if err != nil {
		return nil, errors.Join(err, backend.Close())
	}
	encoder, err := embed.NewEncoder(files.tokenizer, backend, identity)
	if err != nil {
		return nil, fmt.Errorf("cannot run %s with %s (%w); download or export the encoder again", files.graphPath, files.tokenizerPath, err)
	}
	return &Encoder{Encoder: embed.NewCachedEncoder(encoder, cachedTextCount), installation: installation, graphFile: files.graphFile, isLegacy: files.isLegacy}, nil
}

// openBackend selects and opens a back end, and sets the Backend and Runtime of installation.
func (r *Resources) openBackend(ctx context.Context, files *encoderFiles, installation *Installation) (embed.Backend, error) {
	runtimeErr := onnx.CheckSupport()
	// A legacy model remains on the back end that fitted it, so that its output does not change.
	prefersGo := runtimeErr != nil || bert.IsAccelerated() && !files.isLegacy
	if r.EncoderBackend == GoBackend || r.EncoderBackend != ONNXRuntimeBackend && prefersGo {
		installation.Backend = GoBackend
		backend, err := bert.OpenBackend(files.graphPath, files.settings.Layers.GetLayerCount(), files.tokenizer)
		switch {
		case !errors.Is(err, bert.ErrUnsupportedGraph):
			return backend, err
		case runtimeErr != nil:
			return nil, fmt.Errorf("encoder %s requires ONNX Runtime (%w), and %w; alternatively fit a model with a float BERT encoder, such as the default",
				files.snapshot.Name, err, runtimeErr)
		case r.EncoderBackend == GoBackend:
			return nil, hint.Errorf(hint.EncoderBackend, "encoder %s requires ONNX Runtime (%w)", files.snapshot.Name, err)
		}
	}
	installation.Backend = ONNXRuntimeBackend
	outputName, err := files.findOutputTensor()
	if err != nil {
		return nil, err
	}
	if installation.Runtime, err = r.Downloader.ResolveRuntime(ctx); err != nil {
		return nil, err
	}
	return onnx.OpenBackend(installation.Runtime, files.graphPath, outputName)
}

// findOutputTensor returns the name of the tensor that ends the layers of the settings.
func (f *encoderFiles) findOutputTensor() (string, error) {
	layerCount := f.settings.Layers.GetLayerCount()
	if layerCount == embed.AllLayers {
		return f.outputName, nil
	}
	parsed, err := graph.OpenFile(f.graphPath)
	if err != nil {
		return "", err
	}
	defer parsed.Close()
	name, err := bert.FindLayerOutput(parsed, layerCount)
	if errors.Is(err, bert.ErrUnsupportedGraph) {
		return "", fmt.Errorf("%w %d: only a float BERT graph can run its first layers (%s: %w)", embed.ErrLayerCount, layerCount, f.graphPath, err)
	}
	return name, err
}

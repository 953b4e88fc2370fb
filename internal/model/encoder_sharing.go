package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/onnx"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/task"
)

// cachedTextCount uses at most 15 MB with the default encoder.
const cachedTextCount = 4096

// An Encoder is a loaded encoder that tasks and models share. It is closed when its last reference is released.
type Encoder struct {
	embed.Encoder
	installation   Installation
	graphFile      string
	isLegacy       bool             // see encoderFiles
	requests       []encoderRequest // those that resolved to this encoder
	referenceCount int
}

// An encoderRequest selects the current files of an encoder, for fitting.
type encoderRequest struct {
	name string
	// defaultLayers apply to the default encoder's graph, unless layers are set.
	layers, defaultLayers embed.LayerLimit
	// prefix replaces the declared prefix if hasPrefix is set.
	prefix    string
	hasPrefix bool
}

// GetManifestEntry returns the description of the encoder for a model file.
func (e *Encoder) GetManifestEntry() *modelfile.Encoder {
	return &modelfile.Encoder{Name: e.installation.Encoder, Revision: e.installation.Revision, GraphFile: e.graphFile, Identity: e.GetIdentity()}
}

// OpenTaskEncoder returns a task's encoder, which remains open until Close. Unless the task sets model.encoder_layers, the
// default encoder runs defaultLayerCount layers, and any other encoder runs all of its layers.
func (r *Resources) OpenTaskEncoder(ctx context.Context, t *task.Task, defaultLayerCount int) (*Encoder, error) {
	request := encoderRequest{name: cmp.Or(t.ResolveEncoderName(), download.DefaultEncoder), defaultLayers: embed.NewLayerLimit(defaultLayerCount)}
	if t.Model.EncoderLayers != nil {
		request.layers = embed.NewLayerLimit(*t.Model.EncoderLayers)
	}
	if t.Model.EncoderPrefix != nil {
		request.prefix, request.hasPrefix = *t.Model.EncoderPrefix, true
	}
	encoder, err := r.acquireCurrentEncoder(ctx, request)
	if errors.Is(err, embed.ErrLayerCount) {
		return nil, t.NewKeyError("model.encoder_layers", "%w; change or remove model.encoder_layers", err)
	}
	return encoder, err
}

// OpenEncoder returns the first layerCount layers, or embed.AllLayers, of the encoder with this name, loading them on the
// first call. They remain open until Close. The error wraps embed.ErrLayerCount if the graph does not support layerCount.
func (r *Resources) OpenEncoder(ctx context.Context, name string, layerCount int) (*Encoder, error) {
	return r.acquireCurrentEncoder(ctx, encoderRequest{name: name, layers: embed.NewLayerLimit(layerCount)})
}

func (r *Resources) acquireCurrentEncoder(ctx context.Context, request encoderRequest) (*Encoder, error) {
	r.encoderMutex.Lock()
	defer r.encoderMutex.Unlock()
	request.name = cmp.Or(r.EncoderOverride, request.name)
	if shared := r.acquireLoadedEncoder(func(e *Encoder) bool { return slices.Contains(e.requests, request) }); shared != nil {
		return shared, nil
	}
	if err := r.checkEncoderBackend(); err != nil {
		return nil, err
	}
	files, err := resolveCurrentFiles(ctx, r.Downloader, request.name)
	if err != nil {
		return nil, err
	}
	if err := request.overrideSettings(files); err != nil {
		return nil, err
	}
	// Requests that differ only in a default that does not apply share one encoder.
	shared := r.acquireLoadedEncoder(func(e *Encoder) bool {
		return len(e.requests) > 0 && e.installation.Graph == files.graphPath && e.GetIdentity().Settings == files.settings
	})
	if shared == nil {
		if shared, err = r.loadEncoder(ctx, files, func(embed.Identity) error { return nil }); err != nil {
			return nil, err
		}
		r.addEncoder(shared)
	}
	shared.requests = append(shared.requests, request)
	return shared, nil
}

func (request encoderRequest) overrideSettings(files *encoderFiles) error {
	graphSHA256, err := files.hashGraph()
	if err != nil {
		return err
	}
	files.settings.Layers = request.layers
	if graphSHA256 == download.DefaultGraphSHA256 {
		files.settings.Layers = cmp.Or(request.layers, request.defaultLayers)
	} else if files.snapshot.Name == download.DefaultEncoder {
		return fmt.Errorf("SHA-256 of %s is %s, expected %s; delete the file to download it again", files.graphPath, graphSHA256, download.DefaultGraphSHA256)
	}
	if files.settings.Layers.GetLayerCount() != embed.AllLayers {
		files.settings.Pooling = embed.MeanPooling // the declared pooling was trained on the last layer
	}
	if request.hasPrefix {
		files.settings.Prefix = request.prefix
	}
	return nil
}

// openStoredEncoder returns a reference to the encoder that the model file at path was fitted with, or nil if expected is nil.
func (r *Resources) openStoredEncoder(ctx context.Context, path string, expected *modelfile.Encoder) (embed.Encoder, error) {
	if expected == nil {
		return nil, nil
	}
	encoder, err := r.acquireStoredEncoder(ctx, path, expected)
	if err != nil {
		return nil, err
	}
	return encoder, nil
}

func (r *Resources) acquireStoredEncoder(ctx context.Context, path string, expected *modelfile.Encoder) (*Encoder, error) {
	r.encoderMutex.Lock()
	defer r.encoderMutex.Unlock()
	expected = r.migrateEncoder(expected)
	isLegacy := expected.GraphFile == ""
	checkIdentity := func(actual embed.Identity) error {
		if isLegacy {
			actual.WeightsSHA256 = "" // it was not recorded
		}
		if hasSameFiles(actual, expected.Identity) {
			return nil
		}
		return hint.Errorf(hint.Encoder, "%s was fitted with the encoder %s (%s), but the encoder at %s differs (%s); load the original, or fit again",
			path, expected.Name, formatHashes(expected.Identity), cmp.Or(r.EncoderOverride, expected.Name), formatHashes(actual))
	}
	shared := r.acquireLoadedEncoder(func(e *Encoder) bool {
		return e.isLegacy == isLegacy && e.GetIdentity().Settings == expected.Settings && checkIdentity(e.GetIdentity()) == nil
	})
	if shared != nil {
		return shared, nil
	}
	if err := r.checkEncoderBackend(); err != nil {
		return nil, err
	}
	files, err := resolveStoredFiles(ctx, r.Downloader, cmp.Or(r.EncoderOverride, expected.Name), expected)
	if err != nil {
		return nil, err
	}
	if shared, err = r.loadEncoder(ctx, files, checkIdentity); err != nil {
		return nil, err
	}
	if actual := shared.GetIdentity().Dimensions; actual != expected.Dimensions {
		return nil, errors.Join(fmt.Errorf("%s expects %d dimensions, but its encoder has %d; fit again", path, expected.Dimensions, actual), shared.Close())
	}
	r.addEncoder(shared)
	return shared, nil
}

// migrateEncoder replaces the quantized graph of the default encoder with the float graph that it approximates, if
// ONNX Runtime is unavailable or not selected. Otherwise it returns stored.
func (r *Resources) migrateEncoder(stored *modelfile.Encoder) *modelfile.Encoder {
	if stored.GraphSHA256 != download.DefaultQuantizedGraphSHA256 || onnx.CheckSupport() == nil && r.EncoderBackend != GoBackend {
		return stored
	}
	migrated := &modelfile.Encoder{Name: download.DefaultEncoder, GraphFile: download.FloatGraphFile, Identity: stored.Identity}
	migrated.GraphSHA256 = download.DefaultGraphSHA256
	return migrated
}

func hasSameFiles(a, b embed.Identity) bool {
	return a.GraphSHA256 == b.GraphSHA256 && a.TokenizerSHA256 == b.TokenizerSHA256 && a.WeightsSHA256 == b.WeightsSHA256
}

func formatHashes(identity embed.Identity) string {
	text := fmt.Sprintf("graph %.12s, tokenizer %.12s", identity.GraphSHA256, identity.TokenizerSHA256)
	if identity.WeightsSHA256 != "" {
		text += fmt.Sprintf(", external weights %.12s", identity.WeightsSHA256)
	}
	return text
}

// acquireLoadedEncoder returns a reference to a loaded encoder that matches, or nil. The caller holds encoderMutex.
func (r *Resources) acquireLoadedEncoder(isMatch func(*Encoder) bool) *Encoder {
	index := slices.IndexFunc(r.encoders, isMatch)
	if index < 0 {
		return nil
	}
	r.encoders[index].referenceCount++
	return r.encoders[index]
}

// addEncoder registers a new encoder with one reference. The caller holds encoderMutex.
func (r *Resources) addEncoder(encoder *Encoder) {
	encoder.referenceCount = 1
	r.encoders = append(r.encoders, encoder)
	if r.OnEncoderLoaded != nil {
		r.OnEncoderLoaded(encoder.installation)
	}
}

// releaseEncoder releases one reference from openStoredEncoder. It ignores nil, and an encoder that Close has closed.
func (r *Resources) releaseEncoder(encoder embed.Encoder) error {
	r.encoderMutex.Lock()
	defer r.encoderMutex.Unlock()
	index := slices.IndexFunc(r.encoders, func(shared *Encoder) bool { return shared == encoder })
	if index < 0 {
		return nil
	}
	r.encoders[index].referenceCount--
	if r.encoders[index].referenceCount > 0 {
		return nil
	}
	r.encoders = slices.Delete(r.encoders, index, index+1)
	return encoder.Close()
}

// Close releases the encoders. No model opened from these resources may be in use.
func (r *Resources) Close() (err error) {
	r.encoderMutex.Lock()
	defer r.encoderMutex.Unlock()
	for _, encoder := range r.encoders {
		err = errors.Join(err, encoder.Close())
	}
	r.encoders = nil
	return err
}

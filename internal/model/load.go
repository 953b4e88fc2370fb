package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// LoadModel reads and opens the model file at path.
func (r *Resources) LoadModel(ctx context.Context, path string) (*Model, error) {
	file, err := modelfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return r.OpenModel(ctx, file)
}

// OpenModel checks that this program can run a model file, and loads the encoder and tagger that it requires.
func (r *Resources) OpenModel(ctx context.Context, file *modelfile.File) (*Model, error) {
	if err := checkVersions(file); err != nil {
		return nil, err
	}
	model := &Model{Manifest: file.Manifest, resources: r, tokenEncoders: newStoredTokenEncoders(&file.Manifest)}
	// The encoder, the tagger and the gazetteers are slow to load and independent.
	var loaders errgroup.Group
	loaders.Go(func() error { return model.openEncoders(ctx, file.Path) })
	if file.Manifest.Tagger != "" {
		loaders.Go(func() error {
			doc := r.GetAnalyzer().NewDoc("")
			doc.Tagged()
			return nil
		})
	}
	if err := cmp.Or(r.deserializeContents(file, model), loaders.Wait()); err != nil {
		return nil, errors.Join(err, model.Close())
	}
	return model, nil
}

func checkVersions(file *modelfile.File) error {
	for _, component := range []struct{ name, storedVersion, currentVersion string }{
		{"tokenizer", file.Manifest.Tokenizer, tokenize.Version}, {"tagger", file.Manifest.Tagger, tokenize.TaggerVersion},
	} {
		if component.storedVersion != "" && component.storedVersion != component.currentVersion {
			return fmt.Errorf("%s was fitted with %s version %q, and this weakstream has %q; use the version that fitted it, or fit again",
				file.Path, component.name, component.storedVersion, component.currentVersion)
		}
	}
	return nil
}

func (r *Resources) deserializeContents(file *modelfile.File, model *Model) (err error) {
	if model.Task, err = r.deserializeTask(file, false); err != nil {
		return err
	}
	model.Task.ReleaseResources()
	if err := model.deserializeWeights(file); err != nil {
		return file.NewCorruptionError(err)
	}
	return nil
}

// LoadModelTask returns the task stored in the model file at path, without loading its weights or encoder.
func (r *Resources) LoadModelTask(path string) (*task.Compiled, error) {
	file, err := modelfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return r.deserializeTask(file, true)
}

// deserializeTask omits the fit-only LFs unless isForFitting is set, so labeling neither runs them nor requires their Go functions.
func (r *Resources) deserializeTask(file *modelfile.File, isForFitting bool) (compiled *task.Compiled, err error) {
	stored, err := task.DeserializeTask(file.GetBlob)
	if err == nil {
		if !isForFitting {
			stored.LFs = slices.DeleteFunc(stored.LFs, func(spec label.Spec) bool { return spec.IsFitOnly() })
		}
		compiled, err = stored.CompileTask(r.GetAnalyzer(), r.Funcs)
	}
	if specErr, ok := errors.AsType[*label.SpecError](err); ok && stored.LFs[specErr.Index].Func != "" {
		return nil, fmt.Errorf("%s: %w", file.Path, specErr)
	}
	if err != nil {
		return nil, file.NewCorruptionError(errors.New(err.Error())) // not wrapped: a *task.Error means a usage error
	}
	if file.Manifest.Encoder != nil {
		compiled.Model.Encoder = file.Manifest.Encoder.Name
	}
	return compiled, nil
}

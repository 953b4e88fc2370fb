package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/terminal"
	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/service/monitor"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/stages"
)

// A ModelSource loads a daemon's model at start-up and at each reload. The daemon closes a model that it replaces or rejects.
type ModelSource struct {
	LoadModel func(context.Context) (*model.Model, error)
	// ReloadSignals, if not nil, triggers a reload with each value.
	ReloadSignals <-chan os.Signal
}

// A reloadableModel is a daemon's current chain. It is safe for concurrent use, with one goroutine that reloads.
type reloadableModel struct {
	monitor  *monitor.Monitor
	shadow   *shadowScorer // nil without a shadow model
	decoding stages.Decoding
	// topics are a consumer's outputs, and checkTopics returns an error if it cannot write to those of a new model.
	// Both are zero in a server.
	topics      kafka.Topics
	checkTopics func(context.Context, kafka.Topics) error
	mutex       sync.RWMutex // guards current, so that a replaced version is never acquired
	current     *modelVersion
}

// A modelVersion is the chain of one loaded model.
type modelVersion struct {
	model  *model.Model
	chain  []stages.Stage
	topics kafka.Topics
	users  sync.WaitGroup
	// replaced is canceled when a newer version becomes current.
	replaced     context.Context //nolint:containedctx // a cancellation signal, not a request context
	markReplaced context.CancelFunc
}

// setModel makes labelModel current. Records in flight finish with the previous model.
func (r *reloadableModel) setModel(labelModel *model.Model) {
	config := labelModel.GetOutputChainConfig()
	topics := bindLabelNames(r.topics, labelModel)
	config.Decoding, config.Router = r.decoding, topics.NewRouter()
	config.ObserveResults = r.monitor.WatchModel(labelModel.Manifest.ID, labelModel.Scorer.Schema, labelModel.Baseline, labelModel.Manifest.RowCount)
	if r.shadow != nil {
		observeDrift := config.ObserveResults
		config.ObserveResults = func(batch []*stages.Record) {
			observeDrift(batch)
			r.shadow.sampleRecords(labelModel.Manifest.ID, batch)
		}
	}
	version := &modelVersion{model: labelModel, topics: topics, chain: stages.BuildChain(config)}
	version.replaced, version.markReplaced = context.WithCancel(context.Background())
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.current != nil {
		r.current.markReplaced()
	}
	r.current = version
}

// acquireVersion returns the current version, whose model remains open until the caller calls users.Done.
func (r *reloadableModel) acquireVersion() *modelVersion {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	r.current.users.Add(1)
	return r.current
}

// getModel returns the current model for its metadata. Scoring requires acquireVersion.
func (r *reloadableModel) getModel() *model.Model {
	r.mutex.RLock()
	defer r.mutex.RUnlock()
	return r.current.model
}

// acquireChain is a server.ChainSource.
func (r *reloadableModel) acquireChain() (chain []stages.Stage, releaseChain func()) {
	version := r.acquireVersion()
	return version.chain, version.users.Done
}

// runBackgroundTasks runs the shadow scorer, and loads the models at each signal, until ctx is done. After a failed load the current model is retained.
func (r *reloadableModel) runBackgroundTasks(ctx context.Context, source ModelSource, runner stages.Runner) {
	var background sync.WaitGroup
	defer background.Wait()
	if r.shadow != nil {
		background.Go(func() { r.shadow.runScorer(ctx) })
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-source.ReloadSignals:
		}
		if r.shadow != nil {
			r.shadow.requestReload()
		}
		previous := r.current // only this goroutine modifies it
		labelModel, err := r.loadCompatibleModel(ctx, source, previous.model)
		r.monitor.ObserveReload(err == nil)
		if err != nil {
			runner.Log.Error().Msgf("the old model remains in use: %s", terminal.EscapeControlCharacters(runner.Hints.FormatError(err)))
			continue
		}
		r.setModel(labelModel)
		logChangedLabels(runner.Log, previous.model, labelModel)
		runner.Log.Info().Str("model", labelModel.Manifest.ID).Msg("reloaded the model")
		background.Go(func() {
			previous.users.Wait()
			if err := previous.model.Close(); err != nil {
				runner.Log.Warn().Err(err).Msg("closing the replaced model failed")
			}
		})
	}
}

func (r *reloadableModel) loadCompatibleModel(ctx context.Context, source ModelSource, current *model.Model) (*model.Model, error) {
	candidate, err := source.LoadModel(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkInputFields(current.Task, candidate.Task); err != nil {
		return nil, errors.Join(fmt.Errorf("%w; restart the process to use a model with other fields", err), candidate.Close())
	}
	if r.checkTopics != nil {
		if err := r.checkTopics(ctx, bindLabelNames(r.topics, candidate)); err != nil {
			return nil, errors.Join(err, candidate.Close())
		}
	}
	return candidate, nil
}

// checkInputFields returns an error if candidate reads a field that current does not read for the same purpose.
// The records may omit that field, and would be rejected or labeled without it.
func checkInputFields(current, candidate *task.Compiled) error {
	expected, actual := current.GetFieldPaths(), candidate.GetFieldPaths()
	for _, setting := range []struct {
		key              string
		expected, actual []string
	}{
		{"input.text", expected.Text, actual.Text},
		{"input.id", []string{expected.ID}, []string{actual.ID}},
		{"input.tokens", []string{expected.Tokens}, []string{actual.Tokens}},
		{"input.pos", []string{expected.POS}, []string{actual.POS}},
		{"input.pair", expected.Pair, actual.Pair},
		{"output.merge_into", []string{current.Output.MergeInto}, []string{candidate.Output.MergeInto}}, // readers depend on the output's shape
	} {
		if !slices.Equal(setting.actual, setting.expected) {
			return fmt.Errorf("%s of the new model is %q, expected %q", setting.key, setting.actual, setting.expected)
		}
	}
	currentFields := slices.Concat(current.LFSet.ListFields(), current.Where.ListFields(), expected.Text, current.Output.Fields)
	if addedFields := subtractNames(candidate.LFSet.ListFields(), currentFields); len(addedFields) > 0 {
		return fmt.Errorf("the LFs of the new model read the additional fields %q", addedFields)
	}
	if addedFields := subtractNames(candidate.Where.ListFields(), currentFields); len(addedFields) > 0 {
		return fmt.Errorf("input.where of the new model reads the additional fields %q", addedFields)
	}
	return nil
}

func logChangedLabels(log zerolog.Logger, previous, current *model.Model) {
	previousLabels := slices.Concat(previous.Scorer.Classes, previous.Scorer.Entities)
	currentLabels := slices.Concat(current.Scorer.Classes, current.Scorer.Entities)
	added, removed := subtractNames(currentLabels, previousLabels), subtractNames(previousLabels, currentLabels)
	if len(added)+len(removed) > 0 {
		log.Warn().Strs("added", added).Strs("removed", removed).Msg("the labels of the new model differ")
	}
}

func subtractNames(names, excludedNames []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(excludedNames, name) })
}

// NewFixedModelSource returns the source of a model that is never reloaded.
func NewFixedModelSource(labelModel *model.Model) ModelSource {
	return ModelSource{LoadModel: func(context.Context) (*model.Model, error) { return labelModel, nil }}
}

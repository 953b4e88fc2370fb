package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/service"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/train"
	"github.com/weakstream/weakstream/stages"
)

// sampleFlags select the training sample and its gold labels.
type sampleFlags struct {
	input       inputFlags
	seed        uint64
	maxRowCount positiveInteger
	goldPaths   []string
	goldFields  goldFieldFlags
}

func (s *sampleFlags) addFlags(a *app, flags *pflag.FlagSet) {
	flags.StringArrayVar(&s.goldPaths, "gold", nil, "`file` of records with gold labels, as additional training data")
	s.goldFields.addFlags(flags)
	s.addFlagsWithoutGold(a, flags, train.DefaultMaxRowCount)
}

func (s *sampleFlags) addFlagsWithoutGold(a *app, flags *pflag.FlagSet, defaultMaxRowCount positiveInteger) {
	s.maxRowCount = defaultMaxRowCount
	flags.Uint64Var(&s.seed, "seed", train.DefaultSeed, "`seed` of the sample and of training")
	flags.Var(&s.maxRowCount, "max-rows", "maximum number of records to fit on; a larger input is sampled")
	flags.BoolVar(&a.resources.NoVectorCache, "no-cache", false, "disable the disk caches of text vectors and of LLM replies")
	a.llm.addFlags(flags)
	s.input.addFlags(a, flags)
}

// prepareTaskCommand validates the input flags and loads the task. It returns an output set that cannot overwrite either.
func (a *app) prepareTaskCommand(s *sampleFlags, taskPath string, extraPaths []string) (*task.Compiled, *files.OutputSet, error) {
	if err := s.input.validateFlags(a, extraPaths); err != nil {
		return nil, nil, err
	}
	t, err := a.loadTask(taskPath)
	if err != nil {
		return nil, nil, err
	}
	return t, files.NewOutputSet(a.stdout, slices.Concat(t.ListPaths(), s.input.paths, s.goldPaths)...), nil
}

// loadTask loads a task and logs its warnings.
func (a *app) loadTask(path string) (*task.Compiled, error) {
	t, err := a.resources.LoadTask(path)
	if err != nil {
		return nil, err
	}
	for _, warning := range t.ListWarnings() {
		a.logWarning(warning.Error())
	}
	return t, nil
}

// openGold returns the reader of the gold fields, and the files of --gold or nil.
func (s *sampleFlags) openGold(ctx context.Context, a *app, t *task.Compiled) (*eval.GoldReader, *stages.Input, error) {
	reader := s.goldFields.newGoldReader(t, &s.input.pipelineFlags)
	if s.goldPaths == nil {
		return reader, nil, nil
	}
	input, err := service.OpenInput(ctx, t, s.input.newFileConfig(a, s.goldPaths))
	return reader, input, err
}

// newTrainJob returns a job without its Input. The caller closes its GoldInput.
func (s *sampleFlags) newTrainJob(ctx context.Context, a *app, t *task.Compiled) (train.Job, error) {
	reader, goldInput, err := s.openGold(ctx, a, t)
	return train.Job{Task: t, GoldInput: goldInput, GoldReader: reader, Seed: s.seed, MaxRowCount: int(s.maxRowCount)}, err
}

// loadCorpus reads the sample of the input.
func (a *app) loadCorpus(ctx context.Context, t *task.Compiled, s *sampleFlags) (*corpus.Corpus, error) {
	s.goldFields.newGoldReader(t, &s.input.pipelineFlags) // so that the gold fields are read too
	input, err := s.input.openInput(ctx, a, t, a.progress, "voting")
	if err != nil {
		return nil, err
	}
	sample, counts, err := corpus.LoadCorpus(ctx, t, input, s.seed, int(s.maxRowCount))
	a.rejectedCount += counts.Rejected
	return sample, err
}

// loadCorpusAndGold reads the sample of the input, and the files of --gold.
func (a *app) loadCorpusAndGold(ctx context.Context, t *task.Compiled, s *sampleFlags) (*corpus.Corpus, corpus.Gold, error) {
	sample, err := a.loadCorpus(ctx, t, s)
	if err != nil {
		return nil, corpus.Gold{}, err
	}
	gold, err := a.loadGold(ctx, sample, s)
	return sample, gold, err
}

// loadGold reads the files of --gold, if there are any.
func (a *app) loadGold(ctx context.Context, sample *corpus.Corpus, s *sampleFlags) (corpus.Gold, error) {
	reader, input, err := s.openGold(ctx, a, sample.Task)
	if err != nil {
		return corpus.Gold{}, err
	}
	gold, counts, err := sample.LoadGold(ctx, reader, input)
	a.rejectedCount += counts.Rejected
	return gold, err
}

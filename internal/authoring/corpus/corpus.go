// Package corpus stores a sample of records in memory with their votes and results, for the authoring
// commands. Start with LoadCorpus. A derived corpus applies another task or model to the same records, in
// the same order, and reuses their decoded, tokenized and tagged documents.
package corpus

import (
	"context"
	"errors"
	"reflect"

	"github.com/weakstream/weakstream/internal/base/parallel"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/train"
	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

// A Corpus is a sample of records under one task. It shares its documents with the corpora derived from it,
// so only one goroutine at a time may use any of them.
type Corpus struct {
	Task *task.Compiled
	// Records are the valid records, each with its State and Result.
	Records []*stages.Record
	// AllRecords also has the records that were valid only under an earlier task. Derived corpora have them in the same order.
	AllRecords []*stages.Record
	// ReadRowCount is the number of records that the sample was drawn from.
	ReadRowCount int
	// Scorer produced the results. Before FitModel or WithModel it is majority vote, and ModelID is empty.
	Scorer  *stages.Scorer
	ModelID string
	// Notes are the messages of ApplySampleLFs.
	Notes []string

	hasSimilarityVotes, hasPromptVotes bool
	decoding                           stages.Decoding
	limits                             pipeline.Limits
	seed                               uint64
}

// LoadCorpus reads all of input, and retains the sample that training would draw.
func LoadCorpus(ctx context.Context, t *task.Compiled, input *stages.Input, seed uint64, maxRowCount int) (*Corpus, stages.Counts, error) {
	sampler := &train.Sampler{Seed: seed, MaxRowCount: maxRowCount, RetainRecords: true}
	counts, err := input.ProcessRecords(ctx, t.GetChainConfig(), sampler)
	if err != nil {
		return nil, counts, err
	}
	if counts.Labeled == 0 {
		return nil, counts, errors.New("the input has no valid record for the task; check the path and the task's input.text")
	}
	c := &Corpus{
		Task: t, AllRecords: sampler.ListRecords(), ReadRowCount: int(counts.Labeled),
		decoding: input.Decoding, limits: input.Runner.Limits, seed: seed,
	}
	return c, counts, c.scoreRecordsByMajority(ctx)
}

// DeriveCorpusWithRecords returns the corpus of other JSON records under the same task.
func (c *Corpus) DeriveCorpusWithRecords(ctx context.Context, records []*stages.Record) (*Corpus, error) {
	corpusCopy := *c
	corpusCopy.AllRecords, corpusCopy.ReadRowCount = records, len(records)
	corpusCopy.decoding.Decoder = stages.JSONDecoder{}
	return corpusCopy.DeriveCorpusWithTask(ctx, c.Task)
}

// DeriveCorpusWithTask returns the same records with another task's votes.
func (c *Corpus) DeriveCorpusWithTask(ctx context.Context, t *task.Compiled) (*Corpus, error) {
	derived, err := c.deriveCorpus(ctx, t, t.GetChainConfig())
	if err != nil {
		return nil, err
	}
	return derived, derived.scoreRecordsByMajority(ctx)
}

// DeriveCorpusWithModel returns the same records with the results of a loaded model.
func (c *Corpus) DeriveCorpusWithModel(ctx context.Context, labelModel *model.Model) (*Corpus, error) {
	derived, err := c.deriveCorpus(ctx, labelModel.Task, labelModel.GetUnredactedChainConfig())
	if err != nil {
		return nil, err
	}
	derived.Records = stages.ListValidRecords(derived.AllRecords)
	derived.Scorer, derived.ModelID = labelModel.Scorer, labelModel.Manifest.ID
	return derived, nil
}

// deriveCorpus runs copies of the records through the chain for config. It reuses their decoded documents
// if the task reads the same fields and has the same filter.
func (c *Corpus) deriveCorpus(ctx context.Context, t *task.Compiled, config stages.ChainConfig) (*Corpus, error) {
	derived := &Corpus{
		Task: t, AllRecords: make([]*stages.Record, len(c.AllRecords)), ReadRowCount: c.ReadRowCount,
		decoding: c.decoding, limits: c.limits, seed: c.seed,
	}
	config.Decoding = c.decoding
	fullChain := stages.BuildChain(config)
	config.Start = stages.StartAfterDecode
	chainAfterDecode := stages.BuildChain(config)
	hasSameFields := reflect.DeepEqual(t.GetFieldPaths(), c.Task.GetFieldPaths()) && t.Input.Where == c.Task.Input.Where
	return derived, c.RunParallel(ctx, len(c.AllRecords), func(i int) error {
		original := c.AllRecords[i]
		chain := fullChain
		record := &stages.Record{Value: original.Value, IsPlainText: original.IsPlainText, Origin: original.Origin}
		if hasSameFields && original.State != nil {
			record.State = &stages.State{Input: original.Input, Result: stages.Result{ID: original.Result.ID}}
			chain = chainAfterDecode
		}
		derived.AllRecords[i] = record
		return stages.ApplyChain(ctx, chain, derived.AllRecords[i:i+1]...)
	})
}

// RunParallel calls process for each index in [0, count) on the corpus's workers, and returns the first error.
func (c *Corpus) RunParallel(ctx context.Context, count int, process func(index int) error) error {
	return parallel.RunRange(ctx, c.limits.WorkerCount, count, process)
}

func (c *Corpus) scoreRecordsByMajority(ctx context.Context) error {
	scorer, err := model.NewMajorityScorer(c.Task)
	if err != nil {
		return err
	}
	return c.scoreRecords(ctx, scorer)
}

func (c *Corpus) scoreRecords(ctx context.Context, scorer *stages.Scorer) error {
	chain := stages.BuildChain(stages.ChainConfig{Start: stages.StartAfterVote, Scorer: scorer})
	err := c.RunParallel(ctx, len(c.AllRecords), func(i int) error { return stages.ApplyChain(ctx, chain, c.AllRecords[i:i+1]...) })
	c.Records = stages.ListValidRecords(c.AllRecords)
	c.Scorer = scorer
	return err
}

// Gold contains records with gold labels, and the reader of those labels.
type Gold struct {
	Reader *eval.GoldReader
	// Records have the votes of the reader's task. The slice may be empty.
	Records []*stages.Record
}

// LoadGold reads the gold records of input under the corpus's task. A nil input yields no records.
func (c *Corpus) LoadGold(ctx context.Context, reader *eval.GoldReader, input *stages.Input) (Gold, stages.Counts, error) {
	if input == nil {
		return Gold{Reader: reader}, stages.Counts{}, nil
	}
	var sink stages.MemorySink
	counts, err := reader.ProcessInput(ctx, input, c.Task.GetChainConfig(), &sink)
	if err != nil {
		return Gold{}, counts, err
	}
	scored, err := c.DeriveCorpusWithRecords(ctx, stages.ListValidRecords(sink.Records))
	if err != nil {
		return Gold{}, counts, err
	}
	return Gold{reader, scored.Records}, counts, nil
}

// FitModel fits the task's models on the corpus, scores its records with them, and calls ApplySampleLFs.
func (c *Corpus) FitModel(ctx context.Context, resources *model.Resources, gold Gold) (*train.Result, error) {
	job := train.Job{Task: c.Task, Input: stages.NewMemoryInput(c.Records, c.limits), GoldReader: gold.Reader, Seed: c.seed, MaxRowCount: len(c.Records)}
	if len(gold.Records) > 0 {
		job.GoldInput = stages.NewMemoryInput(gold.Records, c.limits)
	}
	result, err := train.FitModel(ctx, resources, job)
	if err != nil {
		return nil, err
	}
	if result.Scorer.RequiresVectors() {
		if err := train.EmbedRecords(ctx, resources, c.Task, result.Scorer.Classifier, c.limits.WorkerCount, c.Records); err != nil {
			return nil, err
		}
	}
	// Scoring is not canceled, or the records would have the results of two models.
	if err := c.scoreRecords(context.WithoutCancel(ctx), result.Scorer); err != nil {
		return nil, err
	}
	c.ModelID = result.Summary.Model
	return result, c.ApplySampleLFs(ctx, resources, gold)
}

// NewEvaluator returns an empty evaluator for the records of this corpus.
func (c *Corpus) NewEvaluator(reader *eval.GoldReader) *eval.Evaluator {
	return eval.NewEvaluator(reader, c.decoding)
}

package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

// Candidates are the models to compare. A name is a family's, or FAMILY:RULE for one of its predict rules.
type Candidates struct{ Classes, Spans []string }

// SelectCandidates returns the candidates that names select for a task. The name "all" selects every
// one, and the name of a family selects all of its rules.
func SelectCandidates(t *task.Task, names []string) (Candidates, error) {
	var candidates Candidates
	if len(t.Classes) > 0 {
		candidates.Classes = listCandidates(t, model.GetClassFamilies(t))
	}
	if len(t.Entities) > 0 {
		candidates.Spans = listCandidates(t, model.SpanFamilies)
	}
	isSelectedBy := func(candidate, name string) bool {
		return name == "all" || name == candidate || strings.HasPrefix(candidate, name+":")
	}
	available := slices.Concat(candidates.Classes, candidates.Spans)
	for _, name := range names {
		if !slices.ContainsFunc(available, func(candidate string) bool { return isSelectedBy(candidate, name) }) {
			return Candidates{}, fmt.Errorf("model %q is not available for this task; %s", name, spelling.SuggestName(name, append(available, "all")))
		}
	}
	isUnselected := func(candidate string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return isSelectedBy(candidate, name) })
	}
	return Candidates{slices.DeleteFunc(candidates.Classes, isUnselected), slices.DeleteFunc(candidates.Spans, isUnselected)}, nil
}

func listCandidates(t *task.Task, families model.FamilyTable) (names []string) {
	for _, family := range families {
		switch {
		case family.RequiresEncoder && t.Model.Encoder == task.NoEncoder:
		case len(family.PredictRules) < 2:
			names = append(names, family.Name)
		default:
			for _, rule := range family.PredictRules {
				names = append(names, family.Name+":"+rule)
			}
		}
	}
	return names
}

// A Ranking has the class models by descending macro F1, and the span models by descending span F1.
type Ranking struct {
	Classes []*RankedModel `json:"classes,omitempty"`
	Spans   []*RankedModel `json:"spans,omitempty"`
	// RejectedCount is the number of faulty records in all inputs.
	RejectedCount int64 `json:"-"`
}

// A RankedModel is the scores of one candidate.
type RankedModel struct {
	Model string `json:"model"`
	// Error is set, and Report nil, if this candidate does not support the task, or the sample was insufficient for it.
	Error string `json:"error,omitempty"`
	*eval.Report
	// FromBest has the paired differences from the first model of the ranking.
	FromBest []eval.ScoreChange `json:"from_best,omitempty"`

	evaluator *eval.Evaluator
}

// CompareModels fits each candidate on the job's sample, and ranks them on the gold labels of testInput,
// which job.GoldReader reads. If job.Input is nil, they are fitted on the test records without their gold.
func CompareModels(ctx context.Context, resources *model.Resources, job Job, testInput *stages.Input, candidates Candidates) (*Ranking, error) {
	defer job.Input.Close()
	defer job.GoldInput.Close()
	var sink stages.MemorySink
	counts, err := job.GoldReader.ProcessInput(ctx, testInput, job.Task.GetChainConfig(), &sink)
	if err != nil {
		return nil, err
	}
	if job.Input == nil {
		job.Input = stages.NewMemoryInput(stages.ListValidRecords(sink.Records), testInput.Runner.Limits)
	}
	trainer, err := newTrainer(ctx, resources, job, false)
	if err != nil {
		return nil, err
	}
	comparer := comparison{trainer: trainer, testRecords: sink.Records, goldReader: job.GoldReader, decoding: testInput.Decoding}
	ranking := &Ranking{RejectedCount: counts.Rejected + trainer.rejectedCount}
	if ranking.Classes, err = comparer.rankCandidates(ctx, &trainer.classes, candidates.Classes); err != nil {
		return nil, err
	}
	if ranking.Spans, err = comparer.rankCandidates(ctx, &trainer.spans, candidates.Spans); err != nil {
		return nil, err
	}
	if ranking.Classes == nil && ranking.Spans == nil {
		return nil, hint.Errorf(hint.GoldField, "no record has gold for these models in the field %s", strings.Join(job.GoldReader.ListFields(), " or "))
	}
	return ranking, nil
}

// A comparison scores the models of one trainer on one set of test records.
type comparison struct {
	*trainer
	testRecords []*stages.Record
	goldReader  *eval.GoldReader
	decoding    stages.Decoding
	// testIdentity identifies the encoder of the test records' vectors.
	testIdentity embed.Identity
}

// rankCandidates returns nil if the test records have no gold of this level.
func (c *comparison) rankCandidates(ctx context.Context, level *levelData, names []string) (ranking []*RankedModel, err error) {
	if _, _, err := c.goldReader.SelectLevel(level.isSpanLevel).BuildExamples(c.testRecords); err != nil {
		return nil, nil //nolint:nilerr // the other level may have gold
	}
	if err := c.validateSources(level, infer.Family{Capabilities: infer.GoldOnlyClasses, ReadsOnlyVotes: true}); err != nil { // no candidate could be fitted
		return nil, err
	}
	for _, name := range names {
		entry := &RankedModel{Model: name}
		err := c.scoreCandidate(ctx, level, entry)
		if taskErr, ok := errors.AsType[*task.Error](err); ok {
			entry.Error = taskErr.Err.Error()
		} else if errors.Is(err, infer.ErrInsufficientData) {
			entry.Error = err.Error()
		} else if err != nil {
			return nil, err
		}
		ranking = append(ranking, entry)
	}
	slices.SortStableFunc(ranking, func(a, b *RankedModel) int { return cmp.Compare(b.getRankingScore(), a.getRankingScore()) })
	for i, entry := range ranking {
		if i > 0 && entry.Report != nil {
			entry.FromBest = eval.CompareScores(ranking[0].evaluator, entry.evaluator)
		}
	}
	return ranking, nil
}

func (c *comparison) scoreCandidate(ctx context.Context, level *levelData, entry *RankedModel) error {
	settings := c.task.Model.Settings
	scorer := model.NewScorer(c.task, nil, nil)
	var familyName string
	familyName, settings.Predict, _ = strings.Cut(entry.Model, ":")
	family, err := level.families.FindFamily(familyName)
	if err != nil {
		return err
	}
	if _, err := c.fitFamily(ctx, level, family, settings, scorer); err != nil {
		return err
	}
	entry.evaluator = eval.NewEvaluator(c.goldReader.SelectLevel(level.isSpanLevel), c.decoding)
	if err := c.evaluateScorer(ctx, scorer, entry.evaluator); err != nil {
		return err
	}
	entry.Report, err = entry.evaluator.BuildReport()
	return err
}

// evaluateScorer writes the test records to evaluator, with the results of scorer.
func (c *comparison) evaluateScorer(ctx context.Context, scorer *stages.Scorer, evaluator *eval.Evaluator) error {
	if scorer.RequiresVectors() {
		if err := c.embedTestRecords(ctx); err != nil {
			return err
		}
	}
	input := stages.NewMemoryInput(c.testRecords, pipeline.Limits{WorkerCount: c.workerCount})
	_, err := input.ProcessRecords(ctx, stages.ChainConfig{Scorer: scorer}, evaluator)
	return err
}

// embedTestRecords embeds the test records with the encoder of the last fitted family, unless they have its vectors.
func (c *comparison) embedTestRecords(ctx context.Context) error {
	encoder, err := c.openEncoder(ctx)
	if err != nil {
		return err
	}
	examples := listClassExamples(c.testRecords)
	if c.testIdentity != encoder.GetIdentity() {
		c.testIdentity = encoder.GetIdentity()
		clearVectors(examples)
	}
	_, err = c.embedExamples(ctx, examples)
	return err
}

func (m *RankedModel) getRankingScore() float64 {
	switch {
	case m.Report == nil:
		return -1
	case m.ClassScores != nil:
		return m.MacroF1
	}
	return m.SpanF1
}

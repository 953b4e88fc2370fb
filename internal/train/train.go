// Package train is the only training flow: sample the records, read the gold, embed on demand, fit the
// task's model families, and summarize. The fit command, the Go API and the authoring commands all call it.
//
//	result, err := train.FitModel(ctx, resources, train.Job{Task: compiled, Input: input, Seed: train.DefaultSeed})
//	err = result.File.Save("support.model")
package train

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// A Job is the data of one fit. FitModel and CompareModels close its inputs.
type Job struct {
	Task  *task.Compiled
	Input *stages.Input
	// RejectSink, if set, also receives every record of Input, to store the faulty ones.
	RejectSink stages.Sink
	// GoldInput, if set, has the only gold labels that training reads, in the fields of GoldReader.
	GoldInput  *stages.Input
	GoldReader *eval.GoldReader
	Seed       uint64
	// MaxRowCount limits the sample. It defaults to DefaultMaxRowCount.
	MaxRowCount int
	// TargetPrecision, if nonzero, is the precision for which FitModel sets thresholds. It requires GoldInput.
	TargetPrecision float64
}

// A Result is a fitted model.
type Result struct {
	File    *modelfile.File
	Summary *Summary
	Scorer  *stages.Scorer
}

// FitModel fits the families that the task selects. The same task, records and seed produce the same model id.
func FitModel(ctx context.Context, resources *model.Resources, job Job) (*Result, error) {
	trainer, err := newTrainer(ctx, resources, job, readsOnlyVotes(job.Task.Task))
	if err != nil {
		return nil, err
	}
	summary := trainer.newSummary()
	names := model.GetFamilyNames(job.Task.Task)
	scorer := model.NewScorer(job.Task, nil, nil)
	for _, level := range []struct {
		*levelData
		familyName *string
	}{{&trainer.classes, &names.Classes}, {&trainer.spans, &names.Spans}} {
		if *level.familyName == "" {
			continue
		}
		family, err := trainer.selectFamily(level.levelData, *level.familyName, summary)
		if err != nil {
			return nil, err
		}
		*level.familyName = family.Name
		notes, err := trainer.fitFamily(ctx, level.levelData, family, job.Task.Model.Settings, scorer)
		if _, isTaskError := errors.AsType[*task.Error](err); isTaskError {
			return nil, err
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", family.Name, err)
		}
		summary.Notes = append(summary.Notes, notes...)
	}
	if job.TargetPrecision != 0 {
		if err := trainer.fitThresholds(ctx, job, names, scorer, summary); err != nil {
			return nil, err
		}
		job.Task = job.Task.WithThresholds(scorer.Thresholds)
	}
	if err := trainer.completeSummary(ctx, summary, names, scorer); err != nil {
		return nil, err
	}
	fitted := model.Model{Task: job.Task, Scorer: scorer, Baseline: summary.getBaseline(), Manifest: modelfile.Manifest{
		Classes: names.Classes, Spans: names.Spans, Encoder: trainer.encoder, Seed: job.Seed,
		RowCount: summary.Rows, ReadRowCount: summary.RowsRead, GoldRowCount: summary.GoldRows,
	}}
	trainer.recordSpanEncoder(&fitted)
	file, err := fitted.SerializeModel()
	if err != nil {
		return nil, fmt.Errorf("cannot serialize the fitted model: %w", err)
	}
	summary.Model = file.Manifest.ID
	return &Result{File: file, Summary: summary, Scorer: scorer}, nil
}

// readsOnlyVotes reports whether the task's models require nothing but each record's class votes.
func readsOnlyVotes(t *task.Task) bool {
	family, err := model.GetClassFamilies(t).FindFamily(t.Model.Classes)
	hasNegativeLF := slices.ContainsFunc(t.LFs, func(spec label.Spec) bool { return spec.NotLabel != "" })
	return err == nil && family.ReadsOnlyVotes && !hasNegativeLF && t.Parents == nil && len(t.Entities) == 0 && !t.Input.IsSentenceLevel()
}

// Package diff compares two labelings of the same records, and attributes each change to the LFs whose
// votes differ. Start with BuildReport. Both corpora must be derived from one, so that their records align by index.
package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/stages"
)

// A Report has the changes from an old model to a new model.
type Report struct {
	OldModelID string `json:"old"`
	NewModelID string `json:"new"`
	RowCount   int    `json:"rows"`
	// ChangedCount is the number of records with any change.
	ChangedCount int `json:"changed"`
	// SkippedCount is the number of records that are invalid under either task.
	SkippedCount int     `json:"skipped"`
	Labels       Changes `json:"labels"`
	Spans        Changes `json:"spans"`
	// Gold has the paired score differences on the records with gold.
	Gold []eval.ScoreChange `json:"gold,omitempty"`
	// ExcludedGoldCount is the number of records excluded from Gold, for example because one task does not have their label.
	ExcludedGoldCount int `json:"unread_gold"`
}

// A side is one record under one of the two models.
type side struct {
	corpus *corpus.Corpus
	record *stages.Record
}

// BuildReport compares two corpora, and retains at most maxExampleCount examples of each transition.
// goldReaders are for the old task and the new task, in that order.
func BuildReport(ctx context.Context, oldCorpus, newCorpus *corpus.Corpus, goldReaders [2]*eval.GoldReader, maxExampleCount int) (*Report, error) {
	if oldWhere, newWhere := oldCorpus.Task.Input.Where, newCorpus.Task.Input.Where; oldWhere != newWhere {
		return nil, fmt.Errorf("the two tasks select different records: input.where is %q and %q; their `input` sections must be equal", oldWhere, newWhere)
	}
	noChanges := Changes{Transitions: []*Transition{}, LFs: []*Cause{}}
	report := &Report{OldModelID: oldCorpus.ModelID, NewModelID: newCorpus.ModelID, Labels: noChanges, Spans: noChanges}
	oldEvaluator, newEvaluator := oldCorpus.NewEvaluator(goldReaders[0]), newCorpus.NewEvaluator(goldReaders[1])
	for i, oldRecord := range oldCorpus.AllRecords {
		newRecord := newCorpus.AllRecords[i]
		if oldRecord.State == nil || newRecord.State == nil {
			report.SkippedCount++
			continue
		}
		if oldRecord.Result.Text != newRecord.Result.Text || len(oldRecord.ListClassExamples()) != len(newRecord.ListClassExamples()) {
			return nil, fmt.Errorf("%s: the two tasks read different texts from this record; their `input` sections must be equal", oldRecord.Origin)
		}
		report.compareRecord(side{oldCorpus, oldRecord}, side{newCorpus, newRecord}, maxExampleCount)
		if !hasComparableGold(oldRecord, newRecord, goldReaders) {
			report.ExcludedGoldCount++
			continue
		}
		_, oldErr := oldEvaluator.Write(ctx, oldCorpus.AllRecords[i:i+1])
		_, newErr := newEvaluator.Write(ctx, newCorpus.AllRecords[i:i+1])
		if err := cmp.Or(oldErr, newErr); err != nil {
			return nil, err
		}
	}
	report.Labels.sortChangesByCount()
	report.Spans.sortChangesByCount()
	report.Gold = eval.CompareScores(oldEvaluator, newEvaluator)
	return report, nil
}

func (r *Report) compareRecord(oldSide, newSide side, maxExampleCount int) {
	previousChangeCount := r.Labels.Count + r.Spans.Count
	r.Labels.compareClasses(oldSide, newSide, maxExampleCount)
	r.Spans.compareSpans(oldSide, newSide, maxExampleCount)
	r.RowCount++
	if r.Labels.Count+r.Spans.Count > previousChangeCount {
		r.ChangedCount++
	}
}

// hasComparableGold reports whether a record's gold is valid under both tasks, and both ignore the same entity types in it.
func hasComparableGold(oldRecord, newRecord *stages.Record, readers [2]*eval.GoldReader) bool {
	oldGold, oldErr := readers[0].ReadGold(oldRecord)
	newGold, newErr := readers[1].ReadGold(newRecord)
	return oldErr == nil && newErr == nil && slices.Equal(oldGold.IgnoredTypes, newGold.IgnoredTypes)
}

package suggest

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/stages"
)

// A ReviewItem is a record selected for manual review.
type ReviewItem struct {
	Record *stages.Record
	Reason string
}

// SelectForReview selects at most maxCount records with distinct texts. It starts with a greedy set cover of the LFs that
// vote, and returns the names of the LFs that maxCount excludes from coverage. It then selects round-robin among
// conflicts, records without a vote and the other records, each by ascending confidence.
func SelectForReview(c *corpus.Corpus, maxCount int) (items []ReviewItem, uncoveredLFs []string) {
	records := slices.Clone(c.Records)
	corpus.SortRecordsByConfidence(records)
	isSelected := map[infer.Subject]bool{}
	addItem := func(record *stages.Record, reason string) {
		isSelected[record.GetDocumentExample().GetSubject()] = true
		items = append(items, ReviewItem{record, reason})
	}

	lfs := c.Task.LFSet.ListAllLFs()
	for _, step := range computeLFCover(records, len(lfs)) {
		if len(items) < maxCount {
			addItem(step.record, "covers "+lfs[step.lfIndexes[0]].Name)
			continue
		}
		for _, j := range step.lfIndexes {
			uncoveredLFs = append(uncoveredLFs, lfs[j].Name)
		}
	}

	recordsByReason := map[string][]*stages.Record{}
	for _, record := range records {
		reason := getReviewReason(c, record)
		recordsByReason[reason] = append(recordsByReason[reason], record)
	}
	for round := range records {
		for _, reason := range []string{conflictReason, noVoteReason, lowConfidenceReason} {
			group := recordsByReason[reason]
			if len(items) < maxCount && round < len(group) && !isSelected[group[round].GetDocumentExample().GetSubject()] {
				addItem(group[round], reason)
			}
		}
	}
	return items, uncoveredLFs
}

const (
	conflictReason      = "conflict"
	noVoteReason        = "no vote"
	lowConfidenceReason = "low confidence"
)

func getReviewReason(c *corpus.Corpus, record *stages.Record) string {
	switch {
	case corpus.HasConflict(c.Task, record):
		return conflictReason
	case !corpus.HasLabelVote(record):
		return noVoteReason
	}
	return lowConfidenceReason
}

// A coverStep is a record in a set cover, with the LFs that no earlier step covers.
type coverStep struct {
	record    *stages.Record
	lfIndexes []int
}

// computeLFCover returns a greedy set cover of the LFs that vote on any record. Ties resolve to the earlier record.
func computeLFCover(records []*stages.Record, lfCount int) (cover []coverStep) {
	candidates := make([]coverStep, len(records))
	for i, record := range records {
		candidates[i].record = record
		for j := range lfCount {
			if record.HasVote(j) {
				candidates[i].lfIndexes = append(candidates[i].lfIndexes, j)
			}
		}
	}
	for len(candidates) > 0 {
		best := slices.MaxFunc(candidates, func(a, b coverStep) int { return len(a.lfIndexes) - len(b.lfIndexes) })
		if len(best.lfIndexes) == 0 {
			break
		}
		best.lfIndexes = slices.Clone(best.lfIndexes)
		cover = append(cover, best)
		for i := range candidates {
			candidates[i].lfIndexes = slices.DeleteFunc(candidates[i].lfIndexes, func(j int) bool { return slices.Contains(best.lfIndexes, j) })
		}
	}
	return cover
}

// EncodeLine returns the input record with null in its missing gold fields, and the prediction under "review". The
// prediction is not in the gold fields, so that an unreviewed line affects neither training nor evaluation.
func (p ReviewItem) EncodeLine(c *corpus.Corpus) (json.RawMessage, error) {
	review := map[string]any{"reason": p.Reason}
	fields := map[string]any{"review": review}
	addPrediction := func(key string, prediction any) {
		review[key] = prediction
		if !jsonpath.ParseValue(p.Record.Input.JSON).GetChild(key).IsPresent() {
			fields[key] = nil
		}
	}
	var classes []any
	for _, result := range p.Record.Result.ListClassifications() {
		if c.Task.IsMultiLabel {
			classes = append(classes, result.Labels)
		} else {
			classes = append(classes, cmp.Or(result.Label, result.Parent))
		}
	}
	if c.Task.Input.IsSentenceLevel() {
		addPrediction("label", classes)
	} else if classes != nil {
		addPrediction("label", classes[0])
	}
	if len(c.Task.Entities) > 0 {
		spans := []corpus.GoldSpan{}
		for _, span := range p.Record.Result.Spans {
			spans = append(spans, corpus.GoldSpan{Start: span.Start, End: span.End, Label: span.Label})
		}
		addPrediction("spans", spans)
	}
	return corpus.EncodeWithFields(p.Record, fields)
}

package corpus

import (
	"cmp"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// A Match is the byte range that caused a vote. The range is empty for an LF that matches no text, such as an expression.
type Match struct {
	tokenize.Range
	LF         int // index into label.Set.ListAllLFs
	Label      string
	LabelIndex int
	// UnitIndex is the index of the sentence that a class LF voted on, or 0.
	UnitIndex int
}

// GetSpanLabelName returns the name of a label index as label.SpanVote stores it.
func GetSpanLabelName(t *task.Compiled, labelIndex int) string {
	if labelIndex == 0 {
		return label.OutsideLabel
	}
	return t.Entities[labelIndex-1]
}

// ListMatches returns at least one match for each vote on a record. Within a unit, the matches of one LF are contiguous.
func ListMatches(t *task.Compiled, record *stages.Record) (matches []Match) {
	for unitIndex, unit := range record.ListClassExamples() {
		doc := &record.Input.Doc
		if t.Input.IsSentenceLevel() {
			doc = doc.Sentences()[unitIndex]
		}
		for _, vote := range unit.ListAllVotes() {
			labelName := t.LFSet.ListAllLFs()[vote.LF].FormatVote(t.GetSchema().GetLabelName(vote.Class))
			ranges := t.LFSet.FindMatchRanges(&record.Input, doc, vote.LF)
			if ranges == nil {
				ranges = []tokenize.Range{{Start: doc.Start, End: doc.Start}}
			}
			for _, byteRange := range ranges {
				matches = append(matches, Match{Range: byteRange, LF: vote.LF, Label: labelName, LabelIndex: vote.Class, UnitIndex: unitIndex})
			}
		}
	}
	document := record.GetDocumentExample()
	for _, vote := range document.ListAllSpanVotes() {
		byteRange := tokenize.Range{Start: document.Tokens[vote.Start].Start, End: document.Tokens[vote.End-1].End}
		matches = append(matches, Match{Range: byteRange, LF: vote.LF, Label: GetSpanLabelName(t, vote.Label), LabelIndex: vote.Label})
	}
	return matches
}

// HasLabelVote reports whether any LF votes for a class or, in a task without classes, for an entity.
func HasLabelVote(record *stages.Record) bool {
	if record.Result.ListClassifications() == nil {
		return slices.ContainsFunc(record.GetDocumentExample().ListAllSpanVotes(), func(vote label.SpanVote) bool { return vote.Label > 0 })
	}
	return slices.ContainsFunc(record.ListClassExamples(), func(unit infer.Example) bool { return unit.HasClassVote() })
}

// VisitVoteGroups calls visit with the votes on the record or on each of its sentences, and then with those on each token.
func VisitVoteGroups(record *stages.Record, visit func([]label.Vote)) {
	for _, unit := range record.ListClassExamples() {
		visit(unit.ListAllVotes())
	}
	document := record.GetDocumentExample()
	if spanVotes := document.ListAllSpanVotes(); len(spanVotes) > 0 {
		for _, votes := range label.GroupVotesByToken(spanVotes, len(document.Tokens)) {
			visit(votes)
		}
	}
}

// HasConflict reports whether two votes contradict each other on the record, a sentence or a token.
func HasConflict(t *task.Compiled, record *stages.Record) (hasConflict bool) {
	VisitVoteGroups(record, func(votes []label.Vote) {
		for i, vote := range votes {
			hasConflict = hasConflict || slices.ContainsFunc(votes[:i], func(otherVote label.Vote) bool { return t.LFSet.HaveConflict(vote, otherVote) })
		}
	})
	return hasConflict
}

// GetMinConfidence returns the minimum confidence of a record's classes and spans, or 1 if it has neither.
func GetMinConfidence(record *stages.Record) float64 {
	minConfidence := 1.0
	for _, result := range record.Result.ListClassifications() {
		minConfidence = min(minConfidence, result.Confidence)
	}
	for _, span := range record.Result.Spans {
		minConfidence = min(minConfidence, span.Confidence)
	}
	return minConfidence
}

// SortRecordsByConfidence stably sorts records by ascending GetMinConfidence.
func SortRecordsByConfidence(records []*stages.Record) {
	slices.SortStableFunc(records, func(a, b *stages.Record) int { return cmp.Compare(GetMinConfidence(a), GetMinConfidence(b)) })
}

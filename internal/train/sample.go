package train

import (
	"cmp"
	"container/heap"
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// The defaults of a Job.
const (
	DefaultMaxRowCount = 200_000
	DefaultSeed        = 1
)

// A Sampler is a sink that retains a seeded sample of the records that have passed the vote stage. The
// sample depends only on the records' positions in the source: not on their contents, gold included,
// and not on how partitions were interleaved.
type Sampler struct {
	Seed        uint64
	MaxRowCount int
	// RetainRecords retains the complete sampled records, for ListRecords.
	RetainRecords bool

	// retainOnlyVotes retains only the class votes, in a fraction of the memory. With releaseStates it also
	// releases each record's State, to which nothing else may refer.
	retainOnlyVotes, releaseStates bool

	readCount, positionalIDCount, sourceCount int
	lastSourceName                            string
	rows                                      rowHeap
}

type sampledRow struct {
	priority    uint64 // the rows with the lowest priorities are the sample
	votes       []label.Vote
	*rowContent // nil with retainOnlyVotes
}

type rowContent struct {
	document     infer.Example
	sentences    []infer.Example
	record       *stages.Record // with RetainRecords
	arrivalIndex int
}

// rowHeap is a max-heap by priority, so its root is the next row to evict. Its length is fixed.
type rowHeap []sampledRow

func (h rowHeap) Len() int           { return len(h) }
func (h rowHeap) Less(i, j int) bool { return h[i].priority > h[j].priority }
func (h rowHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *rowHeap) Push(any)          { panic("rowHeap has a fixed length") }
func (h *rowHeap) Pop() any          { panic("rowHeap has a fixed length") }

// Write implements pipeline.Sink.
func (s *Sampler) Write(_ context.Context, records []*stages.Record) (int, error) {
	for _, record := range records {
		if record.State == nil {
			continue
		}
		s.addRecord(record)
		if s.retainOnlyVotes && s.releaseStates {
			record.ReleaseState()
		}
	}
	return len(records), nil
}

func (s *Sampler) addRecord(record *stages.Record) {
	s.readCount++
	if record.Origin.Name != s.lastSourceName {
		s.sourceCount++
		s.lastSourceName = record.Origin.Name
	}
	if record.HasPositionalID {
		s.positionalIDCount++
	}
	var generator rand.PCG
	generator.Seed(s.Seed^uint64(s.sourceCount+record.Origin.Partition)<<40, uint64(record.Origin.Offset))
	priority := generator.Uint64()
	maxRowCount := cmp.Or(s.MaxRowCount, DefaultMaxRowCount)
	switch {
	case len(s.rows) < maxRowCount:
		s.rows = append(s.rows, s.newRow(record, priority))
		if len(s.rows) == maxRowCount {
			heap.Init(&s.rows)
		}
	case priority < s.rows[0].priority:
		s.rows[0] = s.newRow(record, priority)
		heap.Fix(&s.rows, 0)
	}
}

func (s *Sampler) newRow(record *stages.Record, priority uint64) sampledRow {
	if s.retainOnlyVotes {
		return sampledRow{priority: priority, votes: record.GetDocumentExample().Votes}
	}
	content := &rowContent{document: *record.GetDocumentExample(), sentences: record.Sentences}
	if s.RetainRecords {
		content.record = record
		content.arrivalIndex = s.readCount
	} else if content.document.Tokens == nil && content.sentences == nil {
		content.document.Text = strings.Clone(content.document.Text) // a substring would retain the whole record
	}
	return sampledRow{priority: priority, rowContent: content}
}

// ListRecords returns the sampled records in source order. It requires RetainRecords.
func (s *Sampler) ListRecords() []*stages.Record {
	slices.SortFunc(s.rows, func(a, b sampledRow) int {
		return cmp.Or(a.record.Origin.Partition-b.record.Origin.Partition, a.arrivalIndex-b.arrivalIndex)
	})
	records := make([]*stages.Record, len(s.rows))
	for i, row := range s.rows {
		records[i] = row.record
	}
	return records
}

// listExamples returns the sample sorted by content, so that the same records produce the same model from
// any source and in any order. The class examples are the documents, or their sentences.
func (s *Sampler) listExamples(isSentenceLevel bool) (classExamples, documents []infer.Example) {
	documents = make([]infer.Example, len(s.rows))
	if s.retainOnlyVotes {
		slices.SortFunc(s.rows, func(a, b sampledRow) int { return slices.CompareFunc(a.votes, b.votes, infer.CompareVotes) })
		for i, row := range s.rows {
			documents[i].Votes = row.votes
		}
		return documents, documents
	}
	slices.SortFunc(s.rows, func(a, b sampledRow) int { return compareExamples(&a.document, &b.document) })
	for i, row := range s.rows {
		documents[i] = row.document
		classExamples = append(classExamples, row.sentences...)
	}
	if !isSentenceLevel {
		return documents, documents
	}
	slices.SortFunc(classExamples, func(a, b infer.Example) int { return compareExamples(&a, &b) })
	return classExamples, documents
}

func compareExamples(a, b *infer.Example) int {
	if order := strings.Compare(a.Text, b.Text); order != 0 {
		return order
	}
	pairA, pairB := a.GetSubject().Pair, b.GetSubject().Pair
	return cmp.Or(
		pairA[0].Start-pairB[0].Start, pairA[0].End-pairB[0].End, pairA[1].Start-pairB[1].Start, pairA[1].End-pairB[1].End,
		infer.CompareClassVotes(a, b), slices.CompareFunc(a.Spans, b.Spans, label.CompareSpanVotes),
	)
}

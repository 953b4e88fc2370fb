package studio

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/authoring/analyze"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/authoring/explain"
	"github.com/weakstream/weakstream/internal/authoring/suggest"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// A recordView has the page's data for one record. Offsets are in UTF-16 code units, as JavaScript indexes strings.
type recordView struct {
	Index   int         `json:"index"` // in Corpus.AllRecords, whose order is stable across edits
	ID      string      `json:"id"`
	Text    string      `json:"text"`
	Classes []classView `json:"classes"`
	Matches []highlight `json:"matches"`
	Spans   []highlight `json:"spans"`
	Gold    *annotation `json:"gold"`
}

type classView struct {
	Label      string        `json:"label"`
	Status     stages.Status `json:"status"`
	Confidence float64       `json:"confidence"`
}

type highlight struct {
	Start int    `json:"start"`
	End   int    `json:"end"`
	Label string `json:"label"`
	LF    string `json:"lf,omitempty"`
}

func (s *Studio) getRecord(index int) (*stages.Record, error) {
	if index < 0 || index >= len(s.corpus.AllRecords) || s.corpus.AllRecords[index].State == nil {
		return nil, fmt.Errorf("index %d is not a valid record under the current task; reload the page", index)
	}
	return s.corpus.AllRecords[index], nil
}

func (s *Studio) buildRecordView(index int) recordView {
	t := s.corpus.Task
	record := s.corpus.AllRecords[index]
	view := recordView{Index: index, ID: record.Result.ID, Text: record.Result.Text, Gold: s.findAnnotation(record)}
	for _, result := range record.Result.ListClassifications() {
		view.Classes = append(view.Classes, classView{Label: strings.Join(result.ListLabels(), ", "), Status: result.Status, Confidence: result.Confidence})
	}
	offsets := tokenize.OffsetConverter{Text: view.Text, Unit: tokenize.UTF16}
	for _, match := range corpus.ListMatches(t, record) {
		view.Matches = append(view.Matches, highlight{
			Start: offsets.ConvertFromBytes(match.Start), End: offsets.ConvertFromBytes(match.End), Label: match.Label, LF: t.LFSet.ListAllLFs()[match.LF].Name,
		})
	}
	for _, span := range record.Result.Spans {
		byteRange := corpus.GetSpanRange(t, record, span)
		view.Spans = append(view.Spans, highlight{Start: offsets.ConvertFromBytes(byteRange.Start), End: offsets.ConvertFromBytes(byteRange.End), Label: span.Label})
	}
	return view
}

type recordsRequest struct {
	Filter string `json:"filter"`
	LF     string `json:"lf"`
	Search string `json:"search"`
	Limit  int    `json:"limit"`
}

type recordsResponse struct {
	TotalCount int          `json:"total"`
	Records    []recordView `json:"records"`
}

func (s *Studio) listRecords(_ context.Context, request recordsRequest) (recordsResponse, error) {
	records, err := s.filterRecords(request.Filter)
	if err != nil {
		return recordsResponse{}, err
	}
	if request.LF != "" {
		lfIndex, err := analyze.FindLF(s.corpus, request.LF)
		if err != nil {
			return recordsResponse{}, err
		}
		records = slices.DeleteFunc(records, func(record *stages.Record) bool { return !record.HasVote(lfIndex) })
	}
	if search := tokenize.FoldText(request.Search).Text; search != "" {
		records = slices.DeleteFunc(records, func(record *stages.Record) bool {
			return !strings.Contains(record.Input.Doc.Normalized(false).Text, search)
		})
	}
	response := recordsResponse{TotalCount: len(records)}
	for _, record := range records[:min(max(0, request.Limit), len(records))] {
		response.Records = append(response.Records, s.buildRecordView(slices.Index(s.corpus.AllRecords, record)))
	}
	return response, nil
}

// filterRecords returns a new slice of the records that a filter selects, in display order.
func (s *Studio) filterRecords(filter string) ([]*stages.Record, error) {
	records := slices.Clone(s.corpus.Records)
	switch filter {
	case "all":
	case "conflict":
		records = slices.DeleteFunc(records, func(record *stages.Record) bool { return !corpus.HasConflict(s.corpus.Task, record) })
	case "no-vote":
		records = slices.DeleteFunc(records, corpus.HasLabelVote)
	case "low-confidence":
		// Records with the status NoVotes are listed by the no-vote filter instead.
		records = slices.DeleteFunc(records, func(record *stages.Record) bool {
			return record.Result.Status == stages.NoVotes || corpus.GetMinConfidence(record) == 1
		})
		corpus.SortRecordsByConfidence(records)
	case "review":
		const maxReviewCount = 50
		items, _ := suggest.SelectForReview(s.corpus, maxReviewCount)
		records = records[:0]
		for _, item := range items {
			records = append(records, item.Record)
		}
	case "gold":
		records = slices.DeleteFunc(records, func(record *stages.Record) bool { return s.goldFile.findRecord(record) == nil })
	default:
		return nil, fmt.Errorf("unknown filter %q: expected all, conflict, no-vote, low-confidence, review or gold; reload the page", filter)
	}
	return records, nil
}

type explainRequest struct {
	Index int `json:"index"`
}

func (s *Studio) explainRecord(_ context.Context, request explainRequest) (*explain.Explanation, error) {
	record, err := s.getRecord(request.Index)
	if err != nil {
		return nil, err
	}
	return explain.BuildExplanation(s.corpus.Task, s.corpus.Scorer, record), nil
}

package studio

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// A goldFile is a snapshot of the gold file. Its records are keyed by subject, so an annotation also applies to duplicate texts.
type goldFile struct {
	text string
	// gold has the records whose gold is valid for the task. The other lines are preserved but unused.
	gold            corpus.Gold
	recordBySubject map[infer.Subject]*stages.Record
}

// readOptionalFile returns an empty string for a file that does not exist.
func readOptionalFile(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}

func loadGoldFile(ctx context.Context, path string, c *corpus.Corpus) (*goldFile, error) {
	text, err := readOptionalFile(path)
	if err != nil {
		return nil, err
	}
	var records []*stages.Record
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) != "" {
			records = append(records, &stages.Record{Value: []byte(line), Origin: stages.Origin{Name: path, Offset: int64(i + 1)}})
		}
	}
	goldCorpus, err := c.DeriveCorpusWithRecords(ctx, records)
	if err != nil {
		return nil, err
	}
	for _, record := range goldCorpus.AllRecords {
		if record.Fault != nil && record.Fault.Reason == stages.ReasonUndecodable {
			return nil, hint.Errorf(hint.GoldFile, "%s: %w; the studio stores gold as JSON Lines, so fix the line or use another file", record.Origin, record.Fault)
		}
	}
	file := &goldFile{text: text, gold: corpus.Gold{Reader: eval.NewGoldReader(c.Task, "", "")}, recordBySubject: map[infer.Subject]*stages.Record{}}
	for _, record := range goldCorpus.Records {
		file.recordBySubject[record.GetDocumentExample().GetSubject()] = record
		if _, _, err := file.gold.Reader.BuildExamples([]*stages.Record{record}); err == nil {
			file.gold.Records = append(file.gold.Records, record)
		}
	}
	return file, nil
}

// findRecord returns the file's record with the same subject as record, or nil.
func (f *goldFile) findRecord(record *stages.Record) *stages.Record {
	return f.recordBySubject[record.GetDocumentExample().GetSubject()]
}

// An annotation is a record's gold, with UTF-16 offsets.
type annotation struct {
	// Label is empty if the class is not annotated.
	Label string `json:"label"`
	// Spans is nil if the spans are not annotated, and empty if the record has no entity. omitzero preserves the distinction.
	Spans []corpus.GoldSpan `json:"spans,omitzero"`
}

// findAnnotation returns a record's annotation, or nil.
func (s *Studio) findAnnotation(record *stages.Record) *annotation {
	goldRecord := s.goldFile.findRecord(record)
	if !slices.Contains(s.goldFile.gold.Records, goldRecord) {
		return nil
	}
	gold, _ := s.goldFile.gold.Reader.ReadGold(goldRecord) // loadGoldFile has validated it
	result := &annotation{}
	if len(gold.Classes) > 0 {
		var names []string
		for _, labelIndex := range gold.Classes[0] {
			names = append(names, s.corpus.Task.GetSchema().GetLabelName(labelIndex))
		}
		result.Label = strings.Join(names, ", ")
	}
	if gold.HasSpans {
		result.Spans = []corpus.GoldSpan{}
	}
	offsets := tokenize.OffsetConverter{Text: record.Result.Text, Unit: tokenize.UTF16}
	for _, span := range gold.Spans {
		result.Spans = append(result.Spans, corpus.GoldSpan{
			Start: offsets.ConvertFromBytes(span.Start), End: offsets.ConvertFromBytes(span.End), Label: corpus.GetSpanLabelName(s.corpus.Task, span.Label),
		})
	}
	return result
}

type annotateRequest struct {
	Index int `json:"index"`
	annotation
}

type annotateResponse struct {
	Record recordView  `json:"record"`
	View   *corpusView `json:"view"`
}

func (s *Studio) annotateRecord(ctx context.Context, request annotateRequest) (annotateResponse, error) {
	record, err := s.getRecord(request.Index)
	if err != nil {
		return annotateResponse{}, err
	}
	if err := s.writeAnnotation(ctx, record, request.annotation); err != nil {
		return annotateResponse{}, err
	}
	file, err := loadGoldFile(ctx, s.paths.Gold, s.corpus)
	if err != nil {
		return annotateResponse{}, err
	}
	s.goldFile = file
	view, err := s.buildCorpusView(ctx)
	return annotateResponse{s.buildRecordView(request.Index), view}, err
}

// writeAnnotation replaces or appends one line of the gold file. It rereads the file first, to preserve external edits of other lines.
func (s *Studio) writeAnnotation(ctx context.Context, record *stages.Record, gold annotation) error {
	file, err := loadGoldFile(ctx, s.paths.Gold, s.corpus)
	if err != nil {
		return err
	}
	lines := slices.Collect(strings.Lines(file.text))
	index := len(lines)
	if existing := file.findRecord(record); existing != nil {
		record = existing
		index = int(existing.Origin.Offset - 1)
	} else {
		if index > 0 {
			lines[index-1] = strings.TrimSuffix(lines[index-1], "\n") + "\n"
		}
		lines = append(lines, "")
	}
	if lines[index], err = s.formatGoldLine(record, gold); err != nil {
		return err
	}
	return replaceFile(s.paths.Gold, strings.Join(lines, ""), func() error {
		currentText, err := readOptionalFile(s.paths.Gold)
		if err == nil && currentText != file.text {
			return fmt.Errorf("%s was modified externally during the write; mark the record again", s.paths.Gold)
		}
		return err
	})
}

// formatGoldLine returns an empty string for an annotation with neither a label nor spans, which deletes the line.
func (s *Studio) formatGoldLine(record *stages.Record, gold annotation) (string, error) {
	t := s.corpus.Task
	fields := map[string]any{}
	switch {
	case t.IsMultiLabel:
		return "", fmt.Errorf("the studio cannot annotate a multi_label task; edit the lists under \"label\" in %s", s.paths.Gold)
	case gold.Label == "" && gold.Spans == nil:
		return "", nil
	case slices.Contains(t.Classes, gold.Label) || slices.Contains(t.Parents.ListNames(), gold.Label):
		fields["label"] = gold.Label
	case gold.Label != "":
		return "", fmt.Errorf("the task has no class %q; reload the page", gold.Label)
	case len(t.Classes) > 0:
		fields["label"] = nil
	}
	if err := s.alignSpans(record, gold.Spans); err != nil {
		return "", err
	}
	if len(t.Entities) > 0 {
		fields["spans"] = gold.Spans
	}
	line, err := corpus.EncodeWithFields(record, fields)
	return string(line) + "\n", err
}

// alignSpans sorts spans in place, expands them to token boundaries, and converts their offsets from UTF-16 to the task's unit.
func (s *Studio) alignSpans(record *stages.Record, spans []corpus.GoldSpan) error {
	pageOffsets := tokenize.OffsetConverter{Text: record.Result.Text, Unit: tokenize.UTF16}
	fileOffsets := tokenize.OffsetConverter{Text: record.Result.Text, Unit: s.corpus.Task.Output.GetOffsetUnit()}
	tokens := record.GetDocumentExample().Tokens
	layers := s.corpus.Task.EntityLayers
	previousEndTokens := make([]int, max(1, len(layers)))
	slices.SortFunc(spans, func(a, b corpus.GoldSpan) int { return a.Start - b.Start })
	for i, span := range spans {
		if !slices.Contains(s.corpus.Task.Entities, span.Label) {
			return fmt.Errorf("the task has no entity %q; reload the page", span.Label)
		}
		start, _ := pageOffsets.ConvertToBytes(span.Start)
		end, _ := pageOffsets.ConvertToBytes(span.End)
		startToken, endToken := tokenize.FindCoveringTokens(tokens, tokenize.Range{Start: start, End: end})
		previousEndToken := &previousEndTokens[layers.FindLayer(slices.Index(s.corpus.Task.Entities, span.Label)+1)]
		if startToken < *previousEndToken || startToken >= endToken {
			return fmt.Errorf("the span [%d, %d) covers no token or overlaps another span; select it again", span.Start, span.End)
		}
		spans[i].Start, spans[i].End = fileOffsets.ConvertFromBytes(tokens[startToken].Start), fileOffsets.ConvertFromBytes(tokens[endToken-1].End)
		*previousEndToken = endToken
	}
	return nil
}

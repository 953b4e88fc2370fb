// Package modeltest provides small tasks, inputs and models for the tests of the packages that use a model.
// They require no encoder, tagger or training.
package modeltest

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// ClassTask has two classes, and SmallTask also one entity. Keys may be appended to either.
const (
	ClassTask = `classes: [billing, outage]
lfs:
  - {name: refund, label: billing, keywords: [refund]}
  - {name: down, label: outage, regex: '\bdown\b'}
`
	SmallTask = ClassTask + `  - {name: places, label: PLACE, keywords: [Reno, New York]}
entities: [PLACE]
`
)

// CompileTask compiles text as a task file in the working directory.
func CompileTask(t testing.TB, resources *model.Resources, text string) *task.Compiled {
	t.Helper()
	parsed, err := task.ParseTask("task.yaml", text)
	testutil.RequireNoError(t, err)
	compiled, err := resources.CompileTask(parsed)
	testutil.RequireNoError(t, err)
	return compiled
}

// NewMajorityModel returns a majority-vote model of the task text. Its id is "test", and all its baseline rates are 0.
func NewMajorityModel(t testing.TB, text string) *model.Model {
	t.Helper()
	compiled := CompileTask(t, new(model.Resources), text)
	scorer, err := model.NewMajorityScorer(compiled)
	testutil.RequireNoError(t, err)
	listRates := func(labels []string) (rates []model.LabelRate) {
		for _, name := range labels {
			rates = append(rates, model.LabelRate{Label: name})
		}
		return rates
	}
	return &model.Model{
		Task: compiled, Scorer: scorer,
		Manifest: modelfile.Manifest{ID: "test", Classes: model.MajorityFamily, Spans: model.MajorityFamily, RowCount: 1000},
		Baseline: model.Baseline{LFCoverages: make([]float64, len(scorer.LFs)), Classes: listRates(compiled.Classes), Entities: listRates(compiled.Entities)},
	}
}

// ParseRecords returns one record per line of JSON Lines text, with line numbers as offsets.
func ParseRecords(lines string) (records []*stages.Record) {
	for line := range strings.Lines(lines) {
		origin := stages.Origin{Name: "records.jsonl", Offset: int64(len(records) + 1)}
		records = append(records, &stages.Record{Value: []byte(strings.TrimSpace(line)), Origin: origin})
	}
	return records
}

// NewInput returns an input of the records of JSON Lines text.
func NewInput(lines string) *stages.Input {
	return &stages.Input{Source: &batchSource{ParseRecords(lines)}}
}

type batchSource struct{ records []*stages.Record }

func (s *batchSource) Read(context.Context) ([]*stages.Record, error) {
	const maxBatchSize = 64
	if len(s.records) == 0 {
		return nil, io.EOF
	}
	batchSize := min(maxBatchSize, len(s.records))
	batch := s.records[:batchSize:batchSize]
	s.records = s.records[batchSize:]
	return batch, nil
}

package files

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/stages"
)

// A RejectSink writes each faulty record as a JSON line with its position and reason.
type RejectSink struct {
	// Output may be nil, to discard the rejects.
	Output io.Writer
}

// A rejectLine is one line of the rejects file.
type rejectLine struct {
	File      string `json:"file,omitempty"`
	Line      int64  `json:"line,omitempty"`
	Row       int64  `json:"row,omitempty"`
	Topic     string `json:"topic,omitempty"`
	Partition *int   `json:"partition,omitempty"`
	Offset    *int64 `json:"offset,omitempty"`
	Stage     string `json:"stage"`
	Reason    string `json:"reason"`
	Error     string `json:"error"`
	Record    string `json:"record,omitempty"`
	Bytes     []byte `json:"record_base64,omitempty"` // replaces a Record that is not UTF-8
}

// Write implements pipeline.Sink. Its error wraps fileio.ErrWrite.
func (s RejectSink) Write(ctx context.Context, records []*stages.Record) (int, error) {
	var lines bytes.Buffer
	for _, record := range records {
		if record.Fault != nil && s.Output != nil {
			if err := writeReject(&lines, record); err != nil {
				return 0, err
			}
		}
	}
	if err := fileio.WriteUntilCanceled(ctx, s.Output, lines.Bytes()); err != nil {
		return 0, fmt.Errorf("%w the rejects: %w", fileio.ErrWrite, err)
	}
	return len(records), nil
}

func writeReject(output io.Writer, record *stages.Record) error {
	line := rejectLine{Stage: record.Fault.Stage, Reason: record.Fault.Reason, Error: record.Fault.Message}
	switch {
	case record.Origin.IsTopic:
		line.Topic, line.Partition, line.Offset = record.Origin.Name, &record.Origin.Partition, &record.Origin.Offset
	case record.Origin.IsRowBased:
		line.File, line.Row = record.Origin.Name, record.Origin.Offset
	default:
		line.File, line.Line = record.Origin.Name, record.Origin.Offset
	}
	if utf8.Valid(record.Value) {
		line.Record = string(record.Value)
	} else {
		line.Bytes = record.Value
	}
	encoder := json.NewEncoder(output)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(line)
}

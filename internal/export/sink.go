package export

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/stages"
)

// A Sink writes results in one format, with one write to its output per batch. It skips faulty records
// and tombstones.
type Sink struct {
	output io.Writer
	buffer bytes.Buffer
	writer Writer
}

// NewSink starts a file in this format. The caller must close the sink.
func (f Format) NewSink(output io.Writer, schema stages.OutputSchema) (sink *Sink, err error) {
	if err := f.CheckSchema(schema); err != nil {
		return nil, err
	}
	sink = &Sink{output: output}
	sink.writer, err = f.NewWriter(&sink.buffer, schema)
	return sink, err
}

// Write implements pipeline.Sink. An error from the output wraps fileio.ErrWrite.
func (s *Sink) Write(ctx context.Context, records []*stages.Record) (int, error) {
	for _, record := range records {
		if record.State == nil && record.Output == nil {
			continue
		}
		if err := s.writer.WriteRecord(record); err != nil {
			return 0, err
		}
	}
	if err := s.flushBuffer(ctx); err != nil {
		return 0, err
	}
	return len(records), nil
}

func (s *Sink) flushBuffer(ctx context.Context) error {
	if err := fileio.WriteUntilCanceled(ctx, s.output, s.buffer.Bytes()); err != nil {
		s.buffer = bytes.Buffer{} // the canceled write may still read the old one
		return fmt.Errorf("%w the output: %w", fileio.ErrWrite, err)
	}
	s.buffer.Reset()
	return nil
}

// Close writes the format's trailer. It does not close the output.
func (s *Sink) Close(ctx context.Context) error { return cmp.Or(s.writer.Close(), s.flushBuffer(ctx)) }

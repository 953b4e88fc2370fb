package stages

import (
	"context"
	"errors"

	"github.com/weakstream/weakstream/pipeline"
)

// A Sink receives the finished records of a pipeline.
type Sink = pipeline.Sink[*Record]

// A MemorySink retains its records, so that they can be processed further.
type MemorySink struct{ Records []*Record }

// Write implements pipeline.Sink.
func (s *MemorySink) Write(_ context.Context, records []*Record) (int, error) {
	s.Records = append(s.Records, records...)
	return len(records), nil
}

// A TeeSink writes to each of its sinks in order. A later sink receives only the records that the
// earlier ones accepted.
type TeeSink []Sink

// Write implements pipeline.Sink.
func (t TeeSink) Write(ctx context.Context, records []*Record) (int, error) {
	var allErrors error
	for _, sink := range t {
		writtenCount, err := sink.Write(ctx, records)
		records = records[:writtenCount]
		allErrors = errors.Join(allErrors, err)
	}
	return len(records), allErrors
}

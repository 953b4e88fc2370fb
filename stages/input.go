package stages

import (
	"context"
	"io"
	"slices"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/pipeline"
)

// A Source yields records to a pipeline.
type Source = pipeline.Source[*Record]

// An Input is an open, finite source with the settings for processing it. It can be processed once.
type Input struct {
	Source   Source
	Start    ChainStart
	Decoding Decoding
	Runner   Runner
	// OutputFields are paths that the results copy. A run that decodes warns at its end of each that no record has.
	OutputFields []string
	// CloseSource, if set, releases the source. Close calls it at most once.
	CloseSource func()
}

// NewMemoryInput returns an input of records that have passed the vote stage. It logs no faults, since
// the run that produced the records has logged them.
func NewMemoryInput(records []*Record, limits pipeline.Limits) *Input {
	return &Input{Source: memorySource(slices.Clone(records)), Start: StartAfterVote, Runner: Runner{Limits: limits}}
}

// ProcessRecords runs all records through the chain for config into sink, and closes the input. It returns
// the counts of the records that reached the sink, even with an error.
func (in *Input) ProcessRecords(ctx context.Context, config ChainConfig, sink Sink) (Counts, error) {
	defer in.Close()
	config.Start = in.Start
	config.Decoding = in.Decoding
	policySink := in.Runner.NewPolicySink(sink)
	chain := BuildChain(config)
	tracker := newMissingFieldTracker(in.OutputFields)
	if in.Start == StartAtDecode && len(in.OutputFields) > 0 {
		chain[0] = tracker.wrapDecodeStage(chain[0])
	}
	err := in.Runner.RunPipeline(ctx, in.Source, chain, policySink)
	if err == nil {
		tracker.logMissingFields(in.Runner.Log)
		logFilteredCount(in.Runner.Log, policySink.Counts)
	}
	return policySink.Counts, err
}

func logFilteredCount(log zerolog.Logger, counts Counts) {
	switch {
	case counts.Filtered == 0:
	case counts.Labeled == 0:
		log.Warn().Int64("filtered", counts.Filtered).Msg("input.where is false for every valid record; check its field names and values")
	default:
		log.Info().Int64("filtered", counts.Filtered).Msg("skipped the records for which input.where is false")
	}
}

// Close releases the source. It is idempotent, and does nothing for a nil Input.
func (in *Input) Close() {
	if in != nil && in.CloseSource != nil {
		in.CloseSource()
		in.CloseSource = nil
	}
}

type memorySource []*Record

func (s memorySource) Read(context.Context) ([]*Record, error) { return s, io.EOF }

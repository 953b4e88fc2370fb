package stages

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/pipeline"
)

// A Runner contains the settings for running a chain as a pipeline. The zero Runner logs nothing and continues after faults.
type Runner struct {
	Limits pipeline.Limits
	// StopAtFault ends the run before the first faulty record. Otherwise the sink receives that record.
	StopAtFault bool
	// MaxConsecutiveFaults, unless 0, overrides the default. FaultStops are those of earlier runs on the same input.
	MaxConsecutiveFaults int
	FaultStops           []FaultStop
	Log                  zerolog.Logger
	// Hints are appended to the messages of faults.
	Hints hint.Table
	// Ack and ObserveStage are optional, and are described at pipeline.Pipeline.
	Ack          func([]*Record)
	ObserveStage func(stage string, waitTime, workTime time.Duration)
	// SetPaused, if set, replaces the total order of records with one order per Origin.RangeIndex. See pipeline.Partitioning.
	SetPaused func(rangeIndex int, isPaused bool)
}

// The encoder requires 1 ms for a short text and 20 ms for a long one. Small batches distribute a burst over the
// workers and shorten a drain. Triage passes about one record in four to the encoder.
var batchLimitsByStage = map[string]struct{ maxItems, maxBytes int }{"triage": {64, 16 << 10}, "embed": {16, 4 << 10}, "spans": {128, 16 << 10}}

// NewPolicySink returns sink wrapped in the runner's fault policy.
func (r Runner) NewPolicySink(sink Sink) *FaultPolicySink {
	policySink := &FaultPolicySink{Sink: sink, StopAtFault: r.StopAtFault, MaxConsecutiveFaults: r.MaxConsecutiveFaults, Log: r.Log, Hints: r.Hints}
	policySink.RestoreFaultStops(r.FaultStops)
	return policySink
}

// RunPipeline runs source through chain into sink until the source or ctx is done. Consecutive runs may
// share a sink, whose counts then accumulate.
func (r Runner) RunPipeline(ctx context.Context, source Source, chain []Stage, sink *FaultPolicySink) error {
	defer sink.FlushLog()
	for _, stage := range chain {
		if limits, ok := batchLimitsByStage[stage.Name]; ok {
			r.Limits.MaxBatchItems = limits.maxItems
			r.Limits.MaxBatchBytes = limits.maxBytes
			break
		}
	}
	var partitioning *pipeline.Partitioning[*Record]
	if r.SetPaused != nil {
		partitioning = &pipeline.Partitioning[*Record]{GetPartitionID: func(record *Record) int { return int(record.Origin.RangeIndex) }, SetPaused: r.SetPaused}
	}
	return pipeline.Pipeline[*Record]{
		Source: source, Stages: chain, Sink: sink, Ack: r.Ack, ObserveStage: r.ObserveStage, GetItemSize: (*Record).GetSize, Limits: r.Limits,
		Partitioning: partitioning,
	}.RunStages(ctx)
}

// Package pipeline moves items from a source, through parallel stages, to a sink.
//
// Items reach the sink in input order, and are acknowledged in that order after the sink has written
// them, so the acknowledged items are always a prefix of the input. With Partitioning, both hold
// within each partition instead. The item type is opaque.
//
//	err := pipeline.Pipeline[*Item]{
//		Source: source,
//		Stages: []pipeline.Stage[*Item]{{Name: "parse", ProcessBatch: parse}},
//		Sink:   sink,
//	}.RunStages(ctx)
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"time"
)

// ErrStopped is returned by RunStages if its context ended before the end of the input, and every item
// passed to the sink was written and acknowledged.
var ErrStopped = errors.New("stopped before the end of the input")

// A Source yields the items. RunStages calls Read from one goroutine.
type Source[T any] interface {
	// Read blocks until an item is available, then returns all available items without waiting for
	// more. The pipeline owns the slice. Read must return once ctx is done. Items returned with an
	// error are still processed; io.EOF marks the end of the input.
	Read(ctx context.Context) ([]T, error)
}

// A Sink receives the processed items. RunStages calls Write from one goroutine, in the input order of each partition.
type Sink[T any] interface {
	// Write returns the count of leading items that are delivered. An error ends the run. Without
	// one, Write is called again with the remaining items. It must not retain the slice. Its context is done Limits.DrainTimeout
	// after that of RunStages.
	Write(ctx context.Context, items []T) (int, error)
}

// A Stage modifies batches in place. ProcessBatch is called concurrently, on disjoint batches.
// An error ends the run, so a failure of a single item should be stored in that item.
// The context is done if the batch will be discarded.
type Stage[T any] struct {
	Name         string
	ProcessBatch func(ctx context.Context, batch []T) error
}

// Defaults for the zero fields of Limits.
const (
	DefaultMaxBatchItems    = 256
	DefaultMaxBatchBytes    = 64 << 10
	DefaultMaxInflightItems = 8192
	DefaultMaxInflightBytes = 64 << 20
	DefaultDrainTimeout     = 6 * time.Second
)

// Limits bound a run's use of processors, memory and time. A zero field uses its default.
type Limits struct {
	// WorkerCount is the maximum count of batches being processed, over all stages. It defaults to GOMAXPROCS.
	WorkerCount int
	// MaxBatchItems and MaxBatchBytes limit a batch. A partial batch is processed without delay.
	MaxBatchItems, MaxBatchBytes int
	// MaxInflightItems and MaxInflightBytes limit the items that are admitted and not yet acknowledged.
	// An item larger than MaxInflightBytes is admitted individually.
	MaxInflightItems, MaxInflightBytes int
	// DrainTimeout is the time from the end of RunStages's context until the sink's context is done. Batches that
	// have not reached the sink after half of it are discarded, which reserves time for the last write.
	DrainTimeout time.Duration
}

func (l Limits) applyDefaults() Limits {
	l.WorkerCount = cmp.Or(l.WorkerCount, runtime.GOMAXPROCS(0))
	l.MaxInflightItems = cmp.Or(l.MaxInflightItems, DefaultMaxInflightItems)
	l.MaxInflightBytes = cmp.Or(l.MaxInflightBytes, DefaultMaxInflightBytes)
	l.MaxBatchItems = min(cmp.Or(l.MaxBatchItems, DefaultMaxBatchItems), l.MaxInflightItems)
	l.MaxBatchBytes = min(cmp.Or(l.MaxBatchBytes, DefaultMaxBatchBytes), l.MaxInflightBytes)
	l.DrainTimeout = cmp.Or(l.DrainTimeout, DefaultDrainTimeout)
	return l
}

// Partitioning divides the input into partitions that are ordered independently, so that a slow item delays only
// its partition, as long as another worker is idle. Both functions are required.
type Partitioning[T any] struct {
	GetPartitionID func(item T) int
	// SetPaused instructs the source to stop or resume fetching a partition whose items wait behind a slow one. It is
	// called concurrently with Read, and must not block. Read may still return items that were already fetched.
	SetPaused func(partitionID int, isPaused bool)
}

// A Pipeline describes one run. Source and Sink are required.
type Pipeline[T any] struct {
	Source Source[T]
	Stages []Stage[T]
	Sink   Sink[T]
	// Ack, if set, is called with the delivered items, in order, on the sink's goroutine.
	Ack func(items []T)
	// ObserveStage, if set, is called concurrently with each batch's queue time and processing time in a
	// stage. The sink is reported as the stage "write".
	ObserveStage func(stage string, waitTime, workTime time.Duration)
	// GetItemSize, if set, returns an item's size for the byte limits.
	GetItemSize func(item T) int
	// Partitioning is nil for one total order.
	Partitioning *Partitioning[T]
	Limits       Limits
}

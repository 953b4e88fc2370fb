package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

type batch[T any] struct {
	items       []T
	size        usage
	partitionID int
	enqueueTime time.Time // when the batch was queued for its next stage

	// The scheduler owns these fields.
	admitTime   time.Time
	isProcessed bool
}

// A readResult is the outcome of one Source.Read.
type readResult[T any] struct {
	batches []*batch[T]
	err     error
}

// A run has the channels between the scheduler and the reader, the stages and the writer.
type run[T any] struct {
	Pipeline[T]
	readRequests chan struct{}
	readResults  chan readResult[T]
	// At most WorkerCount batches are between firstQueue and lastQueue, so no send between stages blocks. The next
	// stage therefore starts immediately, on the same core, while the batch is in the CPU cache.
	firstQueue, lastQueue      chan *batch[T]
	writeQueue, writtenBatches chan []*batch[T]
}

// RunStages processes the source to its end, and returns once every goroutine it started has exited.
//
// When ctx is done, reading stops and the items in flight drain (see Limits.DrainTimeout). When the source
// fails, the items already read are delivered before its error is returned. When a stage or the sink
// fails, the items in flight are discarded unacknowledged.
func (p Pipeline[T]) RunStages(ctx context.Context) error {
	p.Limits = p.Limits.applyDefaults()
	r := &run[T]{
		Pipeline:       p,
		readRequests:   make(chan struct{}, 1),
		readResults:    make(chan readResult[T], 1),
		firstQueue:     make(chan *batch[T], p.Limits.WorkerCount),
		writeQueue:     make(chan []*batch[T]),
		writtenBatches: make(chan []*batch[T], 1),
	}

	// Shutdown cancels these contexts in the order read, work, write.
	writeContext, stopWriting := context.WithCancel(context.WithoutCancel(ctx))
	workContext, stopWorking := context.WithCancelCause(writeContext)
	readContext, stopReading := context.WithCancel(workContext)
	defer stopReading()

	var goroutines sync.WaitGroup
	goroutines.Go(func() {
		select {
		case <-ctx.Done():
		case <-writeContext.Done():
		}
		stopReading()
		waitForTimeout(writeContext, p.Limits.DrainTimeout/2)
		stopWorking(ErrStopped)
		waitForTimeout(writeContext, p.Limits.DrainTimeout/2)
		stopWriting()
	})

	goroutines.Go(func() { r.readBatches(readContext) })
	r.lastQueue = r.firstQueue
	for _, stage := range p.Stages {
		inputQueue := r.lastQueue
		outputQueue := make(chan *batch[T], p.Limits.WorkerCount)
		goroutines.Go(func() { r.runStage(workContext, stage, inputQueue, outputQueue, stopWorking) })
		r.lastQueue = outputQueue
	}
	var scheduleErr error
	goroutines.Go(func() {
		defer close(r.readRequests)
		defer close(r.firstQueue)
		defer close(r.writeQueue)
		scheduleErr = newScheduler(r).scheduleBatches(readContext, workContext)
	})

	writeErr := r.writeBatches(workContext, writeContext)
	stopWriting()
	goroutines.Wait()
	return cmp.Or(writeErr, scheduleErr)
}

func waitForTimeout(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}

func (r *run[T]) readBatches(ctx context.Context) {
	for range r.readRequests {
		items, err := r.Source.Read(ctx)
		// A burst is divided among the workers even if it fits in one batch.
		batchSize := min(r.Limits.MaxBatchItems, (len(items)+r.Limits.WorkerCount-1)/r.Limits.WorkerCount)
		result := readResult[T]{err: err}
		for len(items) > 0 {
			currentBatch := r.newBatch(items[:min(batchSize, len(items))])
			items = items[len(currentBatch.items):]
			result.batches = append(result.batches, currentBatch)
		}
		r.readResults <- result
	}
}

// newBatch returns a batch of the leading items that have one partition and fit in MaxBatchBytes, and at least one item.
func (r *run[T]) newBatch(items []T) *batch[T] {
	currentBatch := &batch[T]{partitionID: r.getPartitionID(items[0]), enqueueTime: time.Now()}
	for i, item := range items {
		size := usage{itemCount: 1}
		if r.GetItemSize != nil {
			size.byteCount = min(r.GetItemSize(item), r.Limits.MaxInflightBytes)
		}
		if i > 0 && (currentBatch.size.byteCount+size.byteCount > r.Limits.MaxBatchBytes || r.getPartitionID(item) != currentBatch.partitionID) {
			break
		}
		currentBatch.size = currentBatch.size.addUsage(size)
	}
	currentBatch.items = items[:currentBatch.size.itemCount]
	return currentBatch
}

func (r *run[T]) getPartitionID(item T) int {
	if r.Partitioning == nil {
		return 0
	}
	return r.Partitioning.GetPartitionID(item)
}

func (r *run[T]) runStage(ctx context.Context, stage Stage[T], inputQueue <-chan *batch[T], outputQueue chan<- *batch[T], abortRun func(error)) {
	defer close(outputQueue)
	var workers sync.WaitGroup
	for range r.Limits.WorkerCount {
		workers.Go(func() {
			for currentBatch := range inputQueue {
				if err := r.processBatch(ctx, stage, currentBatch); err != nil {
					abortRun(err)
					continue
				}
				outputQueue <- currentBatch
			}
		})
	}
	workers.Wait()
}

func (r *run[T]) processBatch(ctx context.Context, stage Stage[T], currentBatch *batch[T]) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	defer r.startTimer(stage.Name, currentBatch)()
	if err := stage.ProcessBatch(ctx, currentBatch.items); err != nil {
		return fmt.Errorf("stage %s: %w", stage.Name, err)
	}
	return nil
}

// startTimer starts timing one stage of a batch, and returns the function that reports the times.
func (r *run[T]) startTimer(stageName string, currentBatch *batch[T]) func() {
	if r.ObserveStage == nil {
		return func() {}
	}
	start := time.Now()
	return func() {
		waitTime := start.Sub(currentBatch.enqueueTime)
		currentBatch.enqueueTime = time.Now()
		r.ObserveStage(stageName, waitTime, currentBatch.enqueueTime.Sub(start))
	}
}

// writeBatches merges the batches that became ready during the previous write into one write.
func (r *run[T]) writeBatches(workContext, writeContext context.Context) error {
	var items []T
	for batches := range r.writeQueue {
		if workContext.Err() != nil {
			return context.Cause(workContext)
		}
		stopTimer := r.startTimer("write", batches[0])
		for _, currentBatch := range batches {
			items = append(items, currentBatch.items...)
		}
		err := r.writeItems(workContext, writeContext, items)
		stopTimer()
		if err != nil {
			return err
		}
		r.writtenBatches <- batches
		clear(items)
		items = items[:0]
	}
	return nil
}

// writeItems acknowledges each partial write, so that a slow sink reports progress and can stop between its writes.
func (r *run[T]) writeItems(workContext, writeContext context.Context, items []T) error {
	for {
		writtenCount, err := r.Sink.Write(writeContext, items)
		if r.Ack != nil && writtenCount > 0 {
			r.Ack(items[:writtenCount])
		}
		items = items[writtenCount:]
		if err != nil || len(items) == 0 {
			return err
		}
		if workContext.Err() != nil {
			return context.Cause(workContext)
		}
	}
}

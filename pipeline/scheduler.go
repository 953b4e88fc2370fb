package pipeline

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"
)

const (
	// maxShareRatio limits a partition's in-flight usage to this multiple of the unused budget, so that each
	// stalled partition reserves an eighth of the remaining budget for the others.
	maxShareRatio = 7
	// stallTimeout is the processing time of a partition's oldest batch after which reading continues without that
	// partition. It greatly exceeds the time of a normal batch, since resuming a partition can require a fetch round trip.
	stallTimeout = 250 * time.Millisecond
	// maxWaitingItemRatio limits the items that are read and not admitted to this multiple of MaxInflightItems.
	// It is above 1 since a single fetch of small items exceeds MaxInflightItems.
	maxWaitingItemRatio = 16
)

// A usage is an amount of the in-flight budget.
type usage struct{ itemCount, byteCount int }

func (u usage) addUsage(other usage) usage {
	return usage{u.itemCount + other.itemCount, u.byteCount + other.byteCount}
}

func (u usage) multiplyUsage(factor int) usage {
	return usage{factor * u.itemCount, factor * u.byteCount}
}

func (u usage) subtractUsage(other usage) usage { return u.addUsage(other.multiplyUsage(-1)) }

func (u usage) isWithin(limit usage) bool {
	return u.itemCount <= limit.itemCount && u.byteCount <= limit.byteCount
}

// A partition is one ordered sequence of batches.
type partition[T any] struct {
	id             int
	waitingBatches []*batch[T] // read and not admitted
	reorderBuffer  []*batch[T] // admitted, from the oldest one that is not processed
	inflight       usage       // admitted and not acknowledged
	isPaused       bool
}

// A scheduler determines when to read, which batch to admit, and which batches to write. It runs on one goroutine.
type scheduler[T any] struct {
	*run[T]
	partitions        map[int]*partition[T]
	waitingPartitions []*partition[T] // those with waitingBatches, in read order
	readyBatches      []*batch[T]     // processed, and preceded by no unprocessed batch of their partition
	unusedBudget      usage
	waiting           usage
	freeWorkerCount   int
	isReading         bool
	// readErr is the reason that reading has ended: io.EOF, ErrStopped or the source's error.
	readErr error
}

func newScheduler[T any](r *run[T]) *scheduler[T] {
	return &scheduler[T]{
		run: r, partitions: map[int]*partition[T]{}, freeWorkerCount: r.Limits.WorkerCount,
		unusedBudget: usage{r.Limits.MaxInflightItems, r.Limits.MaxInflightBytes},
	}
}

// scheduleBatches returns when reading has ended and every admitted batch is written, or when workContext ends.
func (s *scheduler[T]) scheduleBatches(readContext, workContext context.Context) error {
	stopSignal := readContext.Done()
	for {
		if readContext.Err() != nil {
			stopSignal = nil
			s.discardWaitingBatches()
		}
		s.admitBatches()
		stallTimer := s.requestRead()
		if s.readErr != nil && s.waiting.itemCount == 0 && s.unusedBudget.itemCount == s.Limits.MaxInflightItems {
			if errors.Is(s.readErr, io.EOF) {
				return nil
			}
			return s.readErr
		}
		var writeQueue chan<- []*batch[T]
		if len(s.readyBatches) > 0 {
			writeQueue = s.writeQueue
		}
		select {
		case result := <-s.readResults:
			s.isReading = false
			s.enqueueBatches(result.batches)
			if readContext.Err() == nil || errors.Is(result.err, io.EOF) {
				s.readErr = result.err
			}
		case processedBatch := <-s.lastQueue:
			s.markBatchProcessed(processedBatch)
		case writeQueue <- s.readyBatches:
			s.readyBatches = nil
		case batches := <-s.writtenBatches:
			s.releaseBudget(batches)
		case <-stallTimer:
		case <-stopSignal:
		case <-workContext.Done():
			return context.Cause(workContext)
		}
	}
}

// discardWaitingBatches ends reading, unless the result of a Read is pending or the input was completely admitted.
func (s *scheduler[T]) discardWaitingBatches() {
	if !s.isReading && (s.readErr == nil || s.waiting.itemCount > 0) {
		s.readErr = ErrStopped
	}
	if s.readErr != nil {
		s.waiting = usage{}
	}
	s.waitingPartitions = nil
}

func (s *scheduler[T]) enqueueBatches(batches []*batch[T]) {
	for _, currentBatch := range batches {
		target := s.partitions[currentBatch.partitionID]
		if target == nil {
			target = &partition[T]{id: currentBatch.partitionID}
			s.partitions[target.id] = target
		}
		if len(target.waitingBatches) == 0 {
			s.waitingPartitions = append(s.waitingPartitions, target)
		}
		target.waitingBatches = append(target.waitingBatches, currentBatch)
		s.waiting = s.waiting.addUsage(currentBatch.size)
	}
}

func (s *scheduler[T]) admitBatches() {
	for _, target := range s.waitingPartitions {
		for len(target.waitingBatches) > 0 && s.canAdmitBatch(target) {
			currentBatch := popBatch(&target.waitingBatches)
			currentBatch.admitTime = time.Now()
			target.reorderBuffer = append(target.reorderBuffer, currentBatch)
			target.inflight = target.inflight.addUsage(currentBatch.size)
			s.unusedBudget = s.unusedBudget.subtractUsage(currentBatch.size)
			s.waiting = s.waiting.subtractUsage(currentBatch.size)
			s.freeWorkerCount--
			s.firstQueue <- currentBatch
		}
		if len(target.waitingBatches) == 0 {
			s.setPaused(target, false)
		}
	}
	s.waitingPartitions = slices.DeleteFunc(s.waitingPartitions, func(target *partition[T]) bool { return len(target.waitingBatches) == 0 })
}

func (s *scheduler[T]) canAdmitBatch(target *partition[T]) bool {
	size := target.waitingBatches[0].size
	if s.freeWorkerCount == 0 || !size.isWithin(s.unusedBudget) {
		return false
	}
	return s.Partitioning == nil || target.inflight.itemCount == 0 ||
		target.inflight.addUsage(size).isWithin(s.unusedBudget.subtractUsage(size).multiplyUsage(maxShareRatio))
}

// requestRead starts a Read if a worker is idle and only stalled partitions have waiting batches. Until then items
// accumulate in the source into a larger batch, instead of queueing as many small batches. If a partition has
// not reached stallTimeout, it returns the timer for that.
func (s *scheduler[T]) requestRead() (stallTimer <-chan time.Time) {
	maxWaiting := usage{maxWaitingItemRatio * s.Limits.MaxInflightItems, s.Limits.MaxInflightBytes}
	if s.isReading || s.readErr != nil || s.freeWorkerCount == 0 || !s.waiting.isWithin(maxWaiting) {
		return nil
	}
	for _, target := range s.waitingPartitions {
		if s.Partitioning == nil || len(target.reorderBuffer) == 0 {
			return nil
		}
		if remainingTime := stallTimeout - time.Since(target.reorderBuffer[0].admitTime); remainingTime > 0 {
			return time.After(remainingTime)
		}
	}
	for _, target := range s.waitingPartitions {
		s.setPaused(target, true)
	}
	s.isReading = true
	s.readRequests <- struct{}{}
	return nil
}

func (s *scheduler[T]) setPaused(target *partition[T], isPaused bool) {
	if target.isPaused != isPaused {
		target.isPaused = isPaused
		s.Partitioning.SetPaused(target.id, isPaused)
	}
}

func (s *scheduler[T]) markBatchProcessed(processedBatch *batch[T]) {
	s.freeWorkerCount++
	processedBatch.isProcessed = true
	target := s.partitions[processedBatch.partitionID]
	for len(target.reorderBuffer) > 0 && target.reorderBuffer[0].isProcessed {
		s.readyBatches = append(s.readyBatches, popBatch(&target.reorderBuffer))
	}
}

func (s *scheduler[T]) releaseBudget(batches []*batch[T]) {
	for _, currentBatch := range batches {
		target := s.partitions[currentBatch.partitionID]
		target.inflight = target.inflight.subtractUsage(currentBatch.size)
		s.unusedBudget = s.unusedBudget.addUsage(currentBatch.size)
	}
}

// popBatch removes and returns the first batch. It clears the element, which would otherwise retain the items.
func popBatch[T any](queue *[]*batch[T]) *batch[T] {
	first := (*queue)[0]
	(*queue)[0] = nil
	*queue = (*queue)[1:]
	return first
}

package pipeline_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weakstream/weakstream/pipeline"
)

// A partitionedLog is a source with itemCount items in each partition, which verifies the order of acknowledgments.
type partitionedLog struct {
	t                    *testing.T
	itemCount, burstSize int
	ignoresPauses        bool

	mutex                 sync.Mutex
	readCounts, ackCounts [3]int
	isPaused              [3]bool
}

func (l *partitionedLog) Read(ctx context.Context) ([]*item, error) {
	for ctx.Err() == nil {
		items, isComplete := l.readBursts()
		if isComplete {
			return items, io.EOF
		}
		if len(items) > 0 {
			return items, nil
		}
		time.Sleep(100 * time.Millisecond)
	}
	return nil, ctx.Err()
}

func (l *partitionedLog) readBursts() (items []*item, isComplete bool) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for id := range l.readCounts {
		for range min(l.burstSize, l.itemCount-l.readCounts[id]) {
			if !l.isPaused[id] {
				items = append(items, &item{index: l.readCounts[id], size: 100, partitionID: id})
				l.readCounts[id]++
			}
		}
	}
	return items, slices.Min(l.readCounts[:]) == l.itemCount
}

func (l *partitionedLog) getCounts() (readCounts, ackCounts [3]int) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.readCounts, l.ackCounts
}

func (l *partitionedLog) newPipeline(limits pipeline.Limits, getDelay func(*item) time.Duration) pipeline.Pipeline[*item] {
	return pipeline.Pipeline[*item]{
		Source: l, Sink: sinkFunc(acceptItems), Limits: limits, GetItemSize: func(i *item) int { return i.size },
		Stages: newStages(func(batch []*item) error {
			for _, current := range batch {
				time.Sleep(getDelay(current))
				current.stageCount++
			}
			return nil
		}),
		Ack: func(items []*item) {
			l.mutex.Lock()
			defer l.mutex.Unlock()
			for _, current := range items {
				if expected := l.ackCounts[current.partitionID]; current.index != expected || current.stageCount != 1 {
					l.t.Errorf("acknowledged %+v, expected index %d after one stage", *current, expected)
				}
				l.ackCounts[current.partitionID]++
			}
		},
		Partitioning: &pipeline.Partitioning[*item]{
			GetPartitionID: func(i *item) int { return i.partitionID },
			SetPaused: func(id int, isPaused bool) {
				l.mutex.Lock()
				defer l.mutex.Unlock()
				l.isPaused[id] = isPaused && !l.ignoresPauses
			},
		},
	}
}

func TestRun_SlowItemDelaysOnlyItsPartition(t *testing.T) {
	const itemCount = 3000
	for name, testCase := range map[string]struct {
		limits            pipeline.Limits
		slowCount         int // the first item is slow in this many partitions
		ignoresPauses     bool
		expectedAckCounts [3]int
		maxSlowReadCount  int
	}{
		"item budget":    {pipeline.Limits{MaxInflightItems: 100}, 1, false, [3]int{0, itemCount, itemCount}, 120},
		"byte budget":    {pipeline.Limits{MaxInflightBytes: 10000}, 1, false, [3]int{0, itemCount, itemCount}, 120},
		"two partitions": {pipeline.Limits{MaxInflightItems: 1000}, 2, false, [3]int{0, 0, itemCount}, 1000},
		"ignored pause":  {pipeline.Limits{MaxInflightBytes: 10000}, 1, true, [3]int{}, 220},
	} {
		synctest.Test(t, func(t *testing.T) {
			log := &partitionedLog{t: t, itemCount: itemCount, burstSize: 20, ignoresPauses: testCase.ignoresPauses}
			testCase.limits.WorkerCount, testCase.limits.MaxBatchItems = 3, 7
			runResult := make(chan error)
			go func() {
				runResult <- log.newPipeline(testCase.limits, func(i *item) time.Duration {
					if i.index == 0 && i.partitionID < testCase.slowCount {
						return time.Minute
					}
					return 0
				}).RunStages(t.Context())
			}()
			time.Sleep(time.Second)
			readCounts, ackCounts := log.getCounts()
			if readCounts[0] > testCase.maxSlowReadCount || !testCase.ignoresPauses && ackCounts != testCase.expectedAckCounts {
				t.Errorf("%s: read %v and acknowledged %v, expected %+v", name, readCounts, ackCounts, testCase)
			}
			if err := <-runResult; err != nil || log.ackCounts != [3]int{itemCount, itemCount, itemCount} {
				t.Errorf("%s: acknowledged %v with error %v, expected all items", name, log.ackCounts, err)
			}
		})
	}
}

func TestRun_AcknowledgesPrefixOfEachPartition(t *testing.T) {
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			log := &partitionedLog{t: t, itemCount: 1 + rng.IntN(100), burstSize: 1 + rng.IntN(30)}
			delays := make([]time.Duration, 3*log.itemCount)
			for range 5 {
				delays[rng.IntN(len(delays))] = time.Duration(rng.IntN(1000)) * time.Millisecond
			}
			timeout := []time.Duration{time.Hour, time.Duration(rng.IntN(1000)) * time.Millisecond}[seed%2]
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			limits := pipeline.Limits{
				WorkerCount: 1 + rng.IntN(4), MaxBatchItems: 1 + rng.IntN(10), MaxInflightItems: 1 + rng.IntN(60),
				MaxInflightBytes: 1 + rng.IntN(5000), DrainTimeout: time.Second,
			}
			err := log.newPipeline(limits, func(i *item) time.Duration { return delays[3*i.index+i.partitionID] }).RunStages(ctx)
			isComplete := slices.Min(log.ackCounts[:]) == log.itemCount
			if isStopped := errors.Is(err, pipeline.ErrStopped) && timeout < time.Hour; !isStopped && (err != nil || !isComplete) {
				t.Errorf("seed %d: acknowledged %v of %d items each, with error %v", seed, log.ackCounts, log.itemCount, err)
			}
		})
	}
}

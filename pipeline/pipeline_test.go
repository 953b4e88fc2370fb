package pipeline_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weakstream/weakstream/pipeline"
)

// The tests run under synctest: time is simulated, and a leaked goroutine fails the test.

type item struct{ index, size, stageCount, partitionID int }

type sourceFunc func(context.Context) ([]*item, error)

func (f sourceFunc) Read(ctx context.Context) ([]*item, error) { return f(ctx) }

type sinkFunc func(context.Context, []*item) (int, error)

func (f sinkFunc) Write(ctx context.Context, items []*item) (int, error) { return f(ctx, items) }

// newSequenceSource yields items 0 to itemCount-1, burstSize at a time, and then finalErr.
func newSequenceSource(itemCount, burstSize, size int, finalErr error) sourceFunc {
	nextIndex := 0
	return func(context.Context) ([]*item, error) {
		var items []*item
		for ; nextIndex < itemCount && len(items) < burstSize; nextIndex++ {
			items = append(items, &item{index: nextIndex, size: size})
		}
		if nextIndex == itemCount {
			return items, finalErr
		}
		return items, nil
	}
}

func newStages(process func([]*item) error) []pipeline.Stage[*item] {
	return []pipeline.Stage[*item]{{Name: "test", ProcessBatch: func(_ context.Context, batch []*item) error { return process(batch) }}}
}

func acceptItems(_ context.Context, items []*item) (int, error) { return len(items), nil }

var errInjected = errors.New("injected failure")

// A scenario is the event that ends a run.
type scenario int

const (
	sourceFailure scenario = iota
	sinkFailure
	stageFailure
	cancellation
	endOfInput
	scenarioCount
)

func TestRun_AcknowledgesOrderedPrefixInEveryScenario(t *testing.T) {
	outcomes := map[error]int{}
	for seed := range uint64(300) {
		synctest.Test(t, func(t *testing.T) { outcomes[runRandomScenario(t, seed)]++ })
	}
	for _, outcome := range []error{nil, errInjected, pipeline.ErrStopped} {
		if outcomes[outcome] < 20 {
			t.Errorf("%d runs ended with error %v, expected at least 20", outcomes[outcome], outcome)
		}
	}
}

func runRandomScenario(t *testing.T, seed uint64) error {
	rng := rand.New(rand.NewPCG(seed, 0))
	itemCount := 1 + rng.IntN(400)
	stageCount := 1 + rng.IntN(3)
	event := scenario(rng.IntN(int(scenarioCount)))
	eventIndex := rng.IntN(itemCount)
	delays := make([]time.Duration, itemCount)
	for i := range delays {
		delays[i] = time.Duration(rng.IntN(50)) * time.Millisecond
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()

	var written, acked []int
	subject := pipeline.Pipeline[*item]{
		Source:      newSequenceSource(itemCount, 1+rng.IntN(50), 1+rng.IntN(300), map[bool]error{true: errInjected, false: io.EOF}[event == sourceFailure]),
		GetItemSize: func(i *item) int { return i.size },
		Limits: pipeline.Limits{
			WorkerCount: 1 + rng.IntN(8), MaxBatchItems: 1 + rng.IntN(20), MaxInflightItems: 1 + rng.IntN(100),
			MaxInflightBytes: 1 + rng.IntN(5000), DrainTimeout: time.Duration(110+rng.IntN(500)) * time.Millisecond,
		},
		Sink: sinkFunc(func(_ context.Context, items []*item) (int, error) {
			time.Sleep(delays[items[0].index])
			for position, current := range items {
				if event == sinkFailure && current.index == eventIndex {
					return position, errInjected
				}
				if current.stageCount != stageCount {
					t.Errorf("seed %d: item %d passed %d of %d stages", seed, current.index, current.stageCount, stageCount)
				}
				written = append(written, current.index)
			}
			return len(items), nil
		}),
		Ack: func(items []*item) {
			for _, current := range items {
				acked = append(acked, current.index)
			}
		},
	}
	for range stageCount {
		subject.Stages = append(subject.Stages, newStages(func(batch []*item) error {
			time.Sleep(delays[batch[0].index])
			for _, current := range batch {
				if current.index == eventIndex && event == stageFailure {
					return errInjected
				}
				if current.index == eventIndex && event == cancellation {
					cancel()
				}
				current.stageCount++
			}
			return nil
		})...)
	}

	err := subject.RunStages(ctx)
	if errors.Is(err, errInjected) {
		err = errInjected
	}
	for i, index := range written {
		if index != i {
			t.Fatalf("seed %d: item %d was written at position %d", seed, index, i)
		}
	}
	if !slices.Equal(acked, written) {
		t.Fatalf("seed %d: %d items were acknowledged, expected the %d written items in order", seed, len(acked), len(written))
	}
	if (event <= stageFailure) != errors.Is(err, errInjected) {
		t.Fatalf("seed %d: scenario %d ended with error %v", seed, event, err)
	}
	if (err == nil || event == sourceFailure) && len(written) != itemCount {
		t.Fatalf("seed %d: %d of %d items were written", seed, len(written), itemCount)
	}
	return err
}

func TestRun_StalledSinkAppliesBackpressure(t *testing.T) {
	for name, limits := range map[string]pipeline.Limits{
		"items": {MaxInflightItems: 10},
		"bytes": {MaxInflightBytes: 1000},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var admitted atomic.Int64
				release := make(chan struct{})
				runResult := make(chan error)
				go func() {
					runResult <- pipeline.Pipeline[*item]{
						Source: newSequenceSource(500, 1, 100, io.EOF),
						Stages: newStages(func(batch []*item) error { admitted.Add(int64(len(batch))); return nil }),
						Sink: sinkFunc(func(_ context.Context, items []*item) (int, error) {
							<-release
							return len(items), nil
						}),
						GetItemSize: func(i *item) int { return i.size },
						Limits:      limits,
					}.RunStages(t.Context())
				}()
				synctest.Wait()
				if actual := admitted.Load(); actual != 10 {
					t.Errorf("%d items in flight, expected 10", actual)
				}
				close(release)
				if err := <-runResult; err != nil || admitted.Load() != 500 {
					t.Errorf("after the stall, item count is %d and error is %v, expected 500 and nil", admitted.Load(), err)
				}
			})
		})
	}
}

func TestRun_WorkersAreSharedByAllStages(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slowStages := newStages(func([]*item) error { time.Sleep(time.Second); return nil })
		start := time.Now()
		err := pipeline.Pipeline[*item]{
			Source: newSequenceSource(40, 40, 0, io.EOF),
			Stages: slices.Concat(slowStages, slowStages),
			Sink:   sinkFunc(acceptItems),
			Limits: pipeline.Limits{WorkerCount: 4, MaxBatchItems: 1},
		}.RunStages(t.Context())
		// 80 seconds of work on 4 workers.
		if elapsed := time.Since(start); err != nil || elapsed < 20*time.Second || elapsed > 21*time.Second {
			t.Errorf("ran for %v with error %v, expected 20s", elapsed, err)
		}
	})
}

func TestRun_ProcessesPartialBatchWithoutDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		start := time.Now()
		isSent := false
		err := pipeline.Pipeline[*item]{
			Source: sourceFunc(func(ctx context.Context) ([]*item, error) {
				if isSent {
					<-ctx.Done()
					return nil, ctx.Err()
				}
				isSent = true
				return []*item{{}}, nil
			}),
			Sink: sinkFunc(acceptItems),
			Ack:  func([]*item) { cancel() },
		}.RunStages(ctx)
		if !errors.Is(err, pipeline.ErrStopped) || time.Since(start) != 0 {
			t.Errorf("duration is %v and error is %v, expected 0s and ErrStopped", time.Since(start), err)
		}
	})
}

func TestRun_CancelsBlockedSinkAfterDrainTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		err := pipeline.Pipeline[*item]{
			Source: newSequenceSource(5, 5, 0, io.EOF),
			Sink: sinkFunc(func(ctx context.Context, _ []*item) (int, error) {
				<-ctx.Done()
				return 0, errInjected
			}),
			Ack:    func([]*item) { t.Error("an unwritten item was acknowledged") },
			Limits: pipeline.Limits{DrainTimeout: 4 * time.Second},
		}.RunStages(ctx)
		if !errors.Is(err, errInjected) || time.Since(start) != 5*time.Second {
			t.Errorf("duration is %v and error is %v, expected 5s and errInjected", time.Since(start), err)
		}
	})
}

func TestRun_AcknowledgesPartialWritesAndStopsBetweenThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 2500*time.Millisecond)
		defer cancel()
		var acknowledgedIndices []int
		err := pipeline.Pipeline[*item]{
			Source: newSequenceSource(100, 100, 1, io.EOF), Stages: newStages(func([]*item) error { return nil }),
			Sink: sinkFunc(func(context.Context, []*item) (int, error) {
				time.Sleep(time.Second)
				return 1, nil
			}),
			Ack:    func(items []*item) { acknowledgedIndices = append(acknowledgedIndices, items[0].index) },
			Limits: pipeline.Limits{WorkerCount: 1, DrainTimeout: 2 * time.Second},
		}.RunStages(ctx)
		// The write that starts at 3 s is the last one before half of the drain timeout has elapsed.
		if expected := []int{0, 1, 2, 3}; !errors.Is(err, pipeline.ErrStopped) || !slices.Equal(acknowledgedIndices, expected) {
			t.Errorf("acknowledged indexes are %v and error is %v; expected %v, ErrStopped", acknowledgedIndices, err, expected)
		}
	})
}

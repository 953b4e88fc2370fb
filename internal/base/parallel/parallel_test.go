package parallel_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weakstream/weakstream/internal/base/parallel"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestRunRange_ProcessesEachIndexOnce(t *testing.T) {
	for _, count := range []int{0, 1, 13, 5000} {
		callCounts := make([]int, count)
		testutil.RequireNoError(t, parallel.RunRange(t.Context(), 3, count, func(index int) error {
			callCounts[index]++
			return nil
		}))
		testutil.AssertEqual(t, "call counts", callCounts, slices.Repeat([]int{1}, count))
	}
}

func TestRunRange_LimitsConcurrency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		testutil.RequireNoError(t, parallel.RunRange(t.Context(), 3, 12, func(int) error {
			time.Sleep(time.Second)
			return nil
		}))
		testutil.AssertEqual(t, "simulated time", time.Since(start), 12*time.Second/3)
	})
}

func TestRunRange_StopsAfterErrorOrCancellation(t *testing.T) {
	callCount := 0
	returnError := func(int) error {
		callCount++
		return io.ErrUnexpectedEOF
	}
	// One more chunk may already be waiting for the worker.
	if err := parallel.RunRange(t.Context(), 1, 10_000, returnError); !errors.Is(err, io.ErrUnexpectedEOF) || callCount > 2 {
		t.Errorf("returned %v after %d calls, expected the error of process after at most 2", err, callCount)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	testutil.AssertEqual(t, "error", parallel.RunRange(ctx, 1, 10, returnError), context.Canceled)
}

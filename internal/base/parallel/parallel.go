// Package parallel runs the iterations of a loop on a bounded number of goroutines.
package parallel

import (
	"cmp"
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// RunRange calls process for each index in [0, count) on at most workerCount goroutines, or GOMAXPROCS
// if workerCount is 0. It starts no further chunk of indexes after the first error or once ctx is done,
// waits for the running chunks, and returns that error.
func RunRange(ctx context.Context, workerCount, count int, process func(index int) error) error {
	const maxChunkSize, chunksPerWorker = 256, 4
	workerCount = cmp.Or(workerCount, runtime.GOMAXPROCS(0))
	chunkSize := max(1, min(maxChunkSize, count/(chunksPerWorker*workerCount)))
	group, groupContext := errgroup.WithContext(ctx)
	group.SetLimit(workerCount)
	for start := 0; start < count && groupContext.Err() == nil; start += chunkSize {
		group.Go(func() error {
			for index := start; index < min(count, start+chunkSize); index++ {
				if err := process(index); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

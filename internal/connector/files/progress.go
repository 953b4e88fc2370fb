package files

import (
	"io"
	"sync"

	"github.com/weakstream/weakstream/internal/base/progress"
)

// A progressTracker advances a bar of input bytes when records are acknowledged, which can be long after they are read.
type progressTracker struct {
	bar *progress.Bar
	// unassignedBytes were read since the last batch. Only the reading goroutine uses the field.
	unassignedBytes int

	mu sync.Mutex
	// inflightBatches is bounded by the pipeline's in-flight limits.
	inflightBatches []batchSize
}

// A batchSize is a batch's count of unacknowledged records, and the input bytes attributed to them.
type batchSize struct{ recordCount, byteCount int }

// addBatch attributes the bytes read since the previous batch to a new batch.
func (t *progressTracker) addBatch(recordCount int) {
	if t.bar == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inflightBatches = append(t.inflightBatches, batchSize{recordCount, t.unassignedBytes})
	t.unassignedBytes = 0
}

// ackRecords advances the bar by the oldest recordCount records. It assumes equal record sizes within a batch.
func (t *progressTracker) ackRecords(recordCount int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	totalBytes := 0
	for recordCount > 0 && len(t.inflightBatches) > 0 {
		oldestBatch := &t.inflightBatches[0]
		ackedCount := min(recordCount, oldestBatch.recordCount)
		ackedBytes := oldestBatch.byteCount * ackedCount / oldestBatch.recordCount
		totalBytes += ackedBytes
		recordCount -= ackedCount
		oldestBatch.recordCount -= ackedCount
		oldestBatch.byteCount -= ackedBytes
		if oldestBatch.recordCount == 0 {
			t.inflightBatches = t.inflightBatches[1:]
		}
	}
	t.bar.AddProgress(totalBytes)
}

// A byteCountingReader reports the bytes read to a progressTracker.
type byteCountingReader struct {
	tracker  *progressTracker
	contents io.Reader
}

func (r byteCountingReader) Read(buffer []byte) (int, error) {
	byteCount, err := r.contents.Read(buffer)
	r.tracker.unassignedBytes += byteCount
	return byteCount, err
}

package kafka

import (
	"context"
	"sync"
	"time"
)

// The limits on the uncompressed size of one write, which is also one transaction per input partition.
const (
	minWriteBytes     = 4 << 10
	initialWriteBytes = 64 << 10
	maxWriteBytes     = 8 << 20
)

// A pacer delays writes while a broker throttles them, and sizes them to about one second of the quota. A broker
// throttles only after it has accepted a request, so a large write would be followed by minutes without progress.
type pacer struct {
	maxWriteBytes int // used only between writes

	mutex           sync.Mutex
	throttleEnd     time.Time
	maxThrottleTime time.Duration // in the current write
}

// recordThrottle records the throttle time of a response that has just been received.
func (p *pacer) recordThrottle(throttleTime time.Duration) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.maxThrottleTime = max(p.maxThrottleTime, throttleTime)
	if throttleTime > max(0, time.Until(p.throttleEnd)) {
		p.throttleEnd = time.Now().Add(throttleTime)
	}
}

// waitForThrottle returns false if ctx is done before the throttle ends.
func (p *pacer) waitForThrottle(ctx context.Context) bool {
	p.mutex.Lock()
	remainingTime := time.Until(p.throttleEnd)
	p.mutex.Unlock()
	return remainingTime <= 0 || sleepWithContext(ctx, remainingTime)
}

// adjustWriteSize is called after each write. isFull is set if maxWriteBytes limited it.
func (p *pacer) adjustWriteSize(duration time.Duration, isFull bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case p.maxThrottleTime > time.Second || duration > requestTimeout/2:
		p.maxWriteBytes = max(p.maxWriteBytes/2, minWriteBytes)
	case p.maxThrottleTime == 0 && isFull:
		// A broker permits a burst of ten seconds of its quota. Faster growth would overshoot by that much.
		p.maxWriteBytes = min(p.maxWriteBytes*5/4, maxWriteBytes)
	}
	p.maxThrottleTime = 0
}

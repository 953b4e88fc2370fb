package kafka

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

// throttleNextProduce acknowledges the next produce request with a throttle time, without appending it.
func (f *fixture) throttleNextProduce(throttleTime time.Duration) {
	f.broker.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.ThrottleMillis = int32(throttleTime.Milliseconds())
		response.Topics = []kmsg.ProduceResponseTopic{{Topic: "out", Partitions: []kmsg.ProduceResponseTopicPartition{{Partition: 0}}}}
		return response, nil, true
	})
}

func TestSink_WaitsForThrottleAndReducesWriteSize(t *testing.T) {
	runForEachSink(t, func(f *fixture, sink stages.Sink) {
		const throttleTime = 1100 * time.Millisecond
		records := newOutputRecords(slices.Repeat([]string{strings.Repeat("a", 1000)}, 300)...)
		f.writeRecords(sink, records[0])
		f.throttleNextProduce(throttleTime)
		start := time.Now()
		firstCount, err := sink.Write(newTimeoutContext(f.t), records[1:])
		testutil.RequireNoError(f.t, err)
		secondCount, err := sink.Write(newTimeoutContext(f.t), records[1+firstCount:])
		testutil.RequireNoError(f.t, err)
		if elapsed := time.Since(start); elapsed < throttleTime || secondCount == 0 || secondCount >= firstCount {
			f.t.Errorf("wrote %d and then %d records in %v, expected fewer in the second write, after %v", firstCount, secondCount, elapsed, throttleTime)
		}
	})
}

func TestSink_StopsWithErrStoppedWhileThrottled(t *testing.T) {
	runForEachSink(t, func(f *fixture, sink stages.Sink) {
		records := newOutputRecords("a", "b")
		f.throttleNextProduce(time.Hour)
		f.writeRecords(sink, records[0])
		ctx, cancel := context.WithTimeout(f.t.Context(), 50*time.Millisecond)
		defer cancel()
		if writtenCount, err := sink.Write(ctx, records[1:]); writtenCount != 0 || !errors.Is(err, pipeline.ErrStopped) {
			f.t.Errorf("written count is %d and error is %v; expected 0, ErrStopped", writtenCount, err)
		}
	})
}

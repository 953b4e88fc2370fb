package kafka

import (
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestSink_WritesOnceAfterProduceErrors(t *testing.T) {
	// With the first two codes the embedded broker also appends the batch.
	for _, brokerErr := range []*kerr.Error{
		kerr.RequestTimedOut, kerr.NotEnoughReplicasAfterAppend, kerr.OutOfOrderSequenceNumber, kerr.UnknownProducerID, kerr.InvalidProducerEpoch,
	} {
		t.Run(brokerErr.Message, func(t *testing.T) {
			f := newFixture(t)
			sink, records := f.newSink(), newOutputRecords("a", "b", "c", "d", "e")
			f.writeRecords(sink, records[0])
			fault := f.injectError(kmsg.Produce, brokerErr, 2)
			f.writeRecords(sink, records[1:3]...)
			f.writeRecords(sink, records[3:]...)
			assertEqual(t, "failed requests", fault.Hits(), 2)
			assertEqual(t, "outputs", f.readOutputValues(), []string{"a", "b", "c", "d", "e"})
		})
	}
}

func TestSink_DoesNotReuseSequenceOfCanceledWrite(t *testing.T) {
	f := newFixture(t)
	sink, records := f.newSink(), newOutputRecords("a", "b")
	ctx, cancel := context.WithCancel(newTimeoutContext(t))
	defer cancel()
	fault := f.injectError(kmsg.Produce, kerr.RequestTimedOut, -1)
	go func() {
		_ = fault.Wait(ctx, 1)
		cancel()
	}()
	if _, err := sink.Write(ctx, records[:1]); !errors.Is(err, ErrRetryAborted) {
		t.Fatalf("error = %v, expected ErrRetryAborted", err)
	}
	fault.Remove()
	f.writeRecords(sink, records[1])
	assertEqual(t, "outputs", f.readOutputValues(), []string{"a", "b"})
}

func TestSink_DoesNotReuseSequenceOfBatchRejectedAfterTimeout(t *testing.T) {
	f := newFixture(t)
	f.broker.Fault(
		kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut},
		kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.MessageTooLarge},
	)
	f.writeRecords(f.newSink(), newOutputRecords("a", "b")...)
	assertEqual(t, "outputs", f.readOutputValues(), []string{"a", "b"})
}

func TestSink_RequestsProducerIDWithoutCoordinator(t *testing.T) {
	f := newFixture(t)
	lookups := f.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.FindCoordinator}, Observe: true, Count: -1})
	f.injectError(kmsg.InitProducerID, kerr.ClusterAuthorizationFailed, 1)
	sink := f.newSink()
	_, err := sink.Write(newTimeoutContext(t), newOutputRecords("a"))
	testutil.AssertErrorContains(t, err, "writing to out", "Write permission")
	f.writeRecords(sink, newOutputRecords("a")...)
	assertEqual(t, "FindCoordinator requests", lookups.Hits(), 0)
}

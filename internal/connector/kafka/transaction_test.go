package kafka

import (
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

func (f *fixture) runWithTransactionalSink(test func(sink stages.Sink)) {
	f.t.Helper()
	f.runOneGeneration(Subscription{ExactlyOnce: true}, func(_ context.Context, assignment *Assignment) {
		test(assignment.WrapSink(f.newSink()))
	})
}

func TestTransactionalSink_WritesExactlyOnceAfterErrors(t *testing.T) {
	// With RequestTimedOut the embedded broker also applies the request, so a plain retry would write duplicates.
	for key, brokerErr := range map[kmsg.Key]*kerr.Error{
		kmsg.AddPartitionsToTxn: kerr.ConcurrentTransactions,
		kmsg.Produce:            kerr.RequestTimedOut,
		kmsg.AddOffsetsToTxn:    kerr.InvalidProducerEpoch,
		kmsg.TxnOffsetCommit:    kerr.NotCoordinator,
		kmsg.EndTxn:             kerr.RequestTimedOut,
	} {
		t.Run(key.Name(), func(t *testing.T) {
			f := newFixture(t)
			records := newOutputRecords("a", "b", "c", "d", "e")
			f.runWithTransactionalSink(func(sink stages.Sink) {
				f.writeRecords(sink, records[0])
				fault := f.injectError(key, brokerErr, 1)
				f.writeRecords(sink, records[1:3]...)
				f.writeRecords(sink, records[3:]...)
				assertEqual(t, "failed requests", fault.Hits(), 1)
			})
			assertEqual(t, "outputs", f.readOutputValues(), []string{"a", "b", "c", "d", "e"})
			assertEqual(t, "committed offset", f.getCommittedOffset(), 5)
		})
	}
}

func TestTransactionalSink_AbortsAfterMembershipError(t *testing.T) {
	f := newFixture(t)
	records := newOutputRecords("a", "b")
	f.runWithTransactionalSink(func(sink stages.Sink) {
		f.writeRecords(sink, records[0])
		f.injectError(kmsg.TxnOffsetCommit, kerr.IllegalGeneration, 1)
		writtenCount, err := sink.Write(newTimeoutContext(t), records[1:])
		if writtenCount != 0 || !errors.Is(err, ErrRetryAborted) {
			t.Errorf("written count is %d and error is %v; expected 0, ErrRetryAborted", writtenCount, err)
		}
	})
	// Offsets 0 to 3 are a, its commit marker, b and its abort marker. An open transaction would end the range at 2.
	assertEqual(t, "outputs", formatRecords(f.readTopic("out", Earliest, Latest)), []string{"0=a", "3=<gap>"})
	assertEqual(t, "committed offset", f.getCommittedOffset(), 1)
}

func TestTransactionalSink_FencesPreviousOwner(t *testing.T) {
	f := newFixture(t)
	previousOwner := f.NewClient(kgo.TransactionalID("weakstream:group:in:0")) // the ID format in docs/operations.md
	testutil.RequireNoError(t, previousOwner.BeginTransaction())
	testutil.RequireNoError(t, previousOwner.ProduceSync(t.Context(), &kgo.Record{Topic: "out", Value: []byte("uncommitted")}).FirstErr())
	f.runWithTransactionalSink(func(sink stages.Sink) {
		// Fencing must precede the new owner's first write.
		if previousOwner.EndTransaction(t.Context(), kgo.TryCommit) == nil {
			t.Error("the previous owner committed, expected it to be fenced")
		}
		f.writeRecords(sink, newOutputRecords("a")...)
	})
	assertEqual(t, "outputs", f.readOutputValues(), []string{"a"})
}

func TestTransactionalSink_ResetRewindsCommittedOffset(t *testing.T) {
	f := newFixture(t)
	records := newOutputRecords("before", "", "after")
	records[0].Origin.Offset = 9
	records[1].Kind = stages.Reset
	f.runWithTransactionalSink(func(sink stages.Sink) { f.writeRecords(sink, records...) })
	assertEqual(t, "outputs", f.readOutputValues(), []string{"before", "after"})
	assertEqual(t, "committed offset", f.getCommittedOffset(), 3)
}

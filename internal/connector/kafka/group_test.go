package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

var errHandlerDone = errors.New("handler done")

func (f *fixture) runMember(ctx context.Context, subscription Subscription, handler AssignmentHandler) error {
	subscription.Topics = []string{"in"}
	subscription.Group = "group"
	return f.client.ConsumeTopics(ctx, subscription, handler)
}

// runOneGeneration joins the group, calls handler, and leaves the group.
func (f *fixture) runOneGeneration(subscription Subscription, handler func(context.Context, *Assignment)) {
	f.t.Helper()
	// The handler runs on the test's goroutine, so that it can call t.Fatal.
	assignments := make(chan *Assignment)
	result := make(chan error, 1)
	ctx, finishGeneration := context.WithCancel(newTimeoutContext(f.t))
	defer finishGeneration()
	go func() {
		result <- f.runMember(newTimeoutContext(f.t), subscription, func(_ context.Context, assignment *Assignment) error {
			assignments <- assignment
			<-ctx.Done()
			return errHandlerDone
		})
	}()
	select {
	case assignment := <-assignments:
		handler(ctx, assignment)
	case err := <-result:
		f.t.Fatalf("the member stopped before its first assignment: %v", err)
	}
	finishGeneration()
	assertEqual(f.t, "the member's error", <-result, errHandlerDone)
}

// getCommittedOffset returns the group's offset in partition 0 of the topic in, or 0 if it has none.
func (f *fixture) getCommittedOffset() int64 {
	return f.broker.GroupInfo("group").Commits["in"][0].Offset
}

func getOffsetsByPartition(assignment *Assignment) map[int]int64 {
	offsets := map[int]int64{}
	for partition, offset := range assignment.GetPositions() {
		offsets[partition.Partition] = offset
	}
	return offsets
}

func TestConsumerGroup_CommitsOnlyAcknowledgedOffsets(t *testing.T) {
	f := newFixture(t)
	f.ProduceRecords(newInputs("a", "b", "c", "d")...)
	fault := f.injectError(kmsg.OffsetCommit, kerr.NotCoordinator, 2)
	f.runOneGeneration(Subscription{}, func(_ context.Context, assignment *Assignment) {
		assignment.AckRecords(newOutputRecords("a"))
		f.WaitUntil("the periodic commit", func() bool { return f.getCommittedOffset() == 1 })
		assignment.AckRecords(newOutputRecords("a", "b", "c")[1:])
	})
	assertEqual(t, "offset after the final commit", f.getCommittedOffset(), 3)
	assertEqual(t, "failed commits", fault.Hits(), 2)

	f.runOneGeneration(Subscription{}, func(ctx context.Context, assignment *Assignment) {
		source := assignment.NewSource()
		defer source.Close()
		records, err := source.Read(ctx)
		testutil.RequireNoError(t, err)
		assertEqual(t, "records of the next member", formatRecords(records), []string{"3=d"})
	})
}

func TestConsumerGroup_StartsAtLatestOnlyOnce(t *testing.T) {
	f := newFixture(t)
	for range 2 {
		f.ProduceRecords(newInputs("a", "b")...)
		f.runOneGeneration(Subscription{Start: Latest, ExactlyOnce: true}, func(_ context.Context, assignment *Assignment) {
			assertEqual(t, "positions", getOffsetsByPartition(assignment), map[int]int64{0: 2, 1: 0, 2: 0})
		})
	}
}

func TestConsumerGroup_CommitsBeforeRebalance(t *testing.T) {
	f := newFixture(t)
	subscription := Subscription{SessionTimeout: 6 * time.Second}
	ctx, cancel := context.WithCancel(newTimeoutContext(t))
	var members sync.WaitGroup
	defer members.Wait()
	defer cancel()
	positions := make(chan map[int]int64)
	startMember := func() {
		members.Go(func() {
			err := f.runMember(ctx, subscription, func(generationContext context.Context, assignment *Assignment) error {
				select {
				case positions <- getOffsetsByPartition(assignment):
				case <-ctx.Done():
				}
				<-generationContext.Done()
				if slices.Contains(assignment.Partitions, TopicPartition{Topic: "in"}) {
					assignment.AckRecords([]*stages.Record{{Origin: stages.Origin{Name: "in", Offset: 6}}}) // during the drain
				}
				return nil
			})
			assertEqual(t, "the member's error", err, nil)
		})
	}
	receivePositions := func() map[int]int64 {
		select {
		case memberPositions := <-positions:
			return memberPositions
		case <-ctx.Done():
			t.Fatal("timed out waiting for an assignment")
			return nil
		}
	}
	startMember()
	assertEqual(t, "positions of the only member", receivePositions(), map[int]int64{0: 0, 1: 0, 2: 0})
	startMember()
	offsetsByPartition := map[int][]int64{}
	for range 2 {
		for partition, offset := range receivePositions() {
			offsetsByPartition[partition] = append(offsetsByPartition[partition], offset)
		}
	}
	assertEqual(t, "positions of both members", offsetsByPartition, map[int][]int64{0: {7}, 1: {0}, 2: {0}})
}

func TestConsumerGroup_FailsOnNonRetriableErrors(t *testing.T) {
	f := newFixture(t)
	waitForCancellation := func(ctx context.Context, _ *Assignment) error {
		<-ctx.Done()
		return nil
	}
	// The embedded broker's minimum session timeout is one second.
	err := f.runMember(newTimeoutContext(t), Subscription{SessionTimeout: 500 * time.Millisecond}, waitForCancellation)
	assertHintedError(t, err, hint.SessionTimeout, "joining group group", "Invalid Session Timeout")

	f.injectError(kmsg.OffsetCommit, kerr.GroupAuthorizationFailed, -1)
	err = f.runMember(newTimeoutContext(t), Subscription{}, waitForCancellation)
	testutil.AssertErrorContains(t, err, "committing the offsets of group group", "Group Authorization Failed")
}

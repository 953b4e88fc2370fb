package kafka

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/testutil"
)

// startAssignmentRecorder runs a member until the test ends, and returns a function that waits for an
// assignment with partitionCount partitions.
func (f *fixture) startAssignmentRecorder() (waitForAssignment func(partitionCount int) *Assignment) {
	ctx := newTimeoutContext(f.t)
	assignments := make(chan *Assignment, 100)
	var member sync.WaitGroup
	f.t.Cleanup(member.Wait)
	member.Go(func() {
		assertEqual(f.t, "the member's error", f.runMember(ctx, Subscription{SessionTimeout: 3 * time.Second}, func(ctx context.Context, assignment *Assignment) error {
			assignments <- assignment
			<-ctx.Done()
			return nil
		}), nil)
	})
	return func(partitionCount int) *Assignment {
		for {
			select {
			case assignment := <-assignments:
				if len(assignment.Partitions) == partitionCount {
					return assignment
				}
			case <-ctx.Done():
				f.t.Fatalf("timed out waiting for an assignment of %d partitions", partitionCount)
			}
		}
	}
}

func TestMember_RejoinsAfterPartitionsAreAddedOrItIsRemoved(t *testing.T) {
	f := newFixture(t)
	waitForAssignment := f.startAssignmentRecorder()
	waitForAssignment(partitionCount)
	_, err := f.Admin.CreatePartitions(t.Context(), 2, "in")
	testutil.RequireNoError(t, err)
	waitForAssignment(partitionCount + 2)
	f.injectError(kmsg.Heartbeat, kerr.UnknownMemberID, 1)
	waitForAssignment(partitionCount + 2)
}

func TestMember_RemovedMemberDoesNotFenceProducers(t *testing.T) {
	f := newFixture(t)
	var previous *Assignment
	f.runOneGeneration(Subscription{ExactlyOnce: true}, func(_ context.Context, assignment *Assignment) { previous = assignment })
	previous.groupClient = f.client // its own is closed
	err := previous.producers[TopicPartition{Topic: "in"}].acquireEpoch(newTimeoutContext(t))
	assertEqual(t, "the error is UnknownMemberId", errors.Is(err, kafka.UnknownMemberId), true)
}

// Earlier releases use kafka-go's ConsumerGroup, so a rolling upgrade has both kinds of member and of leader.
func TestMember_SharesGroupWithConsumerGroupOfKafkaGo(t *testing.T) {
	f := newFixture(t)
	startOtherMember := func() (*kafka.ConsumerGroup, *kafka.Generation) {
		group, err := kafka.NewConsumerGroup(kafka.ConsumerGroupConfig{ID: "group", Brokers: f.Brokers, Topics: []string{"in"}, HeartbeatInterval: 100 * time.Millisecond})
		testutil.RequireNoError(t, err)
		generation, err := group.Next(newTimeoutContext(t))
		testutil.RequireNoError(t, err)
		return group, generation
	}
	leader, _ := startOtherMember()
	waitForAssignment := f.startAssignmentRecorder()
	generation, err := leader.Next(newTimeoutContext(t))
	testutil.RequireNoError(t, err)
	waitForAssignment(partitionCount - len(generation.Assignments["in"]))
	testutil.RequireNoError(t, leader.Close())
	waitForAssignment(partitionCount)

	follower, generation := startOtherMember()
	defer follower.Close()
	waitForAssignment(partitionCount - len(generation.Assignments["in"]))
}

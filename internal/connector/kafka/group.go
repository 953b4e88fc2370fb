package kafka

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weakstream/weakstream/internal/base/hint"
)

// DefaultSessionTimeout is the default delay before a crashed member's partitions are reassigned.
const DefaultSessionTimeout = 10 * time.Second

// A Subscription configures one consumer group. Its functions are optional.
type Subscription struct {
	Topics []string
	Group  string
	// Start is the initial position in a topic without committed offsets: Earliest, the default, or Latest.
	Start Position
	// OnLostOffset is the position to resume from if the next offset is lost. If it is empty, the read fails.
	OnLostOffset   Position
	SessionTimeout time.Duration
	// ExactlyOnce commits each write and its input offsets in one transaction.
	ExactlyOnce bool
	// DescribeOutput is called at each join. A warning is logged if the members' results differ.
	DescribeOutput func() string
	// ReportMembership is called with true at the start of each generation, and with false before each join.
	ReportMembership func(isMember bool)
	// ReportFencing is called with true before the member initializes its partitions, and with false afterwards.
	// Initialization blocks while a transaction of their previous owner cannot complete.
	ReportFencing func(isFencing bool)
	// ReportReset is called for each application of OnLostOffset.
	ReportReset func(OffsetReset)
}

func (s Subscription) applyDefaults() Subscription {
	s.SessionTimeout = cmp.Or(s.SessionTimeout, DefaultSessionTimeout)
	if s.DescribeOutput == nil {
		s.DescribeOutput = func() string { return "" }
	}
	if s.ReportMembership == nil {
		s.ReportMembership = func(bool) {}
	}
	if s.ReportFencing == nil {
		s.ReportFencing = func(bool) {}
	}
	return s
}

// An AssignmentHandler processes the partitions of one group generation.
type AssignmentHandler func(context.Context, *Assignment) error

// ConsumeTopics runs a group member until ctx is done, and then returns nil.
//
// It calls handler once per generation, never concurrently. handler must return within
// Assignment.GetDrainTimeout after its context is done. The offsets that it acknowledged are then committed
// before the partitions are released. An error from handler is returned after that commit.
func (c *Client) ConsumeTopics(ctx context.Context, subscription Subscription, handler AssignmentHandler) error {
	subscription = subscription.applyDefaults()
	m := &member{client: c, groupClient: c.cloneClient(subscription.Topics), subscription: subscription, topicIDs: map[string]string{}}
	defer m.groupClient.Close()
	defer m.leaveGroup(ctx)

	var joinBackoff backoff
	for ctx.Err() == nil {
		subscription.ReportMembership(false)
		current, err := m.joinGroup(ctx)
		if errors.Is(err, kafka.UnknownMemberId) {
			m.id = ""
		}
		switch {
		case ctx.Err() != nil:
		case isNonRetriable(err) && !isMembershipError(err):
			return hint.Errorf(hint.SessionTimeout, "joining group %s: %w; the user must be authorized for the group, and all its members must be weakstream",
				subscription.Group, err)
		case err != nil:
			c.logRetry("joining group "+subscription.Group, err, joinBackoff.delay)
			sleepWithContext(ctx, joinBackoff.increaseDelay())
		default:
			joinBackoff = backoff{}
			subscription.ReportMembership(true)
			if err := m.runGeneration(ctx, current, handler); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *member) runGeneration(ctx context.Context, current *generation, handler AssignmentHandler) error {
	var heartbeats sync.WaitGroup
	defer heartbeats.Wait()
	heartbeatContext, stopHeartbeats := context.WithCancel(context.WithoutCancel(ctx))
	defer stopHeartbeats()
	ctx, endGeneration := context.WithCancel(ctx)
	defer endGeneration()
	heartbeats.Go(func() { m.runHeartbeatLoop(heartbeatContext, current, endGeneration) })

	m.logGeneration(current)
	if len(current.partitions) == 0 {
		<-ctx.Done()
		return nil
	}
	assignment := &Assignment{Partitions: current.partitions, client: m.client, subscription: m.subscription, generation: current, groupClient: m.groupClient}
	m.subscription.ReportFencing(true)
	err := assignment.initPositions(ctx, m.topicIDs)
	m.subscription.ReportFencing(false)
	if err != nil {
		if ctx.Err() != nil || isMembershipError(err) {
			return nil
		}
		return err
	}
	defer assignment.storeTopicIDs(m.topicIDs)
	return assignment.runHandler(ctx, handler)
}

// logGeneration logs the assigned partitions as a list, or with several topics as one list per topic.
func (m *member) logGeneration(current *generation) {
	idsByTopic := groupByTopic(current.partitions)
	var partitions any = idsByTopic
	if topics := m.subscription.Topics; len(topics) == 1 {
		partitions = append([]int{}, idsByTopic[topics[0]]...)
	}
	m.client.log.Info().Interface("partitions", partitions).Int32("generation", current.ID).Msg("joined the group")
}

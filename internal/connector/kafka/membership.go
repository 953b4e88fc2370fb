package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/consumer"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/syncgroup"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	groupProtocolType = "consumer"
	// consumerProtocolVersion is the version of the subscriptions and assignments. Later ones only append fields.
	consumerProtocolVersion = 0
	// assignorName is that of earlier releases, which can be members of the same group. Only the leader runs its assignor.
	assignorName = "range"
)

// A member runs the group protocol with kafka-go's requests. kafka-go's ConsumerGroup requests metadata with
// topic auto-creation whenever it assigns partitions, and has no setting to disable that.
type member struct {
	client *Client
	// groupClient has dedicated connections, so that a broker that throttles fetch requests delays no heartbeat.
	groupClient  *Client
	subscription Subscription
	id           string
	// topicIDs has each topic's ID in the last generation that read it.
	topicIDs map[string]string
}

// A generation is the result of one rebalance.
type generation struct {
	ID         int32
	MemberID   string
	partitions []TopicPartition
	// partitionCounts has each topic's partition count when the member joined.
	partitionCounts map[string]int
}

// memberData is the user data of a subscription.
type memberData struct {
	// The counts avoid a metadata request by the leader. A changed value also starts a rebalance.
	// A member with one topic sets only PartitionCount, which is what a leader of an earlier release reads.
	PartitionCount  int            `json:"partitions"`
	PartitionCounts map[string]int `json:"partitions_by_topic,omitempty"`
	Output          string         `json:"output"`
}

// joinGroup makes one attempt to join the next generation.
func (m *member) joinGroup(ctx context.Context) (*generation, error) {
	subscription := m.subscription
	rebalanceTimeout := 3 * subscription.SessionTimeout
	ctx, cancel := context.WithTimeout(ctx, rebalanceTimeout+requestTimeout)
	defer cancel()
	partitionCounts, err := m.countPartitions(ctx)
	if err != nil {
		return nil, err
	}
	data := memberData{PartitionCounts: partitionCounts, Output: subscription.DescribeOutput()}
	if len(subscription.Topics) == 1 {
		data.PartitionCount, data.PartitionCounts = partitionCounts[subscription.Topics[0]], nil
	}
	userData, jsonErr := json.Marshal(data)
	metadata, err := protocol.Marshal(consumerProtocolVersion, consumer.Subscription{Topics: subscription.Topics, UserData: userData})
	if err := cmp.Or(jsonErr, err); err != nil {
		return nil, err
	}
	message, err := m.groupClient.transport.RoundTrip(ctx, m.groupClient.api.Addr, &joingroup.Request{
		GroupID: subscription.Group, MemberID: m.id, ProtocolType: groupProtocolType,
		SessionTimeoutMS: int32(subscription.SessionTimeout.Milliseconds()), RebalanceTimeoutMS: int32(rebalanceTimeout.Milliseconds()),
		Protocols: []joingroup.RequestProtocol{{Name: assignorName, Metadata: metadata}},
	})
	if err != nil {
		return nil, err
	}
	response := message.(*joingroup.Response)
	err = convertErrorCode(response.ErrorCode)
	if err == nil || errors.Is(err, kafka.MemberIDRequired) {
		m.id = cmp.Or(response.MemberID, m.id)
	}
	if err != nil {
		return nil, err
	}
	current := &generation{ID: response.GenerationID, MemberID: m.id, partitionCounts: partitionCounts}
	return current, m.syncGroup(ctx, current, response.Members)
}

// countPartitions returns the cached partition count of each subscribed topic.
func (m *member) countPartitions(ctx context.Context) (map[string]int, error) {
	partitionCounts := map[string]int{}
	for _, topic := range m.subscription.Topics {
		partitions, err := m.client.getCachedPartitions(ctx, topic)
		if err != nil {
			return nil, fmt.Errorf("topic %s: %w", topic, err)
		}
		partitionCounts[topic] = len(partitions)
	}
	return partitionCounts, nil
}

// syncGroup sets current.partitions. Only the leader has members, and sends their assignments.
func (m *member) syncGroup(ctx context.Context, current *generation, members []joingroup.ResponseMember) error {
	assignments, err := assignPartitions(members)
	if err != nil {
		return err
	}
	message, err := m.groupClient.transport.RoundTrip(ctx, m.groupClient.api.Addr, &syncgroup.Request{
		GroupID: m.subscription.Group, GenerationID: current.ID, MemberID: m.id,
		ProtocolType: groupProtocolType, ProtocolName: assignorName, Assignments: assignments,
	})
	if err != nil {
		return err
	}
	response := message.(*syncgroup.Response)
	if response.ErrorCode != 0 || len(response.Assignments) == 0 {
		return convertErrorCode(response.ErrorCode)
	}
	var assignment consumer.Assignment
	if err := protocol.Unmarshal(response.Assignments, consumerProtocolVersion, &assignment); err != nil {
		return err
	}
	for _, topicAssignment := range assignment.AssignedPartitions {
		for _, partition := range topicAssignment.Partitions {
			current.partitions = append(current.partitions, TopicPartition{Topic: topicAssignment.Topic, Partition: int(partition)})
		}
	}
	var outputs []string
	if json.Unmarshal(assignment.UserData, &outputs) == nil && len(outputs) > 1 {
		m.client.log.Warn().Msgf("the members of group %s have different models or output topics, so each labels only its assigned partitions: %s; "+
			"unless this is a rolling upgrade, assign each configuration a separate group", m.subscription.Group, strings.Join(outputs, "; "))
	}
	return nil
}

// assignPartitions returns each member's assignment. Its user data lists the distinct outputs of the member's topics.
func assignPartitions(joinedMembers []joingroup.ResponseMember) (assignments []syncgroup.RequestAssignment, err error) {
	var members []kafka.GroupMember
	partitionCounts := map[string]int{}
	outputsByTopic := map[string][]string{}
	for _, joined := range joinedMembers {
		var subscription consumer.Subscription
		if err := protocol.Unmarshal(joined.Metadata, consumerProtocolVersion, &subscription); err != nil {
			return nil, fmt.Errorf("%w: the subscription of member %s: %w", kafka.InconsistentGroupProtocol, joined.MemberID, err)
		}
		members = append(members, kafka.GroupMember{ID: joined.MemberID, Topics: subscription.Topics})
		var data memberData
		if json.Unmarshal(subscription.UserData, &data) != nil { // a member of an earlier release
			continue
		}
		for _, topic := range subscription.Topics {
			partitionCounts[topic] = max(partitionCounts[topic], data.PartitionCount, data.PartitionCounts[topic])
			outputsByTopic[topic] = append(outputsByTopic[topic], data.Output)
		}
	}
	partitionsByMember := balancePartitions(members, partitionCounts)
	for _, member := range members {
		var assignment consumer.Assignment
		var outputs []string
		for _, topic := range member.Topics {
			topicAssignment := consumer.TopicPartition{Topic: topic}
			for _, partition := range partitionsByMember[member.ID] {
				if partition.Topic == topic {
					topicAssignment.Partitions = append(topicAssignment.Partitions, int32(partition.Partition))
				}
			}
			assignment.AssignedPartitions = append(assignment.AssignedPartitions, topicAssignment)
			outputs = append(outputs, outputsByTopic[topic]...)
		}
		slices.Sort(outputs)
		if assignment.UserData, err = json.Marshal(slices.Compact(outputs)); err != nil {
			return nil, err
		}
		encoded, err := protocol.Marshal(consumerProtocolVersion, assignment)
		if err != nil {
			return nil, err
		}
		assignments = append(assignments, syncgroup.RequestAssignment{MemberID: member.ID, Assignment: encoded})
	}
	return assignments, nil
}

// balancePartitions assigns each partition to the subscribed member that has the fewest. kafka-go's balancers
// treat each topic separately, and so assign all single-partition topics to one member.
func balancePartitions(members []kafka.GroupMember, partitionCounts map[string]int) map[string][]TopicPartition {
	partitionsByMember := map[string][]TopicPartition{}
	for _, topic := range slices.Sorted(maps.Keys(partitionCounts)) {
		subscribers := slices.DeleteFunc(slices.Clone(members), func(member kafka.GroupMember) bool { return !slices.Contains(member.Topics, topic) })
		for partition := range partitionCounts[topic] {
			owner := slices.MinFunc(subscribers, func(a, b kafka.GroupMember) int {
				return cmp.Or(len(partitionsByMember[a.ID])-len(partitionsByMember[b.ID]), cmp.Compare(a.ID, b.ID))
			})
			partitionsByMember[owner.ID] = append(partitionsByMember[owner.ID], TopicPartition{Topic: topic, Partition: partition})
		}
	}
	return partitionsByMember
}

// groupRequestVersion is the version of Heartbeat and LeaveGroup requests.
const groupRequestVersion = 2

// sendHeartbeat returns nil if the member is in the group's current generation, and that is not rebalancing.
func (c *Client) sendHeartbeat(ctx context.Context, group string, current *generation) error {
	request := &kmsg.HeartbeatRequest{Group: group, Generation: current.ID, MemberID: current.MemberID}
	response, err := sendRawRequest[*kmsg.HeartbeatResponse](ctx, c, groupRequest{c.newRawRequest(request, groupRequestVersion), group})
	if err != nil {
		return err
	}
	return convertErrorCode(response.ErrorCode)
}

// runHeartbeatLoop sends heartbeats until ctx is done, including during the drain. It calls endGeneration when
// the group rebalances, a partition count changes, or the session may have expired.
func (m *member) runHeartbeatLoop(ctx context.Context, current *generation, endGeneration func()) {
	sessionTimeout := m.subscription.SessionTimeout
	lastSuccessTime := time.Now()
	for sleepWithContext(ctx, sessionTimeout/10) {
		startTime := time.Now()
		requestContext, cancel := context.WithTimeout(ctx, sessionTimeout/3)
		err := m.groupClient.sendHeartbeat(requestContext, m.subscription.Group, current)
		cancel()
		if err == nil {
			lastSuccessTime = startTime
		}
		partitionCounts, metadataErr := m.countPartitions(ctx)
		if isNonRetriable(err) || errors.Is(err, kafka.RebalanceInProgress) || err != nil && time.Since(lastSuccessTime) > sessionTimeout ||
			metadataErr == nil && !maps.Equal(partitionCounts, current.partitionCounts) {
			endGeneration()
		}
	}
}

// leaveGroup allows the other members to acquire the partitions before the session expires.
func (m *member) leaveGroup(ctx context.Context) {
	const leaveTimeout = 2 * time.Second
	if m.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	// After a failure the session expires instead.
	_ = m.client.retryOperation(ctx, "leaving group "+m.subscription.Group, func(ctx context.Context) error {
		request := m.client.newRawRequest(&kmsg.LeaveGroupRequest{Group: m.subscription.Group, MemberID: m.id}, groupRequestVersion)
		response, err := sendRawRequest[*kmsg.LeaveGroupResponse](ctx, m.groupClient, groupRequest{request, m.subscription.Group})
		if err != nil {
			return err
		}
		return convertErrorCode(response.ErrorCode)
	})
}

package kafka

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/segmentio/kafka-go/protocol/offsetcommit"
	"github.com/segmentio/kafka-go/protocol/offsetfetch"

	"github.com/weakstream/weakstream/stages"
)

// A groupPosition is a group's position in one partition.
type groupPosition struct {
	nextOffset int64
	// log is that of the record before nextOffset. It is zero if another program committed the offset.
	log stages.LogVersion
	// faultCount is the number of consecutive faults before nextOffset, if their limit stopped a member there.
	faultCount int
}

func newPositionAfter(record *stages.Record) groupPosition {
	return groupPosition{nextOffset: record.Origin.Offset + 1, log: record.Origin.Log}
}

// commitMetadata is the metadata string of a committed offset.
type commitMetadata struct {
	// ClusterID identifies metadata that a mirroring tool has copied from another cluster's topic.
	ClusterID  string `json:"cluster_id"`
	TopicID    string `json:"topic_id"`
	FaultCount int    `json:"faults,omitempty"`
}

// formatCommitMetadata returns the metadata to commit with position.
func (c *Client) formatCommitMetadata(position groupPosition) string {
	text, _ := json.Marshal(commitMetadata{c.clusterID, position.log.TopicID, position.faultCount}) //nolint:errchkjson // strings and integers
	return string(text)
}

// fetchCommittedPositions omits the partitions that have no committed offset.
func (a *Assignment) fetchCommittedPositions(ctx context.Context, topic string, partitions []int) (map[TopicPartition]groupPosition, error) {
	requestTopic := offsetfetch.RequestTopic{Name: topic}
	for _, partition := range partitions {
		requestTopic.PartitionIndexes = append(requestTopic.PartitionIndexes, int32(partition))
	}
	positions := map[TopicPartition]groupPosition{}
	err := a.client.retryOperation(ctx, "fetching the offsets of group "+a.subscription.Group, func(ctx context.Context) error {
		message, err := a.groupClient.transport.RoundTrip(ctx, a.groupClient.api.Addr, &offsetfetch.Request{
			GroupID: a.subscription.Group, Topics: []offsetfetch.RequestTopic{requestTopic},
		})
		if err != nil {
			return err
		}
		response := message.(*offsetfetch.Response)
		err = convertErrorCode(response.ErrorCode)
		for _, responseTopic := range response.Topics {
			for _, result := range responseTopic.Partitions {
				err = selectError(err, convertErrorCode(result.ErrorCode))
				if err != nil || result.CommittedOffset < 0 {
					continue
				}
				position := groupPosition{nextOffset: result.CommittedOffset}
				var metadata commitMetadata
				if json.Unmarshal([]byte(result.Metadata), &metadata) == nil && metadata.ClusterID == a.client.clusterID {
					position.log = stages.LogVersion{TopicID: metadata.TopicID, LeaderEpoch: result.ComittedLeaderEpoch}
					position.faultCount = metadata.FaultCount
				}
				positions[TopicPartition{Topic: topic, Partition: int(result.PartitionIndex)}] = position
			}
		}
		return err
	})
	return positions, err
}

// commitPositions commits outside any transaction. It retries until ctx is done.
func (a *Assignment) commitPositions(ctx context.Context, positions map[TopicPartition]groupPosition) error {
	if len(positions) == 0 {
		return nil
	}
	var requestTopics []offsetcommit.RequestTopic
	for topic, partitions := range groupByTopic(slices.Collect(maps.Keys(positions))) {
		requestTopic := offsetcommit.RequestTopic{Name: topic}
		for _, partition := range partitions {
			position := positions[TopicPartition{Topic: topic, Partition: partition}]
			requestTopic.Partitions = append(requestTopic.Partitions, offsetcommit.RequestPartition{
				PartitionIndex: int32(partition), CommittedOffset: position.nextOffset,
				CommittedLeaderEpoch: position.log.LeaderEpoch, CommittedMetadata: a.client.formatCommitMetadata(position),
			})
		}
		requestTopics = append(requestTopics, requestTopic)
	}
	return a.client.retryOperation(ctx, "committing the offsets of group "+a.subscription.Group, func(ctx context.Context) error {
		response, err := a.groupClient.transport.RoundTrip(ctx, a.groupClient.api.Addr, &offsetcommit.Request{
			GroupID: a.subscription.Group, GenerationID: a.generation.ID, MemberID: a.generation.MemberID,
			RetentionTimeMs: -1, Topics: requestTopics,
		})
		if err != nil {
			return err
		}
		for _, topic := range response.(*offsetcommit.Response).Topics {
			for _, result := range topic.Partitions {
				err = selectError(err, convertErrorCode(result.ErrorCode))
			}
		}
		return err
	})
}

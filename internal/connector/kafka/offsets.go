package kafka

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"

	"github.com/weakstream/weakstream/stages"
)

// A Range is the offsets [From, To) of one partition.
type Range struct {
	Topic     string `json:"topic,omitempty"`
	Partition int    `json:"partition"`
	From      int64  `json:"from"`
	To        int64  `json:"to"`
	// Log is that of the record before From. If it is zero, a Source reads the current topic of the name.
	Log stages.LogVersion `json:"log,omitzero"`
}

// GetTopicPartition returns the range's partition.
func (r *Range) GetTopicPartition() TopicPartition {
	return TopicPartition{Topic: r.Topic, Partition: r.Partition}
}

// ResolveRanges converts [from, to) to one offset range per partition, using the topics' current offsets.
// A partition that from omits starts at its earliest offset, and one that to omits ends at its latest.
// A start offset that has been deleted is returned unchanged, so that Source.Read reports it.
func (c *Client) ResolveRanges(ctx context.Context, topics []string, from, to Position) (ranges []Range, err error) {
	if err := ValidateRange(from, to, topics...); err != nil {
		return nil, err
	}
	for _, topic := range topics {
		topicRanges, err := c.resolveTopicRanges(ctx, topic, from, to)
		if err != nil {
			return nil, err
		}
		ranges = append(ranges, topicRanges...)
	}
	var hasInvertedRange, hasRecords bool
	for i, offsets := range ranges {
		hasInvertedRange = hasInvertedRange || offsets.From > offsets.To
		hasRecords = hasRecords || offsets.From < offsets.To
		ranges[i].To = max(offsets.From, offsets.To)
	}
	if hasInvertedRange && !hasRecords {
		return nil, newInvertedRangeError(from, to)
	}
	return ranges, nil
}

// resolveTopicRanges may return inverted ranges.
func (c *Client) resolveTopicRanges(ctx context.Context, topic string, from, to Position) ([]Range, error) {
	partitions, err := c.listPartitionIDs(ctx, topic)
	if err != nil {
		return nil, err
	}
	logRanges, err := c.listOffsetRanges(ctx, topic, partitions)
	if err != nil {
		return nil, err
	}
	startOffsets, err := c.resolvePosition(ctx, topic, logRanges, from, Earliest)
	if err != nil {
		return nil, err
	}
	endOffsets, err := c.resolvePosition(ctx, topic, logRanges, to, Latest)
	if err != nil {
		return nil, err
	}
	ranges := make([]Range, len(logRanges))
	for i := range ranges {
		log := stages.LogVersion{TopicID: logRanges[i].Log.TopicID, LeaderEpoch: noLeaderEpoch}
		ranges[i] = Range{Topic: topic, Partition: i, From: startOffsets[i], To: endOffsets[i], Log: log}
	}
	return ranges, nil
}

// resolvePosition returns each partition's offset at position, clamped to the end of its log range.
func (c *Client) resolvePosition(ctx context.Context, topic string, logRanges []Range, position, defaultPosition Position) ([]int64, error) {
	parsed, err := parsePosition(position)
	if err != nil {
		return nil, err
	}
	for key := range parsed.offsets {
		if cmp.Or(key.Topic, topic) == topic && key.Partition >= len(logRanges) {
			return nil, fmt.Errorf("topic %s has no partition %d, expected 0 to %d", topic, key.Partition, len(logRanges)-1)
		}
	}
	offsets := make([]int64, len(logRanges))
	for partition, logRange := range logRanges {
		offset, isExplicit := parsed.findOffset(logRange.GetTopicPartition())
		switch {
		case isExplicit:
		case parsed.timestamp != nil:
			if offset, _, err = c.lookUpOffset(ctx, topic, partition, max(0, parsed.timestamp.UnixMilli())); err != nil {
				return nil, err
			}
			if offset < 0 { // all records are older than the timestamp
				offset = logRange.To
			}
		case cmp.Or(parsed.symbol, defaultPosition) == Earliest:
			offset = logRange.From
		default:
			offset = logRange.To
		}
		offsets[partition] = min(offset, logRange.To)
	}
	return offsets, nil
}

// listOffsetRanges returns each partition's range from its log start offset to its last stable offset.
// Its Log is that of the end. The topic ID is read first, so it is never newer than the offsets.
func (c *Client) listOffsetRanges(ctx context.Context, topic string, partitions []int) (logRanges []Range, err error) {
	topicID, err := c.lookUpTopicID(ctx, topic)
	if err != nil {
		return nil, err
	}
	for _, partition := range partitions {
		logRange := Range{Topic: topic, Partition: partition, Log: stages.LogVersion{TopicID: topicID}}
		if logRange.From, _, err = c.lookUpOffset(ctx, topic, partition, kafka.FirstOffset); err != nil {
			return nil, err
		}
		if logRange.To, logRange.Log.LeaderEpoch, err = c.lookUpOffset(ctx, topic, partition, kafka.LastOffset); err != nil {
			return nil, err
		}
		logRanges = append(logRanges, logRange)
	}
	return logRanges, nil
}

// lookUpOffset is requestOffset with retries.
func (c *Client) lookUpOffset(ctx context.Context, topic string, partition int, timestamp int64) (offset int64, leaderEpoch int32, err error) {
	err = c.retryOperation(ctx, fmt.Sprintf("listing the offsets of topic %s, partition %d", topic, partition), func(ctx context.Context) error {
		offset, leaderEpoch, err = c.requestOffset(ctx, topic, partition, timestamp)
		return err
	})
	return offset, leaderEpoch, err
}

// requestOffset sends one ListOffsets request. timestamp is Unix milliseconds, kafka.FirstOffset or kafka.LastOffset.
func (c *Client) requestOffset(ctx context.Context, topic string, partition int, timestamp int64) (offset int64, leaderEpoch int32, err error) {
	response, err := c.transport.RoundTrip(ctx, c.api.Addr, &listoffsets.Request{
		ReplicaID: -1, IsolationLevel: readCommitted,
		Topics: []listoffsets.RequestTopic{{Topic: topic, Partitions: []listoffsets.RequestPartition{
			{Partition: int32(partition), CurrentLeaderEpoch: -1, Timestamp: timestamp},
		}}},
	})
	if err != nil {
		return 0, 0, err
	}
	for _, responseTopic := range response.(*listoffsets.Response).Topics {
		for _, result := range responseTopic.Partitions {
			return result.Offset, result.LeaderEpoch, convertErrorCode(result.ErrorCode)
		}
	}
	return 0, 0, kafka.UnknownTopicOrPartition
}

// WatchInterval is the polling interval of WatchEndOffsets.
const WatchInterval = 2 * time.Second

// WatchEndOffsets polls the end offsets of listPartitions() until ctx is done, and calls reportOffset for
// each successful response. It is independent of fetching, which stops under backpressure. If the list is
// empty it polls partition 0 of defaultTopic, so that the caller can still detect an unreachable cluster.
func (c *Client) WatchEndOffsets(ctx context.Context, defaultTopic string, listPartitions func() []TopicPartition, reportOffset func(TopicPartition, int64)) {
	for {
		partitions := listPartitions()
		if len(partitions) == 0 {
			partitions = []TopicPartition{{Topic: defaultTopic}}
		}
		for _, partition := range partitions {
			requestContext, cancel := context.WithTimeout(ctx, WatchInterval)
			if endOffset, _, err := c.requestOffset(requestContext, partition.Topic, partition.Partition, kafka.LastOffset); err == nil {
				reportOffset(partition, endOffset)
			}
			cancel()
		}
		if !sleepWithContext(ctx, WatchInterval) {
			return
		}
	}
}

package kafka

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/stages"
)

// The reasons for which a partition's next offset is lost.
const (
	ReasonDeleted   = "deleted"
	ReasonTruncated = "truncated"
	ReasonRecreated = "recreated"
)

const noLeaderEpoch = -1

// An OffsetReset describes one application of the OnLostOffset policy.
type OffsetReset struct {
	Reason string
	// SkippedCount is the number of unread offsets before the new position. It excludes those of a deleted
	// topic or a truncated suffix, whose number is unknown.
	SkippedCount int64
}

// ErrRangeDeleted marks a bounded range whose topic was re-created.
var ErrRangeDeleted = errors.New("the offset range no longer exists")

// errLogTruncated marks a fetch response that may not continue the log that the previous records were read from.
var errLogTruncated = errors.New("the log may have been truncated")

// formatTopicID returns the text form that Kafka's tools print.
func formatTopicID(id [16]byte) string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// parseTopicID returns zeros for invalid text.
func parseTopicID(text string) (id [16]byte) {
	decoded, _ := base64.RawURLEncoding.DecodeString(text)
	copy(id[:], decoded)
	return id
}

// isSameTopic reports whether two IDs may be those of one topic. Before Kafka 2.8 every ID is zero.
func isSameTopic(firstID, secondID string) bool {
	return firstID == secondID || parseTopicID(firstID) == [16]byte{} || parseTopicID(secondID) == [16]byte{}
}

// requestTopicID bypasses the transport's metadata cache, which has no IDs. It does not create the topic.
func (c *Client) requestTopicID(ctx context.Context, topic string) (string, error) {
	const version = 12
	request := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
	response, err := sendRawRequest[*kmsg.MetadataResponse](ctx, c, c.newRawRequest(request, version))
	if err != nil {
		return "", err
	}
	for _, result := range response.Topics {
		return formatTopicID(result.TopicID), convertErrorCode(result.ErrorCode)
	}
	return "", kafka.UnknownTopicOrPartition
}

// lookUpTopicID is requestTopicID with retries.
func (c *Client) lookUpTopicID(ctx context.Context, topic string) (topicID string, err error) {
	err = c.retryOperation(ctx, "fetching the ID of topic "+topic, func(ctx context.Context) error {
		topicID, err = c.requestTopicID(ctx, topic)
		return err
	})
	return topicID, err
}

// requestDivergingOffset returns the offset from which the leader's log differs from the one that was read up
// to offsets.From (KIP-320). It returns at least offsets.From if they do not differ, and -1 if the leader
// has no entry for the epoch.
func (c *Client) requestDivergingOffset(ctx context.Context, topic string, offsets Range) (int64, error) {
	const version = 4
	if offsets.Log.LeaderEpoch == noLeaderEpoch {
		return offsets.From, nil
	}
	request := &kmsg.OffsetForLeaderEpochRequest{ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
		Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{
			{Partition: int32(offsets.Partition), CurrentLeaderEpoch: noLeaderEpoch, LeaderEpoch: offsets.Log.LeaderEpoch},
		},
	}}}
	response, err := sendRawRequest[*kmsg.OffsetForLeaderEpochResponse](ctx, c, leaderRequest{c.newRawRequest(request, version), topic, offsets.Partition})
	if errors.Is(err, kafka.UnsupportedVersion) {
		return offsets.From, nil
	}
	if err != nil {
		return 0, err
	}
	for _, responseTopic := range response.Topics {
		for _, result := range responseTopic.Partitions {
			return result.EndOffset, convertErrorCode(result.ErrorCode)
		}
	}
	return 0, kafka.UnknownTopicOrPartition
}

// checkLogContinuity returns errLogTruncated if response may be from a log that lost records. Only a batch of
// another leader epoch than the previous record's can be, so most responses require no request.
func (c *Client) checkLogContinuity(ctx context.Context, topic string, offsets Range, response *kmsg.FetchResponseTopicPartition) error {
	batch, _ := splitBatch(response.RecordBatches)
	if batch == nil && offsets.To != unboundedOffset && response.HighWatermark >= 0 && response.HighWatermark < offsets.To {
		return errLogTruncated
	}
	if batch == nil || batch[batchMagicIndex] != batchMagic || int32(binary.BigEndian.Uint32(batch[batchLengthEnd:])) == offsets.Log.LeaderEpoch {
		return nil
	}
	divergingOffset, err := c.requestDivergingOffset(ctx, topic, offsets)
	if err == nil && divergingOffset < offsets.From {
		return errLogTruncated
	}
	return err
}

// An offsetLoss describes why a cursor cannot continue.
type offsetLoss struct {
	reason, description string
	// earliestOffset is the first offset of the current log that has not been read.
	earliestOffset int64
}

// diagnoseLoss compares offsets with the partition's current log. It returns nil if offsets can be read, as
// after a response from a new leader that was lagging.
func (s *Source) diagnoseLoss(ctx context.Context, offsets, logRange Range) (*offsetLoss, error) {
	if !isSameTopic(offsets.Log.TopicID, logRange.Log.TopicID) {
		if offsets.To != unboundedOffset {
			return nil, newRecreationError(offsets, logRange.Log.TopicID)
		}
		return &offsetLoss{ReasonRecreated, describeRecreation(offsets.Log.TopicID, logRange.Log.TopicID), logRange.From}, nil
	}
	outOfRange := fmt.Sprintf("offset %d is out of range [%d, %d)", offsets.From, logRange.From, logRange.To)
	if offsets.From < logRange.From {
		return &offsetLoss{ReasonDeleted, outOfRange + ": records were deleted before they were labeled", logRange.From}, nil
	}
	var divergingOffset int64
	err := s.client.retryOperation(ctx, "validating the leader epoch of topic "+offsets.Topic, func(ctx context.Context) (err error) {
		divergingOffset, err = s.client.requestDivergingOffset(ctx, offsets.Topic, offsets)
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case divergingOffset < offsets.From:
		earliestOffset := max(divergingOffset, logRange.From)
		description := fmt.Sprintf("the log was truncated to offset %d after it was read up to offset %d, as in an unclean leader election", earliestOffset, offsets.From)
		return &offsetLoss{ReasonTruncated, description, earliestOffset}, nil
	case offsets.From > logRange.To:
		return &offsetLoss{ReasonTruncated, outOfRange + ": the log was truncated, or the topic was re-created", logRange.From}, nil
	case offsets.From == logRange.To && offsets.To != unboundedOffset:
		return &offsetLoss{ReasonTruncated, fmt.Sprintf("the log was truncated to offset %d, before the range's end offset %d", logRange.To, offsets.To), offsets.To}, nil
	}
	return nil, nil
}

func describeRecreation(previousID, currentID string) string {
	return fmt.Sprintf("the topic was deleted and re-created (its ID changed from %s to %s)", previousID, currentID)
}

// handleLostOffset applies OnLostOffset to a cursor whose offset may be lost.
func (s *Source) handleLostOffset(ctx context.Context, cursor *cursor) error {
	logRanges, err := s.client.listOffsetRanges(ctx, cursor.Topic, []int{cursor.Partition})
	if err != nil {
		return err
	}
	logRange := logRanges[0]
	loss, err := s.diagnoseLoss(ctx, cursor.Range, logRange)
	if loss == nil {
		cursor.scheduleRetry()
		return err
	}
	description := fmt.Sprintf("topic %s, partition %d: %s", cursor.Topic, cursor.Partition, loss.description)
	if s.OnLostOffset == "" {
		return hint.Errorf(hint.LostOffset, "%s", description)
	}
	resetOffset, log := loss.earliestOffset, stages.LogVersion{TopicID: logRange.Log.TopicID, LeaderEpoch: noLeaderEpoch}
	if s.OnLostOffset == Latest && logRange.To > resetOffset {
		resetOffset, log = logRange.To, logRange.Log
	}
	resetOffset = min(resetOffset, cursor.To)
	firstSkippedOffset := min(cursor.From, loss.earliestOffset)
	if loss.reason == ReasonRecreated {
		firstSkippedOffset = 0
	}
	reset := OffsetReset{loss.reason, resetOffset - firstSkippedOffset}
	s.client.log.Warn().Str("reason", reset.Reason).Int64("skipped", reset.SkippedCount).Msgf("%s; resuming from offset %d", description, resetOffset)
	if s.ReportReset != nil {
		s.ReportReset(reset)
	}
	cursor.From, cursor.Log = resetOffset, log
	s.records = append(s.records, &stages.Record{Kind: stages.Reset, Origin: cursor.newOrigin(resetOffset-1, time.Time{})})
	return nil
}

// handleUnknownTopicID detects whether the cursor's topic has been re-created. Otherwise the fetch is retried.
func (s *Source) handleUnknownTopicID(ctx context.Context, cursor *cursor) error {
	topicID, err := s.client.requestTopicID(ctx, cursor.Topic)
	// A broker with stale metadata may still report a deleted ID.
	if isRecreated := err == nil && !isSameTopic(topicID, cursor.Log.TopicID) && !s.deletedTopicIDs[topicID]; !isRecreated {
		return nil
	}
	if cursor.To != unboundedOffset || s.OnLostOffset == "" {
		return newRecreationError(cursor.Range, topicID)
	}
	s.deletedTopicIDs[cursor.Log.TopicID] = true
	// If the new topic does not have the partition, this blocks until the changed partition count ends the generation.
	return s.handleLostOffset(ctx, cursor)
}

// newRecreationError has a hint only for an unbounded range, since no policy can map a bounded one to the new topic.
func newRecreationError(offsets Range, currentID string) error {
	description := describeRecreation(offsets.Log.TopicID, currentID)
	if offsets.To != unboundedOffset {
		return fmt.Errorf("topic %s: %s: %w", offsets.Topic, description, ErrRangeDeleted)
	}
	return hint.Errorf(hint.LostOffset, "topic %s: %s", offsets.Topic, description)
}

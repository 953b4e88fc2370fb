package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/stages"
)

// An acceptedRange bounds the messages that a topic is known to accept. It is learned from the
// broker's responses, since a user with Write permission often does not have DescribeConfigs permission.
type acceptedRange struct {
	maxBytes      int
	allowsNullKey bool
	// The bounds of a timestamp minus the write time.
	minSkewMillis, maxSkewMillis int64
}

func (r *acceptedRange) containsMessage(output *message, nowMillis int64) bool {
	// The margin bounds the count of separate writes if the timestamps are in descending order, or the lag increases.
	const marginMillis = 1000
	skewMillis := output.unixMillis - nowMillis
	return output.estimateSize() <= r.maxBytes && (output.key != nil || r.allowsNullKey) &&
		r.minSkewMillis*9/8-marginMillis <= skewMillis && skewMillis <= r.maxSkewMillis*9/8+marginMillis
}

// updateAcceptedRanges extends the ranges after a write of one record, since a record outside a range is written individually.
// It resets a range after a rejection inside it, which means that the topic's configuration has changed.
func updateAcceptedRanges(messages []message, writeTime time.Time) {
	isSingleRecord := len(messages) > 0 && messages[0].record == messages[len(messages)-1].record
	for i := range messages {
		output := &messages[i]
		if !output.isResult() {
			continue
		}
		switch r, record := &output.destination.accepted, output.record; {
		case record.Fault != nil && r.containsMessage(output, writeTime.UnixMilli()):
			*r = acceptedRange{}
		case isSingleRecord && record.IsWritten:
			skewMillis := output.unixMillis - writeTime.UnixMilli()
			*r = acceptedRange{
				maxBytes: max(r.maxBytes, output.estimateSize()), allowsNullKey: r.allowsNullKey || output.key == nil,
				minSkewMillis: min(r.minSkewMillis, skewMillis), maxSkewMillis: max(r.maxSkewMillis, skewMillis),
			}
		}
	}
}

// checkSizeLimits sets the record's fault and returns false if one of its labels exceeds its topic's current limit.
// The uncompressed size is compared, so that the outcome does not depend on the codec.
func (s *Sink) checkSizeLimits(ctx context.Context, recordMessages []message) bool {
	for i := range recordMessages {
		output := &recordMessages[i]
		size, accepted := output.estimateSize(), &output.destination.accepted
		if size <= accepted.maxBytes {
			continue
		}
		limit, isKnown := s.client.fetchMaxMessageBytes(ctx, output.destination.topic)
		if !isKnown {
			continue
		}
		accepted.maxBytes = limit
		if size > limit {
			output.record.Fault = newRejectionFault(output, kafka.MessageSizeTooLarge)
			return false
		}
	}
	return true
}

// fetchMaxMessageBytes returns a topic's limit on the size of one message, if the user may describe it.
func (c *Client) fetchMaxMessageBytes(ctx context.Context, topic string) (limit int, isKnown bool) {
	const configName, batchHeaderBytes = "max.message.bytes", 61
	response, err := c.api.DescribeConfigs(ctx, &kafka.DescribeConfigsRequest{Resources: []kafka.DescribeConfigRequestResource{
		{ResourceType: kafka.ResourceTypeTopic, ResourceName: topic, ConfigNames: []string{configName}},
	}})
	if err == nil && len(response.Resources) == 1 {
		for _, entry := range response.Resources[0].ConfigEntries {
			if limit, err := strconv.Atoi(entry.ConfigValue); entry.ConfigName == configName && err == nil {
				return limit - batchHeaderBytes, true
			}
		}
	}
	return 0, false
}

func isSizeError(err error) bool {
	return errors.Is(err, kafka.MessageSizeTooLarge) || errors.Is(err, kafka.RecordListTooLarge)
}

// isRejection reports whether err means that the broker did not append a batch because of its messages.
func isRejection(err error) bool {
	return isSizeError(err) || errors.Is(err, kafka.InvalidRecord) || errors.Is(err, kafka.InvalidTimestamp)
}

// handleRejection splits the queue's rejected batch, or reduces a dead letter. For a single label it sets the
// queue's rejectionFault and aborts the queue, since the fault policy determines whether later records are written.
func (s *Sink) handleRejection(queue *partitionQueue, err error) error {
	batch := queue.peekBatch()
	output := batch[0]
	switch {
	case errors.Is(err, kafka.InvalidTimestamp) && (output.isDeadLetter() || !s.topics.KeepTimestamp):
		return fmt.Errorf("topic %s rejected the current time as a timestamp; synchronize the clocks of this host and the brokers: %w", queue.Topic, err)
	case len(batch) > 1:
		batchBytes := 0
		for _, output := range batch {
			batchBytes += output.estimateSize()
		}
		queue.maxBatchBytes = batchBytes / 2
		if isSizeError(err) {
			output.destination.maxBatchBytes.Store(int64(queue.maxBatchBytes))
		}
	case !output.isDeadLetter():
		queue.rejectionFault = newRejectionFault(output, err)
		queue.isAborted = true
	case !output.reduceDeadLetter(err):
		return fmt.Errorf("topic %s rejected the dead letter for %s even without its key, value and headers; check the topic's configuration: %w",
			queue.Topic, output.record.Origin, err)
	}
	return nil
}

// newRejectionFault omits the broker's error message, which may quote the record.
func newRejectionFault(output *message, err error) (fault *stages.Fault) {
	topic := output.destination.topic
	switch {
	case isSizeError(err):
		fault = stages.NewFault(stages.ReasonOutputTooLarge,
			"the output has %d bytes, exceeding the limit of topic %s; raise its max.message.bytes, or set `output: {text: false}`", output.estimateSize(), topic)
	case errors.Is(err, kafka.InvalidTimestamp):
		fault = stages.NewFault(stages.ReasonOutputRejected,
			"the timestamp %s is outside message.timestamp.before.max.ms or message.timestamp.after.max.ms of topic %s",
			time.UnixMilli(output.unixMillis).UTC().Format(time.RFC3339), topic).SetHint(hint.KeepTimestamp)
	case output.key == nil:
		fault = stages.NewFault(stages.ReasonOutputRejected,
			"topic %s rejected the output, which has no key; a compacted topic requires one, so add keys to the input or set cleanup.policy=delete", topic)
	default:
		fault = stages.NewFault(stages.ReasonOutputRejected, "topic %s rejected the output as an invalid record; check the topic's validation rules", topic)
	}
	fault.Stage = "write"
	return fault
}

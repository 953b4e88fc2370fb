package kafka

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"

	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

// A Sink writes labels, tombstones and dead letters with an idempotent producer. It implements pipeline.Sink.
type Sink struct {
	// client has dedicated connections. A broker stops reading from a connection that it throttles, which must
	// not delay fetches and commits.
	client   *Client
	topics   Topics
	codec    compress.Codec // nil without compression
	producer idempotentProducer
	pacer    pacer
	// destinations has the topics for results, and the dead-letter topic.
	destinations map[string]*destination
	// resultTopics are the destinations of a record whose Destinations is nil, such as a tombstone.
	resultTopics  []string
	messageBuffer []message // reused by each write
}

// A destination is an output topic, with the limits that the sink has learned.
type destination struct {
	topic            string
	index            int // unique among the sink's destinations
	isForDeadLetters bool
	accepted         acceptedRange
	maxBatchBytes    atomic.Int64 // concurrent transactions update it
}

// NewSink returns a sink for topics, which must exist. The caller must close it.
func (c *Client) NewSink(topics Topics) *Sink {
	sink := &Sink{
		topics: topics, codec: compressionCodecs[cmp.Or(topics.Compression, DefaultCompression)],
		producer: idempotentProducer{identities: map[TopicPartition]producerIdentity{}},
		pacer:    pacer{maxWriteBytes: initialWriteBytes}, destinations: map[string]*destination{}, resultTopics: topics.ListDestinations(),
	}
	for i, topic := range topics.ListTopics() {
		sink.destinations[topic] = &destination{topic: topic, index: i, isForDeadLetters: topic == topics.DeadLetters}
		sink.destinations[topic].maxBatchBytes.Store(maxBatchBytes)
	}
	sink.client = c.cloneClient(topics.ListTopics())
	return sink
}

// Close closes the sink's connections. All writes must have returned.
func (s *Sink) Close() { s.client.Close() }

// Write writes a prefix of records to all in-sync replicas, retrying until ctx is done, and returns its length.
// A record is in the prefix only if it is written to all its destinations.
// The prefix ends early under a quota, and before a record that the broker rejects. Write sets that record's
// Fault, so that the caller's fault policy applies to it in the next call.
func (s *Sink) Write(ctx context.Context, records []*stages.Record) (int, error) {
	return s.writePrefix(ctx, records, s.writeIdempotently)
}

// WriteAll calls Write until all records are written.
func (s *Sink) WriteAll(ctx context.Context, records []*stages.Record) error {
	for len(records) > 0 {
		writtenCount, err := s.Write(ctx, records)
		if err != nil {
			return err
		}
		records = records[writtenCount:]
	}
	return nil
}

// writePrefix passes the messages of a prefix of records to writeMessages, which sets IsWritten.
func (s *Sink) writePrefix(ctx context.Context, records []*stages.Record, writeMessages func(context.Context, []message) error) (int, error) {
	if !s.pacer.waitForThrottle(ctx) {
		return 0, pipeline.ErrStopped // no request is unconfirmed
	}
	messages, isFull := s.buildMessages(ctx, records)
	start := time.Now()
	err := writeMessages(ctx, messages)
	s.pacer.adjustWriteSize(time.Since(start), isFull)
	updateAcceptedRanges(messages, start)
	for _, target := range s.destinations { // a topic's limit may have been raised
		limit := &target.maxBatchBytes
		limit.Store(min(limit.Load()+limit.Load()/64+1, maxBatchBytes))
	}
	clear(messages)
	s.messageBuffer = messages[:0]
	return countWrittenPrefix(records), err
}

func countWrittenPrefix(records []*stages.Record) int {
	if index := slices.IndexFunc(records, func(record *stages.Record) bool { return !record.IsWritten }); index >= 0 {
		return index
	}
	return len(records)
}

// buildMessages returns the unwritten messages of a prefix of records, and whether the pacer limited that prefix. A record
// that the broker may reject is returned individually, so that no later record is written before its outcome is known.
func (s *Sink) buildMessages(ctx context.Context, records []*stages.Record) (messages []message, isFull bool) {
	messages = s.messageBuffer
	nowMillis := time.Now().UnixMilli()
	byteCount := 0
	for _, record := range records {
		if record.IsWritten {
			continue
		}
		startIndex := len(messages)
		messages = s.appendMessages(messages, record, nowMillis)
		recordMessages := messages[startIndex:]
		mayBeRejected := false
		for i := range recordMessages {
			output := &recordMessages[i]
			byteCount += output.estimateSize()
			mayBeRejected = mayBeRejected || output.isResult() && !output.destination.accepted.containsMessage(output, nowMillis)
		}
		switch {
		case mayBeRejected && startIndex == 0 && s.checkSizeLimits(ctx, recordMessages):
			return messages, false
		case mayBeRejected, byteCount > s.pacer.maxWriteBytes && startIndex > 0:
			clear(recordMessages)
			return messages[:startIndex], !mayBeRejected
		}
	}
	return messages, false
}

// appendMessages appends one message for each topic that the record is not yet written to, and at least one.
func (s *Sink) appendMessages(messages []message, record *stages.Record, nowMillis int64) []message {
	hasValue := record.Kind == stages.Message || record.Kind == stages.Tombstone
	if hasValue && record.Fault != nil && s.topics.DeadLetters != "" {
		return append(messages, newDeadLetter(s.destinations[s.topics.DeadLetters], record, nowMillis))
	}
	if !hasValue || record.Fault != nil || len(s.resultTopics) == 0 {
		return append(messages, message{record: record})
	}
	output := newResultMessage(record, nowMillis)
	if s.topics.KeepTimestamp && !record.Origin.Time.IsZero() {
		output.unixMillis = record.Origin.Time.UnixMilli()
	}
	for _, topic := range s.getPendingTopics(record) {
		output.destination = s.destinations[topic]
		messages = append(messages, output)
	}
	return messages
}

func (s *Sink) getPendingTopics(record *stages.Record) []string {
	if record.Destinations == nil {
		return s.resultTopics
	}
	return record.Destinations
}

// markMessageWritten sets IsWritten after the record's last message. Until then it removes the message's topic from
// Destinations, so that the next write does not repeat the message.
func (s *Sink) markMessageWritten(output *message) {
	topics := s.getPendingTopics(output.record)
	if output.isDeadLetter() || len(topics) == 1 {
		output.record.IsWritten = true
		return
	}
	output.record.Destinations = slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return topic == output.destination.topic })
}

// buildQueues groups the messages for which isSelected is true by destination partition, preserving their order.
func (s *Sink) buildQueues(ctx context.Context, messages []message, isSelected func(*message) bool) (queues []*partitionQueue, err error) {
	targets := make([]struct {
		partitions []int
		queues     []*partitionQueue // by partition
	}, len(s.destinations))
	for i := range messages {
		output := &messages[i]
		if !isSelected(output) {
			continue
		}
		topic, target := output.destination.topic, &targets[output.destination.index]
		if target.partitions == nil {
			if target.partitions, err = s.client.listPartitionIDs(ctx, topic); err != nil {
				return nil, err
			}
			target.queues = make([]*partitionQueue, len(target.partitions))
		}
		partition := output.record.Origin.Partition % len(target.partitions)
		if output.key != nil {
			partition = kafka.Murmur2Balancer{}.Balance(kafka.Message{Key: output.key}, target.partitions...)
		}
		queue := target.queues[partition]
		if queue == nil {
			queue = &partitionQueue{
				TopicPartition: TopicPartition{Topic: topic, Partition: partition},
				partitionCount: len(target.partitions), maxBatchBytes: int(output.destination.maxBatchBytes.Load()),
			}
			target.queues[partition] = queue
			queues = append(queues, queue)
		}
		queue.messages = append(queue.messages, output)
	}
	return queues, nil
}

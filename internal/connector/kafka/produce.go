package kafka

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/stages"
)

// maxBatchBytes limits the uncompressed size of a batch of several messages.
const maxBatchBytes = 512 << 10

// A partitionQueue contains one write's messages for one partition. To preserve their order, one batch is in
// flight at a time, and a failed batch is resent unchanged before any later one.
type partitionQueue struct {
	TopicPartition
	partitionCount int // of the topic, when the messages were partitioned
	maxBatchBytes  int
	messages       []*message
	writtenCount   int
	identity       *producerIdentity // of the next batch

	// isUnconfirmed is set if the broker may have appended the next batch.
	isUnconfirmed bool
	// hasInvalidSequence is set if the next batch requires a new identity.
	hasInvalidSequence bool
	// isAborted is set if the remaining messages are deferred to the next write.
	isAborted bool
	// rejectionFault is set if the broker has rejected the next message.
	rejectionFault *stages.Fault
}

// peekBatch returns the longest prefix of the unwritten messages that is within the size limit, and at least one message.
func (q *partitionQueue) peekBatch() []*message {
	messages := q.messages[q.writtenCount:]
	size := 0
	for i, output := range messages {
		size += output.estimateSize()
		if i > 0 && size > q.maxBatchBytes {
			return messages[:i]
		}
	}
	return messages
}

func deleteFinishedQueues(queues []*partitionQueue) []*partitionQueue {
	return slices.DeleteFunc(queues, func(queue *partitionQueue) bool {
		return queue.isAborted || queue.writtenCount == len(queue.messages)
	})
}

// applyBatchResult updates queue with err, the broker's result for its batch. It returns nil if no backoff is required.
func (s *Sink) applyBatchResult(queue *partitionQueue, isFirstAttempt bool, err error) error {
	switch {
	case err == nil || errors.Is(err, kafka.DuplicateSequenceNumber):
		messageCount := len(queue.peekBatch())
		queue.writtenCount += messageCount
		queue.identity.sequence = (queue.identity.sequence + int32(messageCount)) & math.MaxInt32
		queue.isUnconfirmed = false
		return nil
	case isRejection(err):
		// The broker validates before it deduplicates, so an earlier attempt may have used the sequence.
		queue.isUnconfirmed, queue.hasInvalidSequence = false, !isFirstAttempt
		return s.handleRejection(queue, err)
	case isSequenceError(err):
		queue.hasInvalidSequence = true
		err = errors.New(err.Error()) // removes the error code, which is retriable with a new identity
	case errors.Is(err, kafka.UnsupportedCompressionType):
		return hint.Errorf(hint.Compression, "topic %s: %w", queue.Topic, err)
	}
	return fmt.Errorf("topic %s, partition %d: %w", queue.Topic, queue.Partition, err)
}

// produceBatches sends one batch of each queue, with one request per leader. transactionalID may be empty.
func (s *Sink) produceBatches(ctx context.Context, queues []*partitionQueue, transactionalID string) error {
	queuesByLeader := map[int][]*partitionQueue{}
	partitionsByTopic := map[string][]kafka.Partition{}
	for _, queue := range queues {
		if partitionsByTopic[queue.Topic] == nil {
			partitions, err := s.client.getCachedPartitions(ctx, queue.Topic)
			if err != nil {
				return err
			}
			partitionsByTopic[queue.Topic] = partitions
		}
		partitions := partitionsByTopic[queue.Topic]
		if len(partitions) < queue.partitionCount { // the topic was re-created, so the messages must be partitioned again
			queue.isAborted = true
			continue
		}
		leader := findLeader(partitions, queue.Partition)
		queuesByLeader[leader] = append(queuesByLeader[leader], queue)
	}
	var requests sync.WaitGroup
	results := make(chan error, len(queuesByLeader))
	for _, leaderQueues := range queuesByLeader {
		requests.Go(func() { results <- s.sendProduceRequest(ctx, leaderQueues, transactionalID) })
	}
	requests.Wait()
	close(results)
	for _, queue := range queues { // only now, since concurrent requests may contain messages of one record
		if queue.rejectionFault != nil {
			queue.messages[queue.writtenCount].record.Fault = queue.rejectionFault
		}
	}
	var err error
	for result := range results {
		err = selectError(err, result)
	}
	return err
}

// sendProduceRequest sends one batch of each queue. Their partitions must have the same leader.
func (s *Sink) sendProduceRequest(ctx context.Context, queues []*partitionQueue, transactionalID string) error {
	const acksAll = -1
	request := &rawproduce.Request{TransactionalID: transactionalID, Acks: acksAll, Timeout: int32((requestTimeout - time.Second).Milliseconds())}
	sentQueues := map[TopicPartition]*partitionQueue{}
	isFirstAttempt := map[TopicPartition]bool{}
	for _, queue := range queues {
		topicIndex := slices.IndexFunc(request.Topics, func(topic rawproduce.RequestTopic) bool { return topic.Topic == queue.Topic })
		if topicIndex < 0 {
			topicIndex = len(request.Topics)
			request.Topics = append(request.Topics, rawproduce.RequestTopic{Topic: queue.Topic})
		}
		batch, err := encodeBatch(queue.peekBatch(), *queue.identity, s.codec)
		if err != nil {
			return err
		}
		request.Topics[topicIndex].Partitions = append(request.Topics[topicIndex].Partitions, rawproduce.RequestPartition{
			Partition: int32(queue.Partition), RecordSet: protocol.RawRecordSet{Reader: bytes.NewReader(batch)},
		})
		sentQueues[queue.TopicPartition], isFirstAttempt[queue.TopicPartition] = queue, !queue.isUnconfirmed
		queue.isUnconfirmed = true
	}
	rawResponse, err := s.client.transport.RoundTrip(ctx, s.client.api.Addr, request)
	if err != nil {
		return err
	}
	response := rawResponse.(*produce.Response)
	s.pacer.recordThrottle(time.Duration(response.ThrottleTimeMs) * time.Millisecond)
	for _, topic := range response.Topics {
		for _, result := range topic.Partitions {
			key := TopicPartition{Topic: topic.Topic, Partition: int(result.Partition)}
			if queue := sentQueues[key]; queue != nil {
				err = selectError(err, s.applyBatchResult(queue, isFirstAttempt[key], convertErrorCode(result.ErrorCode)))
			}
		}
	}
	return err
}

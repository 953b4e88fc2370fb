package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/initproducerid"
)

// An idempotentProducer contains the identities with which a broker recognizes a batch that it has already appended.
// A partition whose sequence is unusable changes to a new producer ID. The others retain their IDs, since they may have
// unconfirmed batches.
type idempotentProducer struct {
	identities map[TopicPartition]producerIdentity
	// unusedIdentity has a producer ID that no partition without an entry in identities has used. It may be nil.
	unusedIdentity *producerIdentity
}

// assignIdentity sets the identity of a queue that has none.
func (p *idempotentProducer) assignIdentity(ctx context.Context, client *Client, queue *partitionQueue) error {
	if queue.identity != nil {
		return nil
	}
	identity, isKnown := p.identities[queue.TopicPartition]
	if !isKnown {
		if p.unusedIdentity == nil {
			response, err := client.transport.RoundTrip(ctx, client.api.Addr, &producerIDRequest{})
			if err != nil {
				return err
			}
			result := response.(*initproducerid.Response)
			if result.ErrorCode != 0 {
				return fmt.Errorf("requesting a producer ID, which requires Write permission on a topic (IdempotentWrite before Kafka 2.8): %w", kafka.Error(result.ErrorCode))
			}
			p.unusedIdentity = &producerIdentity{id: result.ProducerID, epoch: result.ProducerEpoch}
		}
		identity = *p.unusedIdentity
	}
	queue.identity = &identity
	return nil
}

func (p *idempotentProducer) discardIdentity(queue *partitionQueue) {
	delete(p.identities, queue.TopicPartition)
	p.unusedIdentity, queue.identity = nil, nil
	queue.isUnconfirmed, queue.hasInvalidSequence = false, false
}

// writeIdempotently writes the labels, and then the dead letters that precede the first unwritten label, so
// that the dead letter of a rejected label remains in order.
func (s *Sink) writeIdempotently(ctx context.Context, messages []message) error {
	if err := s.writeSelectedMessages(ctx, s.topics.DescribeDestinations(), messages, (*message).isResult); err != nil {
		return err
	}
	for i := range messages {
		if output := &messages[i]; !output.hasDestination() {
			output.record.IsWritten = true
		} else if output.isResult() && !output.record.IsWritten {
			messages = messages[:i]
			break
		}
	}
	return s.writeSelectedMessages(ctx, s.topics.DeadLetters, messages, (*message).isDeadLetter)
}

// writeSelectedMessages writes the messages for which isSelected is true. It retries until ctx is done.
func (s *Sink) writeSelectedMessages(ctx context.Context, topicDescription string, messages []message, isSelected func(*message) bool) error {
	queues, err := s.buildQueues(ctx, messages, isSelected)
	pendingQueues := slices.Clone(queues)
	for err == nil && len(pendingQueues) > 0 {
		err = s.client.retryOperation(ctx, "writing to "+topicDescription, func(context.Context) error {
			// The wait is outside the attempt's timeout, which a throttle can exceed.
			if !s.pacer.waitForThrottle(ctx) {
				return ctx.Err()
			}
			attemptContext, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			err := s.sendIdempotentBatches(attemptContext, pendingQueues)
			pendingQueues = deleteFinishedQueues(pendingQueues)
			return err
		})
	}
	for _, queue := range queues {
		for _, output := range queue.messages[:queue.writtenCount] {
			s.markMessageWritten(output)
		}
		if queue.isUnconfirmed || queue.hasInvalidSequence {
			// The broker would discard another batch with the same sequence as a duplicate.
			s.producer.discardIdentity(queue)
		} else if queue.identity != nil {
			s.producer.identities[queue.TopicPartition] = *queue.identity
		}
	}
	return err
}

func (s *Sink) sendIdempotentBatches(ctx context.Context, queues []*partitionQueue) error {
	for _, queue := range queues {
		if queue.hasInvalidSequence {
			s.producer.discardIdentity(queue)
		}
		if err := s.producer.assignIdentity(ctx, s.client, queue); err != nil {
			return err
		}
	}
	return s.produceBatches(ctx, queues, "")
}

// isSequenceError reports whether err means that the broker has lost the producer's state, as after log
// truncation or the re-creation of the topic. The batch was not appended.
func isSequenceError(err error) bool {
	return errors.Is(err, kafka.OutOfOrderSequenceNumber) || errors.Is(err, kafka.UnknownProducerId) || errors.Is(err, kafka.InvalidProducerEpoch)
}

// A producerIDRequest is InitProducerId without a transactional ID, which any broker handles. kafka-go's
// type would first look up a transaction coordinator, which creates the cluster's transaction state topic.
type producerIDRequest struct{ version int16 }

// ApiKey implements protocol.Message.
func (r *producerIDRequest) ApiKey() protocol.ApiKey { return protocol.InitProducerId } //nolint:revive // kafka-go's spelling

// Required implements protocol.RawExchanger.
func (r *producerIDRequest) Required(versions map[protocol.ApiKey]int16) bool {
	r.version = versions[protocol.InitProducerId]
	return true
}

// RawExchange implements protocol.RawExchanger.
func (r *producerIDRequest) RawExchange(connection io.ReadWriter) (protocol.Message, error) {
	return protocol.RoundTrip(connection, r.version, 0, clientID, &initproducerid.Request{ProducerID: -1, ProducerEpoch: -1})
}

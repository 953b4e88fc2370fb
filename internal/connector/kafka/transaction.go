package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/addoffsetstotxn"
	"github.com/segmentio/kafka-go/protocol/addpartitionstotxn"
	"github.com/segmentio/kafka-go/protocol/endtxn"
	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/segmentio/kafka-go/protocol/txnoffsetcommit"
	"golang.org/x/sync/errgroup"

	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

// maxConcurrentTransactions bounds the connections that an assignment with many partitions opens.
const maxConcurrentTransactions = 16

// operationNotAttempted is the code of the other partitions of an AddPartitionsToTxn request in which one fails.
const operationNotAttempted = kafka.Error(55)

// A transactionalProducer writes one input partition's outputs and offset in transactions. Its transactional
// ID is derived from the partition, not the member, so the partition's next owner fences it and aborts its
// open transaction.
type transactionalProducer struct {
	*Assignment
	transactionalID string
	partition       TopicPartition
	// hasValidEpoch is set while no request has failed in the current epoch. After a failure the broker may
	// still receive a delayed request, which could commit part of the next transaction, so the epoch is not reused.
	hasValidEpoch   bool
	identity        producerIdentity
	sequences       map[TopicPartition]int32 // nil until the first epoch
	committedOffset int64                    // the outputs of all lower offsets are committed
}

// initProducers fences the partitions' previous owners. The committed offsets are final only after that.
func (a *Assignment) initProducers(ctx context.Context) error {
	a.producers = map[TopicPartition]*transactionalProducer{}
	var initializers errgroup.Group
	initializers.SetLimit(maxConcurrentTransactions)
	for _, partition := range a.Partitions {
		transactionalID := fmt.Sprintf("weakstream:%s:%s:%d", a.subscription.Group, partition.Topic, partition.Partition)
		producer := &transactionalProducer{Assignment: a, transactionalID: transactionalID, partition: partition}
		a.producers[partition] = producer
		initializers.Go(func() error {
			return producer.retryOperationWithValidEpoch(ctx, func(context.Context) error { return nil })
		})
	}
	return initializers.Wait()
}

// A transactionalSink is a Sink that commits each write atomically with its input offsets.
type transactionalSink struct {
	*Sink
	producers map[TopicPartition]*transactionalProducer
}

func (s transactionalSink) Write(ctx context.Context, records []*stages.Record) (int, error) {
	return s.writePrefix(ctx, records, func(ctx context.Context, messages []message) error {
		messagesByPartition := map[TopicPartition][]message{}
		for _, output := range messages {
			partition := output.record.Origin.GetTopicPartition()
			messagesByPartition[partition] = append(messagesByPartition[partition], output)
		}
		var writers errgroup.Group
		writers.SetLimit(maxConcurrentTransactions)
		for partition, partitionMessages := range messagesByPartition {
			writers.Go(func() error { return s.producers[partition].writeMessages(ctx, s.Sink, partitionMessages) })
		}
		return writers.Wait()
	})
}

// errQueueAborted ends a transaction that has a rejected message, or whose topic has lost partitions. The next write repeats it.
var errQueueAborted = errors.New("the transaction cannot be completed")

// writeMessages commits a prefix of messages in one transaction. A Reset record has a separate transaction, so
// that the offsets within a transaction increase.
func (p *transactionalProducer) writeMessages(ctx context.Context, sink *Sink, messages []message) error {
	if resetIndex := slices.IndexFunc(messages, func(output message) bool { return output.record.Kind == stages.Reset }); resetIndex >= 0 {
		messages = messages[:max(1, resetIndex)]
	}
	if !sink.pacer.waitForThrottle(ctx) {
		return pipeline.ErrStopped
	}
	isAborted := false
	err := p.retryOperationWithValidEpoch(ctx, func(ctx context.Context) error {
		err := p.runTransaction(ctx, sink, messages)
		if isAborted = errors.Is(err, errQueueAborted); isAborted {
			return nil
		}
		if deadline, _ := ctx.Deadline(); err != nil && !time.Now().Before(deadline) {
			messages = halveMessages(messages) // the same size could time out in every attempt
		}
		return err
	})
	if err == nil && isAborted {
		p.abortTransaction(ctx)
	}
	if err != nil || isAborted {
		return err
	}
	for _, output := range messages {
		output.record.IsWritten = true
	}
	return nil
}

// halveMessages returns about the first half of messages. It ends with a record's last message, since a
// transaction commits that record's offset.
func halveMessages(messages []message) []message {
	length := (len(messages) + 1) / 2
	for length < len(messages) && messages[length].record == messages[length-1].record {
		length++
	}
	return messages[:length]
}

// retryOperationWithValidEpoch calls attempt until it succeeds or its error is fatal, with a new epoch after each failure.
func (p *transactionalProducer) retryOperationWithValidEpoch(ctx context.Context, attempt func(context.Context) error) error {
	err := p.client.retryOperation(ctx, "transaction "+p.transactionalID, func(ctx context.Context) error {
		var err error
		if !p.hasValidEpoch {
			err = p.acquireEpoch(ctx)
		}
		if err == nil {
			err = attempt(ctx)
		}
		p.hasValidEpoch = err == nil
		if isFixedByNewEpoch(err) {
			return errors.New(err.Error()) // removes the error code, which is otherwise non-retriable
		}
		return err
	})
	if err != nil {
		p.abortTransaction(ctx)
	}
	if isMembershipError(err) {
		return fmt.Errorf("%w: %w", ErrRetryAborted, err)
	}
	return err
}

// abortTransaction ends the epoch. An open transaction would block read-committed consumers of the output until it
// timed out. If the request fails, the next epoch aborts the transaction.
func (p *transactionalProducer) abortTransaction(ctx context.Context) {
	abortContext, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = p.endTransaction(abortContext, false)
	p.hasValidEpoch = false
}

// isFixedByNewEpoch reports whether err concerns the state of the producer or its transaction, which a new epoch resets.
func isFixedByNewEpoch(err error) bool {
	const transactionAbortable = kafka.Error(120)
	code, _ := errors.AsType[kafka.Error](err)
	return isSequenceError(err) || slices.Contains([]kafka.Error{
		kafka.ProducerFenced, kafka.InvalidTransactionState, kafka.InvalidProducerIDMapping, kafka.ConcurrentTransactions,
		kafka.TransactionCoordinatorFenced, operationNotAttempted, transactionAbortable,
	}, code)
}

// acquireEpoch fences all earlier epochs, and then rereads the committed offset.
func (p *transactionalProducer) acquireEpoch(ctx context.Context) error {
	// The heartbeat verifies membership: a removed member must not fence the partition's new owner.
	err := p.groupClient.sendHeartbeat(ctx, p.subscription.Group, p.generation)
	if err != nil && !errors.Is(err, kafka.RebalanceInProgress) {
		return err
	}
	timeout := max(requestTimeout, p.subscription.SessionTimeout) + requestTimeout/2
	request := &initproducerid.Request{TransactionalID: p.transactionalID, TransactionTimeoutMs: int32(timeout.Milliseconds()), ProducerID: -1, ProducerEpoch: -1}
	if err := sendTransactionRequest(ctx, p.client, request, func(response *initproducerid.Response) int16 {
		p.identity = producerIdentity{id: response.ProducerID, epoch: response.ProducerEpoch, isTransactional: true}
		p.sequences = map[TopicPartition]int32{}
		return response.ErrorCode
	}); err != nil {
		return err
	}
	positions, err := p.fetchCommittedPositions(ctx, p.partition.Topic, []int{p.partition.Partition})
	p.committedOffset = positions[p.partition].nextOffset
	return err
}

// runTransaction commits the outputs and the offset of messages, skipping those that an earlier attempt committed.
func (p *transactionalProducer) runTransaction(ctx context.Context, sink *Sink, messages []message) error {
	for len(messages) > 0 && messages[0].record.Kind != stages.Reset && messages[0].record.Origin.Offset < p.committedOffset {
		messages = messages[1:]
	}
	if len(messages) == 0 {
		return nil
	}
	if err := p.produceMessages(ctx, sink, messages); err != nil {
		return err
	}
	position := newPositionAfter(messages[len(messages)-1].record)
	if err := p.addOffset(ctx, position); err != nil {
		return err
	}
	if err := p.endTransaction(ctx, true); err != nil {
		return err
	}
	p.committedOffset = position.nextOffset
	return nil
}

func (p *transactionalProducer) produceMessages(ctx context.Context, sink *Sink, messages []message) error {
	queues, err := sink.buildQueues(ctx, messages, (*message).hasDestination)
	if err != nil {
		return err
	}
	if err := p.addPartitions(ctx, queues); err != nil {
		return err
	}
	for _, queue := range queues {
		queue.identity = new(p.identity)
		queue.identity.sequence = p.sequences[queue.TopicPartition]
	}
	for pendingQueues := slices.Clone(queues); len(pendingQueues) > 0; pendingQueues = deleteFinishedQueues(pendingQueues) {
		if !sink.pacer.waitForThrottle(ctx) {
			return ctx.Err()
		}
		err := sink.produceBatches(ctx, pendingQueues, p.transactionalID)
		// A new fault precedes any retry, which would write the rejected label again.
		if slices.ContainsFunc(pendingQueues, func(queue *partitionQueue) bool { return queue.isAborted }) {
			return errQueueAborted
		}
		if err != nil {
			return err
		}
	}
	for _, queue := range queues {
		p.sequences[queue.TopicPartition] = queue.identity.sequence
	}
	return nil
}

func (p *transactionalProducer) addPartitions(ctx context.Context, queues []*partitionQueue) error {
	if len(queues) == 0 {
		return nil
	}
	partitionsByTopic := map[string][]int32{}
	for _, queue := range queues {
		partitionsByTopic[queue.Topic] = append(partitionsByTopic[queue.Topic], int32(queue.Partition))
	}
	request := &addpartitionstotxn.Request{TransactionalID: p.transactionalID, ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch}
	for topic, partitions := range partitionsByTopic {
		request.Topics = append(request.Topics, addpartitionstotxn.RequestTopic{Name: topic, Partitions: partitions})
	}
	return sendTransactionRequest(ctx, p.client, request, func(response *addpartitionstotxn.Response) (code int16) {
		for _, topic := range response.Results {
			for _, partition := range topic.Results {
				if code == 0 || kafka.Error(code) == operationNotAttempted {
					code = cmp.Or(partition.ErrorCode, code)
				}
			}
		}
		return code
	})
}

func (p *transactionalProducer) addOffset(ctx context.Context, position groupPosition) error {
	addRequest := &addoffsetstotxn.Request{
		TransactionalID: p.transactionalID, ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch, GroupID: p.subscription.Group,
	}
	if err := sendTransactionRequest(ctx, p.client, addRequest, func(response *addoffsetstotxn.Response) int16 { return response.ErrorCode }); err != nil {
		return err
	}
	commitRequest := &txnoffsetcommit.Request{
		TransactionalID: p.transactionalID, ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch,
		GroupID: p.subscription.Group, GenerationID: p.generation.ID, MemberID: p.generation.MemberID,
		Topics: []txnoffsetcommit.RequestTopic{{Name: p.partition.Topic, Partitions: []txnoffsetcommit.RequestPartition{
			{
				Partition: int32(p.partition.Partition), CommittedOffset: position.nextOffset,
				CommittedLeaderEpoch: position.log.LeaderEpoch, CommittedMetadata: p.client.formatCommitMetadata(position),
			},
		}}},
	}
	return sendTransactionRequest(ctx, p.client, commitRequest, func(response *txnoffsetcommit.Response) (code int16) {
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				code = cmp.Or(code, partition.ErrorCode)
			}
		}
		return code
	})
}

func (p *transactionalProducer) endTransaction(ctx context.Context, shouldCommit bool) error {
	if p.sequences == nil { // no epoch was acquired
		return nil
	}
	request := &endtxn.Request{TransactionalID: p.transactionalID, ProducerID: p.identity.id, ProducerEpoch: p.identity.epoch, Committed: shouldCommit}
	return sendTransactionRequest(ctx, p.client, request, func(response *endtxn.Response) int16 { return response.ErrorCode })
}

// sendTransactionRequest sends request and returns the error for the code that handleResponse returns. It
// resends only on ConcurrentTransactions, which means that the previous transaction is still completing.
func sendTransactionRequest[Response protocol.Message](ctx context.Context, client *Client, request protocol.Message, handleResponse func(Response) int16) error {
	for delay := 2 * time.Millisecond; ; delay = min(2*delay, 100*time.Millisecond) {
		response, err := client.transport.RoundTrip(ctx, client.api.Addr, request)
		if err != nil {
			return err
		}
		err = convertErrorCode(handleResponse(response.(Response)))
		if !errors.Is(err, kafka.ConcurrentTransactions) || !sleepWithContext(ctx, delay) {
			return err
		}
	}
}

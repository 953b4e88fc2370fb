package kafka

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
)

// commitInterval bounds the duplicate outputs after a crash.
const commitInterval = time.Second

// An Assignment is this member's partitions for one generation of its group.
type Assignment struct {
	Partitions []TopicPartition

	client       *Client
	subscription Subscription
	generation   *generation
	groupClient  *Client
	producers    map[TopicPartition]*transactionalProducer // nil without ExactlyOnce

	committedPositions    map[TopicPartition]groupPosition
	mutex                 sync.Mutex // guards acknowledgedPositions
	acknowledgedPositions map[TopicPartition]groupPosition
}

// GetDrainTimeout returns how long the handler may run after its context is done. Heartbeats stop when a
// rebalance starts, so the drain and the final commit together must be shorter than the session timeout.
func (a *Assignment) GetDrainTimeout() time.Duration { return a.subscription.SessionTimeout * 6 / 10 }

// NewSource returns a source that starts after the last acknowledged records. The caller must close it.
func (a *Assignment) NewSource() *Source {
	var ranges []Range
	for partition, position := range a.clonePositions() {
		ranges = append(ranges, Range{Topic: partition.Topic, Partition: partition.Partition, From: position.nextOffset, To: unboundedOffset, Log: position.log})
	}
	source := a.client.NewSource(ranges)
	source.OnLostOffset, source.ReportReset = a.subscription.OnLostOffset, a.subscription.ReportReset
	return source
}

// WrapSink returns the sink for this generation's records: a transactional wrapper with ExactlyOnce, otherwise sink.
func (a *Assignment) WrapSink(sink *Sink) pipeline.Sink[*stages.Record] {
	if a.subscription.ExactlyOnce {
		return transactionalSink{sink, a.producers}
	}
	return sink
}

// AckRecords marks records as processed. The caller must pass every record of a partition, in offset order.
func (a *Assignment) AckRecords(records []*stages.Record) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for i, record := range records {
		if partition := record.Origin.GetTopicPartition(); i+1 == len(records) || records[i+1].Origin.GetTopicPartition() != partition {
			a.acknowledgedPositions[partition] = newPositionAfter(record)
		}
	}
}

// GetPositions returns the next offset to acknowledge in each partition.
func (a *Assignment) GetPositions() map[TopicPartition]int64 {
	offsets := map[TopicPartition]int64{}
	for partition, position := range a.clonePositions() {
		offsets[partition] = position.nextOffset
	}
	return offsets
}

// ListFaultStops returns the positions at which the limit on consecutive faults has stopped a member.
func (a *Assignment) ListFaultStops() (stops []stages.FaultStop) {
	for partition, position := range a.clonePositions() {
		if position.faultCount > 0 {
			stops = append(stops, stages.FaultStop{Topic: partition.Topic, Partition: partition.Partition, Offset: position.nextOffset, FaultCount: position.faultCount})
		}
	}
	return stops
}

func (a *Assignment) clonePositions() map[TopicPartition]groupPosition {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return maps.Clone(a.acknowledgedPositions)
}

// storeTopicIDs stores the acknowledged topic ID of the first partition of each assigned topic.
func (a *Assignment) storeTopicIDs(topicIDs map[string]string) {
	positions := a.clonePositions()
	for _, partition := range slices.Backward(a.Partitions) {
		topicIDs[partition.Topic] = positions[partition].log.TopicID
	}
}

// initPositions starts each partition at its committed offset. previousTopicIDs are those of the member's previous
// generations, because a broker deletes a group's offsets with their topic.
func (a *Assignment) initPositions(ctx context.Context, previousTopicIDs map[string]string) error {
	if a.subscription.ExactlyOnce {
		if err := a.initProducers(ctx); err != nil {
			return err
		}
	}
	a.committedPositions, a.acknowledgedPositions = map[TopicPartition]groupPosition{}, map[TopicPartition]groupPosition{}
	for topic, assignedIDs := range groupByTopic(a.Partitions) {
		if err := a.initTopicPositions(ctx, topic, assignedIDs, previousTopicIDs[topic]); err != nil {
			return err
		}
	}
	return nil
}

// initTopicPositions is initPositions for one topic.
//
// The start of a partition without a committed offset is committed immediately, so that records deleted from
// it are detected even if it is idle. Latest applies only to a topic with no committed offset, and to all its
// partitions. Otherwise a partition that is added later would skip the records produced in the meantime.
func (a *Assignment) initTopicPositions(ctx context.Context, topic string, assignedIDs []int, previousTopicID string) error {
	topicID, err := a.client.lookUpTopicID(ctx, topic)
	if err != nil {
		return err
	}
	partitions, err := a.client.listPartitionIDs(ctx, topic)
	if err != nil {
		return err
	}
	// The transport's metadata may be older than the assignment.
	partitions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(partitions, assignedIDs))))
	committedPositions, err := a.fetchCommittedPositions(ctx, topic, partitions)
	if err != nil {
		return err
	}
	isRecreated := !isSameTopic(previousTopicID, topicID)
	startsAtLatest := len(committedPositions) == 0 && a.subscription.Start == Latest && !isRecreated
	if !startsAtLatest {
		partitions = slices.DeleteFunc(slices.Clone(assignedIDs), func(partition int) bool {
			_, isCommitted := committedPositions[TopicPartition{Topic: topic, Partition: partition}]
			return isCommitted
		})
	}
	logRanges, err := a.client.listOffsetRanges(ctx, topic, partitions)
	if err != nil {
		return err
	}
	startPositions := map[TopicPartition]groupPosition{}
	for _, logRange := range logRanges {
		position := groupPosition{nextOffset: logRange.From, log: stages.LogVersion{TopicID: topicID, LeaderEpoch: noLeaderEpoch}}
		if isRecreated {
			position.log.TopicID = previousTopicID // the source then fails, or applies OnLostOffset
		} else if startsAtLatest {
			position = groupPosition{nextOffset: logRange.To, log: logRange.Log}
		}
		startPositions[logRange.GetTopicPartition()] = position
	}
	if err := a.commitPositions(ctx, startPositions); err != nil {
		return err
	}
	maps.Copy(a.committedPositions, committedPositions)
	maps.Copy(a.committedPositions, startPositions)
	for _, id := range assignedIDs {
		partition := TopicPartition{Topic: topic, Partition: id}
		position := a.committedPositions[partition]
		if position.log.TopicID == "" {
			position.log = stages.LogVersion{TopicID: topicID, LeaderEpoch: noLeaderEpoch}
		}
		a.acknowledgedPositions[partition] = position
	}
	return nil
}

// runHandler calls handler, and commits during the call and after it.
func (a *Assignment) runHandler(ctx context.Context, handler AssignmentHandler) error {
	// An in-flight commit is never canceled for a newer one, because the broker could apply the older one last.
	commitContext, cancelCommits := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelCommits()
	ctx, cancelHandler := context.WithCancel(ctx)
	defer cancelHandler()
	handlerResult := make(chan error, 1)
	commitResult := make(chan error)
	go func() {
		err := a.runCommitLoop(commitContext, handlerResult)
		cancelHandler()
		commitResult <- err
	}()
	err := handler(ctx, a)
	handlerResult <- err
	finalCommitTimeout := a.subscription.SessionTimeout * 3 / 10
	defer time.AfterFunc(finalCommitTimeout, cancelCommits).Stop()

	commitErr := <-commitResult
	switch {
	case isNonRetriable(commitErr) && !isMembershipError(commitErr):
		return cmp.Or(err, commitErr)
	case commitErr != nil:
		a.client.log.Warn().Err(commitErr).Msg("the final offset commit failed; records after the committed offsets will be reprocessed")
	}
	return err
}

// runCommitLoop commits the changed positions every commitInterval, and once more after the handler's result.
// With ExactlyOnce the transactions commit them, and only the cause of a stop is committed here.
func (a *Assignment) runCommitLoop(ctx context.Context, handlerResult <-chan error) error {
	ticker := time.NewTicker(commitInterval)
	defer ticker.Stop()
	for isFinalCommit := false; !isFinalCommit; {
		var handlerErr error
		select {
		case <-ticker.C:
		case handlerErr = <-handlerResult:
			isFinalCommit = true
		}
		positions := a.clonePositions()
		// A restart must stop for the same cause. The positions of a re-created topic have been deleted with it.
		if hint.FindCode(handlerErr) != hint.LostOffset {
			maps.DeleteFunc(positions, func(partition TopicPartition, position groupPosition) bool {
				return a.subscription.ExactlyOnce || position == a.committedPositions[partition]
			})
		}
		if limitErr, isLimitError := errors.AsType[*stages.FaultLimitError](handlerErr); isLimitError {
			origin := limitErr.Record.Origin
			positions[origin.GetTopicPartition()] = groupPosition{origin.Offset, origin.Log, limitErr.GetStop().FaultCount}
		}
		if err := a.commitPositions(ctx, positions); err != nil {
			return err
		}
		maps.Copy(a.committedPositions, positions)
	}
	return nil
}

package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// At most one response per broker and topic is prefetched, and it remains compressed until it is read.
	// The limits are soft: a broker returns a larger batch in full.
	maxFetchBytes          = 1 << 20
	maxPartitionFetchBytes = 256 << 10
	maxFetchWait           = 500 * time.Millisecond
	readCommitted          = 1 // isolation level
	// fetchVersion is the first version that addresses a topic by ID, so that a re-created topic is an error.
	fetchVersion = 13
)

var errPartitionOmitted = errors.New("the fetch response omits the partition")

// A partitionResult is one partition's part of a fetch response.
type partitionResult struct {
	response *kmsg.FetchResponseTopicPartition
	err      error
}

// fetchPartitions sends one fetch request for ranges, whose partitions must have the same leader and topic ID.
// It returns one result per range, and the delay that the broker's quota requires before the next request.
func (c *Client) fetchPartitions(ctx context.Context, topic string, ranges []Range) (results []partitionResult, throttleTime time.Duration) {
	requestTopic := kmsg.FetchRequestTopic{Topic: topic, TopicID: parseTopicID(ranges[0].Log.TopicID)}
	for _, offsets := range ranges {
		partition := kmsg.NewFetchRequestTopicPartition()
		partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = int32(offsets.Partition), offsets.From, maxPartitionFetchBytes
		requestTopic.Partitions = append(requestTopic.Partitions, partition)
	}
	request := kmsg.NewPtrFetchRequest()
	request.IsolationLevel, request.Topics = readCommitted, []kmsg.FetchRequestTopic{requestTopic}
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(maxFetchWait.Milliseconds()), 1, maxFetchBytes
	maxVersion := int16(fetchVersion)
	if requestTopic.TopicID == [16]byte{} {
		maxVersion--
	}
	response, err := sendRawRequest[*kmsg.FetchResponse](ctx, c, leaderRequest{c.newRawRequest(request, maxVersion), topic, ranges[0].Partition})
	responses := map[int]*kmsg.FetchResponseTopicPartition{}
	if err == nil {
		err = convertErrorCode(response.ErrorCode)
		throttleTime = time.Duration(response.ThrottleMillis) * time.Millisecond
		for _, responseTopic := range response.Topics {
			for i := range responseTopic.Partitions {
				responses[int(responseTopic.Partitions[i].Partition)] = &responseTopic.Partitions[i]
			}
		}
	}
	for _, offsets := range ranges {
		result := partitionResult{responses[offsets.Partition], err}
		switch {
		case err != nil:
		case result.response == nil:
			result.err = errPartitionOmitted
		case result.response.ErrorCode != 0:
			result.err = convertErrorCode(result.response.ErrorCode)
		default:
			result.err = c.checkLogContinuity(ctx, topic, offsets, result.response)
		}
		results = append(results, result)
	}
	return results, throttleTime
}

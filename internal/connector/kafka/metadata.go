package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"

	"github.com/weakstream/weakstream/internal/base/spelling"
)

// CheckTopicsExist returns an error if a topic is absent from the cluster's current metadata.
func (c *Client) CheckTopicsExist(ctx context.Context, topics []string) error {
	metadata, err := c.fetchAllMetadata(ctx)
	if err != nil {
		return err
	}
	return c.checkMetadataHasTopics(metadata, topics)
}

func (c *Client) checkMetadataHasTopics(metadata *kafka.MetadataResponse, topics []string) error {
	var existingTopics []string
	for _, topic := range metadata.Topics {
		if !topic.Internal {
			existingTopics = append(existingTopics, topic.Name)
		}
	}
	slices.Sort(existingTopics)
	missingTopics := slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return slices.Contains(existingTopics, topic) })
	if len(missingTopics) == 0 {
		return nil
	}
	suggestion := "the cluster has no topics"
	if existingTopics != nil {
		suggestion = "existing topics: " + spelling.SuggestName(missingTopics[0], existingTopics)
	}
	if len(missingTopics) > 1 {
		suggestion += "; also missing: " + strings.Join(missingTopics[1:], ", ")
	}
	return fmt.Errorf("the topic %q does not exist on %s, or the user is not authorized to describe it; topics are not created automatically (%s)",
		missingTopics[0], strings.Join(c.brokers, ","), suggestion)
}

// fetchAllMetadata requests the metadata of all topics, because a request that names a topic can auto-create it.
func (c *Client) fetchAllMetadata(ctx context.Context) (*kafka.MetadataResponse, error) {
	start := time.Now()
	for {
		transport, api := c.newTransport(nil)
		transport.MetadataTTL = requestTimeout
		api.Timeout = requestTimeout + time.Duration(len(c.brokers))*probeTimeout
		metadata, err := api.Metadata(ctx, &kafka.MetadataRequest{})
		transport.CloseIdleConnections()
		if err == nil || ctx.Err() != nil {
			return metadata, err
		}
		startupTimeout := 3 * time.Second // allows for a broker that is starting
		if netErr, isNetError := errors.AsType[net.Error](err); isNetError && netErr.Timeout() {
			startupTimeout = requestTimeout // one probeTimeout would otherwise prevent a second attempt on an overloaded broker
		}
		if isNonRetriable(err) || time.Since(start) > startupTimeout || !sleepWithContext(ctx, 500*time.Millisecond) {
			return nil, c.dialer.wrapConnectError(err, c.brokers)
		}
	}
}

// getCachedPartitions returns a topic's partitions from the transport's metadata cache.
func (c *Client) getCachedPartitions(ctx context.Context, topic string) ([]kafka.Partition, error) {
	metadata, err := c.api.Metadata(ctx, &kafka.MetadataRequest{Topics: []string{topic}})
	if err != nil {
		return nil, err
	}
	c.dialer.discoveredBrokers.Store(&metadata.Brokers)
	if len(metadata.Topics) == 0 || metadata.Topics[0].Error == nil && len(metadata.Topics[0].Partitions) == 0 {
		return nil, kafka.UnknownTopicOrPartition
	}
	return metadata.Topics[0].Partitions, metadata.Topics[0].Error
}

const noLeader = -1

// findLeader returns the broker ID of a partition's leader, or noLeader.
func findLeader(partitions []kafka.Partition, partition int) int {
	if partition >= len(partitions) || partitions[partition].Leader.Host == "" {
		return noLeader
	}
	return partitions[partition].Leader.ID
}

// listPartitionIDs returns a topic's partition IDs. It retries until ctx is done.
func (c *Client) listPartitionIDs(ctx context.Context, topic string) (ids []int, err error) {
	err = c.retryOperation(ctx, "fetching the metadata of topic "+topic, func(ctx context.Context) error {
		partitions, err := c.getCachedPartitions(ctx, topic)
		for id := range partitions {
			ids = append(ids, id)
		}
		return err
	})
	return ids, err
}

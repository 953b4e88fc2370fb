// Package kafkatest writes and verifies topics with franz-go, a client that is independent of kafka-go.
// Both the tests on the embedded broker and the integration tests on Apache Kafka use it.
package kafkatest

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/internal/testutil"
)

// A Cluster is a test's connection to a Kafka cluster.
type Cluster struct {
	Brokers []string
	Admin   *kadm.Client
	// Timeout bounds each call of WaitUntil.
	Timeout time.Duration

	t      testing.TB
	client *kgo.Client
}

// ConnectCluster returns a cluster whose clients are closed at test cleanup.
func ConnectCluster(t testing.TB, brokers []string) *Cluster {
	cluster := &Cluster{Brokers: brokers, Timeout: 90 * time.Second, t: t}
	cluster.client = cluster.NewClient()
	cluster.Admin = kadm.NewClient(cluster.client)
	return cluster
}

// NewClient returns an additional client, which produces each record to its Partition field.
func (c *Cluster) NewClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(c.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.ProducerLinger(0), kgo.ProducerBatchMaxBytes(8 << 20), kgo.UnknownTopicRetries(-1),
	}, options...)...)
	testutil.RequireNoError(c.t, err)
	c.t.Cleanup(client.Close)
	return client
}

// CreateTopic creates a topic and waits for its leaders. Each of settings has the form "name=value".
func (c *Cluster) CreateTopic(topic string, partitionCount int, settings ...string) {
	c.t.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		configs[name] = &value
	}
	_, err := c.Admin.CreateTopic(c.t.Context(), int32(partitionCount), int16(min(3, len(c.Brokers))), configs, topic)
	testutil.RequireNoError(c.t, err)
	// Apache Kafka propagates topic metadata to the brokers asynchronously.
	c.WaitUntil("a leader for each partition of "+topic, func() bool {
		endOffsets, err := c.Admin.ListEndOffsets(c.t.Context(), topic)
		return err == nil && endOffsets.Error() == nil && len(endOffsets[topic]) == partitionCount
	})
}

// ProduceRecords writes the records, and sets their Offset fields.
func (c *Cluster) ProduceRecords(records ...*kgo.Record) {
	c.t.Helper()
	testutil.RequireNoError(c.t, c.client.ProduceSync(c.t.Context(), records...).FirstErr())
}

// ProduceInTransaction writes the records in a transaction, and commits or aborts it.
func (c *Cluster) ProduceInTransaction(shouldCommit bool, records ...*kgo.Record) {
	c.t.Helper()
	client := c.NewClient(kgo.TransactionalID(fmt.Sprint("test-", time.Now().UnixNano())))
	testutil.RequireNoError(c.t, client.BeginTransaction())
	testutil.RequireNoError(c.t, client.ProduceSync(c.t.Context(), records...).FirstErr())
	testutil.RequireNoError(c.t, client.EndTransaction(c.t.Context(), kgo.TransactionEndTry(shouldCommit)))
}

// WaitUntil polls condition until it is true, and fails the test after Timeout.
func (c *Cluster) WaitUntil(description string, condition func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(c.Timeout); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("timed out after %v waiting for %s", c.Timeout, description)
		}
	}
}

// GetLag returns a group's total lag on the topics, or -1 if a request fails.
func (c *Cluster) GetLag(group string, topics ...string) (lag int64) {
	endOffsets, listErr := c.Admin.ListEndOffsets(c.t.Context(), topics...)
	committedOffsets, err := c.Admin.FetchOffsets(c.t.Context(), group)
	if err != nil || listErr != nil || endOffsets.Error() != nil {
		return -1
	}
	endOffsets.Each(func(endOffset kadm.ListedOffset) {
		offset, _ := committedOffsets.Lookup(endOffset.Topic, endOffset.Partition)
		lag += endOffset.Offset - max(0, offset.At)
	})
	return lag
}

// GenerateTickets returns count records with consecutive IDs from firstID, assigned round-robin to the partitions.
// Every third record has no key, and all texts are distinct.
func GenerateTickets(topic string, partitionCount, firstID, count int) []*kgo.Record {
	records := make([]*kgo.Record, count)
	for i := range records {
		id := firstID + i
		text := fmt.Sprintf("%s %d in Reno", []string{"refund order", "down since"}[id%2], id)
		records[i] = &kgo.Record{Topic: topic, Partition: int32(id % partitionCount), Value: fmt.Appendf(nil, `{"id":"%d","text":%q,"body":%[2]q}`, id, text)}
		if id%3 > 0 {
			records[i].Key = fmt.Appendf(nil, "key%d", id%97)
		}
	}
	return records
}

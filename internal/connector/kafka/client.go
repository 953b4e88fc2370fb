// Package kafka reads and writes topics through kafka-go. No other package imports that library.
//
// It uses the library's transport, codecs and partitioner, and sends custom fetch, produce and group
// requests: kafka-go's Reader returns aborted records and transaction markers, does not report rebalances
// and skips deleted offsets without an error, and its Writer can reorder messages after a failure.
//
// An offset is committed only after the outputs of all earlier records of its partition are written.
// Callers create a [Client], read from a [Source], either by [Range] or through a consumer group's
// [Assignment], and write to a [Sink].
package kafka

import (
	"context"
	"time"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
)

const (
	clientID = "weakstream"
	// requestTimeout bounds a request to an unresponsive broker.
	requestTimeout = 10 * time.Second
	// metadataTTL bounds the delay in detecting a leader change. kafka-go also uses it as the timeout of
	// metadata requests.
	metadataTTL = 2 * time.Second
)

// A Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	brokers   []string
	clusterID string
	dialer    *dialer
	transport *kafka.Transport
	api       *kafka.Client
	log       zerolog.Logger
	// retryLog is rate-limited across all retry loops.
	retryLog zerolog.Logger
}

// ConnectCluster connects to the cluster and checks that the topics exist. Its errors
// are configuration errors, and are not retriable.
func ConnectCluster(ctx context.Context, connection Connection, log zerolog.Logger, topics ...string) (*Client, error) {
	dialer, err := newDialer(connection)
	if err != nil {
		return nil, err
	}
	client := &Client{
		brokers:  connection.Brokers,
		dialer:   dialer,
		log:      log,
		retryLog: log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 5 * time.Second}),
	}
	metadata, err := client.fetchAllMetadata(ctx)
	if err != nil {
		return nil, err
	}
	client.clusterID = metadata.ClusterID
	dialer.discoveredBrokers.Store(&metadata.Brokers)
	if err := client.checkMetadataHasTopics(metadata, topics); err != nil {
		return nil, err
	}
	client.transport, client.api = client.newTransport(topics)
	return client, nil
}

// newTransport returns a transport that caches the metadata of topics, or of all topics if that is empty.
func (c *Client) newTransport(topics []string) (*kafka.Transport, *kafka.Client) {
	transport := &kafka.Transport{
		Dial: c.dialer.dialBroker, DialTimeout: requestTimeout,
		ClientID: clientID, MetadataTTL: metadataTTL, MetadataTopics: topics,
	}
	return transport, &kafka.Client{Addr: kafka.TCP(anyBrokerAddress), Transport: transport, Timeout: requestTimeout}
}

// cloneClient returns a client for topics that shares no connection with c. The caller must close it.
func (c *Client) cloneClient(topics []string) *Client {
	clone := &Client{brokers: c.brokers, clusterID: c.clusterID, dialer: c.dialer, log: c.log, retryLog: c.retryLog}
	clone.transport, clone.api = c.newTransport(topics)
	return clone
}

// Close closes the connections. All calls that use the client must have returned.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

package kafka

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	sizePrefixBytes     = 4
	responseHeaderBytes = sizePrefixBytes + 4 // with the correlation ID
)

// A rawRequest is a request that kafka-go's transport routes and kmsg encodes. kafka-go's types have no
// topic IDs and no OffsetForLeaderEpoch, they decompress a whole fetch response at once, and they read
// the throttle time of Heartbeat and LeaveGroup responses as the error code. Any broker receives it.
type rawRequest struct {
	request    kmsg.Request
	maxVersion int16
	dialer     *dialer
}

type rawResponse struct{ kmsg.Response }

func (r rawResponse) ApiKey() protocol.ApiKey { return protocol.ApiKey(r.Key()) } //nolint:revive,staticcheck // kafka-go's interface

func (r *rawRequest) ApiKey() protocol.ApiKey { return protocol.ApiKey(r.request.Key()) } //nolint:revive,staticcheck // kafka-go's interface

// A leaderRequest is sent to the leader of a partition.
type leaderRequest struct {
	*rawRequest
	topic     string
	partition int
}

// Broker implements protocol.BrokerMessage.
func (r leaderRequest) Broker(cluster protocol.Cluster) (protocol.Broker, error) {
	route := fetch.Request{Topics: []fetch.RequestTopic{{Topic: r.topic, Partitions: []fetch.RequestPartition{{Partition: int32(r.partition)}}}}}
	return route.Broker(cluster)
}

// A groupRequest is sent to the coordinator of a group.
type groupRequest struct {
	*rawRequest
	group string
}

// Group implements protocol.GroupMessage.
func (r groupRequest) Group() string { return r.group }

// Required implements protocol.RawExchanger.
func (*rawRequest) Required(map[protocol.ApiKey]int16) bool { return true }

// RawExchange implements protocol.RawExchanger. The connection has one request in flight at a time, so
// the correlation ID is unused.
func (r *rawRequest) RawExchange(connection io.ReadWriter) (protocol.Message, error) {
	brokerVersion, isSupported := r.dialer.getAPIVersions(connection.(net.Conn))[r.ApiKey()]
	if !isSupported {
		return nil, fmt.Errorf("the broker does not support %s requests: %w", r.ApiKey(), kafka.UnsupportedVersion)
	}
	r.request.SetVersion(min(r.maxVersion, brokerVersion))
	if _, err := connection.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(clientID)).AppendRequest(nil, r.request, 0)); err != nil {
		return nil, err
	}
	var sizePrefix [sizePrefixBytes]byte
	if _, err := io.ReadFull(connection, sizePrefix[:]); err != nil {
		return nil, err
	}
	frame := kbin.Reader{Src: make([]byte, binary.BigEndian.Uint32(sizePrefix[:]))}
	if _, err := io.ReadFull(connection, frame.Src); err != nil {
		return nil, err
	}
	response := r.request.ResponseKind()
	frame.Int32() // the correlation ID
	if response.IsFlexible() {
		kmsg.SkipTags(&frame)
	}
	return rawResponse{response}, response.ReadFrom(frame.Src)
}

// newRawRequest returns a request that uses the highest version up to maxVersion that the broker supports.
func (c *Client) newRawRequest(request kmsg.Request, maxVersion int16) *rawRequest {
	return &rawRequest{request, maxVersion, c.dialer}
}

// sendRawRequest makes one attempt. request is a rawRequest, a leaderRequest or a groupRequest.
func sendRawRequest[Response kmsg.Response](ctx context.Context, client *Client, request protocol.Message) (response Response, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	message, err := client.transport.RoundTrip(ctx, client.api.Addr, request)
	if err != nil {
		return response, err
	}
	return message.(rawResponse).Response.(Response), nil
}

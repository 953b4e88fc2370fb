package kafka

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/sasl"
)

const (
	// probeTimeout bounds each of connecting to a broker and waiting for its first response.
	probeTimeout = 3 * time.Second
	// anyBrokerAddress is the transport's bootstrap address, which dialBroker resolves to a live broker.
	anyBrokerAddress = "any-broker.invalid:0"
)

// A dialer opens and authenticates all connections of a client.
type dialer struct {
	bootstrapAddresses []string
	tlsConfig          *tls.Config    // nil without TLS
	mechanism          sasl.Mechanism // nil without SASL

	discoveredBrokers atomic.Pointer[[]kafka.Broker] // from the latest metadata
	lastLiveAddress   atomic.Pointer[string]
	hasAuthenticated  atomic.Bool
	apiVersions       sync.Map // remote address to apiVersions
}

// apiVersions has the highest version of each request type that a broker supports.
type apiVersions map[protocol.ApiKey]int16

// getAPIVersions returns the versions of the broker at the other end of conn, which dialBroker opened.
func (d *dialer) getAPIVersions(conn net.Conn) apiVersions {
	value, _ := d.apiVersions.Load(conn.RemoteAddr().String())
	versions, _ := value.(apiVersions)
	return versions
}

// dialBroker returns an authenticated connection to address. anyBrokerAddress selects the first broker that responds.
func (d *dialer) dialBroker(ctx context.Context, network, address string) (conn net.Conn, err error) {
	if address != anyBrokerAddress {
		return d.dialAddress(ctx, network, address)
	}
	for _, address := range d.listCandidateAddresses() {
		conn, err = d.dialAddress(ctx, network, address)
		if err == nil {
			d.lastLiveAddress.Store(&address)
			break
		}
		d.lastLiveAddress.Store(nil)
		if isNonRetriable(err) || ctx.Err() != nil {
			break
		}
	}
	return conn, err
}

// listCandidateAddresses returns the bootstrap and discovered addresses. The last live one is first, and the
// others are shuffled, so that unresponsive brokers cannot exhaust the timeout of every attempt.
func (d *dialer) listCandidateAddresses() []string {
	addresses := slices.Clone(d.bootstrapAddresses)
	if brokers := d.discoveredBrokers.Load(); brokers != nil {
		for _, broker := range *brokers {
			addresses = append(addresses, net.JoinHostPort(broker.Host, strconv.Itoa(broker.Port)))
		}
	}
	slices.Sort(addresses)
	addresses = slices.Compact(addresses)
	rand.Shuffle(len(addresses), func(i, j int) { addresses[i], addresses[j] = addresses[j], addresses[i] })
	if address := d.lastLiveAddress.Load(); address != nil {
		index := max(0, slices.Index(addresses, *address))
		addresses[0], addresses[index] = addresses[index], addresses[0]
	}
	return addresses
}

func (d *dialer) dialAddress(ctx context.Context, network, address string) (conn net.Conn, err error) {
	netDialer := &net.Dialer{Timeout: probeTimeout}
	if d.tlsConfig != nil {
		conn, err = (&tls.Dialer{NetDialer: netDialer, Config: d.tlsConfig}).DialContext(ctx, network, address)
	} else {
		conn, err = netDialer.DialContext(ctx, network, address)
	}
	if err != nil {
		return nil, err
	}
	versions, err := requestAPIVersions(conn, address)
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	d.apiVersions.Store(conn.RemoteAddr().String(), versions)
	if d.mechanism == nil {
		return conn, nil
	}
	session := &saslConn{Conn: conn, mechanism: d.mechanism, versions: versions}
	_ = conn.SetDeadline(time.Now().Add(requestTimeout)) // kafka-go replaces the deadline
	if err := session.authenticateSession(ctx); err != nil {
		_ = conn.Close()
		if d.hasAuthenticated.Load() {
			// Removing the error code makes it retriable: the settings were valid, and a rotated secret may propagate with a delay.
			return nil, errors.New(err.Error())
		}
		return nil, err
	}
	d.hasAuthenticated.Store(true)
	return session, nil
}

// requestAPIVersions is also a liveness probe, because a suspended broker still accepts TCP connections.
func requestAPIVersions(conn net.Conn, address string) (apiVersions, error) {
	const apiVersion, correlationID = 0, 1
	if err := conn.SetDeadline(time.Now().Add(probeTimeout)); err != nil {
		return nil, err
	}
	if err := protocol.WriteRequest(conn, apiVersion, correlationID, clientID, &apiversions.Request{}); err != nil {
		return nil, err
	}
	// The header is checked first: the size field of a non-Kafka server's response must not determine an allocation.
	reader := protocol.NewConn(conn, clientID)
	header, err := reader.Peek(responseHeaderBytes)
	if err != nil {
		return nil, fmt.Errorf("no Kafka protocol response from %s: %w", address, err)
	}
	if binary.BigEndian.Uint32(header[sizePrefixBytes:]) != correlationID {
		return nil, fmt.Errorf("invalid Kafka protocol response from %s", address)
	}
	_, message, err := protocol.ReadResponse(reader, protocol.ApiVersions, apiVersion)
	if err != nil {
		return nil, err
	}
	response := message.(*apiversions.Response)
	versions := apiVersions{}
	for _, key := range response.ApiKeys {
		versions[protocol.ApiKey(key.ApiKey)] = key.MaxVersion
	}
	return versions, convertErrorCode(response.ErrorCode)
}

package kafka

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestDialer_NeverQuotesInvalidAddresses(t *testing.T) {
	for addresses, code := range map[string]hint.Code{
		"alice:s3cret@host:9092": hint.BrokerCredentials, "s3cret@host:9092": hint.BrokerCredentials, "s3cret:12,34@host:9092": hint.BrokerCredentials,
		"SASL_SSL://alice:s3cret@host:9092": hint.BrokerCredentials, "host:9092,alice:s3cret": hint.Brokers, "host:9092?password=s3cret": hint.Brokers,
	} {
		_, err := newDialer(Connection{Brokers: strings.Split(addresses, ",")})
		assertHintedError(t, err, code, "invalid broker address")
		assertEqual(t, "the error contains the secret", strings.Contains(err.Error(), "s3cret"), false)
	}
}

func TestConsumerGroup_JoinsAfterBootstrapBrokerIsRemoved(t *testing.T) {
	f := newFixture(t, kfake.NumBrokers(3))
	client, err := ConnectCluster(t.Context(), Connection{Brokers: f.Brokers[:1]}, zerolog.Nop())
	testutil.RequireNoError(t, err)
	defer client.Close()
	testutil.RequireNoError(t, f.broker.RemoveNode(0))
	f.client = client
	f.runOneGeneration(Subscription{}, func(_ context.Context, assignment *Assignment) {
		assertEqual(t, "partitions", groupByTopic(assignment.Partitions), map[string][]int{"in": {0, 1, 2}})
	})
}

func startSASLBroker(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, Connection) {
	t.Parallel()
	broker := startBroker(t, append(options, kfake.EnableSASL(), kfake.Superuser("PLAIN", "user", "s3cret"))...)
	return broker, Connection{Brokers: broker.ListenAddrs(), SASLMechanism: "plain", SASLUser: "user", SASLPassword: "s3cret"}
}

func TestDialer_RetriesAuthenticationUnlessFirstAttemptIsRejected(t *testing.T) {
	broker, connection := startSASLBroker(t)
	dialer, err := newDialer(connection)
	testutil.RequireNoError(t, err)
	dialWithFault := func(closesConnection bool) error {
		broker.ControlKey(int16(kmsg.SASLAuthenticate), func(request kmsg.Request) (kmsg.Response, error, bool) {
			if closesConnection {
				return nil, errors.New("closed"), true
			}
			response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
			response.ErrorCode = kerr.SaslAuthenticationFailed.Code
			return response, nil, true
		})
		_, err := dialer.dialBroker(t.Context(), "tcp", anyBrokerAddress)
		testutil.AssertErrorContains(t, err, "SASL")
		return err
	}
	assertEqual(t, "a closed connection is fatal", isNonRetriable(dialWithFault(true)), false)
	assertEqual(t, "the first rejection", dialWithFault(false), error(kafka.SASLAuthenticationFailed))
	conn, err := dialer.dialBroker(t.Context(), "tcp", anyBrokerAddress)
	testutil.RequireNoError(t, errors.Join(err, conn.Close()))
	assertEqual(t, "a rejection after a login is fatal", isNonRetriable(dialWithFault(false)), false)
}

func TestSASLConn_ReauthenticatesOnSameConnection(t *testing.T) {
	broker, connection := startSASLBroker(t, kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": "200"}))
	var handshakeCount atomic.Int32
	broker.ControlKey(int16(kmsg.SASLHandshake), func(kmsg.Request) (kmsg.Response, error, bool) {
		handshakeCount.Add(1)
		return nil, nil, false
	})
	dialer, err := newDialer(connection)
	testutil.RequireNoError(t, err)
	conn, err := dialer.dialBroker(t.Context(), "tcp", anyBrokerAddress)
	testutil.RequireNoError(t, err)
	defer conn.Close()
	for ctx := newTimeoutContext(t); handshakeCount.Load() < 3; {
		_, err := (&rawRequest{kmsg.NewPtrMetadataRequest(), 9, dialer}).RawExchange(conn)
		testutil.RequireNoError(t, errors.Join(err, ctx.Err()))
		sleepWithContext(ctx, maxFetchWait/20)
	}
}

func TestSASLMechanism_SendsOAuthExtensions(t *testing.T) {
	connection := Connection{SASLMechanism: "oauthbearer", SASLPassword: "token", SASLExtensions: []string{"logicalCluster=lkc-1", "identityPoolId=pool-2"}}
	mechanism, err := newSASLMechanism(connection)
	testutil.RequireNoError(t, err)
	_, initialResponse, err := mechanism.Start(t.Context())
	testutil.RequireNoError(t, err)
	// RFC 7628, section 3.1.
	assertEqual(t, "initial response", string(initialResponse), "n,,\x01auth=Bearer token\x01logicalCluster=lkc-1\x01identityPoolId=pool-2\x01\x01")
	for _, extension := range []string{"key", "key=", "auth=x", "key_1=x", "key=a\x01b"} {
		connection.SASLExtensions = []string{extension}
		_, err = newSASLMechanism(connection)
		assertHintedError(t, err, hint.SASLExtensions, "expected KEY=VALUE")
	}
	_, err = newSASLMechanism(Connection{SASLExtensions: []string{"key=value"}})
	assertHintedError(t, err, hint.SASLExtensions, "require the mechanism oauthbearer")
}

func TestConnect_RetriesAfterProbeTimeout(t *testing.T) {
	t.Parallel()
	broker := startBroker(t)
	broker.ControlKey(int16(kmsg.ApiVersions), func(kmsg.Request) (kmsg.Response, error, bool) {
		return nil, nil, true // the first request receives no response
	})
	testutil.RequireNoError(t, checkConnection(t, Connection{Brokers: broker.ListenAddrs()}, "in"))
}

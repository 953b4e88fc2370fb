package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rs/zerolog"
	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

func checkConnection(t *testing.T, connection Connection, topics ...string) error {
	client, err := ConnectCluster(newTimeoutContext(t), connection, zerolog.Nop(), topics...)
	if err == nil {
		client.Close()
	}
	return err
}

func TestConnect_ValidatesTopics(t *testing.T) {
	t.Parallel()
	broker := startBroker(t, kfake.AllowAutoTopicCreation())
	connection := Connection{Brokers: broker.ListenAddrs()}
	testutil.RequireNoError(t, checkConnection(t, connection, "in", "out"))
	testutil.AssertErrorContains(t, checkConnection(t, connection, "a", "in", "b", "c"), `the topic "a" does not exist`, "also missing: b, c")
	testutil.AssertErrorContains(t, checkConnection(t, connection, "inn"), `the topic "inn" does not exist`, `did you mean "in"`)
	if broker.TopicInfo("inn") != nil {
		t.Error("the misspelled topic was auto-created")
	}
}

func TestDialer_RejectsInvalidConfiguration(t *testing.T) {
	brokers := startBroker(t).ListenAddrs()
	missingPath := filepath.Join(t.TempDir(), "s3cret")
	for _, test := range []struct {
		connection Connection
		code       hint.Code
		message    string
	}{
		{connection: Connection{Brokers: []string{}}, code: hint.Brokers, message: "the broker list is empty"},
		{connection: Connection{Brokers: []string{"127.0.0.1"}}, code: hint.Brokers, message: "invalid broker address"},
		{connection: Connection{Brokers: []string{"//" + brokers[0]}}, code: hint.Brokers, message: "invalid broker address"},
		{connection: Connection{TLSCA: "missing.pem"}, code: hint.TLSAuthority, message: "missing.pem"},
		{connection: Connection{TLSCert: "missing.pem"}, code: hint.TLSKeyPair, message: "TLS client key pair"},
		{connection: Connection{SASLMechanism: "plain"}, code: hint.SASLMechanism, message: "a user name"},
		{connection: Connection{SASLUser: "user", SASLPassword: "s3cret"}, code: hint.SASLMechanism, message: `unknown SASL mechanism ""`},
		{connection: Connection{SASLMechanism: "plan", SASLUser: "user", SASLPassword: "s3cret"}, code: hint.SASLMechanism, message: `did you mean "plain"`},
		{connection: Connection{SASLMechanism: "oauthbearer"}, code: hint.SASLPasswordFile, message: "missing or empty"},
		{connection: Connection{SASLMechanism: "oauthbearer", SASLPasswordFile: missingPath}, code: hint.SASLPasswordFile, message: "cannot read"},
		// RFC 4013, section 2.3, prohibits ASCII control characters.
		{connection: Connection{SASLMechanism: "scram-sha-256", SASLUser: "user", SASLPassword: "s3cret\a"}, code: hint.SASLCredentials, message: "SCRAM"},
	} {
		if test.connection.Brokers == nil {
			test.connection.Brokers = brokers
		}
		_, err := newDialer(test.connection)
		assertHintedError(t, err, test.code, test.message)
		if strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the error contains the secret: %v", err)
		}
	}
}

func TestDialer_ClassifiesConnectErrors(t *testing.T) {
	plaintextDialer := &dialer{}
	tlsDialer := &dialer{tlsConfig: &tls.Config{}}
	for _, test := range []struct {
		dialer *dialer
		err    error
		code   hint.Code
	}{
		{dialer: plaintextDialer, err: syscall.ECONNREFUSED, code: hint.Brokers},
		{dialer: tlsDialer, err: &net.DNSError{}, code: hint.Brokers},
		{dialer: plaintextDialer, err: kafka.SASLAuthenticationFailed, code: hint.SASLCredentials},
		{dialer: plaintextDialer, err: kafka.UnsupportedSASLMechanism, code: hint.SASLMechanism},
		{dialer: tlsDialer, err: tls.RecordHeaderError{}, code: hint.DisableTLS},
		{dialer: tlsDialer, err: io.EOF, code: hint.ClientAuthentication},
		{dialer: plaintextDialer, err: io.EOF, code: hint.SecureListener},
		{dialer: &dialer{tlsConfig: &tls.Config{}, mechanism: bearerToken("token")}, err: io.EOF, code: hint.Brokers},
	} {
		err := test.dialer.wrapConnectError(fmt.Errorf("kafka.(*Client).Metadata: %w", test.err), []string{"a:1", "b:2"})
		assertHintedError(t, err, test.code, "cannot connect to Kafka at a:1,b:2 ("+test.err.Error()+")")
	}
}

func TestDialer_RejectsNonKafkaServer(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(nil)
	server.Config.ReadHeaderTimeout = probeTimeout / 30 // closes the connection if the probe is not rejected first
	server.Start()
	defer server.Close()
	_, err := new(dialer).dialBroker(t.Context(), "tcp", server.Listener.Addr().String())
	testutil.AssertErrorContains(t, err, "Kafka protocol response from "+server.Listener.Addr().String())
}

func TestDialer_RejectsUnresponsiveBroker(t *testing.T) {
	t.Parallel()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0") // completes TCP handshakes and never responds
	testutil.RequireNoError(t, err)
	defer listener.Close()
	_, err = new(dialer).dialBroker(t.Context(), "tcp", listener.Addr().String())
	testutil.AssertErrorContains(t, err, "no Kafka protocol response from "+listener.Addr().String(), "timeout")
}

func TestConnect_MutualTLS(t *testing.T) {
	t.Parallel()
	certificatePEM, keyPEM := kafkatest.GenerateCertificate(t)
	certificate, err := tls.X509KeyPair([]byte(certificatePEM), []byte(keyPEM))
	testutil.RequireNoError(t, err)
	clientCAs := x509.NewCertPool()
	clientCAs.AddCert(certificate.Leaf)
	serverConfig := &tls.Config{Certificates: []tls.Certificate{certificate}, ClientCAs: clientCAs, ClientAuth: tls.RequireAndVerifyClientCert}
	brokers := startBroker(t, kfake.TLS(serverConfig)).ListenAddrs()
	certificatePath := testutil.WriteFile(t, t.TempDir(), "cert.pem", certificatePEM)
	keyPath := testutil.WriteFile(t, t.TempDir(), "key.pem", keyPEM)

	testutil.RequireNoError(t, checkConnection(t, Connection{Brokers: brokers, TLSCA: certificatePath, TLSCert: certificatePath, TLSKey: keyPath}, "in"))

	// A single dial avoids the startup timeout that a failing connection attempt waits for.
	for code, connection := range map[hint.Code]Connection{
		hint.TLSAuthority:         {Brokers: brokers, TLS: true},
		hint.ClientAuthentication: {Brokers: brokers, TLSCA: certificatePath},
		hint.SecureListener:       {Brokers: brokers},
	} {
		dialer, err := newDialer(connection)
		testutil.RequireNoError(t, err)
		if _, err = dialer.dialBroker(t.Context(), "tcp", brokers[0]); err == nil {
			t.Fatalf("%+v: connected, expected an error", connection)
		}
		assertHintedError(t, dialer.wrapConnectError(err, brokers), code)
	}
}

func TestConnect_SASL(t *testing.T) {
	for _, mechanism := range []string{"plain", "scram-sha-256", "scram-sha-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			broker := startBroker(t, kfake.EnableSASL(), kfake.Superuser(strings.ToUpper(mechanism), "user", "s3cret"))
			connection := Connection{Brokers: broker.ListenAddrs(), SASLMechanism: mechanism, SASLUser: "user", SASLPassword: "s3cret"}
			testutil.RequireNoError(t, checkConnection(t, connection, "in"))
		})
	}
}

func TestSASLMechanism_RereadsTokenFile(t *testing.T) {
	directory := t.TempDir()
	mechanism, err := newSASLMechanism(Connection{SASLMechanism: "oauthbearer", SASLPasswordFile: testutil.WriteFile(t, directory, "token", "old\n")})
	testutil.RequireNoError(t, err)
	testutil.WriteFile(t, directory, "token", "new\n")
	session, initialResponse, err := mechanism.Start(t.Context())
	testutil.RequireNoError(t, err)
	// RFC 7628, sections 3.1 and 3.2.2.
	assertEqual(t, "initial response", string(initialResponse), "n,,\x01auth=Bearer new\x01\x01")
	_, _, err = session.Next(t.Context(), []byte(`{"status":"invalid_token"}`))
	assertEqual(t, "error after a challenge", err, error(kafka.SASLAuthenticationFailed))
}

package kafka

import (
	"cmp"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/segmentio/kafka-go"

	"github.com/weakstream/weakstream/internal/base/credentials"
	"github.com/weakstream/weakstream/internal/base/hint"
)

// A Connection contains a cluster's addresses and its TLS and SASL settings.
type Connection struct {
	// Brokers are bootstrap addresses, as host:port. One reachable address is sufficient.
	Brokers []string
	// TLS enables TLS. Setting any of the three PEM file paths also enables it.
	TLS                    bool
	TLSCA, TLSCert, TLSKey string
	// SASLMechanism is plain, scram-sha-256, scram-sha-512, oauthbearer, or empty to disable SASL.
	SASLMechanism, SASLUser string
	// SASLPasswordFile contains the password or token. It is read for each new connection, so the secret
	// can be rotated without a restart. If it is empty, SASLPassword is used.
	SASLPasswordFile, SASLPassword string
	// SASLExtensions are KEY=VALUE pairs that oauthbearer sends with the token.
	SASLExtensions []string
}

func newDialer(connection Connection) (*dialer, error) {
	if len(connection.Brokers) == 0 {
		return nil, hint.Errorf(hint.Brokers, "the broker list is empty, expected at least one HOST:PORT")
	}
	if err := validateBrokerAddresses(connection.Brokers); err != nil {
		return nil, err
	}
	tlsConfig, err := newTLSConfig(connection)
	if err != nil {
		return nil, err
	}
	mechanism, err := newSASLMechanism(connection)
	if err != nil {
		return nil, err
	}
	return &dialer{bootstrapAddresses: connection.Brokers, tlsConfig: tlsConfig, mechanism: mechanism}, nil
}

// validateBrokerAddresses never quotes an address, because an invalid one may contain a password.
func validateBrokerAddresses(addresses []string) error {
	// A password with a comma spans two addresses, and its first part may pass validation.
	if slices.ContainsFunc(addresses, func(address string) bool { return strings.Contains(address, "@") }) {
		return hint.Errorf(hint.BrokerCredentials, "invalid broker address: it contains credentials, expected only HOST:PORT")
	}
	for i, address := range addresses {
		_, port, err := net.SplitHostPort(address)
		if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || strings.ContainsAny(address, "/=; ") {
			return hint.Errorf(hint.Brokers, "invalid broker address (number %d of %d): expected HOST:PORT without a scheme, such as localhost:9092", i+1, len(addresses))
		}
	}
	return nil
}

// newTLSConfig returns nil if TLS is disabled.
func newTLSConfig(connection Connection) (*tls.Config, error) {
	if !connection.TLS && cmp.Or(connection.TLSCA, connection.TLSCert, connection.TLSKey) == "" {
		return nil, nil
	}
	config, err := credentials.LoadTLSConfig(hint.TLSAuthority, "broker", connection.TLSCA)
	if err != nil {
		return nil, err
	}
	if cmp.Or(connection.TLSCert, connection.TLSKey) != "" {
		// The key pair is loaded for each connection, so a renewed certificate requires no restart.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			certificate, err := tls.LoadX509KeyPair(connection.TLSCert, connection.TLSKey)
			return &certificate, err
		}
		if _, err := config.GetClientCertificate(nil); err != nil {
			return nil, hint.Errorf(hint.TLSKeyPair, "cannot load the TLS client key pair, expected a PEM certificate and its unencrypted key: %w", err)
		}
	}
	return config, nil
}

// wrapConnectError adds the probable cause and a hint to the error of the initial connection.
func (d *dialer) wrapConnectError(err error, brokers []string) error {
	_, isVerificationError := errors.AsType[*tls.CertificateVerificationError](err)
	_, isPlaintextListener := errors.AsType[tls.RecordHeaderError](err)
	_, isDNSError := errors.AsType[*net.DNSError](err)
	code := hint.Brokers
	cause := ""
	switch {
	case errors.Is(err, syscall.ECONNREFUSED), isDNSError:
		cause = ": the address is incorrect or the broker is not running"
	case errors.Is(err, kafka.SASLAuthenticationFailed):
		code, cause = hint.SASLCredentials, ": SASL authentication failed"
	case errors.Is(err, errAuthenticationInterrupted):
		code, cause = hint.SASLCredentials, ": SASL authentication failed, or the network is unreliable"
	case errors.Is(err, kafka.UnsupportedSASLMechanism), errors.Is(err, kafka.IllegalSASLState):
		code, cause = hint.SASLMechanism, ": the listener on this port does not support the SASL mechanism"
	case isVerificationError:
		code, cause = hint.TLSAuthority, ": the broker's certificate must be signed by a trusted CA and match the host name"
	case isPlaintextListener:
		code, cause = hint.DisableTLS, ": the listener does not use TLS"
	case d.tlsConfig != nil && d.mechanism == nil:
		code = hint.ClientAuthentication
	case d.tlsConfig == nil:
		code = hint.SecureListener
	}
	// Remove kafka-go's prefixes, which name its internal methods.
	for errors.Unwrap(err) != nil && strings.HasPrefix(err.Error(), "kafka.") {
		err = errors.Unwrap(err)
	}
	return hint.Errorf(code, "cannot connect to Kafka at %s (%w)%s", strings.Join(brokers, ","), err, cause)
}

package kafka

import (
	"context"
	"regexp"
	"strings"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"

	"github.com/weakstream/weakstream/internal/base/credentials"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/spelling"
)

const oauthBearerName = "OAUTHBEARER"

// A reloadingMechanism is a SASL mechanism that rereads its secret for each connection.
type reloadingMechanism struct {
	name       string
	connection Connection
}

// newSASLMechanism returns nil if SASL is disabled.
func newSASLMechanism(connection Connection) (sasl.Mechanism, error) {
	mechanism := reloadingMechanism{strings.ToUpper(connection.SASLMechanism), connection}
	if err := validateExtensions(mechanism.name, connection.SASLExtensions); err != nil {
		return nil, err
	}
	switch {
	case mechanism.name == "" && connection.SASLUser == "" && connection.SASLPasswordFile == "":
		return nil, nil
	case mechanism.name != oauthBearerName && connection.SASLUser == "":
		return nil, hint.Errorf(hint.SASLMechanism, "SASL authentication requires a mechanism and a user name")
	}
	_, err := mechanism.loadMechanism()
	return mechanism, err
}

// extensionPattern is the syntax of RFC 7628, section 3.1.
var extensionPattern = regexp.MustCompile(`^[A-Za-z]+=[\x20-\x7e\t\r\n]+$`)

// validateExtensions never quotes an extension, because it may be a secret.
func validateExtensions(mechanismName string, extensions []string) error {
	for i, extension := range extensions {
		if mechanismName != oauthBearerName {
			return hint.Errorf(hint.SASLExtensions, "SASL extensions require the mechanism oauthbearer")
		}
		if !extensionPattern.MatchString(extension) || strings.HasPrefix(extension, "auth=") {
			return hint.Errorf(hint.SASLExtensions, "invalid SASL extension (number %d of %d): expected KEY=VALUE, with a key of ASCII letters other than auth "+
				"and a printable ASCII value", i+1, len(extensions))
		}
	}
	return nil
}

func (m reloadingMechanism) Name() string { return m.name }

func (m reloadingMechanism) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	mechanism, err := m.loadMechanism()
	if err != nil {
		return nil, nil, err
	}
	return mechanism.Start(ctx)
}

// loadMechanism reads the current secret and returns the mechanism that uses it.
func (m reloadingMechanism) loadMechanism() (sasl.Mechanism, error) {
	secret, err := credentials.ReadSecret(hint.SASLPasswordFile, "SASL password or token", m.connection.SASLPasswordFile, m.connection.SASLPassword)
	if err != nil {
		return nil, err
	}
	switch m.name {
	case "PLAIN":
		return plain.Mechanism{Username: m.connection.SASLUser, Password: secret}, nil
	case "SCRAM-SHA-256":
		return newSCRAMMechanism(scram.SHA256, m.connection.SASLUser, secret)
	case "SCRAM-SHA-512":
		return newSCRAMMechanism(scram.SHA512, m.connection.SASLUser, secret)
	case oauthBearerName:
		return bearerToken(strings.Join(append([]string{secret}, m.connection.SASLExtensions...), "\x01")), nil
	}
	return nil, hint.Errorf(hint.SASLMechanism, "unknown SASL mechanism %q (%s)", m.connection.SASLMechanism,
		spelling.SuggestName(m.connection.SASLMechanism, []string{"plain", "scram-sha-256", "scram-sha-512", "oauthbearer"}))
}

func newSCRAMMechanism(algorithm scram.Algorithm, user, password string) (sasl.Mechanism, error) {
	mechanism, err := scram.Mechanism(algorithm, user, password)
	if err != nil { // not wrapped, because its message contains the password
		return nil, hint.Errorf(hint.SASLCredentials, "the SASL user name or password contains a character that SCRAM prohibits")
	}
	return mechanism, nil
}

// A bearerToken implements the OAUTHBEARER mechanism of RFC 7628. Its value is the token and any
// extensions, separated by 0x01.
type bearerToken string

func (bearerToken) Name() string { return oauthBearerName }

func (t bearerToken) Start(context.Context) (sasl.StateMachine, []byte, error) {
	return t, []byte("n,,\x01auth=Bearer " + t + "\x01\x01"), nil
}

// Next fails on a non-empty challenge, which in this mechanism is the server's error response.
func (bearerToken) Next(_ context.Context, challenge []byte) (bool, []byte, error) {
	if len(challenge) > 0 {
		return false, nil, kafka.SASLAuthenticationFailed
	}
	return true, nil, nil
}

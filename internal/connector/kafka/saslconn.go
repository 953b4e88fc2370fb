package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
	"github.com/segmentio/kafka-go/sasl"
)

// errAuthenticationInterrupted is retriable. Some brokers also reject credentials by closing the connection.
var errAuthenticationInterrupted = errors.New("the connection was closed during SASL authentication")

// A saslConn is a connection that re-authenticates before its session expires (KIP-368). kafka-go's built-in
// authentication ignores the session lifetime, and reports a closed connection as invalid credentials.
type saslConn struct {
	net.Conn
	mechanism sasl.Mechanism
	versions  apiVersions
	// renewalTime is zero if the session does not expire.
	renewalTime time.Time
	// isWritingRequest is set from a request's first Write until its response is read. One goroutine uses the
	// connection, with one request in flight.
	isWritingRequest bool
}

func (c *saslConn) Read(buffer []byte) (int, error) {
	c.isWritingRequest = false
	return c.Conn.Read(buffer)
}

func (c *saslConn) Write(data []byte) (int, error) {
	if !c.isWritingRequest && !c.renewalTime.IsZero() && time.Now().After(c.renewalTime) {
		if err := c.authenticateSession(context.Background()); err != nil {
			return 0, errors.New("SASL re-authentication: " + err.Error()) // without its error code, so that a new connection is attempted
		}
	}
	c.isWritingRequest = true
	return c.Conn.Write(data)
}

// authenticateSession runs a SASL exchange and sets renewalTime.
func (c *saslConn) authenticateSession(ctx context.Context) error {
	startTime := time.Now()
	conn := protocol.NewConn(c.Conn, clientID)
	conn.SetVersions(apiVersions{
		protocol.SaslHandshake:    protocol.SaslHandshake.SelectVersion(0, c.versions[protocol.SaslHandshake]),
		protocol.SaslAuthenticate: protocol.SaslAuthenticate.SelectVersion(0, c.versions[protocol.SaslAuthenticate]),
	})
	message, err := conn.RoundTrip(&saslhandshake.Request{Mechanism: c.mechanism.Name()})
	if err != nil {
		return fmt.Errorf("%w: %w", errAuthenticationInterrupted, err)
	}
	if err := convertErrorCode(message.(*saslhandshake.Response).ErrorCode); err != nil {
		return err
	}
	exchange, authBytes, err := c.mechanism.Start(ctx)
	var lifetime time.Duration
	for isComplete := false; err == nil && !isComplete; {
		message, err = conn.RoundTrip(&saslauthenticate.Request{AuthBytes: authBytes})
		if err != nil {
			return fmt.Errorf("%w: %w", errAuthenticationInterrupted, err)
		}
		response := message.(*saslauthenticate.Response)
		if err := convertErrorCode(response.ErrorCode); err != nil {
			return err
		}
		const maxLifetime = 365 * 24 * time.Hour // prevents an overflow
		lifetime = time.Duration(min(response.SessionLifetimeMs, maxLifetime.Milliseconds())) * time.Millisecond
		isComplete, authBytes, err = exchange.Next(ctx, response.AuthBytes)
	}
	c.renewalTime = time.Time{}
	if lifetime > 0 {
		c.renewalTime = startTime.Add(lifetime * 8 / 10)
	}
	return err
}

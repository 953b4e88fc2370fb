// Package credentials reads secrets and CA certificates for the Kafka and schema registry clients.
//
// Its errors contain the caller's hint code and description, and never contain a secret.
package credentials

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"strings"

	"github.com/weakstream/weakstream/internal/base/hint"
)

// ReadSecret returns the content of the file at path without trailing newlines, or defaultSecret if path
// is empty. An empty secret is an error. description names the secret in errors, as in "SASL password".
func ReadSecret(code hint.Code, description, path, defaultSecret string) (string, error) {
	secret := defaultSecret
	if path != "" {
		content, err := os.ReadFile(path)
		if err != nil {
			// Unwrap removes the path, which may be the secret itself if the flag was misused.
			return "", hint.Errorf(code, "cannot read the %s file: %w", description, errors.Unwrap(err))
		}
		secret = strings.TrimRight(string(content), "\r\n")
	}
	if secret == "" {
		return "", hint.Errorf(code, "the %s is missing or empty", description)
	}
	return secret, nil
}

// LoadTLSConfig returns a TLS configuration whose root CAs are the certificates in the PEM file at path,
// or the system's if path is empty. description names the peer in errors, as in "broker".
func LoadTLSConfig(code hint.Code, description, path string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path == "" {
		return config, nil
	}
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, hint.Errorf(code, "cannot read the %s CA file: %w", description, err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, hint.Errorf(code, "the %s CA file %s contains no PEM certificate; convert a JKS or PKCS#12 store to PEM", description, path)
	}
	return config, nil
}

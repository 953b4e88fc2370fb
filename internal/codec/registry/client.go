package registry

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/credentials"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/stages"
)

const (
	requestTimeout   = 10 * time.Second
	minRetryDelay    = 100 * time.Millisecond
	maxRetryDelay    = 2 * time.Second
	maxResponseBytes = 16 << 20
)

// Config contains the address and credentials of a schema registry.
type Config struct {
	URL string
	// User enables basic authentication, with the password from PasswordFile, or else Password. The URL may
	// contain the user and password instead.
	User, PasswordFile, Password string
	// TokenFile, or else Token, enables bearer authentication. The file is read for each request, so it can be rotated.
	TokenFile, Token string
	// Cluster and IdentityPool are the ids that Confluent Cloud requires with a token.
	Cluster, IdentityPool string
	// CAFile, if set, is the PEM file of the trusted certificate authorities.
	CAFile string
}

// errForbidden marks a response with status 403.
var errForbidden = errors.New(http.StatusText(http.StatusForbidden))

type client struct {
	config     Config
	baseURL    *url.URL // without credentials, so that errors may contain it
	userInfo   *url.Userinfo
	httpClient *http.Client
	log        zerolog.Logger
}

// A schemaEntry is the registry's response for a schema id or a subject version.
type schemaEntry struct {
	Subject    string `json:"subject"` // absent in the responses of older registries
	Schema     string `json:"schema"`
	SchemaType string `json:"schemaType"` // absent for Avro
	References []struct {
		Name    string `json:"name"`
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`
}

func (c Config) hasToken() bool { return c.TokenFile != "" || c.Token != "" }

func connectRegistry(ctx context.Context, config Config, log zerolog.Logger) (*client, error) {
	baseURL, err := url.Parse(config.URL)
	if err != nil || baseURL.Host == "" || baseURL.Scheme != "http" && baseURL.Scheme != "https" {
		// The URL is omitted, since it may contain a password.
		return nil, hint.Errorf(hint.SchemaRegistry, "expected a schema registry URL such as http://localhost:8081")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableKeepAlives = true // requests are too infrequent to reuse a connection
	if transport.TLSClientConfig, err = credentials.LoadTLSConfig(hint.SchemaRegistryAuthority, "schema registry", config.CAFile); err != nil {
		return nil, err
	}
	client := &client{
		config:     config,
		baseURL:    baseURL,
		userInfo:   baseURL.User,
		httpClient: &http.Client{Transport: transport, Timeout: requestTimeout},
		log:        log.Sample(&zerolog.BurstSampler{Burst: 1, Period: 5 * time.Second}),
	}
	baseURL.User = nil
	if config.User != "" {
		password, err := credentials.ReadSecret(hint.SchemaRegistryPasswordFile, "schema registry password", config.PasswordFile, config.Password)
		if err != nil {
			return nil, err
		}
		client.userInfo = url.UserPassword(config.User, password)
	}
	if client.userInfo != nil && config.hasToken() {
		return nil, hint.Errorf(hint.SchemaRegistryCredentials, "the schema registry has both a user and a token; remove one")
	}
	request, err := client.newRequest(ctx, nil, "subjects")
	if err != nil {
		return nil, err
	}
	status, _, err := client.sendRequest(request)
	if err != nil {
		return nil, hint.Errorf(hint.SchemaRegistry, "cannot connect to the schema registry (%w)", err)
	}
	// Status 403 is accepted, since reading schemas does not require permission to list subjects.
	if status == http.StatusUnauthorized {
		return nil, client.newStatusError(status)
	}
	return client, nil
}

func (c *client) newStatusError(status int) error {
	cause := errors.New(http.StatusText(status))
	if status == http.StatusForbidden {
		cause = errForbidden
	}
	code := hint.SchemaRegistryCredentials
	if c.config.hasToken() {
		code = hint.SchemaRegistryToken
	}
	return hint.Errorf(code, "the schema registry at %s returned %d %w", c.baseURL, status, cause)
}

// fetchSchema returns a *stages.Fault if the schema does not exist. It retries transient errors until ctx is done.
func (c *client) fetchSchema(ctx context.Context, query url.Values, path ...string) (entry schemaEntry, err error) {
	for delay := minRetryDelay; ; delay = min(2*delay, maxRetryDelay) {
		request, err := c.newRequest(ctx, query, path...)
		if err != nil {
			return entry, err
		}
		status, body, err := c.sendRequest(request)
		switch {
		case err != nil:
		case status == http.StatusOK:
			if json.Unmarshal(body, &entry) != nil {
				return entry, hint.Errorf(hint.SchemaRegistry, "the response of %s is not that of a schema registry", c.baseURL)
			}
			return entry, nil
		case status == http.StatusNotFound && hasNotFoundCode(body):
			return entry, stages.NewFault(stages.ReasonUndecodable, "not found in the schema registry, which must be the producer's").SetHint(hint.SchemaRegistry)
		case status < http.StatusInternalServerError && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout:
			return entry, c.newStatusError(status)
		}
		c.log.Warn().Err(err).Int("status", status).Msg("fetching a schema failed; retrying")
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return entry, ctx.Err()
		}
	}
}

// hasNotFoundCode distinguishes the registry's 404 response, which has an error code such as 40403,
// from that of a proxy or an incorrect URL.
func hasNotFoundCode(body []byte) bool {
	var response struct {
		ErrorCode int `json:"error_code"`
	}
	return json.Unmarshal(body, &response) == nil && response.ErrorCode/100 == http.StatusNotFound
}

func (c *client) newRequest(ctx context.Context, query url.Values, path ...string) (*http.Request, error) {
	requestURL := c.baseURL.JoinPath(path...)
	requestURL.RawQuery = strings.Trim(requestURL.RawQuery+"&"+query.Encode(), "&")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, requestURL.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/vnd.schemaregistry.v1+json, application/json")
	if c.userInfo != nil {
		password, _ := c.userInfo.Password()
		request.SetBasicAuth(c.userInfo.Username(), password)
	}
	if c.config.hasToken() {
		token, err := credentials.ReadSecret(hint.SchemaRegistryToken, "schema registry token", c.config.TokenFile, c.config.Token)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for name, value := range map[string]string{"Target-Sr-Cluster": c.config.Cluster, "Confluent-Identity-Pool-Id": c.config.IdentityPool} {
		if value != "" {
			request.Header.Set(name, value)
		}
	}
	return request, nil
}

func (c *client) sendRequest(request *http.Request) (status int, body []byte, err error) {
	response, err := c.httpClient.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxResponseBytes))
	return response.StatusCode, body, err
}

// Package llm sends chat requests to an OpenAI-compatible endpoint, with bounded concurrency, retries and a disk cache.
//
// Its errors and logs never contain the API key, a request or a response body, because servers quote all three.
//
//	client, err := llm.NewClient(llm.Endpoint{URL: "http://localhost:8080/v1", Model: "my-model"}, cacheDirectory, log)
//	replies, err := client.CompleteRequests(ctx, requests, bar)
package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-retryablehttp"
	"github.com/rs/zerolog"
	"github.com/sashabaranov/go-openai"
	"golang.org/x/sync/errgroup"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/progress"
)

// DefaultConcurrency is the default of Endpoint.Concurrency.
const DefaultConcurrency = 4

const (
	maxRetryCount  = 6
	minRetryDelay  = 250 * time.Millisecond
	maxRetryDelay  = 10 * time.Second
	requestTimeout = 5 * time.Minute
	// maxInitialRejectionCount is the number of rejections, without any reply, that indicates a fault of the endpoint and not of one text.
	maxInitialRejectionCount = 10
)

// An Endpoint is an OpenAI-compatible chat API. Text is sent only if URL is set.
type Endpoint struct {
	// URL is the base URL, such as https://api.openai.com/v1. A URL without a path gets /v1.
	URL   string
	Model string
	// APIKey, if set, is sent as a bearer token.
	APIKey string
	// Concurrency is the maximum number of requests in flight. It defaults to 4.
	Concurrency int
}

// A Request asks for a JSON reply.
type Request struct {
	// Instructions are the system message, and Data is the user message.
	Instructions, Data string
	// Schema is the JSON Schema that constrains the reply.
	Schema json.RawMessage
}

// A Reply is the response to one Request.
type Reply struct {
	Content string
	// IsRejected is set if the endpoint rejected this request but not others, as it does with a text that exceeds its context.
	IsRejected bool
}

// A Client is safe for concurrent use.
type Client struct {
	endpoint Endpoint
	api      *openai.Client
	cache    cache
	log      zerolog.Logger
}

// NewClient validates the endpoint without connecting to it. With an empty cacheDirectory, replies are cached in memory.
func NewClient(endpoint Endpoint, cacheDirectory string, log zerolog.Logger) (*Client, error) {
	baseURL, err := url.Parse(strings.TrimSuffix(strings.TrimRight(endpoint.URL, "/"), "/chat/completions"))
	switch {
	case err != nil || baseURL.Scheme != "http" && baseURL.Scheme != "https" || baseURL.Host == "":
		return nil, hint.Errorf(hint.LLMEndpoint, "the LLM URL is invalid, expected an http or https URL such as http://localhost:8080/v1")
	case baseURL.User != nil || baseURL.RawQuery != "":
		return nil, hint.Errorf(hint.LLMCredentials, "the LLM URL contains credentials or a query; remove them")
	case endpoint.Model == "":
		return nil, hint.Errorf(hint.LLMEndpoint, "the LLM model name is missing")
	}
	baseURL.Path = cmp.Or(baseURL.Path, "/v1")
	endpoint.URL = baseURL.String()

	transport := retryablehttp.NewClient()
	transport.Logger = nil
	transport.HTTPClient.Timeout = requestTimeout
	transport.RetryMax, transport.RetryWaitMin, transport.RetryWaitMax = maxRetryCount, minRetryDelay, maxRetryDelay
	transport.ErrorHandler = retryablehttp.PassthroughErrorHandler
	transport.Backoff = func(minDelay, maxDelay time.Duration, attempt int, response *http.Response) time.Duration {
		delay := retryablehttp.DefaultBackoff(minDelay, maxDelay, attempt, response) // honors Retry-After
		event := log.Warn()
		if response != nil {
			event = event.Int("status", response.StatusCode)
		}
		event.Msgf("an LLM request failed; retrying in %v", delay)
		return delay
	}
	config := openai.DefaultConfig(strings.TrimSpace(endpoint.APIKey))
	config.BaseURL, config.HTTPClient = endpoint.URL, transport.StandardClient()
	return &Client{endpoint: endpoint, api: openai.NewClientWithConfig(config), cache: cache{directory: cacheDirectory, model: endpoint.Model}, log: log}, nil
}

// CompleteRequests returns one reply per request, in order. Each reply is cached on arrival, so a call after an error
// sends only the remaining requests.
func (c *Client) CompleteRequests(ctx context.Context, requests []Request, bar *progress.Bar) ([]Reply, error) {
	replies := make([]Reply, len(requests))
	var pendingIndexes []int
	for i, request := range requests {
		content, isCached := c.cache.loadReply(request)
		replies[i].Content = content
		if !isCached {
			pendingIndexes = append(pendingIndexes, i)
		}
	}
	bar.AddProgress(len(requests) - len(pendingIndexes))
	if pendingIndexes != nil {
		c.log.Info().Msgf("sending %d requests to the LLM at %s; %d more are cached", len(pendingIndexes), c.endpoint.URL, len(requests)-len(pendingIndexes))
	}
	var hasReply atomic.Bool
	var rejectedCount atomic.Int64
	hasReply.Store(len(pendingIndexes) < len(requests))
	group, groupContext := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(max(0, c.endpoint.Concurrency), DefaultConcurrency))
	for _, i := range pendingIndexes {
		group.Go(func() error {
			if groupContext.Err() != nil {
				return groupContext.Err()
			}
			content, status, err := c.sendRequest(groupContext, requests[i])
			switch {
			case err == nil:
				hasReply.Store(true)
				c.cache.storeReply(requests[i], content)
			case !isRejection(status), rejectedCount.Add(1) >= int64(min(maxInitialRejectionCount, len(requests))) && !hasReply.Load():
				return err
			}
			replies[i] = Reply{Content: content, IsRejected: err != nil}
			bar.AddProgress(1)
			return nil
		})
	}
	err := group.Wait()
	return replies, cmp.Or(ctx.Err(), err)
}

// isRejection reports whether a status can be caused by the content of one request.
func isRejection(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity
}

func (c *Client) sendRequest(ctx context.Context, request Request) (content string, status int, err error) {
	chatRequest := openai.ChatCompletionRequest{
		Model:       c.endpoint.Model,
		Temperature: math.SmallestNonzeroFloat32, // the library omits 0
		Messages: []openai.ChatCompletionMessage{
			{Role: openai.ChatMessageRoleSystem, Content: request.Instructions}, {Role: openai.ChatMessageRoleUser, Content: request.Data},
		},
		ResponseFormat: &openai.ChatCompletionResponseFormat{
			Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "reply", Schema: request.Schema, Strict: true},
		},
	}
	if openai.NewReasoningValidator().Validate(chatRequest) != nil {
		chatRequest.Temperature = 0 // reasoning models accept only their default
	}
	response, err := c.api.CreateChatCompletion(ctx, chatRequest)
	if err != nil || len(response.Choices) == 0 {
		status, err = c.describeFailure(err)
		return "", status, err
	}
	return response.Choices[0].Message.Content, http.StatusOK, nil
}

// errorCodePattern matches codes such as model_not_found, which contain no request text.
var errorCodePattern = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,5}$`)

// describeFailure returns the HTTP status of a failed request, or 0, and an error without the response body.
func (c *Client) describeFailure(cause error) (status int, err error) {
	var code string
	if apiErr, ok := errors.AsType[*openai.APIError](cause); ok {
		status = apiErr.HTTPStatusCode
		code = cmp.Or(errorCodePattern.FindString(fmt.Sprint(apiErr.Code)), errorCodePattern.FindString(apiErr.Type))
	} else if requestErr, ok := errors.AsType[*openai.RequestError](cause); ok {
		status = requestErr.HTTPStatusCode
	} else if urlErr, ok := errors.AsType[*url.Error](cause); ok {
		return 0, hint.Errorf(hint.LLMEndpoint, "cannot reach the LLM at %s: %w", c.endpoint.URL, urlErr.Err)
	} else {
		return 0, hint.Errorf(hint.LLMEndpoint, "the response of the LLM at %s is not a chat completion", c.endpoint.URL)
	}
	message := fmt.Sprintf("the LLM at %s returned status %d (%s) for model %q", c.endpoint.URL, status, cmp.Or(code, http.StatusText(status)), c.endpoint.Model)
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return status, hint.Errorf(hint.LLMCredentials, "%s", message)
	case status == http.StatusTooManyRequests:
		return status, hint.Errorf(hint.LLMConcurrency, "%s after %d retries", message, maxRetryCount)
	case isRejection(status):
		message += "; it must support response_format with a JSON Schema"
	}
	return status, hint.Errorf(hint.LLMEndpoint, "%s", message)
}

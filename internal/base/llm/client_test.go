package llm_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/llm"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/llmtest"
)

func newRequests(count int) (requests []llm.Request) {
	for i := range count {
		requests = append(requests, llm.Request{Instructions: "classify", Data: fmt.Sprint("text ", i), Schema: json.RawMessage(`{"type":"object"}`)})
	}
	return requests
}

func completeRequests(t *testing.T, endpoint llm.Endpoint, cacheDirectory string, log zerolog.Logger, requests []llm.Request) ([]llm.Reply, error) {
	t.Helper()
	client, err := llm.NewClient(endpoint, cacheDirectory, log)
	testutil.RequireNoError(t, err)
	return client.CompleteRequests(t.Context(), requests, nil)
}

func echoData(request llmtest.Request, _ http.Header) (int, string) {
	return http.StatusOK, request.GetData()
}

func TestClient_CachesByModelInstructionsAndData(t *testing.T) {
	server, directory := llmtest.StartServer(t, echoData), t.TempDir()
	edited := newRequests(3)
	edited[0].Instructions = "edited"
	for _, step := range []struct {
		model         string
		requests      []llm.Request
		expectedCount int
	}{{"a", newRequests(3), 3}, {"a", newRequests(4), 4}, {"b", newRequests(2), 6}, {"a", edited, 7}} {
		replies, err := completeRequests(t, llm.Endpoint{URL: server.URL, Model: step.model, APIKey: "key\n"}, directory, zerolog.Nop(), step.requests)
		testutil.RequireNoError(t, err)
		for i, reply := range replies {
			testutil.AssertEqual(t, "content", reply.Content, step.requests[i].Data)
		}
		testutil.AssertEqual(t, "request count", len(server.ListRequests()), step.expectedCount)
	}
	testutil.AssertEqual(t, "authorization", server.ListRequests()[0].Authorization, "Bearer key")
}

func TestClient_BoundsConcurrency(t *testing.T) {
	const concurrency = 3
	var activeCount, arrivalCount atomic.Int32
	isSaturated := make(chan struct{})
	server := llmtest.StartServer(t, func(llmtest.Request, http.Header) (int, string) {
		defer activeCount.Add(-1)
		if activeCount.Add(1) > concurrency {
			return http.StatusConflict, ""
		}
		if arrivalCount.Add(1) == concurrency {
			close(isSaturated)
		}
		<-isSaturated
		return http.StatusOK, ""
	})
	_, err := completeRequests(t, llm.Endpoint{URL: server.URL + "/v1/chat/completions", Model: "a", Concurrency: concurrency}, "", zerolog.Nop(), newRequests(30))
	testutil.RequireNoError(t, err)
}

func TestClient_RetriesAfterTheStatedDelay(t *testing.T) {
	var attemptCount atomic.Int32
	server := llmtest.StartServer(t, func(request llmtest.Request, header http.Header) (int, string) {
		if attemptCount.Add(1) > 2 {
			return echoData(request, header)
		}
		header.Set("Retry-After", "0")
		return http.StatusTooManyRequests, request.GetData()
	})
	var log bytes.Buffer
	replies, err := completeRequests(t, llm.Endpoint{URL: server.URL, Model: "a"}, "", zerolog.New(&log).Level(zerolog.WarnLevel), newRequests(1))
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "content", replies[0].Content, "text 0")
	testutil.AssertEqual(t, "log", log.String(), strings.Repeat(`{"level":"warn","status":429,"message":"an LLM request failed; retrying in 0s"}`+"\n", 2))
}

func TestClient_SkipsOneRejectedRequest(t *testing.T) {
	server, directory := llmtest.StartServer(t, func(request llmtest.Request, header http.Header) (int, string) {
		if request.GetData() == "text 0" {
			return http.StatusBadRequest, "too long"
		}
		return echoData(request, header)
	}), t.TempDir()
	for range 2 { // the second call sends only the rejected request
		replies, err := completeRequests(t, llm.Endpoint{URL: server.URL, Model: "a"}, directory, zerolog.Nop(), newRequests(2))
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, "replies", replies, []llm.Reply{{IsRejected: true}, {Content: "text 1"}})
	}
}

func TestClient_StopsAtEndpointErrorsWithoutQuotingTheResponse(t *testing.T) {
	for status, expectedHint := range map[int]hint.Code{400: hint.LLMEndpoint, 401: hint.LLMCredentials, 404: hint.LLMEndpoint, 429: hint.LLMConcurrency} {
		server := llmtest.StartServer(t, func(request llmtest.Request, header http.Header) (int, string) {
			header.Set("Retry-After", "0")
			return status, request.Authorization + request.GetData()
		})
		_, err := completeRequests(t, llm.Endpoint{URL: server.URL, Model: "a", APIKey: "secret", Concurrency: 1}, "", zerolog.Nop(), newRequests(100))
		testutil.AssertErrorContains(t, err, fmt.Sprintf("status %d (test_error)", status))
		testutil.AssertEqual(t, "hint", hint.FindCode(err), expectedHint)
		if strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "text ") || len(server.ListRequests()) > 10 {
			t.Errorf("error %q after %d requests, expected no key, no text and at most 10 requests", err, len(server.ListRequests()))
		}
	}
}

func TestNewClient_RejectsInvalidEndpoints(t *testing.T) {
	for endpoint, expected := range map[llm.Endpoint]string{
		{URL: "localhost:8080", Model: "a"}:                 "expected an http or https URL",
		{URL: "http://user:secret@localhost", Model: "a"}:   "contains credentials",
		{URL: "http://localhost/v1?key=secret", Model: "a"}: "contains credentials",
		{URL: "http://localhost"}:                           "model name is missing",
	} {
		_, err := llm.NewClient(endpoint, "", zerolog.Nop())
		testutil.AssertErrorContains(t, err, expected)
		testutil.AssertEqual(t, "error contains the secret", strings.Contains(err.Error(), "secret"), false)
	}
}

// Package llmtest serves an OpenAI-compatible chat endpoint on loopback, for tests.
package llmtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// A Request is the part of a chat request that tests inspect.
type Request struct {
	Authorization  string
	Model          string
	Messages       []struct{ Role, Content string }
	ResponseFormat struct {
		JSONSchema struct{ Schema json.RawMessage } `json:"json_schema"`
	} `json:"response_format"`
}

// GetData returns the last message.
func (r Request) GetData() string { return r.Messages[len(r.Messages)-1].Content }

// A Server records its requests.
type Server struct {
	URL string

	mutex    sync.Mutex
	requests []Request
}

// StartServer serves until the test ends. respond returns the status and the reply, or for another status than 200 the
// error message. It is called concurrently, and may set response headers.
func StartServer(t *testing.T, respond func(Request, http.Header) (status int, content string)) *Server {
	server := &Server{}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", func(writer http.ResponseWriter, httpRequest *http.Request) {
		request := Request{Authorization: httpRequest.Header.Get("Authorization")}
		if err := json.NewDecoder(httpRequest.Body).Decode(&request); err != nil {
			writer.WriteHeader(http.StatusBadRequest)
			return
		}
		server.mutex.Lock()
		server.requests = append(server.requests, request)
		server.mutex.Unlock()
		status, content := respond(request, writer.Header())
		type object = map[string]any
		body := object{"choices": []object{{"message": object{"role": "assistant", "content": content}}}}
		if status != http.StatusOK {
			body = object{"error": object{"message": content, "type": "test_error"}}
		}
		writer.WriteHeader(status)
		_ = json.NewEncoder(writer).Encode(body)
	})
	httpServer := httptest.NewServer(mux)
	t.Cleanup(httpServer.Close)
	server.URL = httpServer.URL
	return server
}

// ListRequests returns the requests so far, in order of arrival.
func (s *Server) ListRequests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.requests)
}

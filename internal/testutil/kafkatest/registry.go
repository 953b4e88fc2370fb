package kafkatest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

// A Registry is a schema registry stub that follows Confluent's API reference. It requires user "reader" and
// password "s3cret". Schema 1 is {text}; schema 2 is {lang, text} with a nullable text, and references
// another subject for the type of lang.
type Registry struct {
	URL string
	// RemainingFailureCount is the number of subsequent schema requests that fail with status 500.
	RemainingFailureCount atomic.Int32
}

// StartRegistry runs a registry until test cleanup.
func StartRegistry(t testing.TB) *Registry {
	responses := map[string]any{
		"/subjects":      []string{},
		"/schemas/ids/1": map[string]any{"schema": `{"type":"record","name":"Note","fields":[{"name":"text","type":"string"}]}`},
		"/schemas/ids/2": map[string]any{
			"schema":     `{"type":"record","name":"Note","fields":[{"name":"lang","type":"Lang"},{"name":"text","type":["null","string"]}]}`,
			"references": []any{map[string]any{"name": "Lang", "subject": "lang", "version": 1}},
		},
		"/subjects/lang/versions/1": map[string]any{"subject": "lang", "version": 1, "id": 3, "schema": `{"type":"enum","name":"Lang","symbols":["de","en"]}`},
	}
	registry := &Registry{}
	server := httptest.NewServer(http.HandlerFunc(func(writer http.ResponseWriter, request *http.Request) {
		status, response := http.StatusOK, responses[request.URL.Path]
		user, password, _ := request.BasicAuth()
		switch {
		case user != "reader" || password != "s3cret":
			status, response = http.StatusUnauthorized, map[string]any{"error_code": 401}
		case request.URL.Path != "/subjects" && registry.RemainingFailureCount.Add(-1) >= 0:
			status, response = http.StatusInternalServerError, map[string]any{"error_code": 50001}
		case response == nil:
			status, response = http.StatusNotFound, map[string]any{"error_code": 40403}
		}
		writer.WriteHeader(status)
		_ = json.NewEncoder(writer).Encode(response)
	}))
	t.Cleanup(server.Close)
	registry.URL = server.URL
	return registry
}

// ListMixedAvroValues returns values encoded manually from the Avro specification. Only the first ("refund") and the
// last ("down", in English) can be labeled.
func ListMixedAvroValues() []string {
	return []string{
		"\x00\x00\x00\x00\x01\x0crefund",
		`{"text":"refund"}`,
		"\x00\x00\x01",
		"\x00\x00\x00\x00\x09\x0crefund", // an unknown schema
		"\x00\x00\x00\x00\x01\x0cref",    // truncated
		"\x00\x00\x00\x00\x02\x02\x00",   // a null text
		"\x00\x00\x00\x00\x02\x02\x02\x08down",
	}
}

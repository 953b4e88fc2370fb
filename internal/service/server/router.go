package server

import (
	"net/http"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/service/monitor"
)

// NewRouter returns the handler of all paths in openapi.yaml. getModel returns the model of acquireChain's current chain.
func NewRouter(getModel func() *model.Model, acquireChain ChainSource, metrics *monitor.Monitor, hints hint.Table, limits Limits) (http.Handler, error) {
	openAPIHandler, err := newOpenAPIHandler(getModel().Task.Output.MergeInto)
	if err != nil {
		return nil, err
	}
	router := metrics.NewRouter()
	router.Handle("POST /v1/label", NewLabelHandler(acquireChain, metrics, hints, limits))
	router.Handle("GET /v1/model", newModelHandler(getModel))
	router.Handle("GET /openapi.json", openAPIHandler)
	return router, nil
}

// writeJSON appends a line feed to body, and sends it.
func writeJSON(writer http.ResponseWriter, status int, body []byte) {
	writer.Header().Set("Content-Type", "application/json")
	writer.Header().Set("X-Content-Type-Options", "nosniff")
	writer.WriteHeader(status)
	_, _ = writer.Write(append(body, '\n')) // fails only if the connection is closed
}

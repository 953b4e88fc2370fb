package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/service/monitor"
	"github.com/weakstream/weakstream/stages"
)

// Limits bound the resource use of requests. All fields must be positive.
type Limits struct {
	MaxBodyBytes, MaxRecordCount int
	// MaxRequestCount limits the concurrent requests, which all use one worker pool.
	MaxRequestCount, WorkerCount int
	Timeout                      time.Duration
}

// A ChainSource returns the current chain, and the function to call when the chain is no longer in use.
type ChainSource func() (chain []stages.Stage, releaseChain func())

type labelHandler struct {
	acquireChain              ChainSource
	monitor                   *monitor.Monitor
	hints                     hint.Table
	limits                    Limits
	requestSlots, workerSlots *semaphore.Weighted
}

// NewLabelHandler returns the handler of POST /v1/label, which accepts one record or an array of them. It calls
// acquireChain once for each request, so that all of its records are labeled by one model.
func NewLabelHandler(acquireChain ChainSource, metrics *monitor.Monitor, hints hint.Table, limits Limits) http.Handler {
	return &labelHandler{
		acquireChain: acquireChain, monitor: metrics, hints: hints, limits: limits,
		requestSlots: semaphore.NewWeighted(int64(limits.MaxRequestCount)), workerSlots: semaphore.NewWeighted(int64(limits.WorkerCount)),
	}
}

// An errorBody is the body of an error response, and the array element of a record with a fault.
type errorBody struct {
	Error  string `json:"error"`
	Reason string `json:"reason,omitempty"`
	Stage  string `json:"stage,omitempty"`
}

func (b errorBody) encodeJSON() []byte {
	// Marshal cannot fail on strings once invalid UTF-8 is allowed; it is replaced with U+FFFD.
	body, _ := json.Marshal(b, jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))
	return body
}

func (h *labelHandler) newErrorResponse(status int, code hint.Code, format string, args ...any) (int, []byte) {
	return status, errorBody{Error: h.hints.AppendHint(fmt.Sprintf(format, args...), code)}.encodeJSON()
}

func (h *labelHandler) ServeHTTP(writer http.ResponseWriter, request *http.Request) {
	var status int
	var body []byte
	if h.requestSlots.TryAcquire(1) {
		defer h.requestSlots.Release(1)
		status, body = h.handleRequest(writer, request)
	} else {
		status, body = h.newErrorResponse(http.StatusTooManyRequests, hint.MaxRequests,
			"the limit of %d concurrent requests is reached; retry later", h.limits.MaxRequestCount)
		writer.Header().Set("Retry-After", "1")
	}
	h.monitor.ObserveResponse(status)
	writeJSON(writer, status, body)
}

func (h *labelHandler) handleRequest(writer http.ResponseWriter, request *http.Request) (int, []byte) {
	var body []byte
	var err error
	if request.ContentLength <= int64(h.limits.MaxBodyBytes) {
		body, err = io.ReadAll(http.MaxBytesReader(writer, request.Body, int64(h.limits.MaxBodyBytes)))
	}
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge || request.ContentLength > int64(h.limits.MaxBodyBytes) {
		return h.newErrorResponse(http.StatusRequestEntityTooLarge, hint.MaxBodyBytes,
			"the body exceeds the limit of %d bytes; send fewer records", h.limits.MaxBodyBytes)
	}
	if err != nil {
		return h.newErrorResponse(http.StatusRequestTimeout, hint.None, "the complete body was not received within %v", h.limits.Timeout)
	}

	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	values := [][]byte{body}
	isArray := bytes.HasPrefix(body, []byte("["))
	if isArray {
		if values, err = splitArray(body, h.limits.MaxRecordCount+1); err != nil {
			return h.newErrorResponse(http.StatusBadRequest, hint.None, `the body is not valid JSON; send a record such as {"text": "..."}, or an array of them`)
		}
	}
	if len(values) > h.limits.MaxRecordCount {
		return h.newErrorResponse(http.StatusRequestEntityTooLarge, hint.MaxRequestRecords,
			"the array exceeds the limit of %d records; send fewer records", h.limits.MaxRecordCount)
	}
	records := make([]*stages.Record, len(values))
	for i, value := range values {
		records[i] = &stages.Record{Value: value, Origin: stages.Origin{Offset: int64(i + 1)}}
	}
	err = h.labelRecords(request.Context(), records)
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return h.newErrorResponse(http.StatusServiceUnavailable, hint.RequestTimeout,
			"the records were not labeled within %v; send fewer records", h.limits.Timeout)
	case err != nil:
		return h.newErrorResponse(http.StatusInternalServerError, hint.None, "%v", err)
	case isArray:
		for i, record := range records {
			values[i] = h.getOutput(record)
		}
		return http.StatusOK, slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]"))
	case records[0].Fault == nil:
		return http.StatusOK, h.getOutput(records[0])
	}
	statusByReason := map[string]int{stages.ReasonUndecodable: http.StatusBadRequest, stages.ReasonTooLarge: http.StatusRequestEntityTooLarge}
	return cmp.Or(statusByReason[records[0].Fault.Reason], http.StatusUnprocessableEntity), h.getOutput(records[0])
}

// splitArray returns the elements of a JSON array. It stops reading after maxCount elements.
func splitArray(array []byte, maxCount int) (values [][]byte, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(array), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if _, err := decoder.ReadToken(); err != nil {
		return nil, err
	}
	for decoder.PeekKind() != ']' {
		value, err := decoder.ReadValue()
		values = append(values, slices.Clone(value))
		if err != nil || len(values) == maxCount {
			return values, err
		}
	}
	if _, err := decoder.ReadToken(); err != nil || decoder.InputOffset() < int64(len(array)) {
		return nil, cmp.Or(err, errors.New("unexpected data after the array"))
	}
	return values, nil
}

func (h *labelHandler) getOutput(record *stages.Record) []byte {
	if record.Fault != nil {
		return errorBody{Error: h.hints.FormatError(record.Fault), Reason: record.Fault.Reason, Stage: record.Fault.Stage}.encodeJSON()
	}
	if record.Kind == stages.Filtered {
		return []byte(`{"status":"filtered"}`)
	}
	return record.Output
}

// labelRecords acquires a worker per batch, so that a long array cannot starve a short request.
func (h *labelHandler) labelRecords(ctx context.Context, records []*stages.Record) error {
	const batchSize = 16
	ctx, cancel := context.WithTimeout(ctx, h.limits.Timeout)
	defer cancel()
	chain, releaseChain := h.acquireChain()
	defer releaseChain()
	var batches errgroup.Group
	var err error
	for batch := range slices.Chunk(records, batchSize) {
		if err = h.workerSlots.Acquire(ctx, 1); err != nil {
			break
		}
		processBatch := func() error {
			defer h.workerSlots.Release(1)
			return stages.ApplyChain(ctx, chain, batch...)
		}
		if len(records) <= batchSize {
			err = processBatch()
		} else {
			batches.Go(processBatch)
		}
	}
	if err = cmp.Or(batches.Wait(), err); err == nil {
		h.monitor.ObserveDelivery(records)
	}
	return err
}

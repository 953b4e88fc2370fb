package server

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/service/monitor"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

var (
	testLimits = Limits{MaxBodyBytes: 1024, MaxRecordCount: 40, MaxRequestCount: 1, WorkerCount: 2, Timeout: time.Minute}
	testHints  = hint.Table{hint.MaxBodyBytes: "BODY", hint.MaxRequestRecords: "RECORDS", hint.MaxRequests: "REQUESTS", hint.RequestTimeout: "TIMEOUT"}
)

func newHandler(t *testing.T, limits Limits, extraStages ...stages.Stage) http.Handler {
	t.Helper()
	config := modeltest.NewMajorityModel(t, modeltest.ClassTask).GetOutputChainConfig()
	config.Decoding.MaxRecordBytes = 100
	chain := append(stages.BuildChain(config), extraStages...)
	return NewLabelHandler(func() ([]stages.Stage, func()) { return chain, func() {} }, monitor.NewMonitor(monitor.Options{}), testHints, limits)
}

func assertResponse(t *testing.T, handler http.Handler, body io.Reader, expectedStatus int, expectedPart string) *httptest.ResponseRecorder {
	t.Helper()
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/label", body))
	if response.Code != expectedStatus || response.Header().Get("Content-Type") != "application/json" {
		t.Errorf("response = %d %v %s, expected status %d and JSON", response.Code, response.Header(), response.Body, expectedStatus)
	}
	testutil.AssertContains(t, response.Body.String(), expectedPart)
	return response
}

func TestLabelHandler_MergesResultsAndMarksFilteredRecords(t *testing.T) {
	labelModel := modeltest.NewMajorityModel(t, modeltest.ClassTask+"input: {where: fields.op != 'd'}\noutput: {merge_into: weak}")
	chain := stages.BuildChain(labelModel.GetOutputChainConfig())
	handler := NewLabelHandler(func() ([]stages.Stage, func()) { return chain, func() {} }, monitor.NewMonitor(monitor.Options{}), testHints, testLimits)
	assertResponse(t, handler, strings.NewReader(`{"op":"d"}`), http.StatusOK, `{"status":"filtered"}`)
	assertResponse(t, handler, strings.NewReader(`[{"op":"d"},{"text":"down"}]`), http.StatusOK,
		`[{"status":"filtered"},{"text":"down","weak":{"id":"2","text":"down","label":"outage",`)
}

func TestLabelHandler_MapsInvalidRequestsToStatuses(t *testing.T) {
	handler := newHandler(t, testLimits)
	for body, expected := range map[string]struct {
		status int
		part   string
	}{
		`[]`:                                    {http.StatusOK, `[]`},
		"\ufeff " + `[{"text":"down"}]`:         {http.StatusOK, `"label":"outage"`},
		`[{"text":"down"},{"data":1},7]`:        {http.StatusOK, `},{"error":"`},
		`{"data":1}`:                            {http.StatusUnprocessableEntity, `"reason":"no_text","stage":"decode"}`},
		`{"text":`:                              {http.StatusBadRequest, `"reason":"undecodable"`},
		`[{"text":"a"}`:                         {http.StatusBadRequest, "not valid JSON"},
		`[{"text":"a"}] x`:                      {http.StatusBadRequest, "not valid JSON"},
		"[" + strings.Repeat("{},", 40) + "{}]": {http.StatusRequestEntityTooLarge, `; RECORDS"}`},
		`{"text":"` + strings.Repeat("a", 200) + `"}`:  {http.StatusRequestEntityTooLarge, `"reason":"too_large"`},
		`{"text":"` + strings.Repeat("a", 2000) + `"}`: {http.StatusRequestEntityTooLarge, `; BODY"}`},
	} {
		assertResponse(t, handler, strings.NewReader(body), expected.status, expected.part)
	}
	bodyOfUnknownLength := io.MultiReader(strings.NewReader(strings.Repeat(" ", 2000)))
	assertResponse(t, handler, bodyOfUnknownLength, http.StatusRequestEntityTooLarge, "; BODY")
	assertResponse(t, handler, iotest.ErrReader(io.ErrUnexpectedEOF), http.StatusRequestTimeout, "not received")
}

func TestLabelHandler_PreservesOrderAcrossBatches(t *testing.T) {
	records := make([]string, testLimits.MaxRecordCount)
	for i := range records {
		records[i] = fmt.Sprintf(`{"text":"down %d"}`, i)
	}
	response := assertResponse(t, newHandler(t, testLimits), strings.NewReader("["+strings.Join(records, ",")+"]"), http.StatusOK, "outage")
	var results []map[string]any
	testutil.RequireNoError(t, json.Unmarshal(response.Body.Bytes(), &results))
	for i := range records {
		if expected := fmt.Sprint("down ", i); results[i]["text"] != expected {
			t.Errorf("result %d = %v, expected the text %q", i, results[i], expected)
		}
	}
}

func TestLabelHandler_ReportsTimeoutAndStageFailure(t *testing.T) {
	limits := testLimits
	limits.Timeout = time.Millisecond
	blockingStage := stages.Stage{ProcessBatch: func(ctx context.Context, _ []*stages.Record) error {
		<-ctx.Done()
		return ctx.Err()
	}}
	assertResponse(t, newHandler(t, limits, blockingStage), strings.NewReader(`{"text":"a"}`), http.StatusServiceUnavailable, "; TIMEOUT")

	failingStage := stages.Stage{ProcessBatch: func(context.Context, []*stages.Record) error { return errors.New("<invalid \xff>") }}
	response := assertResponse(t, newHandler(t, testLimits, failingStage), strings.NewReader(`{"text":"a"}`), http.StatusInternalServerError, `\u003cinvalid`)
	testutil.RequireNoError(t, json.Unmarshal(response.Body.Bytes(), new(errorBody)))
}

func TestServe_LimitsConcurrencyAndCompletesRequestsInFlight(t *testing.T) {
	listener, err := OpenListener(t.Context(), "127.0.0.1:0")
	testutil.RequireNoError(t, err)
	address := listener.Addr().String()
	if _, err := OpenListener(t.Context(), address); hint.FindCode(err) != hint.ListenAddress {
		t.Errorf("error for an address that is already bound = %v, expected the hint ListenAddress", err)
	}
	handler := newHandler(t, testLimits)
	ctx, stopServer := context.WithCancel(t.Context())
	defer stopServer()
	serveErrors := make(chan error, 1)
	go func() { serveErrors <- ServeRequests(ctx, listener, handler, time.Minute, zerolog.Nop()) }()

	connection, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	testutil.RequireNoError(t, err)
	defer connection.Close()
	_, err = io.WriteString(connection, "POST /v1/label HTTP/1.1\r\nHost: test\r\nContent-Length: 15\r\nExpect: 100-continue\r\n\r\n")
	testutil.RequireNoError(t, err)
	_, err = io.ReadFull(connection, make([]byte, len("HTTP/1.1 100 Continue\r\n\r\n"))) // sent after the request slot is acquired
	testutil.RequireNoError(t, err)
	rejection := assertResponse(t, handler, strings.NewReader(`{"text":"a"}`), http.StatusTooManyRequests, "; REQUESTS")
	testutil.AssertContains(t, rejection.Header().Get("Retry-After"), "1")

	stopServer()
	_, err = io.WriteString(connection, `{"text":"down"}`)
	testutil.RequireNoError(t, err)
	response, _ := io.ReadAll(connection)
	testutil.AssertContains(t, string(response), "200 OK", `"label":"outage"`)
	testutil.RequireNoError(t, <-serveErrors)
}

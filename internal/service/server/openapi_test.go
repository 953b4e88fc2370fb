package server

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/service/monitor"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// A validatedAPI checks each response of a router against the document that the router serves.
type validatedAPI struct {
	t        *testing.T
	router   http.Handler
	document *openapi3.T
}

func newValidatedAPI(t *testing.T, taskText string, limits Limits, extraStages ...stages.Stage) validatedAPI {
	labelModel := modeltest.NewMajorityModel(t, taskText)
	chain := append(stages.BuildChain(labelModel.GetOutputChainConfig()), extraStages...)
	metrics := monitor.NewMonitor(monitor.Options{})
	router, err := NewRouter(func() *model.Model { return labelModel }, func() ([]stages.Stage, func()) { return chain, func() {} }, metrics, testHints, limits)
	testutil.RequireNoError(t, err)
	response := httptest.NewRecorder()
	router.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/openapi.json", nil))
	document, err := openapi3.NewLoader().LoadFromData(response.Body.Bytes())
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, document.Validate(t.Context()))
	for _, schema := range document.Components.Schemas {
		forbidUndocumentedProperties(schema.Value)
	}
	return validatedAPI{t, router, document}
}

// forbidUndocumentedProperties closes the object schemas, which the document leaves open for later versions.
func forbidUndocumentedProperties(schema *openapi3.Schema) {
	if len(schema.Properties) > 0 && schema.AdditionalProperties.Has == nil {
		schema.AdditionalProperties.Has = new(false)
	}
	for _, property := range schema.Properties {
		forbidUndocumentedProperties(property.Value)
	}
}

func (a validatedAPI) validateResponse(request *http.Request, response *httptest.ResponseRecorder, body string) error {
	item := a.document.Paths.Find(request.URL.Path)
	route := &routers.Route{Spec: a.document, Path: request.URL.Path, PathItem: item, Method: request.Method, Operation: item.GetOperation(request.Method)}
	return openapi3filter.ValidateResponse(a.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
		Status:                 response.Code, Header: response.Header(), Body: io.NopCloser(strings.NewReader(body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
}

func (a validatedAPI) sendRequest(method, path string, body io.Reader) *httptest.ResponseRecorder {
	a.t.Helper()
	request, response := httptest.NewRequestWithContext(a.t.Context(), method, path, body), httptest.NewRecorder()
	a.router.ServeHTTP(response, request)
	if err := a.validateResponse(request, response, response.Body.String()); err != nil {
		a.t.Errorf("%s %s: response %d %s: %v", method, path, response.Code, response.Body, err)
	}
	return response
}

func TestOpenAPI_DescribesResultsOfEachKindOfTask(t *testing.T) {
	for _, taskText := range []string{
		modeltest.SmallTask + "name: support\noutput: {marginals: true, fields: [op], offsets: bytes}",
		modeltest.SmallTask + "input: {unit: sentence}\noutput: {text: false}",
		modeltest.SmallTask + "input: {where: fields.op != 'd'}\noutput: {merge_into: weak, redact: [PLACE]}",
		modeltest.HierarchyTask + "input: {where: fields.op != 'd'}",
		modeltest.MultiLabelTask,
	} {
		api := newValidatedAPI(t, taskText, testLimits)
		const record = `{"op":"c","text":"Refund twice in Reno. Hello."}`
		for _, body := range []string{record, `{"op":"d","text":"a"}`, `[` + record + `,{"op":"c","text":"a"},{"op":"d"},7]`} {
			testutil.AssertEqual(t, "status", api.sendRequest(http.MethodPost, "/v1/label", strings.NewReader(body)).Code, http.StatusOK)
		}
		api.sendRequest(http.MethodGet, "/v1/model", nil)

		response := api.sendRequest(http.MethodPost, "/v1/label", strings.NewReader(record))
		undocumentedBody := strings.Replace(response.Body.String(), `"model":`, `"extra":1,"model":`, 1)
		if api.validateResponse(httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/label", nil), response, undocumentedBody) == nil {
			t.Errorf("%s is valid, expected an error for the undocumented property", undocumentedBody)
		}
	}
}

func TestOpenAPI_DescribesEachPathAndStatus(t *testing.T) {
	api := newValidatedAPI(t, modeltest.ClassTask, testLimits)
	for path, item := range api.document.Paths.Map() {
		if item.Get != nil {
			api.sendRequest(http.MethodGet, path, nil)
		}
	}
	var statuses []string
	postBody := func(api validatedAPI, body io.Reader) {
		statuses = append(statuses, strconv.Itoa(api.sendRequest(http.MethodPost, "/v1/label", body).Code))
	}
	for _, body := range []string{"[]", "{", "{}", strings.Repeat(" ", 2000)} {
		postBody(api, strings.NewReader(body))
	}
	postBody(api, iotest.ErrReader(io.ErrUnexpectedEOF))
	postBody(newValidatedAPI(t, modeltest.ClassTask, Limits{}), nil) // no request slots
	for _, err := range []error{context.DeadlineExceeded, errors.New("failure")} {
		failingStage := stages.Stage{ProcessBatch: func(context.Context, []*stages.Record) error { return err }}
		postBody(newValidatedAPI(t, modeltest.ClassTask, testLimits, failingStage), strings.NewReader(`{"text":"a"}`))
	}
	slices.Sort(statuses)
	testutil.AssertEqual(t, "statuses", statuses, slices.Sorted(maps.Keys(api.document.Paths.Find("/v1/label").Post.Responses.Map())))
}

func TestModelHandler_DescribesLabelsAndFields(t *testing.T) {
	api := newValidatedAPI(t, modeltest.MultiLabelTask+"name: support\ninput: {text: [subject, body]}", testLimits)
	testutil.AssertContains(t, api.sendRequest(http.MethodGet, "/v1/model", nil).Body.String(),
		`{"id":"test","name":"support","classes":["refund","invoice","outage"],"parents":{"billing":["refund","invoice"]`,
		`"multi_label":true,"entities":[],"lfs":["bill","down","lost","money","twice"]`, `"input":{"text":["subject","body"],"id":"id"},"output":{"offsets":"chars"}}`)
}

package studio

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
)

const taskText = `# a comment
classes: [a, b]
entities: [CITY]
model: {encoder: none}
lfs:
  - {name: apple, label: a, keywords: [apple]}   # irregular spacing
  - {name: bean, label: b, keywords: [bean]}
  - {name: cities, label: CITY, keywords: [Oslo]}
`

const baseURL = "http://127.0.0.1:8765"

type object = map[string]any

// A testClient calls a studio's handler in process.
type testClient struct {
	t       *testing.T
	handler http.Handler
}

// newTestClient creates a studio on four records, in a temporary working directory.
func newTestClient(t *testing.T) testClient {
	t.Chdir(t.TempDir())
	c := authoringtest.LoadCorpus(t, taskText, authoringtest.EncodeTexts(t, "🎉 apple in Oslo", "apple bean", "plum", "bean"))
	paths := Paths{Task: testutil.WriteFile(t, ".", "task.yaml", taskText), Gold: "gold.jsonl", Model: "studio.model"}
	studio, err := NewStudio(t.Context(), authoringtest.Resources, c, paths)
	testutil.RequireNoError(t, err)
	studio.Hints = hint.Table{hint.GoldFile: "the gold file hint"}
	return testClient{t, studio.NewHandler(t.Context())}
}

func (c testClient) sendRequest(expectedStatus int, request *http.Request) *httptest.ResponseRecorder {
	c.t.Helper()
	response := httptest.NewRecorder()
	c.handler.ServeHTTP(response, request)
	if response.Code != expectedStatus {
		c.t.Fatalf("%s returned status %d, expected %d: %s", request.URL, response.Code, expectedStatus, response.Body)
	}
	return response
}

func newAPIRequest(endpoint, body string) *http.Request {
	return httptest.NewRequest(http.MethodPost, baseURL+"/api/"+endpoint, strings.NewReader(body))
}

// callAPI checks the response status, and returns the response body.
func (c testClient) callAPI(expectedStatus int, endpoint string, body object) string {
	c.t.Helper()
	return c.sendRequest(expectedStatus, newAPIRequest(endpoint, authoringtest.EncodeJSON(c.t, body))).Body.String()
}

func (c testClient) countRecords(request object) int {
	c.t.Helper()
	return authoringtest.DecodeJSON[struct{ Total int }](c.t, c.callAPI(http.StatusOK, "records", request)).Total
}

func TestHandler_RejectsOtherHostsAndOrigins(t *testing.T) {
	client := newTestClient(t)
	for _, header := range []struct{ name, value string }{
		{"Host", "other.test"}, {"Host", "localhost.other.test"},
		{"Origin", "http://other.test"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "cross-site"},
	} {
		request := newAPIRequest("save", authoringtest.EncodeJSON(t, object{"text": "overwritten", "base": taskText}))
		request.Header.Set(header.name, header.value)
		request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
		client.sendRequest(http.StatusForbidden, request)
	}
	testutil.AssertEqual(t, "task file", testutil.ReadFile(t, "task.yaml"), taskText)
	request := newAPIRequest("open", "{}")
	request.Header.Set("Origin", baseURL)
	client.sendRequest(http.StatusOK, request)
}

func TestHandler_ServesPageFiles(t *testing.T) {
	client := newTestClient(t)
	for path, contentType := range map[string]string{"/": "text/html", "/report.css": "text/css", "/page/studio.js": "javascript"} {
		header := client.sendRequest(http.StatusOK, httptest.NewRequest(http.MethodGet, baseURL+path, nil)).Header()
		testutil.AssertContains(t, header.Get("Content-Type"), contentType)
		testutil.AssertContains(t, header.Get("Content-Security-Policy"), "default-src 'self'")
	}
}

func TestHandler_AcceptsUnpairedSurrogateButNotMalformedJSON(t *testing.T) {
	client := newTestClient(t)
	client.sendRequest(http.StatusOK, newAPIRequest("records", `{"filter":"all","search":"\ud83c"}`))
	client.sendRequest(http.StatusBadRequest, newAPIRequest("records", `{"filter":`))
}

func TestStudio_SavesVerbatimAndPreservesExternalEdit(t *testing.T) {
	client := newTestClient(t)
	client.callAPI(http.StatusOK, "save", object{"text": taskText + "# more\n", "base": taskText})
	testutil.AssertEqual(t, "task file", testutil.ReadFile(t, "task.yaml"), taskText+"# more\n")
	testutil.WriteFile(t, ".", "task.yaml", "# external edit\n")
	client.callAPI(http.StatusConflict, "save", object{"text": taskText, "base": taskText + "# more\n"})
	testutil.AssertEqual(t, "task file", testutil.ReadFile(t, "task.yaml"), "# external edit\n")
	entries, err := os.ReadDir(".")
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "file count, including temporary files", len(entries), 1)
}

func TestStudio_FiltersRecords(t *testing.T) {
	client := newTestClient(t)
	testutil.AssertEqual(t, "conflict count", client.countRecords(object{"filter": "conflict"}), 1)
	testutil.AssertEqual(t, "no-vote count", client.countRecords(object{"filter": "no-vote"}), 1)
	testutil.AssertEqual(t, "LF count", client.countRecords(object{"filter": "all", "lf": "bean"}), 2)
	testutil.AssertEqual(t, "search count", client.countRecords(object{"filter": "all", "lf": "apple", "search": "OSLO"}), 1)
	testutil.AssertContains(t, client.callAPI(http.StatusOK, "records", object{"filter": "low-confidence", "limit": 1}), `"text":"apple bean"`)
	// The emoji is two UTF-16 code units.
	testutil.AssertContains(t, client.callAPI(http.StatusOK, "records", object{"filter": "all", "limit": 1}), `{"start":3,"end":8,"label":"a","lf":"apple"}`)
	testutil.AssertContains(t, client.callAPI(http.StatusOK, "records", object{"filter": "no-vote", "limit": 1}), `"matches":[],"spans":[],"gold":null`)
	client.callAPI(http.StatusBadRequest, "records", object{"filter": "unknown"})
}

func TestStudio_UsesLastValidDraft(t *testing.T) {
	client := newTestClient(t)
	view := client.callAPI(http.StatusOK, "edit", object{"text": strings.Replace(taskText, "[apple]", "[apple, plum]", 1)})
	testutil.AssertContains(t, view, `"classes":["a","b"]`, `"bean":7`, `"labels":"majority vote"`, `"summary":`, `"table":`, `"plots":`, `"warnings":[]`)
	testutil.AssertContains(t, client.callAPI(http.StatusBadRequest, "edit", object{"text": strings.Replace(taskText, "label: b", "label: c", 1)}), `"line":7`)
	testutil.AssertEqual(t, "no-vote count after the edit", client.countRecords(object{"filter": "no-vote"}), 0)
	client.callAPI(http.StatusOK, "edit", object{"text": "input: {text: absent}\n" + taskText})
	testutil.AssertEqual(t, "record count with a missing text field", client.countRecords(object{"filter": "review"}), 0)
	client.callAPI(http.StatusOK, "edit", object{"text": taskText})
	testutil.AssertEqual(t, "record count with the original task", client.countRecords(object{"filter": "all"}), 4)
	testutil.AssertContains(t, client.callAPI(http.StatusOK, "explain", object{"index": 3}), `{"label":"b","against":"a"`, `"tokens":[`)
	client.callAPI(http.StatusBadRequest, "explain", object{"index": 4})
}

func TestStudio_AnnotationRewritesOneGoldLine(t *testing.T) {
	client := newTestClient(t)
	const externalLine = `{"text": "bean",  "label": "b", "note": 1790000000000000001}`
	testutil.WriteFile(t, ".", "gold.jsonl", externalLine)
	testutil.AssertContains(t, client.callAPI(http.StatusOK, "mark", object{"index": 2, "label": "b", "spans": []object{}}), `"gold":{"label":"b","spans":[]}`)
	testutil.AssertContains(t, client.callAPI(http.StatusOK, "mark", object{"index": 0, "label": "b"}), `"gold":{"label":"b"}`, `"marked":3`)
	span := object{"start": 13, "end": 15, "label": "CITY"}
	testutil.AssertContains(t, client.callAPI(http.StatusOK, "mark", object{"index": 0, "label": "a", "spans": []object{span}}),
		`"gold":{"label":"a","spans":[{"start":12,"end":16,"label":"CITY"}]}`)
	client.callAPI(http.StatusOK, "mark", object{"index": 2, "label": "", "spans": nil})
	client.callAPI(http.StatusBadRequest, "mark", object{"index": 1, "label": "c"})
	client.callAPI(http.StatusBadRequest, "mark", object{"index": 0, "spans": []object{span, span}})
	client.callAPI(http.StatusBadRequest, "mark", object{"index": 0, "spans": []object{{"start": 3, "end": 8, "label": "FRUIT"}}})
	// The span is expanded to its token, and converted from UTF-16 to code points.
	testutil.AssertEqual(t, "gold file", testutil.ReadFile(t, "gold.jsonl"),
		externalLine+"\n"+`{"text":"🎉 apple in Oslo","label":"a","spans":[{"start":11,"end":15,"label":"CITY"}]}`+"\n")
	testutil.AssertEqual(t, "gold record count", client.countRecords(object{"filter": "gold"}), 2)
	testutil.AssertContains(t, client.callAPI(http.StatusOK, "fit", object{"text": taskText}), `"gold_rows":2`, `"notes":[`)
	_, err := authoringtest.Resources.LoadModel(t.Context(), "studio.model")
	testutil.RequireNoError(t, err)
}

func TestStudio_ReportsUndecodableGoldWithHint(t *testing.T) {
	client := newTestClient(t)
	testutil.WriteFile(t, ".", "gold.jsonl", "text,label\n")
	testutil.AssertContains(t, client.callAPI(http.StatusBadRequest, "mark", object{"index": 2, "label": "b"}), "gold.jsonl, line 1", "; the gold file hint")
}

func TestStudio_SuggestsAndAcceptsWithoutWritingFiles(t *testing.T) {
	client := newTestClient(t)
	testutil.AssertContains(t, client.callAPI(http.StatusOK, "suggest", object{"text": taskText}), `"suggestions":[]`, `"labels":"model `)
	response := client.callAPI(http.StatusOK, "accept", object{"text": taskText, "suggestion": object{"label": "a", "kind": "keyword", "keyword": "plum"}})
	testutil.AssertEqual(t, "response", authoringtest.DecodeJSON[acceptResponse](t, response),
		acceptResponse{taskText + "  - {name: a_plum, label: a, keywords: [plum]}\n", 9})
	testutil.AssertEqual(t, "task file", testutil.ReadFile(t, "task.yaml"), taskText)
	_, err := os.Stat("studio.model")
	testutil.AssertEqual(t, "absence of the model file", os.IsNotExist(err), true)
}

package cli_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func (d *daemon) postRecords(body string) (int, string) {
	d.t.Helper()
	return d.sendRequest(http.MethodPost, "/v1/label", strings.NewReader(body))
}

func TestServe_MatchesLabelCommand(t *testing.T) {
	model := fitModel(t, extendExampleTask(t, ""), readFile(t, exampleTicketsPath))
	records := strings.Split(readFile(t, exampleTestPath), "\n")[:100]
	expected := strings.Split(runCommand(t, strings.Join(records, "\n"), "label", "--model", model).requireExitCode(t, 0).stdout, "\n")
	server := startDaemon(t, "serve", "--model", model, "--listen", "127.0.0.1:0")
	if status, actual := server.postRecords(records[0]); status != http.StatusOK || actual != expected[0]+"\n" {
		t.Errorf("status is %d and body is %s, expected 200 and the output of the label command", status, actual)
	}
	if _, actual := server.postRecords("[" + strings.Join(records, ",\n") + "]"); actual != "["+strings.Join(expected[:100], ",")+"]\n" {
		t.Errorf("the response to an array is %s, expected the outputs of the label command", actual)
	}
	server.waitForResponse("/metrics", http.StatusOK, `^weakstream_records_total{outcome="labeled"} 101$`)
	server.stopDaemon().requireExitCode(t, 0)
}

func TestServe_RejectsInvalidRequests(t *testing.T) {
	server := startDaemon(t, "serve", "--model", fitModel(t, smallTask, smallRecords), "--listen", "127.0.0.1:0", "--max-records", "3", "--max-body-bytes", "1KiB")
	for _, testCase := range []struct {
		body     string
		status   int
		expected string
	}{
		{`[]`, 200, `[]`},
		{`[{"text":"down"},{"data":1},7]`, 200, `},{"error":"the record has no field \"text\"`},
		{`{"data":1}`, 422, `"reason":"no_text"`},
		{`{"text":`, 400, "not valid JSON"},
		{`[{"text":"a"}`, 400, "not valid JSON"},
		{`[{"text":"a"}] x`, 400, "not valid JSON"},
		{`[{},{},{},{}]`, 413, "--max-records"},
		{`{"text":"` + strings.Repeat("a", 2000) + `"}`, 413, "--max-body-bytes"},
	} {
		if status, body := server.postRecords(testCase.body); status != testCase.status || !strings.Contains(body, testCase.expected) {
			t.Errorf("request %.40s: status is %d and body is %s, expected %d and %q", testCase.body, status, body, testCase.status, testCase.expected)
		}
	}
	if status, _ := server.sendRequest(http.MethodPost, "/v1/label", io.MultiReader(strings.NewReader(strings.Repeat(" ", 2000)))); status != 413 {
		t.Errorf("status for an oversized body without Content-Length is %d, expected 413", status)
	}
}

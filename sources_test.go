package weakstream_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weakstream/weakstream"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/llmtest"
)

func TestFit_CallsTheLLMOnlyWhileFitting(t *testing.T) {
	server := llmtest.StartServer(t, func(request llmtest.Request, _ http.Header) (int, string) {
		if strings.Contains(request.GetData(), "red") {
			return http.StatusOK, `{"label": "warm"}`
		}
		return http.StatusOK, `{"label": "cold"}`
	})
	var lines string
	for _, noun := range strings.Fields("apple boat chair door egg fence glove hat ink jar kite lamp") {
		lines += "red " + noun + "\nblue " + noun + "\n"
	}
	directory := t.TempDir()
	job := weakstream.FitJob{
		Task: testutil.WriteFile(t, directory, "task.yaml", `classes: [warm, cold]
model: {encoder: none}
lfs: [{name: llm, prompt: Is the color warm or cold, max_rows: 20}, {name: icy, not_label: warm, keywords: ice}]`),
		Inputs: []string{testutil.WriteFile(t, directory, "colors.txt", lines)},
		Out:    filepath.Join(directory, "colors.model"),
		LLM:    weakstream.LLM{URL: server.URL, Model: "m", APIKey: "key"},
	}
	_, err := weakstream.Fit(t.Context(), job, weakstream.Options{NoVectorCache: true})
	testutil.RequireNoError(t, err)
	model, err := weakstream.Open(t.Context(), job.Out, weakstream.Options{})
	testutil.RequireNoError(t, err)
	defer model.Close()
	for text, expectedParts := range map[string][]string{
		"red van": {`"label":"warm"`, `"votes":{}`}, "blue van": {`"label":"cold"`}, "ice van": {`"label":"cold"`, `"votes":{"icy":"not warm"}`},
	} {
		output, err := model.LabelJSON(t.Context(), []byte(`{"text":"`+text+`"}`))
		testutil.RequireNoError(t, err)
		testutil.AssertContains(t, string(output), expectedParts...)
	}
	testutil.AssertEqual(t, "request count", len(server.ListRequests()), 20)
}

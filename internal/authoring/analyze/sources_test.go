package analyze_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/authoring/analyze"
	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/base/llm"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/llmtest"
)

func TestBuildReport_CoversEveryKindOfSource(t *testing.T) {
	c := authoringtest.LoadCorpus(t, `classes: [a, b, c]
lfs:
  - {name: rule, label: a, keywords: x}
  - {name: negative, not_label: a, keywords: y}
  - {name: crowd, field: crowd, fit_only: true}
  - {name: llm, prompt: Which}
`, `{"text":"x y","label":"b"}
{"text":"y","label":"a","crowd":"B"}
{"text":"y z","label":"c","crowd":{"c":0.8,"a":0.2}}
{"text":"z","label":"c","crowd":"unsure"}
`)
	gold := authoringtest.LoadGold(t, c, `{"text":"z","label":"c"}`+"\n"+`{"text":"only gold","label":"c"}`)
	buildRows := func(resources *model.Resources) (rows []string, report *analyze.Report) {
		testutil.RequireNoError(t, c.ApplySampleLFs(t.Context(), resources, gold))
		report, err := analyze.BuildReport(t.Context(), c, gold)
		testutil.RequireNoError(t, err)
		for _, lf := range report.LFs {
			rows = append(rows, fmt.Sprint(lf.Polarity, lf.IsFitOnly, lf.IsPending, lf.Coverage, lf.Conflicts, lf.CorrectCount, lf.IncorrectCount))
		}
		return rows, report
	}
	resources := &model.Resources{NoVectorCache: true}
	rows, report := buildRows(resources)
	testutil.AssertEqual(t, "rows without an LLM", rows, []string{
		"[a] false false 0.25 0.25 0 1", "[not a] false false 0.75 0.25 2 1", "[b c] true false 0.5 0 1 1", "[] true true 0 0 0 0",
	})
	testutil.AssertEqual(t, "finding count", len(report.Findings), 0)
	testutil.AssertContains(t, fmt.Sprint(report.Notes), "no text was sent to an LLM: llm", `LF "crowd" abstains on 1 invalid`)

	server := llmtest.StartServer(t, func(llmtest.Request, http.Header) (int, string) { return http.StatusOK, `{"label":"c"}` })
	testutil.RequireNoError(t, resources.ConfigureLLM(llm.Endpoint{URL: server.URL, Model: "m"}, zerolog.Nop()))
	rows, _ = buildRows(resources)
	testutil.AssertEqual(t, "row of the prompt", rows[3], "[c] true false 1 0.5 2 2")
	testutil.AssertEqual(t, "request count", len(server.ListRequests()), len(c.Records))
}

func TestWriteHTML_AcceptsATaskWithoutLFs(t *testing.T) {
	c := authoringtest.LoadCorpus(t, "classes: [a, b]\n", authoringtest.EncodeTexts(t, "text"))
	report, err := analyze.BuildReport(t.Context(), c, authoringtest.LoadGold(t, c, ""))
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, report.WriteHTML(io.Discard))
}

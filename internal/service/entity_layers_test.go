package service

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/train"
)

const layeredTask = `
entities: {parts: [CITY, ZIP], address: [ADDRESS]}
lfs:
  - {name: address, label: ADDRESS, regex: '\d+ \w+ St, \w+ \d{5}'}
  - {name: city, label: CITY, keywords: [Reno]}
  - {name: zip, label: ZIP, regex: '\b\d{5}\b', authoritative: true}
  - {name: upstream, field: upstream, level: span}
`

const (
	nestedSpans   = `[{"start":3,"end":23,"label":"ADDRESS"},{"start":13,"end":17,"label":"CITY"},{"start":18,"end":23,"label":"ZIP"}]`
	addressRecord = `{"text":"to 1 Elm St, Reno 89501 now","upstream":` + nestedSpans + `,"spans":` + nestedSpans + "}\n"
)

func exportLines(t *testing.T, labelModel *model.Model, formatName, lines string) string {
	t.Helper()
	format, err := export.FindFormat(formatName, "")
	testutil.RequireNoError(t, err)
	var output strings.Builder
	_, err = LabelInput(t.Context(), labelModel, modeltest.NewInput(lines), FileOutput{Format: format, Results: &output})
	testutil.RequireNoError(t, err)
	return output.String()
}

func TestEntityLayers_EveryFamilyPredictsNestedSpans(t *testing.T) {
	var resources model.Resources
	for _, family := range model.SpanFamilies.ListNames() {
		compiled := modeltest.CompileTask(t, &resources, layeredTask+"model: {encoder: none, spans: "+family+"}")
		reader := eval.NewGoldReader(compiled, "", "")
		job := train.Job{Task: compiled, Input: modeltest.NewInput(strings.Repeat(addressRecord, 300)), GoldInput: modeltest.NewInput(addressRecord), GoldReader: reader}
		result, err := train.FitModel(t.Context(), &resources, job)
		testutil.RequireNoError(t, err)
		labelModel, err := resources.OpenModel(t.Context(), result.File)
		testutil.RequireNoError(t, err)
		report, err := eval.EvaluateModel(t.Context(), modeltest.NewInput(addressRecord), labelModel.GetChainConfig(), reader)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, family+": span F1, token F1 and agreement", []float64{report.SpanF1, report.TokenF1, result.Summary.Spans.Agreement}, []float64{1, 1, 1})
	}
}

func TestEntityLayers_ExportsHaveEveryLayer(t *testing.T) {
	labelModel := modeltest.NewMajorityModel(t, layeredTask+"output: {marginals: true}")
	testutil.AssertContains(t, exportLines(t, labelModel, "jsonl", addressRecord),
		`"spans":[{"start":3,"end":23,"text":"1 Elm St, Reno 89501","label":"ADDRESS","confidence":1,"votes":["address","upstream"]},`+
			`{"start":13,"end":17,"text":"Reno","label":"CITY","confidence":1,"votes":["city","upstream"]},`,
		`"text":"Reno","probs":{"O":0,"CITY":1,"ZIP":0,"ADDRESS":1}`)
	testutil.AssertContains(t, exportLines(t, labelModel, "conll", addressRecord), "to O O\n1 O B-ADDRESS\n", "Reno B-CITY I-ADDRESS\n")
	testutil.AssertContains(t, exportLines(t, labelModel, "bio", `{"text":"Reno"}`), `"tokens":["Reno"],"layers":{"address":["O"],"parts":["B-CITY"]}}`)

	redactingModel := modeltest.NewMajorityModel(t, layeredTask+"output: {redact: ZIP}")
	testutil.AssertContains(t, exportLines(t, redactingModel, "jsonl", addressRecord), `"text":"1 Elm St, Reno [ZIP]","label":"ADDRESS"`)
}

package eval

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

func TestGoldReader_ReadsClasses(t *testing.T) {
	compiled := modeltest.NewMajorityModel(t, "classes: [1, 2, true]\ninput: {unit: sentence}\nlfs: [{name: x, label: 1, keywords: x}]").Task
	for value, expected := range map[string]string{
		`1`: "[[0] [0]] <nil>", `"2"`: "[[1] [1]] <nil>", `true`: "[[2] [2]] <nil>", `""`: "[[] []] <nil>", `[2, null]`: "[[1] []] <nil>",
		`1.0`: "[[0] [0]] <nil>", `2e0`: "[[1] [1]] <nil>", `-1`: "[[] []] <nil>", `"[2.0, 1]"`: "[[1] [0]] <nil>",
		`0`:   `[[] []] gold field "meta.class": the value is a number that is not a class name; expected one of 1, 2, true`,
		`[1]`: `[] gold field "meta.class": the list has 1 classes, expected 2 (sentence count)`,
	} {
		record := &stages.Record{Value: []byte(`{"text":"It is late. We are sorry.","meta":{"class":` + value + `}}`)}
		testutil.RequireNoError(t, stages.ProcessRecord(t.Context(), stages.BuildChain(compiled.GetChainConfig()), record))
		gold, err := NewGoldReader(compiled, "meta.class", "").ReadGold(record)
		assertValues(t, expected, gold.Classes, err)
	}
}

func TestGoldReader_BuildsExamplesOfEachLevel(t *testing.T) {
	compiled := modeltest.NewMajorityModel(t, modeltest.SmallTask).Task
	records := modeltest.ParseRecords(`{"text":"a","label":"outage"}` + "\n" + `{"text":"in Bay City now","spans":[{"start":3,"end":11,"label":"PLACE"}]}`)
	testutil.RequireNoError(t, stages.ApplyChain(t.Context(), stages.BuildChain(compiled.GetChainConfig()), records...))
	reader := NewGoldReader(compiled, "", "")
	classExamples, spanExamples, err := reader.BuildExamples(records)
	testutil.RequireNoError(t, err)
	assertValues(t, "1 1 1 [0 1 1 0]", len(classExamples), classExamples[0].Class, len(spanExamples), spanExamples[0].Labels)
	_, _, err = reader.SelectLevel(true).BuildExamples(records[:1])
	testutil.AssertErrorContains(t, err, "no record has gold in the field spans or tags")
}

func TestGoldReader_RejectsLFThatReadsGoldField(t *testing.T) {
	for _, testCase := range []struct{ lf, goldField, expectedError, expectedLog string }{
		{lf: "field: truth", goldField: "truth", expectedError: `LF "leak" reads the gold field "truth"`},
		{lf: "field: truth.0", goldField: "truth", expectedError: `LF "leak" reads the gold field "truth"`},
		{lf: `label: a, expr: 'fields.truth == "a"'`, goldField: "truth", expectedError: `LF "leak" reads the gold field "truth"`},
		{lf: `label: a, expr: 'len(fields.meta) > 0'`, goldField: "meta.truth", expectedLog: "contains the gold field"},
		{lf: "field: truthful", goldField: "truth"},
	} {
		labelModel := modeltest.NewMajorityModel(t, "classes: [a, b]\nlfs: [{name: leak, "+testCase.lf+"}]")
		var log strings.Builder
		input := modeltest.NewInput(`{"text":"x","truth":"a","meta":{"truth":"a"}}`)
		input.Runner.Log = zerolog.New(&log)
		_, err := EvaluateModel(t.Context(), input, labelModel.GetChainConfig(), NewGoldReader(labelModel.Task, testCase.goldField, ""))
		if testCase.expectedError != "" {
			testutil.AssertErrorContains(t, err, testCase.expectedError)
			continue
		}
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, testCase.lf+" logs a warning", log.Len() > 0, testCase.expectedLog != "")
		testutil.AssertContains(t, log.String(), testCase.expectedLog)
	}
}

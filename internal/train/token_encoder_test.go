package train

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

func TestFitModel_TokenVectorsFindUnlistedEntity(t *testing.T) {
	diseases := []string{"lung cancer", "heart disease", "kidney failure", "liver cancer", "skin infection", "brain tumor", "bone disease", "blood disorder"}
	others := []string{"cold water", "old friends", "great joy", "fresh bread", "loud music", "new shoes", "long hair", "good luck"}
	var lines strings.Builder
	for i := range 320 {
		fmt.Fprintf(&lines, "{\"text\":\"Person %d has %s today\"}\n", i, [2][]string{diseases, others}[i%2][i/2%8])
	}
	var resources model.Resources
	t.Cleanup(func() { testutil.RequireNoError(t, resources.Close()) })
	taskText := "entities: [DISEASE]\nlfs: [{name: known, label: DISEASE, keywords: [" + strings.Join(diseases, ", ") + "]}]\nmodel: "
	for settings, expected := range map[string]string{"{encoder_layers: 1, triage: false}": "[stomach cancer []]", "{token_vectors: false}": "[]"} {
		result, err := FitModel(t.Context(), &resources, Job{Task: modeltest.CompileTask(t, &resources, taskText+settings), Input: modeltest.NewInput(lines.String())})
		testutil.RequireNoError(t, err)
		labelModel, err := resources.OpenModel(t.Context(), result.File)
		testutil.RequireNoError(t, err)
		record := &stages.Record{Value: []byte("She has stomach cancer today and warm tea too"), IsPlainText: true}
		testutil.RequireNoError(t, stages.ProcessRecord(t.Context(), stages.BuildChain(labelModel.GetChainConfig()), record))
		var spans []any
		for _, span := range record.Result.Spans {
			spans = append(spans, span.Text, span.Votes)
		}
		testutil.AssertEqual(t, settings, fmt.Sprint(spans), expected)
		testutil.AssertEqual(t, "presence of an encoder", labelModel.Manifest.Encoder != nil, spans != nil)
		testutil.RequireNoError(t, labelModel.Close())
	}
}

func TestCompileTask_RejectsFitOnlySpansWithoutEncoder(t *testing.T) {
	parsed, err := task.ParseTask("task.yaml", "entities: [A]\nlfs: [{name: crowd, field: crowd, level: span, fit_only: true}]\nmodel: {encoder: none}")
	testutil.RequireNoError(t, err)
	_, err = new(model.Resources).CompileTask(parsed)
	testutil.AssertErrorContains(t, err, "task.yaml:2", `fit_only (LF "crowd")`, "encoder: none")
}

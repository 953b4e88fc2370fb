package server

import (
	"encoding/json/v2"
	"net/http"
	"path/filepath"

	"github.com/weakstream/weakstream/internal/model"
)

// A modelBody is the response of GET /v1/model. It omits the LFs' definitions and the paths of the machine that fitted the model.
type modelBody struct {
	ID           string              `json:"id"`
	Name         string              `json:"name,omitempty"`
	Classes      []string            `json:"classes"`
	Parents      map[string][]string `json:"parents,omitempty"`
	IsMultiLabel bool                `json:"multi_label"`
	Entities     []string            `json:"entities"`
	LFNames      []string            `json:"lfs"`
	ClassModel   string              `json:"class_model,omitempty"`
	SpanModel    string              `json:"span_model,omitempty"`
	Encoder      string              `json:"encoder,omitempty"`
	RowCount     int                 `json:"rows"`
	Input        inputBody           `json:"input"`
	Output       outputBody          `json:"output"`
}

type inputBody struct {
	Text   []string `json:"text"`
	ID     string   `json:"id"`
	Tokens string   `json:"tokens,omitempty"`
	POS    string   `json:"pos,omitempty"`
	Pair   []string `json:"pair,omitempty"`
	Unit   string   `json:"unit,omitempty"`
}

type outputBody struct {
	Offsets   string   `json:"offsets"`
	Fields    []string `json:"fields,omitempty"`
	MergeInto string   `json:"merge_into,omitempty"`
	Redact    []string `json:"redact,omitempty"`
}

func describeModel(labelModel *model.Model) modelBody {
	manifest, schema, t := labelModel.Manifest, labelModel.Scorer.Schema, labelModel.Task
	paths := t.GetFieldPaths()
	body := modelBody{
		ID: manifest.ID, Name: t.Name, Classes: schema.Classes, Parents: map[string][]string{}, IsMultiLabel: schema.IsMultiLabel, Entities: schema.Entities,
		ClassModel: manifest.Classes, SpanModel: manifest.Spans, RowCount: manifest.RowCount,
		Input:  inputBody{Text: paths.Text, ID: paths.ID, Tokens: paths.Tokens, POS: paths.POS, Pair: paths.Pair, Unit: t.Input.Unit},
		Output: outputBody{Offsets: string(t.Output.GetOffsetUnit()), Fields: t.Output.Fields, MergeInto: t.Output.MergeInto, Redact: t.Output.Redact},
	}
	for _, parent := range schema.Parents {
		body.Parents[parent.Name] = schema.Classes[parent.Start:parent.End]
	}
	for _, lf := range schema.LFs {
		body.LFNames = append(body.LFNames, lf.Name)
	}
	if manifest.Encoder != nil {
		body.Encoder = manifest.Encoder.Name
	}
	if filepath.IsAbs(body.Encoder) {
		body.Encoder = filepath.Base(body.Encoder)
	}
	return body
}

// newModelHandler returns the handler of GET /v1/model. It calls getModel for each request.
func newModelHandler(getModel func() *model.Model) http.Handler {
	return http.HandlerFunc(func(writer http.ResponseWriter, _ *http.Request) {
		body, _ := json.Marshal(describeModel(getModel()), json.Deterministic(true)) // a task's strings are UTF-8
		writeJSON(writer, http.StatusOK, body)
	})
}

package server

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"slices"

	"go.yaml.in/yaml/v3"
)

//go:embed openapi.yaml
var openAPISource []byte

// newOpenAPIHandler returns the handler of GET /openapi.json. mergeKey is the model's output.merge_into, which a reload cannot change.
func newOpenAPIHandler(mergeKey string) (http.Handler, error) {
	type object = map[string]any
	var document object
	if err := yaml.Unmarshal(openAPISource, &document); err != nil {
		return nil, err
	}
	if mergeKey != "" {
		schemas := document["components"].(object)["schemas"].(object)
		schemas["Output"] = object{
			"description": "The record with its result.", "type": "object", "required": []string{mergeKey},
			"properties": object{mergeKey: schemas["Output"]}, "additionalProperties": true,
		}
	}
	body, err := json.MarshalIndent(document, "", "  ")
	return http.HandlerFunc(func(writer http.ResponseWriter, _ *http.Request) { writeJSON(writer, http.StatusOK, slices.Clip(body)) }), err
}

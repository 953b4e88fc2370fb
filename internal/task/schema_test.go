package task

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

const schemaPath = "../../docs/task.schema.json"

var shouldUpdate = flag.Bool("update", false, "rewrite "+schemaPath)

type object = map[string]any

// buildSchema returns the JSON Schema of what checkTypes accepts. Structs become definitions, because TokenTest is recursive.
func buildSchema(goType reflect.Type, definitions object) object {
	if goType == reflect.TypeFor[LabelGroups]() {
		return object{"anyOf": []any{buildSchema(reflect.TypeFor[[]string](), definitions), buildSchema(reflect.TypeFor[map[string][]string](), definitions)}}
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return buildSchema(goType.Elem(), definitions)
	case reflect.Slice:
		item := buildSchema(goType.Elem(), definitions)
		list := object{"type": "array", "items": item}
		if goType == reflect.TypeFor[label.Strings]() || goType == reflect.TypeFor[[]label.TokenTest]() {
			return object{"anyOf": []any{item, list}}
		}
		return list
	case reflect.Map:
		return object{"type": "object", "additionalProperties": buildSchema(goType.Elem(), definitions)}
	case reflect.Struct:
		if definitions[goType.Name()] == nil {
			properties := object{}
			definitions[goType.Name()] = object{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}
			names, types := listYAMLKeys(goType)
			for i, name := range names {
				properties[name] = buildSchema(types[i], definitions)
			}
		}
		return object{"$ref": "#/definitions/" + goType.Name()}
	case reflect.String:
		return object{"type": []string{"string", "number", "boolean"}}
	case reflect.Interface:
		return object{}
	}
	return object{"type": map[reflect.Kind]string{reflect.Bool: "boolean", reflect.Int: "integer", reflect.Float64: "number"}[goType.Kind()]}
}

func TestSchema_IsUpToDate(t *testing.T) {
	definitions := object{}
	root := buildSchema(reflect.TypeFor[Task](), definitions)
	for _, enum := range (&Task{}).listEnumKeys() {
		section, key, _ := strings.Cut(enum.key, ".")
		properties := definitions[strings.ToUpper(section[:1])+section[1:]].(object)["properties"].(object)
		properties[key] = object{"enum": enum.allowedValues}
	}
	definitions["Spec"].(object)["properties"].(object)["label"] = buildSchema(reflect.TypeFor[label.Strings](), definitions)
	definitions["Spec"].(object)["required"] = []string{"name"}
	expected, err := json.MarshalIndent(object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "weakstream task",
		"allOf": []any{root}, "anyOf": []object{{"required": []string{"classes"}}, {"required": []string{"entities"}}},
		"definitions": definitions,
	}, "", "  ")
	testutil.RequireNoError(t, err)
	expected = append(expected, '\n')
	if *shouldUpdate {
		testutil.RequireNoError(t, os.WriteFile(schemaPath, expected, 0o644))
	}
	if actual, _ := os.ReadFile(schemaPath); string(actual) != string(expected) {
		t.Error("the schema is out of date; run go test ./internal/task -update")
	}
}

func TestSchema_MatchesLoader(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	testutil.RequireNoError(t, err)
	const base = "classes: [1, yes]\nlfs: [{name: a, label: 1, keywords: one}, {name: b, label: yes, tokens: {not: {tag: [NN]}}}]\n"
	validityByText := map[string]bool{
		base: true, base + "model:\n": true, base + "output: {offsets: utf16, fields: a}": true,
		"classes: {p: [a, b], c: []}\nmulti_label: true\nlfs: [{name: a, label: [a, c], keywords: one}]": true, "classes: {p: a}\nlfs: []": false,
		base + "models: {}": false, base + "model: {depth: 1.5}": false, base + "model: {flow: big}": false,
		base + "output: {text: maybe}": false, base + "input: {pair: a}": false, "classes: [a, b]": true, "lfs: []": false,
		strings.Replace(base, "name: a,", "", 1): false, strings.Replace(base, "tag:", "tags:", 1): false,
	}
	examples, err := filepath.Glob("../../examples/*/task.yaml")
	testutil.RequireNoError(t, err)
	for _, path := range examples {
		text, err := os.ReadFile(path)
		testutil.RequireNoError(t, err)
		validityByText[string(text)] = true
	}
	for text, isValid := range validityByText {
		var value any
		testutil.RequireNoError(t, yaml.Unmarshal([]byte(text), &value))
		if err := schema.Validate(value); (err == nil) != isValid {
			t.Errorf("schema error = %v, expected validity %t for\n%s", err, isValid, text)
		}
		if _, err := compileText(text); (err == nil) != isValid {
			t.Errorf("loader error = %v, expected validity %t for\n%s", err, isValid, text)
		}
	}
}

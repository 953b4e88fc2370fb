package avro

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// A schemaRewriter reduces registered schemas to the attributes that determine their encoding and JSON form. A
// registry serves schemas that a validating parser rejects: mistyped defaults, invalid names, and references that
// define the same type. Defaults are dropped, and each definition is assigned a unique generated name.
type schemaRewriter struct{ definitionCount int }

// A schemaDocument is one rewritten schema, whose root marshals to a self-contained Avro schema.
type schemaDocument struct {
	root  any
	types map[string]*namedType // by original full name, including the referenced types
}

// A namedType marshals as its definition the first time, and as its name afterwards.
type namedType struct {
	name       string
	definition map[string]any
	isDefined  bool
}

func (t *namedType) MarshalJSON() ([]byte, error) {
	if t.isDefined {
		return json.Marshal(t.name)
	}
	t.isDefined = true
	return json.Marshal(t.definition)
}

// A typeReference is resolved when it is marshaled, since Avro 1.12 allows a use before the definition.
type typeReference struct {
	name, namespace string
	types           map[string]*namedType
}

func (r typeReference) MarshalJSON() ([]byte, error) {
	for _, fullName := range []string{qualifyName(r.name, r.namespace), r.name} {
		if target := r.types[fullName]; target != nil {
			return target.MarshalJSON()
		}
	}
	return nil, undefinedTypeError(r.name)
}

type undefinedTypeError string

func (e undefinedTypeError) Error() string {
	return fmt.Sprintf("the type %q is not defined", string(e))
}

func qualifyName(name, namespace string) string {
	if !strings.Contains(name, ".") {
		name = namespace + "." + name
	}
	return strings.TrimPrefix(name, ".")
}

// parseDocument adds the types that text defines to types, which has those of its references.
func (r *schemaRewriter) parseDocument(text string, types map[string]*namedType) (*schemaDocument, error) {
	var schema any
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, err
	}
	return &schemaDocument{root: r.rewriteType(schema, "", types), types: types}, nil
}

// rewriteType retains malformed parts unchanged, for the parser to report.
func (r *schemaRewriter) rewriteType(schema any, namespace string, types map[string]*namedType) any {
	switch typed := schema.(type) {
	case string:
		return r.rewriteObject(map[string]any{"type": typed}, namespace, types)
	case []any:
		for i, branch := range typed {
			typed[i] = r.rewriteType(branch, namespace, types)
		}
	case map[string]any:
		return r.rewriteObject(typed, namespace, types)
	}
	return schema
}

func (r *schemaRewriter) rewriteObject(schema map[string]any, namespace string, types map[string]*namedType) any {
	typeName, ok := schema["type"].(string)
	if !ok {
		return r.rewriteType(schema["type"], namespace, types)
	}
	rewritten := map[string]any{"type": typeName}
	if logicalType, ok := schema["logicalType"].(string); ok {
		rewritten["logicalType"] = logicalTypePrefix + logicalType
		if scale, ok := getDecimalScale(schema); ok {
			rewritten[scaleProperty] = strconv.Itoa(scale)
		}
	}
	switch typeName {
	case "null", "int", "long", "float", "double", "bytes", "string":
	case "boolean": // the library would accept any byte
		return r.defineType(map[string]any{"type": "fixed", "size": 1, "logicalType": booleanLogicalType})
	case "array":
		rewritten["items"] = r.rewriteType(schema["items"], namespace, types)
	case "map":
		rewritten["values"] = r.rewriteType(schema["values"], namespace, types)
	case "record", "error", "enum", "fixed":
		return r.rewriteNamedType(schema, rewritten, namespace, types)
	default:
		return typeReference{name: typeName, namespace: namespace, types: types}
	}
	return rewritten
}

func (r *schemaRewriter) rewriteNamedType(schema, rewritten map[string]any, namespace string, types map[string]*namedType) *namedType {
	if declaredNamespace, ok := schema["namespace"].(string); ok {
		namespace = declaredNamespace
	}
	name, _ := schema["name"].(string)
	fullName := qualifyName(name, namespace)
	definedType := r.defineType(rewritten)
	types[fullName] = definedType
	switch schema["type"] {
	case "enum":
		rewritten["symbols"] = schema["symbols"]
	case "fixed":
		rewritten["size"] = schema["size"]
	default:
		fields, _ := schema["fields"].([]any)
		names := make([]any, len(fields))
		for i, field := range fields {
			attributes, _ := field.(map[string]any)
			fieldType := r.rewriteType(attributes["type"], fullName[:max(0, strings.LastIndex(fullName, "."))], types)
			fields[i] = map[string]any{"name": attributes["name"], "type": fieldType}
			names[i] = attributes["name"]
		}
		rewritten["type"], rewritten["fields"], rewritten[fieldNamesProperty] = "record", fields, names
	}
	return definedType
}

func (r *schemaRewriter) defineType(definition map[string]any) *namedType {
	r.definitionCount++
	name := "Type" + strconv.Itoa(r.definitionCount)
	definition["name"] = name
	return &namedType{name: name, definition: definition}
}

// getDecimalScale reports false for invalid attributes, in which case the specification selects the underlying type.
func getDecimalScale(schema map[string]any) (scale int, ok bool) {
	precision, _ := schema["precision"].(float64)
	scaleValue, _ := schema["scale"].(float64)
	return int(scaleValue), precision >= 1 && scaleValue >= 0 && scaleValue <= precision
}

package task

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/label"
)

// checkTypes checks the YAML tree against the Go types, with errors in terms of task keys. Where a key accepts
// either one value or a list, it converts the single value to a list.
func (t *Task) checkTypes() error {
	checker := &typeChecker{path: t.path, visited: map[typedNode]bool{}}
	return checker.checkNode(t.root, reflect.TypeFor[Task](), "the task")
}

type typeChecker struct {
	path    string
	visited map[typedNode]bool // each alias is followed once, because nested aliases expand exponentially
}

type typedNode struct {
	node         *yaml.Node
	expectedType reflect.Type
}

var scalarDescriptions = map[reflect.Kind]string{
	reflect.Bool: "true or false", reflect.Int: "an integer", reflect.Float64: "a number", reflect.String: "a string",
}

func (c *typeChecker) newError(node *yaml.Node, format string, args ...any) error {
	return &Error{Path: c.path, Line: node.Line, Err: fmt.Errorf(format, args...)}
}

func (c *typeChecker) checkNode(node *yaml.Node, expectedType reflect.Type, name string) error {
	for expectedType.Kind() == reflect.Pointer {
		expectedType = expectedType.Elem()
	}
	target := node
	if node.Kind == yaml.AliasNode {
		target = node.Alias
	}
	if expectedType == reflect.TypeFor[LabelGroups]() {
		expectedType = getLabelGroupsType(target)
	}
	kind := expectedType.Kind()
	if expectedType == reflect.TypeFor[label.Strings]() && target.Kind == yaml.ScalarNode ||
		expectedType == reflect.TypeFor[[]label.TokenTest]() && target.Kind == yaml.MappingNode {
		element := *target
		target = &yaml.Node{Kind: yaml.SequenceNode, Line: node.Line, Content: []*yaml.Node{&element}}
		*node = *target
	}
	if c.visited[typedNode{target, expectedType}] || kind == reflect.Interface {
		return nil
	}
	c.visited[typedNode{target, expectedType}] = true
	if target.Tag == "!!null" {
		if target.Value == "" && kind == reflect.Struct {
			return nil // a section whose keys are all commented out
		}
		if target.Value == "" || kind != reflect.String {
			return c.newError(node, "%s has no value; set one or remove the key (a value that starts with # requires quotes)", name)
		}
		target.Tag = "!!str" // "null" is a valid name or keyword
	}
	if strings.HasPrefix(target.Tag, "!") && !strings.HasPrefix(target.Tag, "!!") {
		return c.newError(node, "YAML parses a value that starts with ! as a tag; add single quotes around the value of %s", name)
	}

	switch kind {
	case reflect.Slice:
		return c.checkSequence(target, node, expectedType.Elem(), name)
	case reflect.Struct, reflect.Map:
		return c.checkMapping(target, expectedType, name)
	}
	if target.Kind != yaml.ScalarNode {
		return c.newError(node, "%s must be a single value; add single quotes around a string that contains [ or { or :", name)
	}
	if target.Decode(reflect.New(expectedType).Interface()) != nil || kind == reflect.Int && target.Tag != "!!int" {
		return c.newError(node, "%s is %q, expected %s", name, target.Value, scalarDescriptions[kind])
	}
	return nil
}

// checkSequence reports a node that is not a sequence at the line of reference, which may be an alias of it.
func (c *typeChecker) checkSequence(node, reference *yaml.Node, elementType reflect.Type, name string) error {
	if node.Kind != yaml.SequenceNode {
		return c.newError(reference, "%s must be a list, such as [a, b] or lines that start with -", name)
	}
	for _, element := range node.Content {
		if err := c.checkNode(element, elementType, "an entry of "+name); err != nil {
			return err
		}
	}
	return nil
}

func (c *typeChecker) checkMapping(node *yaml.Node, expectedType reflect.Type, name string) error {
	if node.Kind != yaml.MappingNode {
		return c.newError(node, "%s must be a mapping, written `key: value`", name)
	}
	keyNames, keyTypes := listYAMLKeys(expectedType)
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if expectedType == reflect.TypeFor[label.Spec]() {
			renameLabelList(key, value)
		}
		keyIndex := slices.Index(keyNames, key.Value)
		var err error
		switch {
		case key.Tag == "!!merge" && value.Kind != yaml.SequenceNode:
			err = c.checkNode(value, expectedType, name)
		case key.Tag == "!!merge":
			err = c.checkNode(value, reflect.SliceOf(expectedType), name)
		case expectedType.Kind() == reflect.Map:
			if err = c.checkNode(key, expectedType.Key(), "a key of "+name); err == nil {
				err = c.checkNode(value, expectedType.Elem(), key.Value)
			}
		case keyIndex < 0:
			err = c.newError(key, "%s has no key %q; %s", name, key.Value, suggestKey(key.Value, expectedType))
		default:
			err = c.checkNode(value, keyTypes[keyIndex], key.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// suggestKey returns the fix for a key that structType lacks: the section that has the key, or else a key of structType.
func suggestKey(key string, structType reflect.Type) string {
	topLevelKeys, topLevelTypes := listYAMLKeys(reflect.TypeFor[Task]())
	if structType == reflect.TypeFor[Task]() || slices.Contains(topLevelTypes, structType) {
		if slices.Contains(topLevelKeys, key) {
			return "move it to the top level of the task"
		}
		for i, sectionType := range topLevelTypes {
			sectionKeys, _ := listYAMLKeys(sectionType)
			if slices.Contains(sectionKeys, key) {
				return fmt.Sprintf("move it under `%s`", topLevelKeys[i])
			}
		}
	}
	keyNames, _ := listYAMLKeys(structType)
	return spelling.SuggestName(key, keyNames)
}

// listYAMLKeys returns the YAML keys of a struct type and their types, or nil for any other type.
func listYAMLKeys(structType reflect.Type) (names []string, types []reflect.Type) {
	if structType.Kind() != reflect.Struct {
		return nil, nil
	}
	for _, field := range reflect.VisibleFields(structType) {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			names = append(names, key)
			types = append(types, field.Type)
		}
	}
	return names, types
}

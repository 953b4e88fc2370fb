package suggest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// FormatYAML returns the suggestions as items for the task's `lfs:` sequence, one per line: one LF for each keyword,
// and one for all gazetteer entries of an entity.
func FormatYAML(t *task.Task, suggestions []Suggestion) (string, error) {
	var specs []label.Spec
	for _, suggestion := range suggestions {
		if i := slices.IndexFunc(specs, suggestion.canMergeInto); i >= 0 {
			specs[i].Keywords = append(specs[i].Keywords, suggestion.Keyword)
		} else {
			specs = append(specs, suggestion.buildSpec(t, slices.Concat(t.LFs, specs)))
		}
	}
	var text strings.Builder
	for _, spec := range specs {
		line, err := formatFlowMapping(spec)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&text, "  - %s\n", line)
	}
	return text.String(), nil
}

// canMergeInto reports whether s is a gazetteer entry, and spec was generated from earlier entries with the same label.
func (s Suggestion) canMergeInto(spec label.Spec) bool {
	return s.Kind == gazetteerKind && spec.Label == s.Label && spec.Keywords != nil && strings.HasPrefix(spec.Name, s.formatLFName())
}

func (s Suggestion) formatLFName() string {
	name := s.Label + " " + s.Keyword
	if s.Kind == gazetteerKind {
		name = s.Label + " names"
	}
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !tokenize.IsWordRune(r) }), "_")
}

// buildSpec returns the LF for s, with a name that is unique among existingSpecs.
func (s Suggestion) buildSpec(t *task.Task, existingSpecs []label.Spec) label.Spec {
	spec := label.Spec{Name: s.formatLFName(), Label: s.Label, Keywords: []string{s.Keyword}, CaseSensitive: s.Kind == gazetteerKind}
	if s.Kind == keywordKind && t.Input.Pair != nil {
		spec.Scope = "between"
	}
	for suffix := 2; slices.ContainsFunc(existingSpecs, func(other label.Spec) bool { return other.Name == spec.Name }); suffix++ {
		spec.Name = fmt.Sprint(s.formatLFName(), "_", suffix)
	}
	return spec
}

func formatFlowMapping(spec label.Spec) (string, error) {
	var node yaml.Node
	if err := node.Encode(spec); err != nil {
		return "", err
	}
	node.Style = yaml.FlowStyle
	text, err := yaml.Marshal(&node)
	return strings.TrimSpace(string(text)), err
}

// InsertSuggestion returns the text of a task file with a suggestion inserted, and the 1-based number of the
// modified line. All other text is preserved, including comments and formatting.
func InsertSuggestion(path, text string, suggestion Suggestion) (editedText string, lineNumber int, err error) {
	t, err := task.ParseTask(path, text)
	if err != nil {
		return "", 0, err
	}
	root, err := task.DecodeDocument(path, text)
	if err != nil {
		return "", 0, err
	}
	lfText, err := formatFlowMapping(suggestion.buildSpec(t, t.LFs))
	if err != nil {
		return "", 0, err
	}
	lines := strings.Split(text, "\n")
	lfsNode, nextKey := findMappingValue(root, "lfs")
	keywordsNode := &yaml.Node{}
	if i := slices.IndexFunc(t.LFs, suggestion.canMergeInto); i >= 0 && i < len(lfsNode.Content) {
		keywordsNode, _ = findMappingValue(lfsNode.Content[i], "keywords")
	}
	switch {
	case keywordsNode.Style == yaml.FlowStyle:
		lineNumber = prependFlowItem(lines, keywordsNode, strconv.Quote(suggestion.Keyword))
	case lfsNode.Style == yaml.FlowStyle:
		lineNumber = prependFlowItem(lines, lfsNode, lfText)
	default:
		index := findBlockEnd(lines, nextKey)
		lines = slices.Insert(lines, index, strings.Repeat(" ", max(0, lfsNode.Column-1))+"- "+lfText)
		lineNumber = index + 1
	}
	editedText = strings.Join(lines, "\n")
	if _, err := task.ParseTask(path, editedText); err != nil {
		return "", 0, fmt.Errorf("cannot insert into lfs: expected a plain YAML sequence; add this LF manually: %s", lfText)
	}
	return editedText, lineNumber, nil
}

// prependFlowItem inserts item after the opening bracket of a flow sequence, and returns the line number.
func prependFlowItem(lines []string, sequence *yaml.Node, item string) (lineNumber int) {
	runes := []rune(lines[sequence.Line-1])
	lines[sequence.Line-1] = string(runes[:sequence.Column]) + item + ", " + string(runes[sequence.Column:])
	return sequence.Line
}

// findBlockEnd returns the index of the line after the block that precedes nextKey, or after the last block if
// nextKey is nil. Trailing blank lines and unindented comments are not part of the block.
func findBlockEnd(lines []string, nextKey *yaml.Node) int {
	end := len(lines)
	if nextKey != nil {
		end = nextKey.Line - 1
	}
	for strings.TrimSpace(lines[end-1]) == "" || lines[end-1][0] == '#' {
		end--
	}
	return end
}

// findMappingValue returns the value of key, or an empty node, and the next key in the mapping, or nil.
func findMappingValue(mapping *yaml.Node, key string) (value, nextKey *yaml.Node) {
	value = &yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if value.Kind != 0 {
			return value, pair[0]
		}
		if pair[0].Value == key {
			value = pair[1]
		}
	}
	return value, nil
}

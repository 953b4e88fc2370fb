package task

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// An Error is an error in a task file, with its location.
type Error struct {
	Path string
	Line int // 0 if the error applies to no specific line
	Err  error
}

func (e *Error) Error() string {
	switch {
	case e.Path == "":
		return e.Err.Error()
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.Path, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// NewKeyError returns an *Error at the line of a dotted key, such as "model.classes".
func (t *Task) NewKeyError(key, format string, args ...any) error {
	return t.locateError(strings.Split(key, "."), fmt.Errorf(format, args...))
}

// HasKey reports whether the task file contains a dotted key.
func (t *Task) HasKey(key string) bool {
	_, isFound := t.findLine(strings.Split(key, "."))
	return isFound
}

// GetLFLines returns the first line of each LF, by LF name.
func (t *Task) GetLFLines() map[string]int {
	lines := map[string]int{}
	for i, spec := range t.LFs {
		lines[spec.Name], _ = t.findLine([]string{"lfs", strconv.Itoa(i)})
	}
	return lines
}

func (t *Task) locateError(keyPath []string, err error) error {
	line, _ := t.findLine(keyPath)
	return &Error{Path: t.path, Line: line, Err: err}
}

// findLine returns the line of the longest prefix of keyPath that exists, and whether the full path exists.
func (t *Task) findLine(keyPath []string) (line int, isFound bool) {
	node := t.root
	for _, key := range keyPath {
		var next *yaml.Node
		for i, child := range node.Content {
			if node.Kind == yaml.MappingNode && i%2 == 0 && child.Value == key {
				next, line = node.Content[i+1], child.Line
			} else if node.Kind == yaml.SequenceNode && strconv.Itoa(i) == key {
				next, line = child, child.Line
			}
		}
		if next == nil {
			return line, false
		}
		node = next
	}
	return line, true
}

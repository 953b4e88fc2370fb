package task

import (
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/label"
)

// compileWhere returns nil if the task has no input.where.
func (t *Task) compileWhere(config label.Config) (*label.Predicate, error) {
	if t.Input.Where == "" {
		return nil, nil
	}
	where, err := label.CompilePredicate(config, t.Input.Where)
	if err != nil {
		return nil, t.NewKeyError("input.where", "input.where: %w", err)
	}
	return where, nil
}

func (t *Task) validateMergeKey() error {
	const taskKey = "output.merge_into"
	key, paths := t.Output.MergeInto, t.GetFieldPaths()
	isUnderKey := func(path string) bool { return jsonpath.NewPath(path).GetRootKey() == key }
	switch {
	case key == "":
		return nil
	case strings.Contains(key, "."):
		return t.NewKeyError(taskKey, "%s is the path %q, expected a top-level key without dots", taskKey, key)
	case slices.ContainsFunc(slices.Concat(paths.Text, paths.Pair, []string{paths.ID, paths.Tokens, paths.POS}), isUnderKey):
		return t.NewKeyError(taskKey, "%s is %q, which is an input field of the task; choose a key that no record has", taskKey, key)
	case !t.Output.HasText():
		return t.NewKeyError(taskKey, "%s copies the whole record, including the text that `text: false` excludes; "+
			"remove `text: false`, or replace merge_into with output.fields to copy only some fields", taskKey)
	}
	return nil
}

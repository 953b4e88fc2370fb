package task

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/weakstream/weakstream/label"
)

// flattenClasses sets Classes and Parents. A parent without members is its own only class.
func (t *Task) flattenClasses() {
	t.Classes = t.ClassGroups.Names
	for _, group := range t.ClassGroups.Groups {
		start := len(t.Classes)
		t.Classes = append(t.Classes, group.Members...)
		if len(group.Members) == 0 {
			t.Classes = append(t.Classes, group.Name)
		}
		t.Parents = append(t.Parents, label.Parent{Name: group.Name, Start: start, End: len(t.Classes)})
	}
}

// NewLabelError returns an *Error at the line that lists a label, by its index among the classes followed by the entities.
func (t *Task) NewLabelError(index int, format string, args ...any) error {
	keyPath := []string{"classes", strconv.Itoa(index)}
	if index >= len(t.Classes) {
		keyPath = []string{"entities", strconv.Itoa(index - len(t.Classes))}
	} else if t.Parents != nil {
		parent := t.Parents[t.Parents.FindParentIndex(index)]
		keyPath = []string{"classes", parent.Name, strconv.Itoa(index - parent.Start)}
	}
	return t.locateError(keyPath, fmt.Errorf(format, args...))
}

func (t *Task) validateParents() error {
	names := slices.Concat(t.Classes, t.Entities, []string{label.OutsideLabel})
	for i, parent := range t.Parents {
		keyPath := []string{"classes", parent.Name}
		isOwnClass := slices.Equal(t.Classes[parent.Start:parent.End], []string{parent.Name})
		switch {
		case strings.TrimSpace(parent.Name) == "":
			return t.locateError(keyPath, errors.New("a parent name is empty; expected a non-blank string"))
		case !isOwnClass && slices.Contains(names, parent.Name), slices.Index(t.Parents.ListNames(), parent.Name) < i:
			return t.locateError(keyPath, fmt.Errorf("the parent %q has the name of another parent, a class, an entity or O; rename it", parent.Name))
		}
	}
	return nil
}

func (t *Task) validateMultiLabel() error {
	switch {
	case !t.IsMultiLabel:
		return nil
	case len(t.Classes) == 0:
		return t.NewKeyError("multi_label", "multi_label requires classes, and the task has none; remove the key")
	case t.ClassPrior != nil:
		return t.NewKeyError("class_prior", "class_prior is a distribution over exclusive classes, so multi_label does not support it; remove it, and use model.thresholds")
	}
	return nil
}

// renameLabelList renames an LF's key label to labels if its value is a list, since label.Spec has one field for each form.
func renameLabelList(key, value *yaml.Node) {
	if key.Value == "label" && (value.Kind == yaml.SequenceNode || value.Kind == yaml.AliasNode && value.Alias.Kind == yaml.SequenceNode) {
		key.Value = "labels"
	}
}

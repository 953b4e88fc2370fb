package task

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/label"
)

// resolveEntityGroups sets Entities and EntityLayers.
func (t *Task) resolveEntityGroups() error {
	t.Entities = t.EntityGroups.Names
	for _, group := range t.EntityGroups.Groups {
		keys := []string{"entities", group.Name}
		switch {
		case strings.TrimSpace(group.Name) == "" || len(group.Members) == 0:
			return t.locateError(keys, fmt.Errorf("the entity layer %q requires a name and at least one entity, as in `parts: [CITY, ZIP]`", group.Name))
		case slices.ContainsFunc(t.EntityLayers, func(layer label.EntityLayer) bool { return layer.Name == group.Name }):
			return t.locateError(keys, fmt.Errorf("the entity layer %q is listed twice; merge or rename them", group.Name))
		}
		t.EntityLayers = append(t.EntityLayers, label.EntityLayer{Name: group.Name, Start: len(t.Entities), End: len(t.Entities) + len(group.Members)})
		t.Entities = append(t.Entities, group.Members...)
	}
	if len(t.EntityLayers) == 1 {
		t.EntityLayers = nil
	}
	return nil
}

func (t *Task) validateRedaction() error {
	for i, entity := range t.Output.Redact {
		if len(t.Entities) == 0 {
			return t.NewKeyError("output.redact", "output.redact requires entities, and the task has none; add them, or remove the key")
		}
		if !slices.Contains(t.Entities, entity) {
			return t.NewKeyError(fmt.Sprint("output.redact.", i), "output.redact has %q, which is not among the entities; %s", entity, spelling.SuggestName(entity, t.Entities))
		}
	}
	return nil
}

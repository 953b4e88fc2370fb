package task

import (
	"errors"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// LabelGroups are label names that a task file writes as a list, or as a mapping from group names to lists.
// Both forms preserve their order.
type LabelGroups struct {
	// Names is set for a list, and Groups for a mapping.
	Names  []string
	Groups []LabelGroup
}

// A LabelGroup is one entry of a mapping.
type LabelGroup struct {
	Name    string
	Members []string
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (g *LabelGroups) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.MappingNode {
		return node.Decode(&g.Names)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		var group LabelGroup
		if err := errors.Join(pair[0].Decode(&group.Name), pair[1].Decode(&group.Members)); err != nil {
			return err
		}
		g.Groups = append(g.Groups, group)
	}
	return nil
}

// MarshalYAML implements yaml.Marshaler.
func (g LabelGroups) MarshalYAML() (any, error) {
	if g.Groups == nil {
		return g.Names, nil
	}
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, group := range g.Groups {
		var key, value yaml.Node
		if err := errors.Join(key.Encode(group.Name), value.Encode(group.Members)); err != nil {
			return nil, err
		}
		mapping.Content = append(mapping.Content, &key, &value)
	}
	return mapping, nil
}

// getLabelGroupsType returns the Go type that a node of LabelGroups is checked against.
func getLabelGroupsType(node *yaml.Node) reflect.Type {
	if node.Kind == yaml.MappingNode {
		return reflect.TypeFor[map[string][]string]()
	}
	return reflect.TypeFor[[]string]()
}

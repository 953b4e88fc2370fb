package label

import (
	"slices"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
)

// A Parent is a group of the consecutive classes with indexes [Start, End).
type Parent struct {
	Name       string
	Start, End int
}

// Parents partition the classes of a task with a class hierarchy, in order. They are nil in any other task.
//
// A label index identifies a class or a parent: it is the index of a class, or the class count plus the index of a parent.
type Parents []Parent

// GetParentIndex returns the index of the parent that a label index identifies, which is negative for a class.
func (p Parents) GetParentIndex(labelIndex int) int {
	if p == nil {
		return -1
	}
	return labelIndex - p[len(p)-1].End
}

// FindParentIndex returns the index of the parent that a label index identifies, or that contains its class.
func (p Parents) FindParentIndex(labelIndex int) int {
	if index := p.GetParentIndex(labelIndex); index >= 0 {
		return index
	}
	return slices.IndexFunc(p, func(parent Parent) bool { return labelIndex < parent.End })
}

// ListParentIndexes returns the distinct results of FindParentIndex for sorted label indexes. It preserves nil.
func (p Parents) ListParentIndexes(labelIndexes []int) []int {
	indexes := slices.Clone(labelIndexes)
	for i, labelIndex := range labelIndexes {
		indexes[i] = p.FindParentIndex(labelIndex)
	}
	return slices.Compact(indexes)
}

// ListClasses returns the class that a label index identifies, or the classes of its parent.
func (p Parents) ListClasses(labelIndex int) (classes []int) {
	index := p.GetParentIndex(labelIndex)
	if index < 0 {
		return []int{labelIndex}
	}
	for class := p[index].Start; class < p[index].End; class++ {
		classes = append(classes, class)
	}
	return classes
}

// HasCommonClass reports whether two label indexes are equal, or one is the parent of the other.
func (p Parents) HasCommonClass(a, b int) bool {
	return a == b || p.GetParentIndex(max(a, b)) >= 0 && p.FindParentIndex(a) == p.FindParentIndex(b)
}

// ListNames returns the names of the parents.
func (p Parents) ListNames() (names []string) {
	for _, parent := range p {
		names = append(names, parent.Name)
	}
	return names
}

// FindLabelIndex returns the label index of a class or parent name, or -1. A parent of one class denotes that class.
func (c *Config) FindLabelIndex(name string) int {
	index := slices.IndexFunc(c.Parents, func(parent Parent) bool { return parent.Name == name })
	switch {
	case index < 0:
		return slices.Index(c.Classes, name)
	case c.Parents[index].End-c.Parents[index].Start == 1:
		return c.Parents[index].Start
	}
	return len(c.Classes) + index
}

// listLabelNames returns the names that FindLabelIndex accepts.
func (c *Config) listLabelNames() []string {
	names := slices.Clone(c.Classes)
	for _, parent := range c.Parents {
		if c.Classes[parent.Start] != parent.Name {
			names = append(names, parent.Name)
		}
	}
	return names
}

// separateParentVotes moves the votes for parents out of Classes and Sentences.
func (s *Set) separateParentVotes(votes *Votes) {
	votes.Parent, votes.ParentSentences = votes.extractClassVotes(func(vote Vote) bool { return vote.Class >= len(s.config.Classes) })
}

// ReadLabel is ReadClass for a value that may also be the name of a parent. It returns a label index.
func (c *Config) ReadLabel(value jsonpath.Value) (int, error) {
	if c.Parents != nil && value.IsString() {
		if labelIndex := c.FindLabelIndex(value.GetText()); labelIndex >= 0 {
			return labelIndex, nil
		}
	}
	return c.ReadClass(value)
}

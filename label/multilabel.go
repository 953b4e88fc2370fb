package label

import (
	"slices"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/tokenize"
)

// resolveLabelList returns the sorted label indexes of an LF whose label is a list.
func (c *CompileContext) resolveLabelList(spec *Spec) (labelIndexes []int, err error) {
	switch {
	case spec.Label != "" || spec.NotLabel != "":
		return nil, newSpecError("labels", "a list of labels excludes another label and not_label; define two LFs")
	case len(spec.Labels) == 0:
		return nil, newSpecError("labels", "label is an empty list; add one of %s", spelling.FormatList(c.listLabelNames()))
	case len(spec.Labels) > 1 && !c.IsMultiLabel:
		return nil, newSpecError("labels", "label is a list, but a record has one class; set `multi_label: true`, or name a single class or parent")
	}
	for _, name := range spec.Labels {
		labelIndex := c.FindLabelIndex(name)
		if labelIndex < 0 {
			return nil, newSpecError("labels", "label %q in a list is not among the classes; %s", name, spelling.SuggestName(name, c.listLabelNames()))
		}
		labelIndexes = append(labelIndexes, labelIndex)
	}
	slices.Sort(labelIndexes)
	return slices.Compact(labelIndexes), nil
}

// appendListedLabels appends a match for each distinct label of a list in a record's field.
func (c *Config) appendListedLabels(dst []Match, list jsonpath.Value, doc *tokenize.Doc) ([]Match, error) {
	var labelIndexes []int
	for _, item := range list.IterateChildren() {
		labelIndex, err := c.ReadLabel(item)
		if err != nil {
			return nil, err
		}
		if labelIndex >= 0 {
			labelIndexes = append(labelIndexes, labelIndex)
		}
	}
	slices.Sort(labelIndexes)
	for _, labelIndex := range slices.Compact(labelIndexes) {
		dst = append(dst, Match{doc.Range, labelIndex})
	}
	return dst, nil
}

// appendVotes appends the votes of the LF with index lfIndex for its matches, of which there is at least one.
func (lf *LF) appendVotes(votes []Vote, lfIndex int, matches []Match) []Vote {
	switch {
	case lf.labelIndexes != nil:
		for _, labelIndex := range lf.labelIndexes {
			votes = append(votes, Vote{LF: lfIndex, Class: labelIndex})
		}
	case lf.capabilities.HasAny(SetsLabel):
		for _, match := range matches {
			votes = append(votes, Vote{LF: lfIndex, Class: match.Label})
		}
	default:
		votes = append(votes, Vote{LF: lfIndex, Class: lf.labelIndex})
	}
	return votes
}

// IsFirstVoteOfLF reports whether votes[index] is the first vote of its LF in a list that is grouped by LF. An LF
// has several votes on one record if its label is a list, or if its not_label is a parent.
func IsFirstVoteOfLF(votes []Vote, index int) bool {
	return index == 0 || votes[index-1].LF != votes[index].LF
}

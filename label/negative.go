package label

import (
	"github.com/weakstream/weakstream/internal/base/spelling"
)

// resolveNotLabel returns the classes that an LF with not_label votes against: one class, or those of a parent.
func (c *CompileContext) resolveNotLabel(spec *Spec) ([]int, error) {
	class := c.FindLabelIndex(spec.NotLabel)
	switch {
	case spec.Label != "":
		return nil, newSpecError("not_label", "label and not_label are mutually exclusive; define two LFs")
	case c.findSpanLabel(spec.NotLabel) >= 0:
		return nil, newSpecError("not_label", "not_label %q is not a class; to vote against entities, use `label: O`", spec.NotLabel)
	case class < 0:
		return nil, newSpecError("not_label", "not_label %q is not among the classes; %s", spec.NotLabel, spelling.SuggestName(spec.NotLabel, c.listLabelNames()))
	}
	return c.Parents.ListClasses(class), nil
}

// IsNegative reports whether the LF votes against a class.
func (lf *LF) IsNegative() bool { return lf.NotLabel != "" }

// suppressesDefault reports whether the default LF abstains because of vote: any vote for a class, or one against the default class.
func (s *Set) suppressesDefault(vote Vote) bool {
	return !s.lfs[vote.LF].IsNegative() || vote.Class == s.lfs[s.defaultLFIndex].labelIndex
}

// separateNegativeVotes moves the votes of negative LFs out of Classes and Sentences.
func (s *Set) separateNegativeVotes(votes *Votes) {
	votes.Negative, votes.NegativeSentences = votes.extractClassVotes(func(vote Vote) bool { return s.lfs[vote.LF].IsNegative() })
}

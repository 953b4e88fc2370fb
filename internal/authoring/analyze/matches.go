package analyze

import (
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// FindLF returns the index in the corpus's LFSet of the LF with this name.
func FindLF(c *corpus.Corpus, name string) (int, error) {
	var names []string
	for _, lf := range c.Task.LFSet.ListAllLFs() {
		names = append(names, lf.Name)
	}
	if j := slices.Index(names, name); j >= 0 {
		return j, nil
	}
	return 0, fmt.Errorf("the task has no LF %q; %s", name, spelling.SuggestName(name, names))
}

// ListRecordsWithVote returns the records on which an LF votes.
func ListRecordsWithVote(c *corpus.Corpus, lfIndex int) []*stages.Record {
	return slices.DeleteFunc(slices.Clone(c.Records), func(record *stages.Record) bool { return !record.HasVote(lfIndex) })
}

// A MatchContext is one match of an LF, with the names of the LFs whose votes conflict with it.
type MatchContext struct {
	corpus.Excerpt
	Label          string   `json:"label"`
	ConflictingLFs []string `json:"disputed_by"`
}

// ListMatchContexts returns an LF's first match in each of at most maxRecordCount records, evenly spaced among those that it votes on.
func ListMatchContexts(c *corpus.Corpus, lfIndex, maxRecordCount int) []MatchContext {
	lfs := c.Task.LFSet.ListAllLFs()
	contexts := []MatchContext{}
	for _, record := range corpus.SampleEvenly(ListRecordsWithVote(c, lfIndex), maxRecordCount) {
		matches := corpus.ListMatches(c.Task, record)
		first := matches[slices.IndexFunc(matches, func(match corpus.Match) bool { return match.LF == lfIndex })]
		conflictingLFs := []string{}
		for _, match := range matches {
			name := lfs[match.LF].Name
			hasConflict := hasSameTarget(lfs, first, match) &&
				c.Task.LFSet.HaveConflict(label.Vote{LF: first.LF, Class: first.LabelIndex}, label.Vote{LF: match.LF, Class: match.LabelIndex})
			if hasConflict && !slices.Contains(conflictingLFs, name) {
				conflictingLFs = append(conflictingLFs, name)
			}
		}
		contexts = append(contexts, MatchContext{Excerpt: corpus.NewExcerpt(record, first.Range), Label: first.Label, ConflictingLFs: conflictingLFs})
	}
	return contexts
}

// hasSameTarget reports whether two matches are span votes that overlap, or class votes on one unit.
func hasSameTarget(lfs []label.LF, a, b corpus.Match) bool {
	if lfs[a.LF].IsSpanLevel {
		return lfs[b.LF].IsSpanLevel && corpus.HasOverlap(a.Range, b.Range)
	}
	return !lfs[b.LF].IsSpanLevel && a.UnitIndex == b.UnitIndex
}

package analyze

import (
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/label"
)

// A Finding is a probable defect in an LF.
type Finding struct {
	LF      string `json:"lf"`
	Kind    string `json:"kind"` // dead, duplicate or broad
	Message string `json:"message"`
}

const (
	// minDuplicateJaccard is the Jaccard index at which two LFs with equal polarity are near duplicates.
	minDuplicateJaccard = 0.9

	// An LF is broad if it exceeds one of these limits. maxImpreciseCoverage applies only to an LF whose
	// estimated precision is below minPrecision.
	maxPartialWordFraction = 0.25
	maxSingleLabelCoverage = 0.5
	maxImpreciseCoverage   = 0.1
	minPrecision           = 0.5
)

// ListFindings returns the findings for one LF.
func (r *Report) ListFindings(lfName string) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(finding Finding) bool { return finding.LF != lfName })
}

func (r *Report) addFindings(c *corpus.Corpus, stats *label.Stats) {
	for i, lf := range r.LFs {
		addFinding := func(kind, format string, args ...any) {
			r.Findings = append(r.Findings, Finding{LF: lf.Name, Kind: kind, Message: fmt.Sprintf(format, args...)})
		}
		switch {
		case lf.Name == label.DefaultLFName || lf.IsPending:
			continue
		case lf.VoteCount == 0:
			addFinding("dead", "votes on no record; broaden or remove it")
			continue
		case c.Task.LFSet.ListAllLFs()[lf.index].Label == label.OutsideLabel: // most tokens are O, so high coverage is expected
		case c.Task.LFSet.ListAllLFs()[lf.index].IsNegative() && lf.PartialWordFraction <= maxPartialWordFraction: // conflicts are its purpose
		case lf.PartialWordFraction > maxPartialWordFraction:
			addFinding("broad", `%s of its matches are parts of longer words; use keywords or \b to match whole words`, formatPercent(lf.PartialWordFraction))
		case lf.Coverage > maxSingleLabelCoverage && len(lf.Polarity) == 1:
			addFinding("broad", "assigns one label to %s of the input; narrow it, or use default_class", formatPercent(lf.Coverage))
		case lf.Coverage > maxImpreciseCoverage && *lf.EstimatedPrecision < minPrecision:
			addFinding("broad", "covers %s of the input, and %s of its votes conflict with other LFs; narrow it",
				formatPercent(lf.Coverage), formatPercent(lf.Conflicts/lf.Coverage))
		}
		if c.Task.LFSet.ListAllLFs()[lf.index].Phrases != nil {
			continue // the phrases of one class are pooled, so its LFs have equal votes
		}
		for _, earlierLF := range r.LFs[:i] {
			intersectionCount := stats.GetCooccurrenceCount(lf.index, earlierLF.index)
			jaccard := corpus.ComputeFraction(intersectionCount, lf.VoteCount+earlierLF.VoteCount-intersectionCount)
			// LFs with several labels can vote on the same records with different labels.
			hasSameVotes := len(lf.Polarity) == 1 || min(lf.Conflicts, earlierLF.Conflicts) < (1-minDuplicateJaccard)*lf.Coverage
			if jaccard >= minDuplicateJaccard && slices.Equal(lf.Polarity, earlierLF.Polarity) && hasSameVotes {
				addFinding("duplicate", "has %s of its votes in common with %s; remove one of the two", formatPercent(jaccard), earlierLF.Name)
				break
			}
		}
	}
}

func formatPercent(fraction float64) string { return fmt.Sprintf("%.1f%%", 100*fraction) }

package label

import (
	"time"

	"github.com/weakstream/weakstream/tokenize"
)

// FindMatchRanges returns every range that an LF of ListAllLFs matches in doc, which is the input's text or one of its
// sentences. It returns nil if the LF's kind does not have ReportsMatchedText, as expr and field do.
func (s *Set) FindMatchRanges(input *Input, doc *tokenize.Doc, lfIndex int) []tokenize.Range {
	owner, lf := s.locateLF(lfIndex)
	if !lf.capabilities.HasAny(ReportsMatchedText) {
		return nil
	}
	scratch := owner.acquireScratch(input)
	defer owner.releaseScratch(scratch)
	matches, _ := lf.findMatches(scratch, doc, false) // ReportsMatchedText excludes errors
	var ranges []tokenize.Range
	for _, match := range matches {
		ranges = append(ranges, match.Range)
	}
	return ranges
}

// MeasureDurations adds the run time of each LF to durations, which is indexed as ListAllLFs. ApplyLFs must have
// succeeded on input. Shared computation, such as POS tagging and the prefilter, is excluded.
func (s *Set) MeasureDurations(input *Input, durations []time.Duration) {
	scratch := s.acquireScratch(input)
	defer s.releaseScratch(scratch)
	for _, i := range s.prefilter.selectCandidates(&scratch.prefilter, &input.Doc) {
		start := time.Now()
		_, _ = s.lfs[i].findMatches(scratch, &input.Doc, !s.lfs[i].IsSpanLevel)
		durations[i] += time.Since(start)
	}
	if s.fitSet != nil {
		s.fitSet.MeasureDurations(input, durations[len(s.lfs):])
	}
}

package label

import (
	"slices"

	"github.com/weakstream/weakstream/label/internal/regex"
	"github.com/weakstream/weakstream/tokenize"
)

// maxClauseCount is the number of literal clauses that are checked per LF: one per bit of a uint8 mask.
const maxClauseCount = 8

// A prefilter selects the LFs that may match a text, in one pass over the case-folded text.
type prefilter struct {
	literals      *regex.LiteralSet // nil if no LF has required literals
	clauseRefs    [][]clauseRef     // indexed by literal id
	requiredMasks []uint8           // indexed by LF; one bit per clause
	unfilteredLFs []int             // indexes of the LFs without required literals
}

// A clauseRef identifies a clause that contains a literal.
type clauseRef struct {
	lfIndex   int
	clauseBit uint8
}

type prefilterScratch struct {
	occurrences    []int   // literal ids
	satisfiedMasks []uint8 // indexed by LF; all zero between calls
	matchedLFs     []int   // indexes of the nonzero satisfiedMasks
	candidates     []int
}

func newPrefilter(lfs []LF) *prefilter {
	p := &prefilter{requiredMasks: make([]uint8, len(lfs))}
	var literals []string
	literalIDs := map[string]int{}
	for lfIndex, lf := range lfs {
		var clauses [][]string
		if matcher, ok := lf.matcher.(LiteralMatcher); ok {
			clauses = matcher.ListRequiredLiterals(lf.scope.listParts == nil)
		}
		if len(clauses) == 0 && lf.matcher != nil {
			p.unfilteredLFs = append(p.unfilteredLFs, lfIndex)
		}
		for i, clause := range clauses[:min(len(clauses), maxClauseCount)] {
			// A single letter occurs in nearly every text, so it is used only in the first, most selective clause.
			if i > 0 && slices.ContainsFunc(clause, isSingleLetter) {
				continue
			}
			p.requiredMasks[lfIndex] |= 1 << i
			for _, literal := range clause {
				id, ok := literalIDs[literal]
				if !ok {
					id = len(p.clauseRefs)
					literalIDs[literal] = id
					p.clauseRefs = append(p.clauseRefs, nil)
					literals = append(literals, literal)
				}
				p.clauseRefs[id] = append(p.clauseRefs[id], clauseRef{lfIndex, 1 << i})
			}
		}
	}
	if literals != nil {
		p.literals = regex.NewLiteralSet(literals)
	}
	return p
}

func isSingleLetter(literal string) bool { return len(literal) == 1 && literal[0]-'a' < 26 }

// selectCandidates returns the sorted indexes of the LFs that must run on doc. The result is valid until the next call with scratch.
func (p *prefilter) selectCandidates(scratch *prefilterScratch, doc *tokenize.Doc) []int {
	if p.literals == nil {
		return p.unfilteredLFs
	}
	if scratch.satisfiedMasks == nil {
		scratch.satisfiedMasks = make([]uint8, len(p.requiredMasks))
	}
	scratch.occurrences = p.literals.AppendOccurrences(scratch.occurrences[:0], doc.Text())
	scratch.matchedLFs = scratch.matchedLFs[:0]
	for _, literalID := range scratch.occurrences {
		for _, ref := range p.clauseRefs[literalID] {
			if scratch.satisfiedMasks[ref.lfIndex] == 0 {
				scratch.matchedLFs = append(scratch.matchedLFs, ref.lfIndex)
			}
			scratch.satisfiedMasks[ref.lfIndex] |= ref.clauseBit
		}
	}
	scratch.candidates = append(scratch.candidates[:0], p.unfilteredLFs...)
	for _, lfIndex := range scratch.matchedLFs {
		if scratch.satisfiedMasks[lfIndex] == p.requiredMasks[lfIndex] {
			scratch.candidates = append(scratch.candidates, lfIndex)
		}
		scratch.satisfiedMasks[lfIndex] = 0
	}
	slices.Sort(scratch.candidates)
	return scratch.candidates
}

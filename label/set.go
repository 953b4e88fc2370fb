package label

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/weakstream/weakstream/internal/base/panics"
	"github.com/weakstream/weakstream/tokenize"
)

// An Input is the part of a record that LFs can read.
type Input struct {
	Doc tokenize.Doc
	// JSON is the record as a valid JSON object, or empty for plain text.
	JSON string
	// Pair has the ranges of the two mentions, in the task's order. It is valid only if HasPair is set.
	Pair    [2]tokenize.Range
	HasPair bool
}

// An LF is a compiled labeling function.
type LF struct {
	Name        string
	Label       string // empty if each match has a separate label, or if NotLabel is set
	NotLabel    string // the class that a negative LF votes against
	IsSpanLevel bool   // the LF votes on tokens, not on the record
	IsFitOnly   bool
	// IsAuthoritative is set if the LF's votes replace the prediction of the model.
	IsAuthoritative bool
	// Phrases are those of a similar_to LF. Prompt and MaxRowCount are those of a prompt LF.
	Phrases     []string
	Prompt      string
	MaxRowCount int

	capabilities Capabilities
	labelIndex   int   // Vote.Class or SpanVote.Label; unused with SetsLabel
	labelIndexes []int // replaces labelIndex for a list of labels and for not_label
	parents      Parents
	scope        scope
	matcher      Matcher       // nil for the default LF, with AlwaysFitOnly and with fitField
	fitField     *fieldMatcher // of a fit-only field LF, whose invalid values are not faults
	fields       []string
}

// A Set is the compiled LFs of one task. It is safe for concurrent use.
type Set struct {
	config         Config
	lfs            []LF
	defaultLFIndex int          // -1 without Config.DefaultClass
	features       Features     // union over the LFs
	capabilities   Capabilities // union over the LFs
	hasNegativeLFs bool
	allLFs         []LF
	fitSet         *Set // the fit-only LFs; nil within that set
	fields         []string
	prefilter      *prefilter
	predicateCount int
	exprCount      int
	scratchPool    sync.Pool
}

// ListLFs returns the LFs sorted by name. Callers must not modify the slice.
func (s *Set) ListLFs() []LF { return s.lfs }

// GetRequiredFeatures returns the analyses that the LFs read.
func (s *Set) GetRequiredFeatures() Features { return s.features }

// MayReadUndeclaredFeatures reports whether some LF, such as a Go function, may read features that GetRequiredFeatures omits.
func (s *Set) MayReadUndeclaredFeatures() bool { return s.capabilities.HasAny(ReadsUndeclaredFeatures) }

// HasPairs reports whether the task classifies pairs of mentions.
func (s *Set) HasPairs() bool { return s.config.HasPairs }

// ListFields returns the paths of the record fields that the LFs and the fit-only LFs declare.
func (s *Set) ListFields() []string { return s.fields }

// recordScratch has the reusable buffers for one record.
type recordScratch struct {
	state     MatchState
	currentLF *LF // named in errors and recovered panics
	matches   []Match
	prefilter prefilterScratch
}

func (s *Set) acquireScratch(input *Input) *recordScratch {
	scratch, _ := s.scratchPool.Get().(*recordScratch)
	if scratch == nil {
		scratch = &recordScratch{}
		scratch.state.tokenCache.results = make([]predicateResult, s.predicateCount)
		scratch.state.exprEnvs = make([]*exprEnv, s.exprCount)
	}
	scratch.state.Input = input
	scratch.state.recordNumber++
	scratch.currentLF = nil
	return scratch
}

func (s *Set) releaseScratch(scratch *recordScratch) {
	scratch.state.Input = nil
	scratch.state.done = nil
	scratch.state.fieldValues = nil
	scratch.state.tokenCache.doc = nil
	scratch.state.regexText.SetSource("")
	s.scratchPool.Put(scratch)
}

// ApplyLFs returns the votes on a record. An error names the LF that failed or panicked, and is a fault of this record only.
// If ctx is done before all LFs have run, the error is ctx.Err().
func (s *Set) ApplyLFs(ctx context.Context, input *Input) (votes Votes, err error) {
	scratch := s.acquireScratch(input)
	scratch.state.done = ctx.Done()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the function %s", panics.DescribePanic(cause)) // the scratch may be inconsistent, so it is not reused
		} else {
			defer s.releaseScratch(scratch)
		}
		if errors.Is(err, errCanceled) {
			err = ctx.Err()
		} else if err != nil && scratch.currentLF != nil {
			err = fmt.Errorf("LF %q: %w", scratch.currentLF.Name, err)
		}
	}()

	doc := &input.Doc
	candidates := s.prefilter.selectCandidates(&scratch.prefilter, doc)
	if len(s.config.Entities) > 0 {
		if votes.Spans, votes.Tokens, err = s.collectSpanVotes(scratch, candidates); err != nil {
			return Votes{}, err
		}
	}
	if !s.config.IsSentenceLevel {
		votes.Classes, err = s.collectClassVotes(scratch, doc, candidates, nil)
	} else {
		votes.Sentences, err = s.collectSentenceVotes(scratch, doc.Sentences())
	}
	if s.hasNegativeLFs {
		s.separateNegativeVotes(&votes)
	}
	if s.config.Parents != nil {
		s.separateParentVotes(&votes)
	}
	return votes, err
}

func (s *Set) collectSentenceVotes(scratch *recordScratch, sentences []*tokenize.Doc) (votes [][]Vote, err error) {
	votes = make([][]Vote, len(sentences))
	for i, sentence := range sentences {
		candidates := s.prefilter.selectCandidates(&scratch.prefilter, sentence)
		if votes[i], err = s.collectClassVotes(scratch, sentence, candidates, votes[:i]); err != nil {
			return nil, err
		}
	}
	return votes, nil
}

// collectClassVotes returns the votes on doc. previousVotes are those on the preceding sentences of the record.
func (s *Set) collectClassVotes(scratch *recordScratch, doc *tokenize.Doc, candidates []int, previousVotes [][]Vote) ([]Vote, error) {
	var votes []Vote
	for _, i := range candidates {
		if s.lfs[i].IsSpanLevel {
			continue
		}
		if len(previousVotes) > 0 && s.lfs[i].capabilities.HasAny(IgnoresText) {
			for _, vote := range previousVotes[0] {
				if vote.LF == i {
					votes = append(votes, vote)
				}
			}
			continue
		}
		matches, err := s.lfs[i].findMatches(scratch, doc, true)
		if err != nil {
			return nil, err
		}
		if len(matches) > 0 {
			votes = s.lfs[i].appendVotes(votes, i, matches)
		}
	}
	if s.defaultLFIndex >= 0 && !slices.ContainsFunc(votes, s.suppressesDefault) {
		votes = append(votes, Vote{LF: s.defaultLFIndex, Class: s.lfs[s.defaultLFIndex].labelIndex})
	}
	return votes, nil
}

func (s *Set) collectSpanVotes(scratch *recordScratch, candidates []int) ([]SpanVote, []tokenize.Token, error) {
	doc := &scratch.state.Input.Doc
	var votes []SpanVote // Start and End are byte offsets until all token splits are known
	var splitOffsets []int
	for _, i := range candidates {
		lf := &s.lfs[i]
		if !lf.IsSpanLevel {
			continue
		}
		matches, err := lf.findMatches(scratch, doc, false)
		if err != nil {
			return nil, nil, err
		}
		splitsTokens := !lf.capabilities.HasAny(AlignsToTokens) && !doc.HasGivenTokens()
		for _, match := range matches {
			votes = append(votes, SpanVote{LF: i, Label: match.Label, Start: match.Start, End: match.End})
			if splitsTokens {
				splitOffsets = append(splitOffsets, match.Start, match.End)
			}
		}
	}
	tokens := tokenize.SplitTokensAt(doc.Source, doc.Tokens(), splitOffsets)
	return convertToTokenIndexes(votes, tokens, s.config.EntityLayers), tokens, nil
}

// convertToTokenIndexes replaces the byte offsets in votes with token indexes, in place, and removes empty votes.
func convertToTokenIndexes(votes []SpanVote, tokens []tokenize.Token, layers EntityLayers) []SpanVote {
	converted := votes[:0]
	for _, vote := range votes {
		vote.Start, vote.End = tokenize.FindCoveringTokens(tokens, tokenize.Range{Start: vote.Start, End: vote.End})
		vote.Start = max(vote.Start, layers.findPreviousEnd(converted, vote))
		if vote.Start < vote.End {
			converted = append(converted, vote)
		}
	}
	return converted
}

// findMatches runs the matcher on the LF's scope in doc, and labels the matches. The result is valid until the next call with scratch.
func (lf *LF) findMatches(scratch *recordScratch, doc *tokenize.Doc, firstOnly bool) (matches []Match, err error) {
	if scratch.state.isCanceled() {
		return nil, errCanceled
	}
	scratch.currentLF = lf
	matches = scratch.matches[:0]
	if lf.scope.listParts == nil {
		matches, err = lf.matcher.AppendMatches(matches, &scratch.state, doc, firstOnly)
	} else {
		for _, part := range lf.scope.listParts(scratch.state.Input, doc) {
			if scratch.state.isCanceled() {
				return nil, errCanceled
			}
			matches, err = lf.matcher.AppendMatches(matches, &scratch.state, part, firstOnly)
			if err != nil || firstOnly && len(matches) > 0 {
				break
			}
		}
		sortMatches(matches)
	}
	if err != nil || len(matches) == 0 {
		return nil, err
	}
	if !lf.capabilities.HasAny(SetsLabel) {
		for i := range matches {
			matches[i].Label = lf.labelIndex
		}
	}
	scratch.matches = matches
	return matches, nil
}

// ListFieldsOfLF returns the paths of the record fields that the LF with this name declares.
func (s *Set) ListFieldsOfLF(name string) []string {
	lf := s.FindLF(name)
	if lf == nil {
		return nil
	}
	return lf.fields
}

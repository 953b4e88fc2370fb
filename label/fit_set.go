package label

import (
	"context"
	"slices"

	"github.com/weakstream/weakstream/tokenize"
)

// ListFitLFs returns the fit-only LFs sorted by name. ListLFs omits them, and ApplyLFs does not run them.
// Callers must not modify the slice.
func (s *Set) ListFitLFs() []LF { return s.fitSet.lfs }

// ListAllLFs returns ListLFs followed by ListFitLFs, for reports. Callers must not modify the slice.
func (s *Set) ListAllLFs() []LF { return s.allLFs }

// FindLF returns the LF or fit-only LF with this name, or nil.
func (s *Set) FindLF(name string) *LF {
	for _, lfs := range [][]LF{s.lfs, s.fitSet.lfs} {
		index, isFound := slices.BinarySearchFunc(lfs, LF{Name: name}, compareLFNames)
		if isFound {
			return &lfs[index]
		}
	}
	return nil
}

// ListClasses returns the classes that the LF's label or not_label names, with a parent replaced by its classes.
// It is empty for a span LF and if each vote has a separate label.
func (lf *LF) ListClasses() []int {
	if lf.IsSpanLevel || lf.capabilities.HasAny(SetsLabel) {
		return nil
	}
	if lf.labelIndexes == nil {
		return lf.parents.ListClasses(lf.labelIndex)
	}
	var classes []int
	for _, labelIndex := range lf.labelIndexes {
		classes = append(classes, lf.parents.ListClasses(labelIndex)...)
	}
	slices.Sort(classes)
	return slices.Compact(classes)
}

// ApplyFitLFs returns the votes of the fit-only LFs that read only the record: all but similar_to and prompt. tokens are
// Votes.Tokens of the same input. In a sentence-level task the class votes are in sentences. Errors are as in ApplyLFs.
func (s *Set) ApplyFitLFs(ctx context.Context, input *Input, tokens []tokenize.Token) (document *FitVotes, sentences []*FitVotes, err error) {
	votes, err := s.fitSet.ApplyLFs(ctx, input)
	if err != nil {
		return nil, nil, err
	}
	if len(votes.Spans) > 0 {
		for i, vote := range votes.Spans {
			votes.Spans[i].Start, votes.Spans[i].End = votes.Tokens[vote.Start].Start, votes.Tokens[vote.End-1].End
		}
		document = &FitVotes{Spans: convertToTokenIndexes(votes.Spans, tokens, s.config.EntityLayers), LFOffset: len(s.lfs)}
	}
	var fieldClasses *FitVotes
	for i := range s.fitSet.lfs {
		lf := &s.fitSet.lfs[i]
		switch {
		case lf.fitField == nil:
		case lf.IsSpanLevel:
			document = MergeFitVotes(document, s.readFitSpans(i, lf.fitField.path.GetValue(input.JSON), &input.Doc, tokens))
		default:
			fieldClasses = MergeFitVotes(fieldClasses, s.ReadFitClasses(i, lf.fitField.path.GetValue(input.JSON)))
		}
	}
	if !s.config.IsSentenceLevel {
		return MergeFitVotes(document, MergeFitVotes(fieldClasses, s.convertClassVotes(votes.Classes, votes.Parent, votes.Negative))), nil, nil
	}
	getVotes := func(votesBySentence [][]Vote, index int) []Vote {
		if votesBySentence == nil {
			return nil
		}
		return votesBySentence[index]
	}
	for i, sentenceVotes := range votes.Sentences {
		converted := s.convertClassVotes(sentenceVotes, getVotes(votes.ParentSentences, i), getVotes(votes.NegativeSentences, i))
		sentences = append(sentences, MergeFitVotes(fieldClasses, converted))
	}
	return document, sentences, nil
}

// convertClassVotes returns the votes of fit-only matchers on one record or sentence, or nil if there are none.
func (s *Set) convertClassVotes(classVotes, parentVotes, negativeVotes []Vote) *FitVotes {
	votes := mergeByLF(classVotes, parentVotes, func(vote Vote) int { return vote.LF })
	if len(votes)+len(negativeVotes) == 0 {
		return nil
	}
	fit := &FitVotes{Negative: negativeVotes, LFOffset: len(s.lfs)}
	for len(votes) > 0 {
		lfIndex := votes[0].LF
		var labelIndexes []int
		for ; len(votes) > 0 && votes[0].LF == lfIndex; votes = votes[1:] {
			labelIndexes = append(labelIndexes, votes[0].Class)
		}
		vote := s.config.newHardVote(labelIndexes)
		vote.LF = lfIndex
		fit.Classes = append(fit.Classes, vote)
	}
	return fit
}

// locateLF returns the set that runs the LF with this index in ListAllLFs, and the LF.
func (s *Set) locateLF(lfIndex int) (*Set, *LF) {
	if lfIndex < len(s.lfs) {
		return s, &s.lfs[lfIndex]
	}
	return s.fitSet, &s.fitSet.lfs[lfIndex-len(s.lfs)]
}

// IsFitOnly reports whether the LF votes only during fitting.
func (s *Spec) IsFitOnly() bool {
	kind, err := selectKind(s)
	return s.FitOnly || err == nil && kind.Capabilities.HasAny(AlwaysFitOnly)
}

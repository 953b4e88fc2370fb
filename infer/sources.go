package infer

import (
	"cmp"
	"slices"

	"github.com/weakstream/weakstream/label"
)

// A PhraseSet has the phrases of one similar_to LF.
type PhraseSet struct {
	LF    int // index into Schema.FitLFs
	Class int
	// Examples has one example per phrase, with only its Text. TrainingSet.EnsureVectors sets the vectors.
	Examples []Example
}

// ListPhraseSets returns the phrases of the similar_to LFs, without vectors.
func (s Schema) ListPhraseSets() (sets []PhraseSet) {
	for i, lf := range s.FitLFs {
		if lf.Phrases == nil {
			continue
		}
		for _, class := range lf.ListClasses() {
			set := PhraseSet{LF: i, Class: class, Examples: make([]Example, len(lf.Phrases))}
			for j, phrase := range lf.Phrases {
				set.Examples[j].Text = phrase
			}
			sets = append(sets, set)
		}
	}
	return sets
}

// ListAllVotes returns the class votes of every kind, for reports. They are sorted by LF index, which refers to
// label.Set.ListAllLFs, and a negative LF has one vote. Interpret them with LF.FormatVote, LF.IsCorrect and
// Set.HaveConflict. Callers must not modify the slice.
func (e *Example) ListAllVotes() []label.Vote {
	if e.NegativeVotes == nil && e.ParentVotes == nil && e.Fit == nil {
		return e.Votes
	}
	votes := slices.Concat(e.Votes, e.ParentVotes)
	appendNegativeVotes := func(negativeVotes []label.Vote, lfOffset int) {
		for i, vote := range negativeVotes {
			if label.IsFirstVoteOfLF(negativeVotes, i) {
				votes = append(votes, label.Vote{LF: lfOffset + vote.LF, Class: vote.Class})
			}
		}
	}
	appendNegativeVotes(e.NegativeVotes, 0)
	if e.Fit != nil {
		appendNegativeVotes(e.Fit.Negative, e.Fit.LFOffset)
		for _, vote := range e.Fit.Classes {
			for _, labelIndex := range vote.Labels {
				votes = append(votes, label.Vote{LF: e.Fit.LFOffset + vote.LF, Class: labelIndex})
			}
		}
	}
	slices.SortFunc(votes, CompareVotes)
	return votes
}

// ListAllSpanVotes is ListAllVotes for the votes on tokens.
func (e *Example) ListAllSpanVotes() []label.SpanVote {
	if e.Fit == nil {
		return e.Spans
	}
	votes := slices.Clone(e.Spans)
	for _, vote := range e.Fit.Spans {
		vote.LF += e.Fit.LFOffset
		votes = append(votes, vote)
	}
	return votes
}

// HasClassVote reports whether any LF, fit-only LFs included, votes for a class or parent.
func (e *Example) HasClassVote() bool {
	return len(e.Votes)+len(e.ParentVotes) > 0 || e.Fit != nil && len(e.Fit.Classes) > 0
}

// CompareClassVotes orders examples by their class votes of every kind, and by their fit-only span votes.
func CompareClassVotes(a, b *Example) int {
	return cmp.Or(
		slices.CompareFunc(a.Votes, b.Votes, CompareVotes), slices.CompareFunc(a.ParentVotes, b.ParentVotes, CompareVotes),
		slices.CompareFunc(a.NegativeVotes, b.NegativeVotes, CompareVotes), label.CompareFitVotes(a.Fit, b.Fit),
	)
}

// FindImpliedClass returns the only class that remains after votes against excludedClasses, or -1.
func (s Schema) FindImpliedClass(excludedClasses []int) int {
	impliedClass := -1
	for class := range s.Classes {
		if slices.Contains(excludedClasses, class) {
			continue
		}
		if impliedClass >= 0 || s.IsMultiLabel {
			return -1
		}
		impliedClass = class
	}
	return impliedClass
}

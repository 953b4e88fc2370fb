package label

import (
	"cmp"
	"slices"
)

// FitVotes are the votes of the fit-only LFs on one record or sentence. They are training targets, and a loaded
// model has none. They are immutable, since examples share them.
// Every LF index refers to Set.ListFitLFs, not to Set.ListLFs. Each list is sorted by LF index.
type FitVotes struct {
	Classes []FitVote
	// Negative are the votes against a class, from LFs with not_label.
	Negative []Vote
	// Spans index the same tokens as the record's other span votes. A fit-only match never splits a token.
	Spans []SpanVote
	// CompleteSpanLFs are the LFs that annotated the entire record, so that their tokens without a vote are O.
	CompleteSpanLFs []int
	// InvalidLFs are the LFs that abstained, entirely or in part, because their value was not a valid vote.
	InvalidLFs []int
	// LFOffset converts the LF indexes to those of Set.ListAllLFs.
	LFOffset int
}

// A FitVote is the hard or soft vote of one fit-only LF.
type FitVote struct {
	LF int
	// Weights has the classes with a positive weight, sorted by class. A hard vote has weight 1. The weights sum
	// to 1, except in a multi-label task, where they are independent probabilities and the list can be empty.
	Weights []ClassWeight
	// Labels are the label indexes that reports show: those of a hard vote, or the probable classes of a soft one.
	Labels []int
	// IsComplete is set if the LF chose among all classes, so that it rejected those that Weights omits.
	IsComplete bool
}

// A ClassWeight is the probability that a FitVote assigns to a class.
type ClassWeight struct {
	Class  int
	Weight float64
}

// MergeFitVotes returns the votes of a and b, which are from different LFs. Either may be nil.
func MergeFitVotes(a, b *FitVotes) *FitVotes {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	getSelf := func(lfIndex int) int { return lfIndex }
	return &FitVotes{
		Classes:         mergeByLF(a.Classes, b.Classes, func(vote FitVote) int { return vote.LF }),
		Negative:        mergeByLF(a.Negative, b.Negative, func(vote Vote) int { return vote.LF }),
		Spans:           mergeByLF(a.Spans, b.Spans, func(vote SpanVote) int { return vote.LF }),
		CompleteSpanLFs: mergeByLF(a.CompleteSpanLFs, b.CompleteSpanLFs, getSelf),
		InvalidLFs:      mergeByLF(a.InvalidLFs, b.InvalidLFs, getSelf),
		LFOffset:        a.LFOffset,
	}
}

func mergeByLF[T any](a, b []T, getLF func(T) int) []T {
	merged := slices.Concat(a, b)
	slices.SortStableFunc(merged, func(x, y T) int { return getLF(x) - getLF(y) })
	return merged
}

// CompareFitVotes is a total order of the votes that training reads. Either argument may be nil.
func CompareFitVotes(a, b *FitVotes) int {
	if a == b {
		return 0
	}
	a, b = cmp.Or(a, &FitVotes{}), cmp.Or(b, &FitVotes{})
	compareWeights := func(x, y ClassWeight) int { return cmp.Or(x.Class-y.Class, cmp.Compare(x.Weight, y.Weight)) }
	return cmp.Or(
		slices.CompareFunc(a.Classes, b.Classes, func(x, y FitVote) int {
			return cmp.Or(x.LF-y.LF, slices.CompareFunc(x.Weights, y.Weights, compareWeights))
		}),
		slices.CompareFunc(a.Negative, b.Negative, func(x, y Vote) int { return x.LF - y.LF }),
		slices.CompareFunc(a.Spans, b.Spans, CompareSpanVotes),
		slices.Compare(a.CompleteSpanLFs, b.CompleteSpanLFs),
	)
}

// CompareSpanVotes orders votes by LF and then by position.
func CompareSpanVotes(a, b SpanVote) int {
	return cmp.Or(a.LF-b.LF, a.Start-b.Start, a.End-b.End, a.Label-b.Label)
}

// RemoveLF returns the votes without the class and span votes of one LF, or nil if none remain. f may be nil.
func (f *FitVotes) RemoveLF(lfIndex int) *FitVotes {
	if f == nil {
		return nil
	}
	isRemoved := func(otherIndex int) bool { return otherIndex == lfIndex }
	rest := *f
	rest.Classes = slices.DeleteFunc(slices.Clone(f.Classes), func(vote FitVote) bool { return isRemoved(vote.LF) })
	rest.Spans = slices.DeleteFunc(slices.Clone(f.Spans), func(vote SpanVote) bool { return isRemoved(vote.LF) })
	rest.CompleteSpanLFs = slices.DeleteFunc(slices.Clone(f.CompleteSpanLFs), isRemoved)
	rest.InvalidLFs = slices.DeleteFunc(slices.Clone(f.InvalidLFs), isRemoved)
	if CompareFitVotes(&rest, nil) == 0 && len(rest.InvalidLFs) == 0 {
		return nil
	}
	return &rest
}

package infer

import (
	"cmp"
	"slices"

	"github.com/weakstream/weakstream/label"
)

// SelectAuthoritativeVotes returns the class votes of the authoritative LFs, or nil.
func (s Schema) SelectAuthoritativeVotes(example *Example) (votes []label.Vote) {
	for _, vote := range example.Votes {
		if s.LFs[vote.LF].IsAuthoritative {
			votes = append(votes, vote)
		}
	}
	return votes
}

// PredictByAuthority returns the majority vote of the authoritative LFs and true, if any of them votes for a class.
func (s Schema) PredictByAuthority(example *Example) (Prediction, bool) {
	votes := s.SelectAuthoritativeVotes(example)
	if votes == nil {
		return Prediction{}, false
	}
	return PredictByMajority(&Example{Votes: votes}, len(s.Classes)), true
}

// SelectAuthoritativeSpans returns disjoint span votes of the authoritative LFs, or nil. Of overlapping votes it
// selects a vote for an entity before one for O, then the longer, then the earlier.
func (s Schema) SelectAuthoritativeSpans(example *Example) (votes []label.SpanVote) {
	for _, vote := range example.Spans {
		if s.LFs[vote.LF].IsAuthoritative {
			votes = append(votes, vote)
		}
	}
	if len(votes) < 2 {
		return votes
	}
	measureVote := func(vote label.SpanVote) int {
		return min(vote.Label, 1) * (example.Tokens[vote.End-1].End - example.Tokens[vote.Start].Start)
	}
	slices.SortStableFunc(votes, func(a, b label.SpanVote) int { return cmp.Or(measureVote(b)-measureVote(a), a.Start-b.Start) })
	isSelected := make([]bool, len(example.Tokens))
	var selected []label.SpanVote
	for _, vote := range votes {
		if vote.Label > 0 && slices.Contains(isSelected[vote.Start:vote.End], true) {
			continue
		}
		for t := vote.Start; t < vote.End; t++ {
			if vote.Label == 0 && !isSelected[t] {
				selected = append(selected, label.SpanVote{LF: vote.LF, Start: t, End: t + 1})
			}
			isSelected[t] = true
		}
		if vote.Label > 0 {
			selected = append(selected, vote)
		}
	}
	return selected
}

// ApplyAuthoritativeSpans returns prediction with the votes of SelectAuthoritativeSpans, at probability 1. It modifies
// prediction's slices. Of a span that overlaps such a vote, a remainder is retained if it contains a complete vote.
func (s Schema) ApplyAuthoritativeSpans(example *Example, prediction SpanPrediction) SpanPrediction {
	votes := s.SelectAuthoritativeSpans(example)
	if votes == nil || prediction.Layers != nil { // a LayeredSpanModel has applied them
		return prediction
	}
	isDecided := make([]bool, len(example.Tokens))
	var spans []Span
	for _, vote := range votes {
		for t := vote.Start; t < vote.End; t++ {
			isDecided[t] = true
			prediction.SetLabel(t, vote.Label, len(s.Entities)+1, 1)
		}
		if vote.Label > 0 {
			spans = append(spans, Span{Start: vote.Start, End: vote.End, Label: vote.Label, Confidence: 1})
		}
	}
	entityVotes := sortEntityVotes(example.Spans)
	for _, span := range prediction.Spans {
		if !slices.Contains(isDecided[span.Start:span.End], true) {
			spans = append(spans, span)
			continue
		}
		for start := span.Start; start < span.End; start++ {
			end := start
			for end < span.End && !isDecided[end] {
				end++
			}
			if containsCompleteVote(entityVotes, Span{Start: start, End: end, Label: span.Label}) {
				spans = append(spans, prediction.NewSpan(start, end))
			} else {
				clear(prediction.Labels[start:end])
			}
			start = end
		}
	}
	slices.SortFunc(spans, func(a, b Span) int { return a.Start - b.Start })
	prediction.Spans = spans
	return prediction
}

func containsCompleteVote(sortedVotes []label.SpanVote, span Span) bool {
	i, _ := slices.BinarySearchFunc(sortedVotes, span.Start, func(vote label.SpanVote, start int) int { return vote.Start - start })
	for ; i < len(sortedVotes) && sortedVotes[i].Start < span.End; i++ {
		if sortedVotes[i].Label == span.Label && sortedVotes[i].End <= span.End {
			return true
		}
	}
	return false
}

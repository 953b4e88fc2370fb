package infer

import (
	"cmp"
	"slices"

	"github.com/weakstream/weakstream/label"
)

// replaceFragments relabels each group of overlapping votes in which another entity labels a part of a vote,
// as LOC labels "York" in "Bank of York". It reports whether it relabeled a group.
func (p SpanPrediction) replaceFragments(sortedVotes []label.SpanVote, tokenCost float64) (isChanged bool) {
	for votes, end := range groupOverlappingVotes(sortedVotes) {
		if slices.ContainsFunc(votes, p.hasOtherEntity) && p.hasFragment(votes) {
			p.selectCompleteVotes(votes, end, tokenCost)
			isChanged = true
		}
	}
	return isChanged
}

func (p SpanPrediction) hasOtherEntity(vote label.SpanVote) bool {
	return slices.ContainsFunc(p.Labels[vote.Start:vote.End], func(entity int) bool { return entity > 0 && entity != vote.Label })
}

// hasFragment reports whether the label of a vote changes to another entity where no vote for that label starts or ends.
func (p SpanPrediction) hasFragment(votes []label.SpanVote) bool {
	type edge struct{ entity, index int }
	isEdge := map[edge]bool{}
	for _, vote := range votes {
		isEdge[edge{vote.Label, vote.Start}] = true
		isEdge[edge{vote.Label, vote.End}] = true
	}
	for _, vote := range votes {
		for t := vote.Start + 1; t < vote.End; t++ {
			left, right := p.Labels[t-1], p.Labels[t]
			if left > 0 && right > 0 && (left == vote.Label) != (right == vote.Label) && !isEdge[edge{vote.Label, t}] {
				return true
			}
		}
	}
	return false
}

// selectCompleteVotes labels the tokens of a group with its votes, in descending order of their expected number of
// correct tokens minus tokenCost per token. It skips a vote that conflicts with an earlier one.
func (p SpanPrediction) selectCompleteVotes(votes []label.SpanVote, end int, tokenCost float64) {
	type candidate struct {
		label.SpanVote
		score float64
	}
	candidates := make([]candidate, len(votes))
	for i, vote := range votes {
		candidates[i].SpanVote = vote
		for t := vote.Start; t < vote.End; t++ {
			candidates[i].score += p.GetMarginal(t)[vote.Label] - tokenCost
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.score, a.score) })
	clear(p.Labels[votes[0].Start:end])
	for _, vote := range candidates {
		if p.hasOtherEntity(vote.SpanVote) {
			continue
		}
		for t := vote.Start; t < vote.End; t++ {
			p.Labels[t] = vote.Label
		}
	}
}

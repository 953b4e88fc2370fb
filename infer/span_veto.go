package infer

import (
	"slices"

	"github.com/weakstream/weakstream/label"
)

// findVetoLFs returns the LFs that can vote O, except background LFs. A background LF, such as "not
// capitalized", covers much of the text and many distinct words, and is therefore incorrect on many entities.
func findVetoLFs(set *TrainingSet) (vetoLFs []int) {
	const minBackgroundCoverage, minBackgroundWordCount = 0.25, 30
	outsideCounts := make([]int, len(set.LFs))
	wordSets := make([]map[string]bool, len(set.LFs))
	for lf := range wordSets {
		wordSets[lf] = map[string]bool{}
	}
	tokenCount := 0
	for _, example := range set.Examples {
		tokenCount += len(example.Tokens)
		for _, vote := range example.Spans {
			for t := vote.Start; t < vote.End && vote.Label == 0; t++ {
				outsideCounts[vote.LF]++
				if len(wordSets[vote.LF]) < minBackgroundWordCount {
					wordSets[vote.LF][example.Tokens[t].Lower] = true
				}
			}
		}
	}
	for i, lf := range set.LFs {
		isBackground := len(wordSets[i]) >= minBackgroundWordCount && float64(outsideCounts[i]) >= minBackgroundCoverage*float64(tokenCount)
		if lf.IsSpanLevel && (lf.Label == label.OutsideLabel || lf.Label == "") && !isBackground {
			vetoLFs = append(vetoLFs, i)
		}
	}
	return vetoLFs
}

// IsVeto reports whether vote excludes its tokens from every entity. It applies to the result of ApplyVetoes.
func (r *SpanRules) IsVeto(vote label.SpanVote) bool {
	return vote.Label == 0 && slices.Contains(r.VetoLFs, vote.LF)
}

// ApplyVetoes returns an example in which no veto overlaps an entity vote. It removes vetoed tokens from both ends
// of each entity vote. A veto strictly inside the remainder is dropped, because it would split a longer match.
func (r *SpanRules) ApplyVetoes(example *Example) *Example {
	if len(r.VetoLFs) == 0 || !slices.ContainsFunc(example.Spans, r.IsVeto) {
		return example
	}
	isVetoed := make([]bool, len(example.Tokens))
	for _, vote := range example.Spans {
		for t := vote.Start; t < vote.End && r.IsVeto(vote); t++ {
			isVetoed[t] = true
		}
	}
	result := *example
	result.Spans = TrimEntityVotes(example.Spans, func(tokenIndex int) bool { return isVetoed[tokenIndex] })
	for _, vote := range result.Spans {
		if vote.Label > 0 {
			clear(isVetoed[vote.Start:vote.End])
		}
	}
	result.Spans = slices.DeleteFunc(result.Spans, func(vote label.SpanVote) bool { return r.IsVeto(vote) && !isVetoed[vote.Start] })
	return &result
}

// TrimEntityVotes returns a copy of votes without the tokens for which isTrimmed is true at both ends of each
// entity vote. It drops votes that become empty.
func TrimEntityVotes(votes []label.SpanVote, isTrimmed func(tokenIndex int) bool) []label.SpanVote {
	trimmedVotes := make([]label.SpanVote, 0, len(votes))
	for _, vote := range votes {
		for vote.Label > 0 && vote.Start < vote.End && isTrimmed(vote.Start) {
			vote.Start++
		}
		for vote.Label > 0 && vote.Start < vote.End && isTrimmed(vote.End-1) {
			vote.End--
		}
		if vote.Start < vote.End {
			trimmedVotes = append(trimmedVotes, vote)
		}
	}
	return trimmedVotes
}

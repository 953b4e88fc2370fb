package hmm

import (
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// findProperNameLabels reports, by label, whether more than 60% of its voted tokens are capitalized words.
func findProperNameLabels(examples []infer.Example, labelCount int) []bool {
	tokenCounts := make([]int, labelCount)
	capitalizedCounts := make([]int, labelCount)
	for _, example := range examples {
		for _, vote := range example.Spans {
			for t := vote.Start; t < vote.End; t++ {
				tokenCounts[vote.Label]++
				if isCapitalized(&example.Tokens[t]) && !infer.IsIdentifier(example.Tokens[t].Text) {
					capitalizedCounts[vote.Label]++
				}
			}
		}
	}
	isProperName := make([]bool, labelCount)
	for entity := 1; entity < labelCount; entity++ {
		isProperName[entity] = 10*capitalizedCounts[entity] > 6*tokenCounts[entity]
	}
	return isProperName
}

// findEntityVotedTokens reports, for each token, whether an LF votes for an entity on it.
func findEntityVotedTokens(example *infer.Example) []bool {
	hasEntityVote := make([]bool, len(example.Tokens))
	for _, vote := range example.Spans {
		for t := vote.Start; t < vote.End && vote.Label > 0; t++ {
			hasEntityVote[t] = true
		}
	}
	return hasEntityVote
}

// findStopWords returns the words that occur at least 10 times, account for at least 0.5% of all tokens, and
// have an entity vote in less than 30% of their occurrences.
func findStopWords(examples []infer.Example) map[string]bool {
	type wordCounts struct{ totalCount, votedCount int }
	countsByWord := map[string]wordCounts{}
	tokenCount := 0
	for _, example := range examples {
		hasEntityVote := findEntityVotedTokens(&example)
		for t, token := range example.Tokens {
			counts := countsByWord[token.Lower]
			counts.totalCount++
			if hasEntityVote[t] {
				counts.votedCount++
			}
			countsByWord[token.Lower] = counts
		}
		tokenCount += len(example.Tokens)
	}
	stopWords := map[string]bool{}
	for word, counts := range countsByWord {
		if counts.totalCount >= 10 && 200*counts.totalCount >= tokenCount && 10*counts.votedCount < 3*counts.totalCount {
			stopWords[word] = true
		}
	}
	return stopWords
}

// findTrimmedStopWords returns, sorted, the stop words that one LF includes at a span boundary and the other
// LFs that overlap the span exclude, such as "the" in "the Netherlands".
func findTrimmedStopWords(examples []infer.Example, stopWords map[string]bool) []string {
	const minNetExclusionCount = 4
	netExclusionCounts := map[string]int{} // exclusions minus inclusions by the other LFs
	for _, example := range examples {
		var lfsByToken [][]int
		for _, vote := range example.Spans {
			if vote.Label == 0 || vote.End-vote.Start < 2 {
				continue
			}
			for _, boundary := range []int{vote.Start, vote.End - 1} {
				word := example.Tokens[boundary].Lower
				if !stopWords[word] {
					continue
				}
				if lfsByToken == nil {
					lfsByToken = listEntityLFsByToken(&example)
				}
				overlappingLFs := slices.Concat(lfsByToken[vote.Start:vote.End]...)
				slices.Sort(overlappingLFs)
				// Both counts exclude vote.LF.
				overlapCount := len(slices.Compact(overlappingLFs)) - 1
				inclusionCount := len(lfsByToken[boundary]) - 1
				netExclusionCounts[word] += overlapCount - 2*inclusionCount
			}
		}
	}
	var trimmedWords []string
	for word, count := range netExclusionCounts {
		if count >= minNetExclusionCount {
			trimmedWords = append(trimmedWords, word)
		}
	}
	slices.Sort(trimmedWords)
	return trimmedWords
}

// listEntityLFsByToken returns, for each token, the indexes of the LFs that vote for an entity on it.
func listEntityLFsByToken(example *infer.Example) [][]int {
	lfsByToken := make([][]int, len(example.Tokens))
	for _, vote := range example.Spans {
		for t := vote.Start; t < vote.End && vote.Label > 0; t++ {
			lfsByToken[t] = append(lfsByToken[t], vote.LF)
		}
	}
	return lfsByToken
}

// fitBoundaryExemptions exempts an LF if most of its spans start, or end, next to a capitalized word without
// an entity vote, such as an LF for the name after "President". If each of these spans incurred
// boundaryPenalty, EM would estimate the LF as noise in the first iterations.
func (m *Model) fitBoundaryExemptions(examples []infer.Example, lfCount int) {
	m.BoundaryExemptions = make([][2]bool, lfCount)
	labelCount := m.getLabelCount()
	spanCounts := make([]int, lfCount)
	boundaryCounts := make([][2]int, lfCount)
	for i := range examples {
		input := m.buildSequence(&examples[i])
		hasEntityVote := func(t int) bool { return slices.Contains(input.hasVote[t*labelCount+1:][:labelCount-1], true) }
		for _, vote := range input.votes {
			spanCounts[vote.LF]++
			if vote.Label == 0 {
				continue
			}
			if input.transitionKinds[vote.Start] == linkedTransition && !hasEntityVote(vote.Start-1) {
				boundaryCounts[vote.LF][0]++
			}
			if vote.End < len(input.tokens) && input.transitionKinds[vote.End] == linkedTransition && !hasEntityVote(vote.End) {
				boundaryCounts[vote.LF][1]++
			}
		}
	}
	for lf, counts := range boundaryCounts {
		m.BoundaryExemptions[lf] = [2]bool{2*counts[0] > spanCounts[lf], 2*counts[1] > spanCounts[lf]}
	}
}

// findCompetingEntities returns, by LF, the other entities that receive votes on at least 1% of its tokens. An LF
// with competing LFs is ambiguous, such as a list of towns that contains surnames.
func findCompetingEntities(examples []infer.Example, lfCount, labelCount int) map[int][]int {
	const minConflictCount, minConflictFraction = 3, 0.01
	tokenCounts := make([]int, lfCount)
	conflictCounts := make([]int, lfCount*labelCount)
	for _, example := range examples {
		for _, votes := range label.GroupVotesByToken(example.Spans, len(example.Tokens)) {
			for _, vote := range votes {
				tokenCounts[vote.LF]++
				for entity := 1; entity < labelCount && vote.Class > 0; entity++ {
					if entity != vote.Class && slices.ContainsFunc(votes, func(other label.Vote) bool { return other.Class == entity }) {
						conflictCounts[vote.LF*labelCount+entity]++
					}
				}
			}
		}
	}
	competingEntities := map[int][]int{}
	for i, count := range conflictCounts {
		if lf := i / labelCount; count >= minConflictCount && float64(count) >= minConflictFraction*float64(tokenCounts[lf]) {
			competingEntities[lf] = append(competingEntities[lf], i%labelCount)
		}
	}
	return competingEntities
}

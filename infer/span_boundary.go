package infer

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/weakstream/weakstream/label"
)

// IsIdentifier reports whether text contains a digit or "@", as numbers, codes and addresses do.
func IsIdentifier(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r == '@' || unicode.IsNumber(r) })
}

// FindBoundaries reports, for each token, whether a span must not extend into it from the previous token. That is
// the case at a line break and between separate matches, unless an entity vote covers both tokens.
func (r *SpanRules) FindBoundaries(example *Example) []bool {
	return r.findSortedBoundaries(example, sortEntityVotes(example.Spans))
}

func (r *SpanRules) findSortedBoundaries(example *Example, sortedVotes []label.SpanVote) []bool {
	isBoundary := make([]bool, len(example.Tokens))
	for t := 1; t < len(example.Tokens); t++ {
		start, end := example.Tokens[t-1].End, example.Tokens[t].Start
		if start < end && example.Text[start:end] != " " {
			isBoundary[t] = strings.ContainsAny(example.Text[start:end], "\n\r\v\f\u0085\u2028\u2029")
		}
	}
	for _, vote := range sortedVotes {
		clear(isBoundary[vote.Start+1 : vote.End])
	}
	var previousVotes []label.SpanVote // the last vote of each LF in the current span
	previousEnd := -1
	for votes, end := range groupOverlappingVotes(sortedVotes) {
		start := votes[0].Start
		if start == previousEnd && r.isSeparateMatch(example, previousVotes, votes) {
			isBoundary[start] = true
		}
		if start > previousEnd || isBoundary[start] {
			previousVotes = previousVotes[:0]
		}
		for _, vote := range votes {
			previousVotes = append(slices.DeleteFunc(previousVotes, func(other label.SpanVote) bool { return other.LF == vote.LF }), vote)
		}
		previousEnd = end
	}
	return isBoundary
}

// isSeparateMatch reports whether nextVotes start a new entity directly after previousVotes: an LF matches
// again, or both matches are identifiers. Words that different LFs match are parts of one entity.
func (r *SpanRules) isSeparateMatch(example *Example, previousVotes, nextVotes []label.SpanVote) (isSeparate bool) {
	boundary := nextVotes[0].Start
	isIdentifier := func(vote label.SpanVote) bool {
		return IsIdentifier(example.Text[example.Tokens[vote.Start].Start:example.Tokens[vote.End-1].End])
	}
	for _, next := range nextVotes {
		for _, previous := range previousVotes {
			if next.Start > boundary || previous.Label != next.Label {
				continue
			}
			isAdjacent := previous.End == boundary
			if isAdjacent && slices.Contains(r.JoinedLFs, [2]int{previous.LF, next.LF}) {
				return false
			}
			isRepeated := previous.LF == next.LF && !slices.Contains(r.WordLevelLFs, next.LF)
			isSeparate = isSeparate || isRepeated || isAdjacent && isIdentifier(previous) && isIdentifier(next)
		}
	}
	return isSeparate
}

// groupOverlappingVotes yields each maximal group of transitively overlapping votes, and the group's end index.
func groupOverlappingVotes(sortedVotes []label.SpanVote) iter.Seq2[[]label.SpanVote, int] {
	return func(yield func([]label.SpanVote, int) bool) {
		for len(sortedVotes) > 0 {
			count, end := 1, sortedVotes[0].End
			for ; count < len(sortedVotes) && sortedVotes[count].Start < end; count++ {
				end = max(end, sortedVotes[count].End)
			}
			if !yield(sortedVotes[:count], end) {
				return
			}
			sortedVotes = sortedVotes[count:]
		}
	}
}

// findJoinedLFs returns the pairs of LFs whose matches are frequently adjacent, counted only where no other rule
// separates them. Such a pair also joins "Michael Jordan", where the list of first names contains both words.
func findJoinedLFs(examples []Example) [][2]int {
	const minJoinCount, minJoinFraction = 3, 0.1
	var defaultRules SpanRules
	voteCounts := map[int]int{}
	joinCounts := map[[2]int]int{}
	for i := range examples {
		votes := sortEntityVotes(examples[i].Spans)
		isBoundary := defaultRules.findSortedBoundaries(&examples[i], votes)
		var previousVotes []label.SpanVote
		for nextVotes := range groupOverlappingVotes(votes) {
			for _, next := range nextVotes {
				voteCounts[next.LF]++
				if next.Start > nextVotes[0].Start || isBoundary[next.Start] {
					continue
				}
				for _, previous := range previousVotes {
					if previous.End == next.Start && previous.Label == next.Label {
						joinCounts[[2]int{previous.LF, next.LF}]++
					}
				}
			}
			previousVotes = nextVotes
		}
	}
	maps.DeleteFunc(joinCounts, func(pair [2]int, count int) bool {
		return count < minJoinCount || float64(count) < minJoinFraction*float64(min(voteCounts[pair[0]], voteCounts[pair[1]]))
	})
	return slices.SortedFunc(maps.Keys(joinCounts), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
}

// findWordLevelLFs returns the LFs that read their votes from another program and frequently split one entity into
// adjacent votes. A split is evident if another vote covers it, or if it is a recurring pair of lowercase words.
func findWordLevelLFs(set *TrainingSet) (wordLevelLFs []int) {
	const minSplitFraction = 0.2
	adjacentCounts, splitCounts := make([]int, len(set.LFs)), make([]int, len(set.LFs))
	firstTextsByPair := map[[2]string]string{}
	for _, example := range set.Examples {
		var isCovered []bool
		for i := 1; i < len(example.Spans); i++ {
			previous, vote := example.Spans[i-1], example.Spans[i]
			if set.LFs[vote.LF].Label != "" || previous.LF != vote.LF || previous.Label != vote.Label || previous.End != vote.Start {
				continue
			}
			if isCovered == nil {
				isCovered = findCoveredGaps(&example)
			}
			pair := [2]string{example.Tokens[vote.Start-1].Text, example.Tokens[vote.Start].Text}
			if words := pair[0] + pair[1]; firstTextsByPair[pair] == "" && !strings.ContainsFunc(words, func(r rune) bool { return !unicode.IsLower(r) }) {
				firstTextsByPair[pair] = example.Text
			}
			adjacentCounts[vote.LF]++
			if firstText, isKnown := firstTextsByPair[pair]; isCovered[vote.Start] || isKnown && firstText != example.Text {
				splitCounts[vote.LF]++
			}
		}
	}
	for lf, splitCount := range splitCounts {
		if float64(splitCount) > minSplitFraction*float64(adjacentCounts[lf]) {
			wordLevelLFs = append(wordLevelLFs, lf)
		}
	}
	return wordLevelLFs
}

// findCoveredGaps reports, for each token, whether one entity vote covers both it and the previous token.
func findCoveredGaps(example *Example) []bool {
	isCovered := make([]bool, len(example.Tokens))
	for _, vote := range example.Spans {
		for t := vote.Start + 1; t < vote.End && vote.Label > 0; t++ {
			isCovered[t] = true
		}
	}
	return isCovered
}

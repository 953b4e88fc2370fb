package label

import (
	"math"
	"slices"
)

// Stats accumulates vote counts for Set.ListAllLFs, individually and pairwise. An item is a record or sentence
// for a class LF, and a token for a span LF. Stats is not safe for concurrent use.
type Stats struct {
	set                *Set
	lfs                []LF
	classItemCount     int
	tokenCount         int
	overlapCounts      []int
	conflictCounts     []int
	polarities         [][]int // sorted labels of each LF
	cooccurrenceCounts []int   // row-major LF-by-LF matrix; the diagonal has each LF's vote count
}

// NewStats returns zero counts for set.
func NewStats(set *Set) *Stats {
	lfCount := len(set.allLFs)
	return &Stats{
		lfs:                set.allLFs,
		set:                set,
		overlapCounts:      make([]int, lfCount),
		conflictCounts:     make([]int, lfCount),
		polarities:         make([][]int, lfCount),
		cooccurrenceCounts: make([]int, lfCount*lfCount),
	}
}

// AddClassVotes counts the votes on one record or sentence, which are grouped by LF.
func (s *Stats) AddClassVotes(votes []Vote) {
	s.classItemCount++
	s.addItemVotes(votes)
}

// AddSpanVotes counts the votes on the tokens of one record.
func (s *Stats) AddSpanVotes(votes []SpanVote, tokenCount int) {
	s.tokenCount += tokenCount
	for _, tokenVotes := range GroupVotesByToken(votes, tokenCount) {
		s.addItemVotes(tokenVotes)
	}
}

func (s *Stats) addItemVotes(votes []Vote) {
	for voteIndex, vote := range votes {
		if i, found := slices.BinarySearch(s.polarities[vote.LF], vote.Class); !found {
			s.polarities[vote.LF] = slices.Insert(s.polarities[vote.LF], i, vote.Class)
		}
		if !IsFirstVoteOfLF(votes, voteIndex) {
			continue
		}
		if votes[0].LF != votes[len(votes)-1].LF {
			s.overlapCounts[vote.LF]++
		}
		if slices.ContainsFunc(votes, func(otherVote Vote) bool { return s.set.HaveConflict(vote, otherVote) }) {
			s.conflictCounts[vote.LF]++
		}
		for otherIndex, otherVote := range votes {
			if IsFirstVoteOfLF(votes, otherIndex) {
				s.cooccurrenceCounts[vote.LF*len(s.lfs)+otherVote.LF]++
			}
		}
	}
}

// computeFraction divides count by the number of items at the LF's level.
func (s *Stats) computeFraction(count, lfIndex int) float64 {
	itemCount := s.classItemCount
	if s.lfs[lfIndex].IsSpanLevel {
		itemCount = s.tokenCount
	}
	return float64(count) / float64(max(1, itemCount))
}

// GetCooccurrenceCount returns the number of items on which both LFs vote. For equal indexes it is that LF's vote count.
func (s *Stats) GetCooccurrenceCount(firstLF, secondLF int) int {
	return s.cooccurrenceCounts[firstLF*len(s.lfs)+secondLF]
}

// GetPolarity returns the sorted labels that an LF has voted for, numbered as in its votes.
func (s *Stats) GetPolarity(lfIndex int) []int { return s.polarities[lfIndex] }

// GetCoverage returns the fraction of items on which an LF votes.
func (s *Stats) GetCoverage(lfIndex int) float64 {
	return s.computeFraction(s.GetCooccurrenceCount(lfIndex, lfIndex), lfIndex)
}

// GetOverlapFraction returns the fraction of items on which an LF and at least one other LF vote.
func (s *Stats) GetOverlapFraction(lfIndex int) float64 {
	return s.computeFraction(s.overlapCounts[lfIndex], lfIndex)
}

// GetConflictFraction returns the fraction of items on which an LF votes and another LF votes for a different label.
func (s *Stats) GetConflictFraction(lfIndex int) float64 {
	return s.computeFraction(s.conflictCounts[lfIndex], lfIndex)
}

// ComputeCorrelation returns the Pearson correlation of the two LFs' vote indicators. It is 0 for LFs of
// different levels, and if either indicator is constant.
func (s *Stats) ComputeCorrelation(firstLF, secondLF int) float64 {
	p, q := s.GetCoverage(firstLF), s.GetCoverage(secondLF)
	stdDevProduct := math.Sqrt(p * (1 - p) * q * (1 - q))
	if stdDevProduct == 0 || s.lfs[firstLF].IsSpanLevel != s.lfs[secondLF].IsSpanLevel {
		return 0
	}
	return (s.computeFraction(s.GetCooccurrenceCount(firstLF, secondLF), firstLF) - p*q) / stdDevProduct
}

package infer

import (
	"cmp"
	"slices"

	"github.com/weakstream/weakstream/label"
)

// A Voter is a combination of LF and class, with the indexes of the examples that have this vote. Only an
// LF that reads its vote from a field corresponds to more than one voter.
type Voter struct {
	label.Vote
	RowIndexes []int
}

// ListVoters returns the voters that occur in examples, ordered by CompareVotes.
func ListVoters(examples []Example) []Voter {
	indexesByVote := map[label.Vote][]int{}
	for i := range examples {
		for _, vote := range examples[i].Votes {
			indexesByVote[vote] = append(indexesByVote[vote], i)
		}
	}
	var voters []Voter
	for vote, indexes := range indexesByVote {
		voters = append(voters, Voter{Vote: vote, RowIndexes: indexes})
	}
	slices.SortFunc(voters, func(a, b Voter) int { return CompareVotes(a.Vote, b.Vote) })
	return voters
}

// ListVoterVotes returns the vote of each voter.
func ListVoterVotes(voters []Voter) []label.Vote {
	votes := make([]label.Vote, len(voters))
	for i, voter := range voters {
		votes[i] = voter.Vote
	}
	return votes
}

// FindUnanimousClass returns the class of votes and true, if there is at least one vote and all have the same class.
func FindUnanimousClass(votes []label.Vote) (class int, isUnanimous bool) {
	if len(votes) == 0 || slices.ContainsFunc(votes, func(vote label.Vote) bool { return vote.Class != votes[0].Class }) {
		return 0, false
	}
	return votes[0].Class, true
}

// CompareVotes orders votes by LF and then by class.
func CompareVotes(a, b label.Vote) int { return cmp.Or(a.LF-b.LF, a.Class-b.Class) }

package hmm

import (
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// State 0 is O. Entity label k has the states 2k-1 (B) and 2k (I). The BIO tags of votes use the same numbering.

func getBeginState(entity int) int  { return 2*entity - 1 }
func getInsideState(entity int) int { return 2 * entity }
func getStateLabel(state int) int   { return (state + 1) / 2 }
func isInsideState(state int) bool  { return state > 0 && state%2 == 0 }

func countStates(schema infer.Schema) int { return getInsideState(len(schema.Entities)) + 1 }

// getVoteTag returns the BIO tag that vote assigns to one of its tokens.
func getVoteTag(vote label.SpanVote, tokenIndex int) int {
	if vote.Label > 0 && tokenIndex == vote.Start {
		return getBeginState(vote.Label)
	}
	return getInsideState(vote.Label)
}

// listTags returns the BIO tags that lf can emit.
func listTags(schema infer.Schema, lf label.LF) []int {
	var tags []int
	for state := range countStates(schema) {
		if lf.IsSpanLevel && (lf.Label == "" || getStateLabel(state) == slices.Index(schema.Entities, lf.Label)+1) {
			tags = append(tags, state)
		}
	}
	return tags
}

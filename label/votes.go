package label

import "github.com/weakstream/weakstream/tokenize"

// A Vote is one LF's vote on a record or sentence. LF is an index into Set.ListLFs, and Class into Config.Classes.
// In a vote for a parent, Class is a label index as Parents defines it.
// The JSON names are part of model format 1.
type Vote struct {
	LF    int `json:"LF"`
	Class int `json:"Class"`
}

// A SpanVote is one LF's vote on the tokens [Start, End). Label is 0 for O, and otherwise the entity index plus one.
type SpanVote struct{ LF, Label, Start, End int }

// Votes are all the votes on one record. Each list is sorted by LF index and then by position.
type Votes struct {
	Classes   []Vote
	Sentences [][]Vote // one list per sentence; replaces Classes if Config.IsSentenceLevel is set
	// Negative and NegativeSentences have the votes against a class, which Classes and Sentences omit.
	// NegativeSentences is nil if the set has no negative LF.
	Negative          []Vote
	NegativeSentences [][]Vote
	// Parent and ParentSentences likewise have the votes for a parent. ParentSentences is nil without Config.Parents.
	Parent          []Vote
	ParentSentences [][]Vote
	Spans           []SpanVote
	// Tokens are the tokens that Spans index: the document's tokens, split at every match boundary inside a token.
	// Tokens from the input record are never split; a match is extended to their boundaries instead.
	Tokens []tokenize.Token
}

// extractClassVotes removes the votes for which isExtracted is true from Classes and Sentences, and returns them.
func (v *Votes) extractClassVotes(isExtracted func(Vote) bool) (recordVotes []Vote, sentenceVotes [][]Vote) {
	partitionVotes := func(votes []Vote) (retained, extracted []Vote) {
		for _, vote := range votes {
			if isExtracted(vote) {
				extracted = append(extracted, vote)
			} else {
				retained = append(retained, vote)
			}
		}
		return retained, extracted
	}
	v.Classes, recordVotes = partitionVotes(v.Classes)
	if v.Sentences != nil {
		sentenceVotes = make([][]Vote, len(v.Sentences))
	}
	for i := range v.Sentences {
		v.Sentences[i], sentenceVotes[i] = partitionVotes(v.Sentences[i])
	}
	return recordVotes, sentenceVotes
}

// GroupVotesByToken returns the votes on each token. Vote.Class is the SpanVote.Label.
func GroupVotesByToken(votes []SpanVote, tokenCount int) [][]Vote {
	votesByToken := make([][]Vote, tokenCount)
	for _, vote := range votes {
		for i := vote.Start; i < vote.End; i++ {
			votesByToken[i] = append(votesByToken[i], Vote{LF: vote.LF, Class: vote.Label})
		}
	}
	return votesByToken
}

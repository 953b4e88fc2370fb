package hmm

import (
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// A sequence is a preprocessed example.
type sequence struct {
	tokens          []tokenize.Token
	votes           []label.SpanVote // after trimVotes
	hasVote         []bool           // a row-major token-by-label matrix
	transitionKinds []uint8
	goldLabels      []int // indexed by token; set only for gold-labeled training examples
}

func (m *Model) buildSequence(example *infer.Example) sequence {
	labelCount := m.getLabelCount()
	result := sequence{
		tokens:          example.Tokens,
		votes:           m.trimVotes(example),
		hasVote:         make([]bool, len(example.Tokens)*labelCount),
		transitionKinds: make([]uint8, len(example.Tokens)),
	}
	isPreviousLinkable := false
	for t := range result.tokens {
		isLinkable := isTitleCase(result.tokens[t].Text)
		if isLinkable && isPreviousLinkable {
			result.transitionKinds[t] = linkedTransition
		}
		isPreviousLinkable = isLinkable && !isAbbreviation(result.tokens[t].Text)
	}
	for _, vote := range result.votes {
		for t := vote.Start; t < vote.End; t++ {
			result.hasVote[t*labelCount+vote.Label] = true
		}
		for side, boundary := range [2]int{vote.Start, vote.End} {
			if m.BoundaryExemptions[vote.LF][side] && boundary < len(result.transitionKinds) {
				result.transitionKinds[boundary] = defaultTransition
			}
		}
	}
	for t, isBoundary := range m.FindBoundaries(&infer.Example{Text: example.Text, Tokens: example.Tokens, Spans: result.votes}) {
		if isBoundary {
			result.transitionKinds[t] = boundaryTransition
		}
	}
	return result
}

// trimVotes removes TrimmedStopWords from both ends of each entity vote, and drops votes that become empty.
func (m *Model) trimVotes(example *infer.Example) []label.SpanVote {
	if len(m.TrimmedStopWords) == 0 {
		return example.Spans
	}
	return infer.TrimEntityVotes(example.Spans, func(tokenIndex int) bool {
		_, found := slices.BinarySearch(m.TrimmedStopWords, example.Tokens[tokenIndex].Lower)
		return found
	})
}

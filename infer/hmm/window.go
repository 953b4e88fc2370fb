package hmm

import (
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

const (
	// windowTokenCount bounds the token-by-state matrices of one decoding pass.
	windowTokenCount = 4096
	// contextTokenCount tokens are also decoded on each side of a window. The chain mixes rapidly
	// outside an entity, so more context does not change the result.
	contextTokenCount = 128
)

// A decodeFunc returns the label of each token, and the token-by-label matrix of marginals.
type decodeFunc func(window *infer.Example, firstTokenIndex int) (labels []int, marginals []float64)

// decodeInWindows calls decode on the example, or on overlapping windows if it is long.
func decodeInWindows(example *infer.Example, labelCount int, decode decodeFunc) infer.SpanPrediction {
	tokenCount := len(example.Tokens)
	if tokenCount <= windowTokenCount {
		labels, marginals := decode(example, 0)
		return infer.SpanPrediction{Labels: labels, Marginals: marginals}
	}
	prediction := infer.SpanPrediction{Labels: make([]int, tokenCount), SparseMarginals: make([][]float64, tokenCount)}
	hasEntityVote := findEntityVotedTokens(example)
	for start := 0; start < tokenCount; start += windowTokenCount {
		contextStart, end := max(0, start-contextTokenCount), min(tokenCount, start+windowTokenCount)
		labels, marginals := decode(sliceExample(example, contextStart, min(tokenCount, end+contextTokenCount)), contextStart)
		for t := start; t < end; t++ {
			prediction.Labels[t] = labels[t-contextStart]
			if !example.RequiresOnlySpans || prediction.Labels[t] > 0 || hasEntityVote[t] {
				prediction.SparseMarginals[t] = slices.Clone(marginals[(t-contextStart)*labelCount:][:labelCount])
			}
		}
	}
	return prediction
}

// sliceExample returns the tokens [start, end) of example, with the votes clipped to them.
func sliceExample(example *infer.Example, start, end int) *infer.Example {
	window := &infer.Example{Text: example.Text, Tokens: slices.Clip(example.Tokens[start:end])}
	for _, vote := range example.Spans {
		if vote.Start < end && vote.End > start {
			window.Spans = append(window.Spans, label.SpanVote{LF: vote.LF, Label: vote.Label, Start: max(vote.Start, start) - start, End: min(vote.End, end) - start})
		}
	}
	return window
}

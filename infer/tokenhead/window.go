package tokenhead

import (
	"context"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
	"github.com/weakstream/weakstream/tokenize"
)

const (
	// A window ends at the first sentence end after minWindowTokenCount tokens. Triage selects windows, so
	// short ones keep more text from the encoder.
	minWindowTokenCount, maxWindowTokenCount = 12, 64
	maxWordSubwordCount                      = 16
	maxSequenceSubwordCount                  = 126
	// maxChunkSubwordCount bounds the hidden states in memory, whatever the length of a text.
	maxChunkSubwordCount = 2048
)

// SplitWindows partitions tokens into the ranges of token indexes that are encoded and scored independently.
func SplitWindows(tokens []tokenize.Token) (windows []tokenize.Range) {
	start := 0
	for t := range tokens {
		tokenCount := t + 1 - start
		isSentenceEnd := tokenCount >= minWindowTokenCount && len(tokens)-t > 3 && strings.Contains(". ! ? 。", tokens[t].Text)
		if isSentenceEnd || tokenCount == maxWindowTokenCount || t+1 == len(tokens) {
			windows = append(windows, tokenize.Range{Start: start, End: t + 1})
			start = t + 1
		}
	}
	return windows
}

func encodeWindow(encoder infer.TokenEncoder, window []tokenize.Token) (ids []int64, offsets []int) {
	words := make([]string, len(window))
	for t := range window {
		words[t] = window[t].Text
	}
	return encoder.EncodeWords(words, maxWordSubwordCount)
}

// EmbedWindows calls handleVectors for each window in order, with one row per token: the mean of its subwords' states.
func EmbedWindows(ctx context.Context, encoder infer.TokenEncoder, windows [][]tokenize.Token, handleVectors func(index int, vectors []float32)) error {
	maxLength := min(maxSequenceSubwordCount, encoder.GetMaxSubwordCount())
	var sequences [][]int64
	var offsetsByWindow [][]int
	subwordCount := 0
	for i, window := range windows {
		ids, offsets := encodeWindow(encoder, window)
		offsetsByWindow = append(offsetsByWindow, offsets)
		subwordCount += len(ids)
		for ; len(ids) > 0; ids = ids[min(len(ids), maxLength):] {
			sequences = append(sequences, ids[:min(len(ids), maxLength)])
		}
		if subwordCount < maxChunkSubwordCount && i+1 < len(windows) {
			continue
		}
		states, err := embedSequences(ctx, encoder, sequences)
		if err != nil {
			return err
		}
		for j, offsets := range offsetsByWindow {
			var vectors []float32
			vectors, states = poolStates(states, offsets, encoder.GetDimensionCount())
			handleVectors(i+1-len(offsetsByWindow)+j, vectors)
		}
		sequences, offsetsByWindow, subwordCount = nil, nil, 0
	}
	return nil
}

// embedSequences returns the state of each subword. Those of an encoder without attention are computed separately,
// so that they do not depend on their positions.
func embedSequences(ctx context.Context, encoder infer.TokenEncoder, sequences [][]int64) (states [][]float32, err error) {
	if encoder.IsStatic() {
		ids := slices.Concat(sequences...)
		sequences = slices.Collect(slices.Chunk(ids, 1))
	}
	matrices, err := encoder.EmbedTokens(ctx, sequences...)
	for _, matrix := range matrices {
		states = slices.AppendSeq(states, slices.Chunk(matrix, encoder.GetDimensionCount()))
	}
	return states, err
}

func poolStates(states [][]float32, offsets []int, dimensionCount int) (vectors []float32, remainingStates [][]float32) {
	vectors = make([]float32, (len(offsets)-1)*dimensionCount)
	for t, end := range offsets[1:] {
		for _, state := range states[offsets[t]:end] {
			vec.AddScaledVector(vectors[t*dimensionCount:][:dimensionCount], 1/float32(end-offsets[t]), state)
		}
	}
	return vectors, states[offsets[len(offsets)-1]:]
}

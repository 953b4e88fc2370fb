package embed

import (
	"context"
	"fmt"
	"slices"
)

// specialTokenCount is the number of special tokens in an Encoding: the start token and the end token.
const specialTokenCount = 2

// A WordEncoding contains the subword IDs of a sequence of words, without special tokens.
type WordEncoding struct {
	IDs []int64
	// Offsets has one element per word and a final len(IDs). Word i has the IDs in [Offsets[i], Offsets[i+1]), at least one.
	Offsets []int
}

func (e *poolingEncoder) EncodeWords(words []string, maxSubwordCount int) WordEncoding {
	encoding := WordEncoding{IDs: make([]int64, 0, 2*len(words)), Offsets: make([]int, 1, len(words)+1)}
	for _, word := range words {
		ids := e.tokenizer.EncodeText(word, maxSubwordCount+specialTokenCount).IDs
		if len(ids) == specialTokenCount {
			encoding.IDs = append(encoding.IDs, e.tokenizer.GetSpecialIDs().Unknown)
		}
		encoding.IDs = append(encoding.IDs, ids[1:len(ids)-1]...)
		encoding.Offsets = append(encoding.Offsets, len(encoding.IDs))
	}
	return encoding
}

func (e *poolingEncoder) EmbedTokens(ctx context.Context, windows ...[]int64) ([][]float32, error) {
	specialIDs := e.tokenizer.GetSpecialIDs()
	maxWindowLength := e.identity.GetMaxLength() - specialTokenCount
	for i, window := range windows {
		if len(window) > maxWindowLength {
			return nil, fmt.Errorf("window %d has %d tokens, expected at most %d", i, len(window), maxWindowLength)
		}
	}
	dimensionCount := e.identity.Dimensions
	matrices := make([][]float32, len(windows))
	err := e.runBatches(ctx, len(windows), func(i int) Encoding {
		return Encoding{IDs: slices.Concat([]int64{specialIDs.Start}, windows[i], []int64{specialIDs.End})}
	}, func(i int, encoding Encoding, matrix []float32) error {
		if len(matrix) != len(encoding.IDs)*dimensionCount {
			return fmt.Errorf("encoder returned %d hidden states, expected %d (token count); use a graph whose output is not pooled",
				len(matrix)/dimensionCount, len(encoding.IDs))
		}
		matrices[i] = matrix[dimensionCount : len(matrix)-dimensionCount]
		return nil
	})
	if err != nil {
		return nil, err
	}
	return matrices, nil
}

package infer

import (
	"context"
	"errors"
)

// ErrNoTokenVectors indicates an encoder whose input embeddings cannot be computed separately.
var ErrNoTokenVectors = errors.New("token vectors require a float BERT-family encoder")

// A TokenEncoder computes the vectors of subwords. It is safe for concurrent use.
type TokenEncoder interface {
	// EncodeWords returns the subword IDs of words. Word i has ids[offsets[i]:offsets[i+1]], which is not empty.
	EncodeWords(words []string, maxSubwordCount int) (ids []int64, offsets []int)
	// EmbedTokens returns a row-major matrix for each sequence of at most GetMaxSubwordCount IDs, with one row per ID.
	EmbedTokens(ctx context.Context, sequences ...[]int64) ([][]float32, error)
	GetDimensionCount() int
	GetMaxSubwordCount() int
	// IsStatic reports whether the encoder runs no attention layer, so that a vector does not depend on the other subwords.
	IsStatic() bool
}

// TokenEncoders are two layer counts of one encoder.
type TokenEncoders struct {
	// Main runs the task's layer count, and Static no layer.
	Main, Static TokenEncoder
}

// A BatchSpanModel is a SpanModel that can require label.TokenVectorFeature. It then calls Schema.TokenEncoders
// itself, since only it can tell which tokens need them, and its PredictSpans panics if they fail.
type BatchSpanModel interface {
	// PredictSpanBatch returns the result of PredictSpans for each example, which does not depend on the other examples.
	PredictSpanBatch(ctx context.Context, examples []*Example) ([]SpanPrediction, error)
}

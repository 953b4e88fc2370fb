package tokenhead

import (
	"context"
	"sync"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
	"github.com/weakstream/weakstream/tokenize"
)

// A Reader computes the hidden layers of heads that share an encoder. It is safe for concurrent use.
type Reader struct {
	encoder infer.TokenEncoder
	heads   []*Head
	// projectionsByID caches, for a static encoder, each subword's projections in all heads. The encoder and the first
	// layer are then replaced by a table lookup.
	projectionsByID sync.Map
}

// NewReader returns a reader of the heads.
func NewReader(encoder infer.TokenEncoder, heads ...*Head) *Reader {
	return &Reader{encoder: encoder, heads: heads}
}

// IsStatic reports whether a token's hidden layer depends only on that token and its two neighbors.
func (r *Reader) IsStatic() bool { return r.encoder.IsStatic() }

// ReadWindows calls handleHidden for each window in order, with the result of Head.ComputeHidden for each head.
func (r *Reader) ReadWindows(ctx context.Context, windows [][]tokenize.Token, handleHidden func(index int, hiddenByHead [][]float32)) error {
	hiddenByHead := make([][]float32, len(r.heads))
	if !r.encoder.IsStatic() {
		return EmbedWindows(ctx, r.encoder, windows, func(index int, vectors []float32) {
			for i, head := range r.heads {
				hiddenByHead[i] = head.ComputeHidden(windows[index], vectors)
			}
			handleHidden(index, hiddenByHead)
		})
	}
	for index, window := range windows {
		for i, head := range r.heads {
			hiddenByHead[i] = head.initHidden(window)
		}
		ids, offsets := encodeWindow(r.encoder, window)
		for t, end := range offsets[1:] {
			for _, id := range ids[offsets[t]:end] {
				projections, err := r.getProjections(ctx, id)
				if err != nil {
					return err
				}
				for i, hidden := range hiddenByHead {
					addProjection(hidden, t, 1/float32(end-offsets[t]), projections[i*projectionLength:])
				}
			}
		}
		handleHidden(index, hiddenByHead)
	}
	return nil
}

func (r *Reader) getProjections(ctx context.Context, id int64) (projections []float32, err error) {
	if cached, isCached := r.projectionsByID.Load(id); isCached {
		return cached.([]float32), nil
	}
	states, err := r.encoder.EmbedTokens(ctx, []int64{id})
	if err != nil {
		return nil, err
	}
	projections = make([]float32, len(r.heads)*projectionLength)
	for i, head := range r.heads { // a matrix product would pad this one row to an entire tile
		for dimension, value := range states[0] {
			vec.AddScaledVector(projections[i*projectionLength:][:projectionLength], value, head.VectorWeights[dimension*projectionLength:])
		}
	}
	r.projectionsByID.Store(id, projections)
	return projections, nil
}

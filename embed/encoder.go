package embed

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
)

// minBatchTokenCount is large enough to amortize loading a layer's weights into the CPU cache. Ending
// a batch once it has this many tokens also bounds the memory of the hidden states.
const minBatchTokenCount = 384

// A poolingEncoder tokenizes texts, runs a back end on them and pools the hidden states.
type poolingEncoder struct {
	tokenizer Tokenizer
	backend   Backend
	identity  Identity
}

// NewEncoder returns an encoder that owns backend, and replaces identity.Dimensions with the back end's
// dimension count. It embeds a probe text to validate the combination, and closes backend if that fails.
func NewEncoder(tokenizer Tokenizer, backend Backend, identity Identity) (Encoder, error) {
	if err := identity.validateValues(); err != nil {
		return nil, errors.Join(err, backend.Close())
	}
	identity.Dimensions = backend.GetDimensionCount()
	encoder := &poolingEncoder{tokenizer: tokenizer, backend: backend, identity: identity}
	if _, err := encoder.EmbedTexts(context.Background(), "a probe text"); err != nil {
		return nil, errors.Join(err, backend.Close())
	}
	return encoder, nil
}

func (e *poolingEncoder) EmbedTexts(ctx context.Context, texts ...string) ([]Embedding, error) {
	embeddings := make([]Embedding, len(texts))
	err := e.runBatches(ctx, len(texts), func(i int) Encoding {
		text := e.identity.Prefix + texts[i]
		if e.identity.Lowercase {
			text = strings.ToLower(text)
		}
		return e.tokenizer.EncodeText(text, e.identity.GetMaxLength())
	}, func(i int, encoding Encoding, matrix []float32) error {
		vector := e.identity.Pooling.computeVector(matrix, e.identity.Dimensions)
		if math.IsNaN(float64(vector[0])) { // normalization propagates any NaN to every element
			return errors.New("encoder output contains NaN, expected finite values")
		}
		embeddings[i] = Embedding{Vector: vector, Truncated: encoding.Truncated}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return embeddings, nil
}

// A matrixHandler receives the hidden states of the encoding at index.
type matrixHandler func(index int, encoding Encoding, matrix []float32) error

// runBatches runs the back end on the encoding of each index in [0, count), and calls handleMatrix in that order.
func (e *poolingEncoder) runBatches(ctx context.Context, count int, getEncoding func(index int) Encoding, handleMatrix matrixHandler) error {
	var batch []Encoding
	var tokenCount int
	for i := range count {
		encoding := getEncoding(i)
		batch = append(batch, encoding)
		tokenCount += len(encoding.IDs)
		if tokenCount < minBatchTokenCount && i+1 < count {
			continue
		}
		if err := e.runBatch(ctx, i+1-len(batch), batch, handleMatrix); err != nil {
			return err
		}
		batch = batch[:0]
		tokenCount = 0
	}
	return nil
}

func (e *poolingEncoder) runBatch(ctx context.Context, firstIndex int, batch []Encoding, handleMatrix matrixHandler) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	hiddenStates, err := e.backend.RunBatch(ctx, batch)
	if err != nil {
		return err
	}
	if len(hiddenStates) != len(batch) {
		return fmt.Errorf("encoder back end returned %d matrices, expected %d (batch size)", len(hiddenStates), len(batch))
	}
	dimensionCount := e.identity.Dimensions
	for i, matrix := range hiddenStates {
		if dimensionCount <= 0 || len(matrix)%dimensionCount != 0 {
			return fmt.Errorf("hidden state matrix has length %d, expected a multiple of %d (dimension count)", len(matrix), dimensionCount)
		}
		if err := handleMatrix(firstIndex+i, batch[i], matrix); err != nil {
			return err
		}
	}
	return nil
}

func (e *poolingEncoder) ListWords() []string   { return e.tokenizer.ListWords() }
func (e *poolingEncoder) GetIdentity() Identity { return e.identity }
func (e *poolingEncoder) GetPlatform() string   { return e.backend.GetPlatform() }
func (e *poolingEncoder) Close() error          { return e.backend.Close() }

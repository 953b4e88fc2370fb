// Package embed computes sentence vectors. An Encoder joins a Tokenizer (package subword) with a
// Backend that runs the network (package bert or onnx), and pools the hidden states. It does not use cgo.
//
// The vector of a text depends only on that text, not on the other texts of the batch.
//
//	encoder, err := embed.NewEncoder(tokenizer, backend, identity)
//	embeddings, err := encoder.EmbedTexts(ctx, "Refund please", "It is down again")
package embed

import "context"

// An Encoder embeds texts. It is safe for concurrent use until Close.
type Encoder interface {
	// EmbedTexts returns one embedding per text. It runs on the calling goroutine and uses no other thread.
	EmbedTexts(ctx context.Context, texts ...string) ([]Embedding, error)
	// EncodeWords splits each word into at most maxSubwordCount subwords, which must be positive. A word that the
	// tokenizer removes entirely becomes the unknown token.
	EncodeWords(words []string, maxSubwordCount int) WordEncoding
	// EmbedTokens returns the hidden states of each window of subword IDs, without pooling or a prefix: a row-major
	// matrix with one row per ID and Identity.Dimensions columns, which the caller owns. It adds the start and end
	// tokens and omits their rows, so a window has at most Identity.GetMaxLength()-2 IDs. It runs on the calling goroutine.
	EmbedTokens(ctx context.Context, windows ...[]int64) ([][]float32, error)
	// ListWords returns the result of Tokenizer.ListWords.
	ListWords() []string
	// GetIdentity returns a value that is equal for two encoders if and only if their files and settings are identical.
	GetIdentity() Identity
	// GetPlatform returns the result of Backend.GetPlatform.
	GetPlatform() string
	Close() error
}

// An Embedding is the pooled hidden states of a text's tokens, normalized to unit length.
type Embedding struct {
	Vector []float32
	// Truncated is set if the text exceeded Settings.GetMaxLength, so that only a prefix was encoded.
	Truncated bool
}

// Identity identifies the files and settings of an encoder. It is stored in model files.
type Identity struct {
	GraphSHA256     string `json:"graph_sha256"`
	TokenizerSHA256 string `json:"tokenizer_sha256"`
	Dimensions      int    `json:"dimensions"`
	// WeightsSHA256 hashes the external weight files of the graph. It is empty if there are none.
	WeightsSHA256 string `json:"weights_sha256,omitempty"`
	Settings
}

// SpecialIDs are the vocabulary IDs of the tokens that enclose each text, and of the unknown token.
type SpecialIDs struct{ Start, End, Unknown int64 }

// A Tokenizer converts text to vocabulary IDs. It must be safe for concurrent use.
type Tokenizer interface {
	// EncodeText returns at most maxLength token IDs, including special tokens. maxLength is at least 2.
	EncodeText(text string, maxLength int) Encoding
	GetSpecialIDs() SpecialIDs
	// ListWords returns the vocabulary entries that are complete alphabetic words, ordered by ID.
	ListWords() []string
}

// An Encoding is a tokenized text, without padding.
type Encoding struct {
	IDs []int64
	// Truncated is set if tokens beyond the maximum length were dropped.
	Truncated bool
}

// A Backend runs the network of an encoder. It must be safe for concurrent use until Close.
type Backend interface {
	// RunBatch returns one row-major matrix per encoding, with GetDimensionCount columns and one row per
	// token, or a single row if the network includes pooling. The caller may retain and modify the result. Each matrix
	// must be independent of the other encodings in the batch.
	RunBatch(ctx context.Context, batch []Encoding) (hiddenStates [][]float32, err error)
	// GetDimensionCount returns the length of one hidden state.
	GetDimensionCount() int
	// GetPlatform identifies the runtime version and CPU features, which affect floating-point rounding.
	GetPlatform() string
	Close() error
}

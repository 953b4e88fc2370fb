package embed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/subword"
)

// lookupBackend implements static embeddings: the hidden state of a token is the row at its ID.
type lookupBackend [][]float32

func (b lookupBackend) RunBatch(_ context.Context, batch []embed.Encoding) ([][]float32, error) {
	hiddenStates := make([][]float32, len(batch))
	for i, encoding := range batch {
		for _, id := range encoding.IDs {
			hiddenStates[i] = append(hiddenStates[i], b[id]...)
		}
	}
	return hiddenStates, nil
}

func (b lookupBackend) GetDimensionCount() int { return len(b[0]) }
func (lookupBackend) GetPlatform() string      { return "lookup" }
func (lookupBackend) Close() error             { return nil }

const tokenizerJSON = `{
	"normalizer": {"type": "BertNormalizer", "lowercase": true},
	"model": {"unk_token": "[UNK]", "continuing_subword_prefix": "##", "vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "refund": 3, "outage": 4}}
}`

// newLookupBackend returns the embedding table for tokenizerJSON. The special tokens have zero vectors.
func newLookupBackend() lookupBackend { return lookupBackend{{0, 0}, {0, 0}, {0, 0}, {3, 0}, {0, 4}} }

// A custom back end computes only hidden states. The encoder performs tokenization, batching and pooling.
func ExampleBackend() {
	tokenizer, err := subword.NewWordPiece([]byte(tokenizerJSON))
	if err != nil {
		log.Panic(err)
	}
	encoder, err := embed.NewEncoder(tokenizer, newLookupBackend(), embed.Identity{})
	if err != nil {
		log.Panic(err)
	}
	defer encoder.Close()
	embeddings, err := encoder.EmbedTexts(context.Background(), "Refund please", "Refund after the outage")
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("%.2f %.2f\n", embeddings[0].Vector, embeddings[1].Vector)
	// Output: [1.00 0.00] [0.60 0.80]
}

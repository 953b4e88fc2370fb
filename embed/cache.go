package embed

import (
	"context"
	"crypto/sha256"
	"sync"
)

// NewCachedEncoder returns an encoder that caches the embeddings of about the last generationSize
// distinct texts, and of at most twice as many. The returned vectors are shared and must not be modified.
func NewCachedEncoder(encoder Encoder, generationSize int) Encoder {
	return &cachedEncoder{Encoder: encoder, generationSize: generationSize, current: map[cacheKey]Embedding{}}
}

type cacheKey = [sha256.Size]byte

// A cachedEncoder stores two generations of entries, and evicts the previous one when the current one is full.
type cachedEncoder struct {
	Encoder
	generationSize int

	mutex             sync.Mutex
	current, previous map[cacheKey]Embedding
}

func (c *cachedEncoder) EmbedTexts(ctx context.Context, texts ...string) ([]Embedding, error) {
	keys := make([]cacheKey, len(texts))
	for i, text := range texts {
		keys[i] = sha256.Sum256([]byte(text))
	}
	embeddings := make([]Embedding, len(texts))
	var missedTexts []string
	missIndexes := map[cacheKey]int{}
	c.mutex.Lock()
	for i, key := range keys {
		embedding, isCached := c.current[key]
		if !isCached {
			embedding, isCached = c.previous[key]
		}
		embeddings[i] = embedding
		if _, isDuplicate := missIndexes[key]; !isCached && !isDuplicate {
			missIndexes[key] = len(missedTexts)
			missedTexts = append(missedTexts, texts[i])
		}
	}
	c.mutex.Unlock()

	computed, err := c.Encoder.EmbedTexts(ctx, missedTexts...)
	if err != nil {
		return nil, err
	}

	c.mutex.Lock()
	defer c.mutex.Unlock()
	for i, key := range keys {
		if embeddings[i].Vector == nil {
			embeddings[i] = computed[missIndexes[key]]
		}
		c.current[key] = embeddings[i]
		if len(c.current) >= c.generationSize {
			c.previous = c.current
			c.current = map[cacheKey]Embedding{}
		}
	}
	return embeddings, nil
}

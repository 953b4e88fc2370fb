package model

import (
	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/base/llm"
	"github.com/weakstream/weakstream/internal/download"
)

// ConfigureLLM sets LLM to a client of endpoint, unless its URL is empty. Set NoVectorCache first, which also
// disables the disk cache of replies.
func (r *Resources) ConfigureLLM(endpoint llm.Endpoint, log zerolog.Logger) (err error) {
	if endpoint.URL == "" {
		return nil
	}
	cacheDirectory := ""
	if !r.NoVectorCache {
		cacheDirectory, _ = download.GetCachePath("replies") // empty if the user has no cache directory
	}
	r.LLM, err = llm.NewClient(endpoint, cacheDirectory, log)
	return err
}

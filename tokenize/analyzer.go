package tokenize

import (
	"fmt"
	"sync"

	"github.com/jdkato/prose/v3/segment"
)

// Version and TaggerVersion identify the tokenization and tagging rules, and are stored in model files.
// A model with other versions is rejected, so they stay the same when a rule is corrected: corrections apply to stored models.
const (
	Version       = "1"
	TaggerVersion = "prose-2.0.0/1"
)

// An Analyzer creates documents and stores their shared models, which it loads on first use. It is
// safe for concurrent use.
type Analyzer struct {
	tokenizer    tokenizer
	getSegmenter func() *segment.Segmenter
	getTagger    func() *tagger
}

// NewAnalyzer returns an Analyzer for English.
func NewAnalyzer() *Analyzer {
	return &Analyzer{
		tokenizer:    newTokenizer(),
		getSegmenter: sync.OnceValue(func() *segment.Segmenter { return mustLoadModel(segment.New()) }),
		getTagger:    sync.OnceValue(func() *tagger { return mustLoadModel(loadTagger()) }),
	}
}

// mustLoadModel panics on an error, because the models are embedded in the binary and only a corrupt build fails to load them.
func mustLoadModel[T any](model T, err error) T {
	if err != nil {
		panic(fmt.Errorf("tokenize: loading an embedded model: %w", err))
	}
	return model
}

// NewDoc returns the document for text. All analyses are computed lazily.
func (a *Analyzer) NewDoc(text string) Doc {
	return Doc{Source: text, Range: Range{0, len(text)}, analyzer: a}
}

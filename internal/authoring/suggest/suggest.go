// Package suggest proposes keywords for a task's classes, gazetteer entries for its entities, and records to
// review. Fit a model on a corpus first. The package reads votes and predicted labels, and never gold.
package suggest

import (
	"slices"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
)

// A Suggestion is one phrase for one label.
type Suggestion struct {
	Label   string `json:"label"`
	Kind    string `json:"kind"` // keyword for a class, gazetteer for an entity
	Keyword string `json:"keyword"`
	// MatchCount is the number of matching records or sentences for a class, and of mentions for an entity.
	MatchCount int `json:"matches"`
	// NewMatchCount is the number of matches that neither an LF nor an earlier suggestion covers.
	NewMatchCount int `json:"new"`
	// NewCoverage is the fraction of the input that those matches cover.
	NewCoverage float64 `json:"new_coverage"`
	// EstimatedPrecision is the agreement of Label with the model's predictions and, for a keyword, with the votes.
	EstimatedPrecision float64          `json:"estimated_precision"`
	Examples           []corpus.Excerpt `json:"examples"`
}

// The values of Suggestion.Kind.
const (
	keywordKind   = "keyword"
	gazetteerKind = "gazetteer"
)

// DefaultMaxPerLabel is the default maximum number of suggestions for each label.
const DefaultMaxPerLabel = 5

const maxExampleCount = 3

// BuildSuggestions returns at most maxPerLabel suggestions for each label, keywords first. The labels are interleaved
// round-robin by rank, so every prefix of the keywords, and of the gazetteer entries, is balanced among them.
func BuildSuggestions(c *corpus.Corpus, maxPerLabel int) []Suggestion {
	return slices.Concat([]Suggestion{}, suggestKeywords(c, maxPerLabel), suggestGazetteerEntries(c, maxPerLabel))
}

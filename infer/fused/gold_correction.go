package fused

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// A goldCorrection exists only in model files of format 2. It adds to the scores of the examples that have a vote which
// gold rows repeatedly contradicted, and has a separate vocabulary.
type goldCorrection struct {
	Voters       []label.Vote `json:"voters"`
	Featurizer   *featurizer  `json:"reader"`
	NgramWeights infer.Floats `json:"grams"`
	Bias         infer.Floats `json:"bias"`
	// ReplacesText discards the model's text scores. It is set without an encoder, where those come from a subset
	// of the same n-grams, and a small gold set could not cancel their errors.
	ReplacesText bool `json:"replaces_text,omitempty"`
}

// appliesToVotes returns false for a nil receiver.
func (c *goldCorrection) appliesToVotes(votes []label.Vote) bool {
	return c != nil && slices.ContainsFunc(votes, func(vote label.Vote) bool { return slices.Contains(c.Voters, vote) })
}

// checkFields returns nil for a nil receiver.
func (c *goldCorrection) checkFields(classCount int) error {
	if c == nil {
		return nil
	}
	if c.Featurizer == nil {
		return errors.New("gold_correction.reader is missing")
	}
	return cmp.Or(
		c.Featurizer.checkFields("gold_correction.reader"),
		infer.CheckLength("gold_correction.grams", len(c.NgramWeights), len(c.Featurizer.Ngrams)*classCount, "n-gram count x class count"),
		infer.CheckLength("gold_correction.bias", len(c.Bias), classCount, "class count"),
	)
}

func (c *goldCorrection) correctTextScores(scores []float32, example *infer.Example) {
	if c.ReplacesText {
		clear(scores)
	}
	addFeatureScores(scores, c.Featurizer.extractNgramFeatures(example), c.NgramWeights)
	for class, bias := range c.Bias {
		scores[class] += bias
	}
}

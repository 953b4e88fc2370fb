// Package fused implements the default classifier. It trains a linear model over n-grams and sentence vectors on
// the votes, and combines its scores with the votes, so it also labels records that no LF matches.
//
// Cross-validation checks that require no gold labels bound the model's confidence. If one fails, the model is
// majority vote. A distilled student that uses only n-grams and votes labels the records on which its margin
// is large, so those are not encoded (triage). docs/models.md describes the steps.
//
// A fitted Model is immutable and safe for concurrent use. Call FitModel, then Model.PredictClass.
package fused

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// A Model is a fitted fused classifier. Its fields are exported only for serialization.
type Model struct {
	// Checks is nil if there were fewer than MinExampleCount examples, or if some class has no votes but those of phrases.
	Checks *infer.Checks `json:"checks,omitempty"`
	// Trust is the weight of the model's probabilities in a mixture with the uniform distribution.
	Trust float64 `json:"trust"`
	// UnvotedTrust, if nonzero, replaces Trust for an example without votes.
	UnvotedTrust float64 `json:"unvoted_trust,omitempty"`
	// Featurizer and Head are nil for a majority vote fallback.
	Featurizer *featurizer  `json:"reader,omitempty"`
	Voters     []label.Vote `json:"voters,omitempty"`
	Head       *linearHead  `json:"head,omitempty"`
	// ClassFractions are the mean predicted class probabilities. They determine the weights of a vote that is not in Voters.
	ClassFractions []float64 `json:"shares,omitempty"`
	// MatchCounts is the number of training rows of each voter. Tied votes favor the LFs with lower coverage.
	MatchCounts []int `json:"matches,omitempty"`
	// OverrideMargins is the score difference by which each class must exceed the majority class to override it.
	OverrideMargins []float64 `json:"leads,omitempty"`
	// LegacyOverrideMargin applies to all classes in a model file without OverrideMargins.
	LegacyOverrideMargin float64 `json:"overturn,omitempty"`
	// RetentionMargins is optional. It is indexed by the class of unanimous votes, and adds to the margin that overrides them.
	RetentionMargins []float64 `json:"retention_margins,omitempty"`
	// DefaultVote, if set, is the vote of the default class, which any margin overrides.
	DefaultVote *label.Vote `json:"default_vote,omitempty"`
	// IsCalibrated is set if annotations determined the scale of the scores and Trust. The model then has no margins.
	IsCalibrated bool `json:"calibrated,omitempty"`
	// Domain is set if the model rejects unrelated records.
	Domain *domain `json:"domain,omitempty"`
	// GoldCorrection is optional. It applies to both Head and Student.
	GoldCorrection *goldCorrection `json:"gold_correction,omitempty"`
	// Student is optional. It labels the examples on which its decision margin exceeds TriageMargin.
	Student      *linearHead `json:"student,omitempty"`
	TriageMargin float64     `json:"margin,omitempty"`
	// Lexicon is optional. It extracts the features for Student.LexiconWeights.
	Lexicon *featurizer `json:"lexicon,omitempty"`

	classCount int
	// validationModel is trained without the holdout rows. It is not serialized.
	validationModel *Model
	// goldProbabilities are cross-validated. They are not serialized.
	goldProbabilities [][]float64
}

// A linearHead computes class scores. Each weight matrix is row-major, with one row per input and one column per class.
type linearHead struct {
	VectorWeights  infer.Floats `json:"dimensions"`
	NgramWeights   infer.Floats `json:"grams"`
	VoterWeights   infer.Floats `json:"voters"`
	LexiconWeights infer.Floats `json:"words,omitempty"`
	Bias           infer.Floats `json:"bias"`
}

// InitModel implements infer.Model.
func (m *Model) InitModel(schema infer.Schema) error {
	m.classCount = len(schema.Classes)
	if !(m.Trust > 0 && m.Trust <= 1) {
		return fmt.Errorf("trust is %g, expected a value in (0, 1]", m.Trust)
	}
	if !(m.UnvotedTrust >= 0 && m.UnvotedTrust <= 1) {
		return fmt.Errorf("unvoted_trust is %g, expected a value in [0, 1]", m.UnvotedTrust)
	}
	if err := m.Domain.checkFields(schema.DimensionCount); err != nil {
		return err
	}
	if m.Head == nil && m.Student == nil {
		return nil
	}
	if m.OverrideMargins == nil {
		m.OverrideMargins = slices.Repeat([]float64{m.LegacyOverrideMargin}, m.classCount)
		m.MatchCounts = make([]int, len(m.Voters))
	}
	if err := m.checkWeights(schema); err != nil {
		return err
	}
	m.Featurizer.buildIndex()
	if m.Lexicon != nil {
		m.Lexicon.buildIndex()
	}
	if m.GoldCorrection != nil {
		m.GoldCorrection.Featurizer.buildIndex()
	}
	return nil
}

func (m *Model) checkWeights(schema infer.Schema) error {
	if m.Head == nil {
		return errors.New("head is missing, expected it because student is present")
	}
	if m.Featurizer == nil {
		return errors.New("reader is missing, expected it because head is present")
	}
	if j := slices.IndexFunc(m.MatchCounts, func(count int) bool { return count < 0 }); j >= 0 {
		return fmt.Errorf("matches[%d] is %d, expected at least 0", j, m.MatchCounts[j])
	}
	if class := slices.IndexFunc(m.ClassFractions, func(fraction float64) bool { return !(fraction > 0) }); class >= 0 {
		return fmt.Errorf("shares[%d] is %g, expected a positive number", class, m.ClassFractions[class])
	}
	err := cmp.Or(
		infer.CheckLength("leads", len(m.OverrideMargins), m.classCount, "class count"),
		infer.CheckLength("shares", len(m.ClassFractions), m.classCount, "class count"),
		infer.CheckLength("matches", len(m.MatchCounts), len(m.Voters), "voter count"),
		m.Featurizer.checkFields("reader"),
		m.GoldCorrection.checkFields(m.classCount),
	)
	if m.RetentionMargins != nil {
		err = cmp.Or(err, infer.CheckLength("retention_margins", len(m.RetentionMargins), m.classCount, "class count"))
	}
	dimensionCount := len(m.Featurizer.Mean)
	if dimensionCount != 0 {
		err = cmp.Or(err, infer.CheckLength("reader.mean", dimensionCount, schema.DimensionCount, "encoder dimension count"))
	}
	err = cmp.Or(err, m.checkHead("head", m.Head, dimensionCount, 0))
	wordCount := 0
	if m.Lexicon != nil {
		wordCount = len(m.Lexicon.Ngrams)
		err = cmp.Or(err, m.Lexicon.checkFields("lexicon"))
	}
	if m.Student != nil {
		err = cmp.Or(err, m.checkHead("student", m.Student, 0, wordCount))
	}
	return err
}

func (m *Model) checkHead(name string, head *linearHead, dimensionCount, wordCount int) error {
	return cmp.Or(
		infer.CheckLength(name+".bias", len(head.Bias), m.classCount, "class count"),
		infer.CheckLength(name+".dimensions", len(head.VectorWeights), dimensionCount*m.classCount, "dimension count x class count"),
		infer.CheckLength(name+".grams", len(head.NgramWeights), len(m.Featurizer.Ngrams)*m.classCount, "n-gram count x class count"),
		infer.CheckLength(name+".voters", len(head.VoterWeights), len(m.Voters)*m.classCount, "voter count x class count"),
		infer.CheckLength(name+".words", len(head.LexiconWeights), wordCount*m.classCount, "lexicon word count x class count"),
	)
}

// GetRequiredFeatures implements infer.Model.
func (m *Model) GetRequiredFeatures() label.Features {
	if m.Domain == nil && (m.Head == nil || len(m.Featurizer.Mean) == 0) {
		return 0
	}
	return label.SentenceVectorFeature
}

// GetDiagnostics implements infer.Diagnoser.
func (m *Model) GetDiagnostics() infer.Diagnostics {
	diagnostics := infer.Diagnostics{Checks: m.Checks, Trust: m.Trust, IsMajorityFallback: m.Head == nil, GoldProbabilities: m.goldProbabilities}
	if m.validationModel != nil {
		diagnostics.Holdout = &infer.Holdout{Classifier: m.validationModel, ContainsExample: isHoldoutExample}
	}
	return diagnostics
}

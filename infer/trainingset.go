package infer

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/weakstream/weakstream/internal/base/parallel"
)

// Settings are the hyperparameters under `model:` in a task file. A zero or nil field selects
// the family's default. docs/models.md describes them.
type Settings struct {
	Flow            string  `yaml:"flow,omitempty"`
	Predict         string  `yaml:"predict,omitempty"`
	MinMatches      int     `yaml:"min_matches,omitempty"`
	MinCooccurrence int     `yaml:"min_cooccurrence,omitempty"`
	Iterations      int     `yaml:"iterations,omitempty"`
	Negatives       int     `yaml:"negatives,omitempty"`
	Sampling        string  `yaml:"sampling,omitempty"`
	LFPrior         string  `yaml:"lf_prior,omitempty"`
	KeepDuplicates  bool    `yaml:"keep_duplicates,omitempty"`
	Depth           int     `yaml:"depth,omitempty"`
	Hidden          int     `yaml:"hidden,omitempty"`
	Steps           *int    `yaml:"steps,omitempty"`
	Triage          *bool   `yaml:"triage,omitempty"`
	RejectUnrelated bool    `yaml:"reject_unrelated,omitempty"`
	LearningRate    float64 `yaml:"learning_rate,omitempty"`
}

// A TrainingSet is the complete input of Family.FitModel. Fitting is deterministic for a given training set.
type TrainingSet struct {
	Schema
	Settings Settings
	Examples []Example
	// Records, if set, are the records whose sentences are Examples.
	Records []Example
	// Prior is the configured probability of each class, or nil.
	Prior []float64
	// Gold contains the gold-labeled examples. Only families with UsesGold read it.
	Gold []GoldExample
	// Phrases are those of the similar_to LFs.
	Phrases []PhraseSet
	Seed    uint64
	// EmbedExamples, if set, sets the Vector of every example, gold example and phrase, and returns the vector length. See EnsureVectors.
	EmbedExamples func(context.Context) (dimensionCount int, err error)
	// EmbedVocabulary, if set, returns the most frequent words of the encoder's vocabulary as examples with vectors.
	EmbedVocabulary func(ctx context.Context, maxWordCount int) ([]Example, error)
	// OpenTokenEncoders, if set, loads the encoders of a span model. Its error can wrap ErrNoTokenVectors.
	OpenTokenEncoders func(context.Context) (*TokenEncoders, error)
	// WorkerCount is the maximum number of concurrent goroutines. It defaults to the number of available CPUs.
	WorkerCount int
	// ReportProgress, if set, is called after each training step.
	ReportProgress func(totalStepCount int)
	// Notes are diagnostic messages for the fit summary.
	Notes []string
}

// A GoldExample is an example with its true labels.
type GoldExample struct {
	Example
	Class  int   // -1 if unlabeled
	Labels []int // indexed by token; nil if unlabeled
	// GoldSpans are the spans that Labels is derived from. They can overlap.
	GoldSpans []Span
	// Classes replaces Class in a multi-label task. It is empty for an example that has none of the classes.
	Classes []int
}

// ListRecords returns one example per sampled record.
func (s *TrainingSet) ListRecords() []Example {
	if s.Records != nil {
		return s.Records
	}
	return s.Examples
}

// EnsureVectors embeds the examples and sets Dimensions, if an encoder is configured. Embedding is
// expensive, so a family calls it only when it requires the vectors.
func (s *TrainingSet) EnsureVectors(ctx context.Context) (err error) {
	if s.EmbedExamples != nil {
		s.DimensionCount, err = s.EmbedExamples(ctx)
	}
	return err
}

// ErrInsufficientData indicates that fitting requires more distinct records or more LF matches.
var ErrInsufficientData = errors.New("insufficient training data")

// AddNote appends a formatted message to Notes.
func (s *TrainingSet) AddNote(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// ReportStep reports the completion of one training step, and returns ctx.Err().
func (s *TrainingSet) ReportStep(ctx context.Context, totalStepCount int) error {
	if s.ReportProgress != nil {
		s.ReportProgress(totalStepCount)
	}
	return ctx.Err()
}

// NewRandom returns a new random number generator that depends only on Seed.
func (s *TrainingSet) NewRandom() *rand.Rand { return rand.New(rand.NewPCG(s.Seed, 0x7765616b)) }

// RunParallel calls process for each index in [0, count) on WorkerCount goroutines. The calls must write to disjoint memory.
func (s *TrainingSet) RunParallel(ctx context.Context, count int, process func(index int)) error {
	return parallel.RunRange(ctx, s.WorkerCount, count, func(index int) error {
		process(index)
		return nil
	})
}

package stages

import (
	"context"
	"math"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// A Scorer converts examples to results with frozen models. Either model may be nil.
type Scorer struct {
	infer.Schema
	Classifier infer.Classifier
	SpanModel  infer.SpanModel
	// Hierarchy is set exactly if the schema has parents.
	Hierarchy *infer.Hierarchy
	// MinConfidence is the threshold below which a class is not assigned. In a task without classes, it omits spans instead.
	MinConfidence float64
	// Thresholds replace MinConfidence for single classes, parents and entities, by name.
	Thresholds map[string]float64
	// TopK, if positive, limits the length of Classification.Probs.
	TopK                                 int
	OffsetUnit                           tokenize.OffsetUnit
	IncludeLikelihoods, IncludeMarginals bool
}

// RequiresVectors reports whether the classifier reads sentence vectors.
func (s *Scorer) RequiresVectors() bool {
	return s.Classifier != nil && s.Classifier.GetRequiredFeatures().HasAny(label.SentenceVectorFeature)
}

// newScoreStage returns the stage that sets each record's Result.
func newScoreStage(scorer *Scorer) Stage {
	return NewRecordStage("score", scorer.scoreRecord)
}

func (s *Scorer) scoreRecord(_ context.Context, record *Record) error {
	result := &record.Result
	doc := &record.Input.Doc
	*result = Result{ID: result.ID, Text: doc.Source, Truncated: result.Truncated}
	if s.SpanModel != nil {
		s.setSpans(record.State)
	}
	if s.Classifier == nil {
		return nil
	}
	if !record.isSentenceLevel {
		example := record.GetDocumentExample()
		prediction := s.PredictClass(example)
		s.setClassification(&result.Classification, example, &prediction)
	}
	converter := tokenize.OffsetConverter{Text: doc.Source, Unit: s.OffsetUnit}
	for i := range record.Sentences {
		sentence := doc.Sentences()[i]
		example := &record.Sentences[i]
		result.Sentences = append(result.Sentences, Sentence{
			Start: converter.ConvertFromBytes(sentence.Start), End: converter.ConvertFromBytes(sentence.End), Text: example.Text, Classification: s.ClassifyExample(example),
		})
	}
	return nil
}

// Probabilities are rounded to decimalCount decimals.
const (
	decimalCount = 6
	decimalScale = 1e6
)

func roundDecimal(value float64) float64 { return math.Round(value*decimalScale) / decimalScale }

package stages

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// RequiresTokenVectors reports whether the span model runs the encoder.
func (s *Scorer) RequiresTokenVectors() bool {
	return s.SpanModel != nil && s.SpanModel.GetRequiredFeatures().HasAny(label.TokenVectorFeature)
}

// newSpansStage returns the stage that runs a span model on entire batches, in which its encoder is faster.
func newSpansStage(model infer.BatchSpanModel) Stage {
	return newBatchStage("spans", func(ctx context.Context, records ...*Record) error {
		records = slices.DeleteFunc(slices.Clone(records), func(record *Record) bool { return !record.isValidMessage() })
		examples := make([]*infer.Example, len(records))
		for i, record := range records {
			examples[i] = record.GetDocumentExample()
		}
		predictions, err := model.PredictSpanBatch(ctx, examples)
		for i := range predictions {
			records[i].spanPrediction = &predictions[i]
		}
		return err
	})
}

// PredictSpans returns the example's token labels, and the non-empty spans that the output includes.
func (s *Scorer) PredictSpans(example *infer.Example) (infer.SpanPrediction, []infer.Span) {
	return s.selectSpans(example, s.SpanModel.PredictSpans(example))
}

func (s *Scorer) selectSpans(example *infer.Example, prediction infer.SpanPrediction) (infer.SpanPrediction, []infer.Span) {
	prediction = s.ApplyAuthoritativeSpans(example, prediction)
	minConfidence := 0.0
	if len(s.Classes) == 0 {
		minConfidence = s.MinConfidence
	}
	return prediction, slices.DeleteFunc(prediction.Spans, func(span infer.Span) bool {
		isUncertain := roundDecimal(span.Confidence) < s.GetThreshold(s.Entities[span.Label-1], minConfidence)
		return isUncertain || example.Tokens[span.Start].Start == example.Tokens[span.End-1].End
	})
}

// takeSpanPrediction removes and returns the prediction of the spans stage, or else runs the model.
func (s *Scorer) takeSpanPrediction(state *State) infer.SpanPrediction {
	if prediction := state.spanPrediction; prediction != nil {
		state.spanPrediction = nil
		return *prediction
	}
	example := state.GetDocumentExample()
	example.RequiresOnlySpans = !s.IncludeMarginals
	prediction := s.SpanModel.PredictSpans(example)
	example.RequiresOnlySpans = false // later readers, such as explanations, need every marginal
	return prediction
}

// setSpans sets result.Spans, and result.Tokens if marginals are enabled.
func (s *Scorer) setSpans(state *State) {
	result, example := &state.Result, state.GetDocumentExample()
	prediction, spans := s.selectSpans(example, s.takeSpanPrediction(state))
	converter := tokenize.OffsetConverter{Text: example.Text, Unit: s.OffsetUnit}
	result.Spans = make([]Span, len(spans))
	for i, span := range spans {
		start, end := example.Tokens[span.Start].Start, example.Tokens[span.End-1].End
		result.Spans[i] = Span{
			Start: converter.ConvertFromBytes(start), End: converter.ConvertFromBytes(end), Text: example.Text[start:end],
			Label: s.Entities[span.Label-1], Confidence: roundDecimal(span.Confidence),
		}
	}
	for _, vote := range example.Spans {
		if vote.Label == 0 {
			continue
		}
		name := s.LFs[vote.LF].Name
		compareLayers := func(i int) int {
			return s.EntityLayers.FindLayer(spans[i].Label) - s.EntityLayers.FindLayer(vote.Label)
		}
		firstIndex := sort.Search(len(spans), func(i int) bool { return cmp.Or(compareLayers(i), spans[i].End-vote.Start) > 0 })
		for i := firstIndex; i < len(spans) && spans[i].Start < vote.End && compareLayers(i) == 0; i++ {
			if names := &result.Spans[i].Votes; spans[i].Label == vote.Label && !slices.Contains(*names, name) {
				*names = append(*names, name)
			}
		}
	}
	if s.EntityLayers != nil {
		slices.SortStableFunc(result.Spans, func(a, b Span) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	}
	if !s.IncludeMarginals {
		return
	}
	labels := append([]string{label.OutsideLabel}, s.Entities...)
	for tokenIndex, token := range example.Tokens {
		probs := newProbs(labels, prediction.GetMarginal(tokenIndex))
		result.Tokens = append(result.Tokens, Token{
			Start: converter.ConvertFromBytes(token.Start), End: converter.ConvertFromBytes(token.End), Text: example.Text[token.Start:token.End], Probs: probs,
		})
	}
}

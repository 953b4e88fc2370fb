package infer

// A SpanPrediction is the output of a SpanModel. Labels are numbered as in label.SpanVote.
type SpanPrediction struct {
	// Spans are sorted and disjoint. Adjacent spans can have the same label.
	Spans  []Span
	Labels []int // indexed by token
	// Marginals is a row-major matrix of probabilities, with one row per token and one column per label.
	Marginals []float64
	// SparseMarginals replaces Marginals if it is not nil. See Example.RequiresOnlySpans.
	SparseMarginals [][]float64
	// Layers has the prediction of each SpanLayer, if there are several. Spans is then their concatenation, and the
	// other fields are nil.
	Layers []SpanPrediction
}

// A Span is the token range [Start, End) with one entity label.
type Span struct {
	Start, End, Label int
	Confidence        float64
}

// GetMarginal returns the marginals of one token, without copying them. With Layers, the probability of each entity
// is that within its layer, and that of O is the minimum over the layers.
func (p SpanPrediction) GetMarginal(tokenIndex int) []float64 {
	if p.Layers != nil {
		return combineMarginals(p.Layers, tokenIndex)
	}
	if p.SparseMarginals != nil {
		return p.SparseMarginals[tokenIndex]
	}
	labelCount := len(p.Marginals) / len(p.Labels)
	return p.Marginals[tokenIndex*labelCount:][:labelCount]
}

// NewSpan returns the span of the tokens [start, end), which have one label. Its confidence is the minimum
// marginal probability of that label.
func (p SpanPrediction) NewSpan(start, end int) Span {
	span := Span{Start: start, End: end, Label: p.Labels[start], Confidence: 1}
	for t := start; t < end; t++ {
		span.Confidence = min(span.Confidence, p.GetMarginal(t)[span.Label])
	}
	return span
}

// SetLabel assigns a label to one token. O has the remainder of the probability.
func (p SpanPrediction) SetLabel(tokenIndex, labelIndex, labelCount int, probability float64) {
	if p.SparseMarginals != nil {
		p.SparseMarginals[tokenIndex] = make([]float64, labelCount)
	}
	marginal := p.GetMarginal(tokenIndex)
	clear(marginal)
	marginal[0] = 1 - probability
	marginal[labelIndex] += probability
	p.Labels[tokenIndex] = labelIndex
}

func combineMarginals(layers []SpanPrediction, tokenIndex int) []float64 {
	combined := []float64{1}
	for _, layer := range layers {
		marginal := layer.GetMarginal(tokenIndex)
		combined[0] = min(combined[0], marginal[0])
		combined = append(combined, marginal[1:]...)
	}
	return combined
}

// NewGoldSpanExample returns example with its true spans.
func NewGoldSpanExample(example *Example, spans []Span) GoldExample {
	gold := GoldExample{Example: *example, Class: -1, Labels: make([]int, len(example.Tokens)), GoldSpans: spans}
	for _, span := range spans {
		for t := span.Start; t < span.End; t++ {
			gold.Labels[t] = span.Label
		}
	}
	return gold
}

package hmm

import (
	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/tokenhead"
)

// A correctionHead predicts the final tags from the token vectors and the tags of the other steps.
type correctionHead struct {
	*tokenhead.Head
	// IsCorrectable is set, by label, for O and the entities whose spans the head can add, change or remove.
	IsCorrectable []bool `json:"correctable"`
}

// applyCorrection replaces the prediction with that of head. It overwrites correctionHidden.
func (d *decoding) applyCorrection(head *correctionHead) {
	m := d.model
	inputStates := convertSpansToStates(d.prediction.Spans, len(d.example.Tokens))
	var scores []float32
	for i, window := range d.windows {
		scores = append(scores, head.ComputeScores(d.correctionHidden[i], inputStates[window.Start:window.End])...)
	}
	decoded := d.decodeStates(func(dst []float64, t int) {
		for state, score := range scores[t*len(dst):][:len(dst)] {
			dst[state] = float64(score)
			if state != inputStates[t] && (!head.IsCorrectable[getStateLabel(state)] || !head.IsCorrectable[getStateLabel(inputStates[t])]) {
				dst[state] -= forbiddenStatePenalty
			}
		}
	})
	d.prediction = infer.SpanPrediction{Labels: make([]int, len(inputStates))}
	for t, state := range decoded.Labels {
		d.prediction.Labels[t] = getStateLabel(state)
		d.prediction.Marginals = append(d.prediction.Marginals, m.computeLabelMarginals(decoded.GetMarginal(t))...)
	}
	for _, span := range convertStatesToSpans(decoded.Labels) {
		d.prediction.Spans = append(d.prediction.Spans, d.prediction.NewSpan(span.Start, span.End))
	}
}

package hmm

import (
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/tokenize"
)

// A decoding is the state of one FusedModel prediction, which successive steps refine.
type decoding struct {
	model      *FusedModel
	example    *infer.Example
	prediction infer.SpanPrediction
	// reasons has, by token, the step that replaced the HMM's marginal. It is nil if there is none.
	reasons []infer.ContributionKind

	// windows and headScores are nil without Heads. headScores is the token-by-state matrix of log probabilities.
	windows    []tokenize.Range
	headScores []float32
	// correctionHidden has the hidden layers of the correction head, by window.
	correctionHidden [][]float32
}

// decodeVotes sets the prediction from the votes and the text scores, including any headScores.
func (d *decoding) decodeVotes() {
	m := d.model
	d.reasons = nil
	d.prediction = m.predictWithLattice(d.example, func(input sequence, firstTokenIndex int) lattice {
		result := m.buildFusedLattice(input)
		d.addNameScores(result, input, firstTokenIndex)
		return result
	})
	m.trimCommonWords(d.example, &d.prediction)
	d.addAbbreviations()
}

// addSpans adds spans on unlabeled tokens, whose marginals become the spans' confidences.
func (d *decoding) addSpans(spans []infer.Span, reason infer.ContributionKind) {
	if spans == nil {
		return
	}
	if d.reasons == nil {
		d.reasons = make([]infer.ContributionKind, len(d.example.Tokens))
	}
	for _, span := range spans {
		for t := span.Start; t < span.End; t++ {
			d.prediction.SetLabel(t, span.Label, d.model.getLabelCount(), span.Confidence)
			d.reasons[t] = reason
		}
	}
	d.prediction.Spans = append(d.prediction.Spans, spans...)
	slices.SortFunc(d.prediction.Spans, func(a, b infer.Span) int { return a.Start - b.Start })
}

// findVetoedTokens reports, for each token, whether an O vote excludes it from every span.
func (d *decoding) findVetoedTokens() []bool {
	isVetoed := make([]bool, len(d.example.Tokens))
	for _, vote := range d.model.ApplyVetoes(d.example).Spans {
		for t := vote.Start; t < vote.End && d.model.IsVeto(vote); t++ {
			isVetoed[t] = true
		}
	}
	return isVetoed
}

// getWindowTokens returns the tokens of one of the windows.
func (d *decoding) getWindowTokens(window tokenize.Range) []tokenize.Token {
	return d.example.Tokens[window.Start:window.End]
}

// getHeadScores returns the headScores of the tokens from tokenIndex on.
func (d *decoding) getHeadScores(tokenIndex int) []float32 {
	return d.headScores[tokenIndex*d.model.getStateCount():]
}

// decodeStates returns the Viterbi path, as Labels, and the state posteriors of a chain whose legal transitions have
// no cost. setScores sets the emission scores of one token. Vetoes and boundaries apply as in the HMM.
func (d *decoding) decodeStates(setScores func(dst []float64, tokenIndex int)) infer.SpanPrediction {
	stateCount, isVetoed := d.model.getStateCount(), d.findVetoedTokens()
	isBoundary := d.model.FindBoundaries(d.example)
	for _, span := range d.prediction.Spans {
		clear(isBoundary[span.Start+1 : span.End])
	}
	return decodeInWindows(&infer.Example{Tokens: d.example.Tokens}, stateCount, func(window *infer.Example, firstTokenIndex int) ([]int, []float64) {
		input := lattice{scores: make([]float64, len(window.Tokens)*stateCount), transitionKinds: make([]uint8, len(window.Tokens))}
		for i := range window.Tokens {
			t, scores := firstTokenIndex+i, input.scores[i*stateCount:][:stateCount]
			setScores(scores, t)
			for state := 1; state < stateCount; state++ {
				if isVetoed[t] || isBoundary[t] && isInsideState(state) {
					scores[state] -= 2 * forbiddenStatePenalty
				}
			}
		}
		return d.model.freeChain.decodeViterbi(input), d.model.freeChain.computePosteriors(input, nil)
	})
}

// newFreeChain returns the chain in which an I state must follow the same entity, and all other transitions have weight 1.
func newFreeChain(stateCount int) *chain {
	transitions := make([]float64, stateCount*stateCount)
	for i := range transitions {
		if from, to := i/stateCount, i%stateCount; !isInsideState(to) || getStateLabel(from) == getStateLabel(to) {
			transitions[i] = 1
		}
	}
	return newChain(transitions[:stateCount], transitions)
}

// convertStatesToSpans returns the spans of a state path, without confidences.
func convertStatesToSpans(states []int) (spans []infer.Span) {
	for t, state := range states {
		if isInsideState(state) && t > 0 && getStateLabel(states[t-1]) == getStateLabel(state) {
			spans[len(spans)-1].End++
		} else if state > 0 {
			spans = append(spans, infer.Span{Start: t, End: t + 1, Label: getStateLabel(state)})
		}
	}
	return spans
}

// convertSpansToStates returns the state of each token. Of overlapping spans, the first is retained.
func convertSpansToStates(spans []infer.Span, tokenCount int) []int {
	states := make([]int, tokenCount)
	for _, span := range spans {
		if slices.Max(states[span.Start:span.End]) > 0 {
			continue
		}
		for t := span.Start; t < span.End; t++ {
			states[t] = getInsideState(span.Label)
		}
		states[span.Start] = getBeginState(span.Label)
	}
	return states
}

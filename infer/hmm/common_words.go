package hmm

import (
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/tokenhead"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

const (
	// entityBias offsets the LFs' misses, which the head was trained to label O.
	entityBias = 1
	// An added span must exceed one of these confidences, by its token count.
	minPhraseConfidence, minWordConfidence = 0.6, 0.9
)

// addCommonWordSpans adds the spans of extensible entities that headScores find among the unlabeled tokens. It never
// removes or extends a span.
func (d *decoding) addCommonWordSpans() {
	if !slices.Contains(d.model.Heads.IsExtensible, true) || !d.hasCandidate(tokenize.Range{End: len(d.example.Tokens)}) {
		return
	}
	fixedStates := convertSpansToStates(d.prediction.Spans, len(d.example.Tokens))
	decoded := d.decodeStates(func(dst []float64, t int) {
		for state, score := range d.getHeadScores(t)[:len(dst)] {
			switch {
			case fixedStates[t] == 0:
				dst[state] = float64(score) + entityBias*float64(min(state, 1))
			case state != fixedStates[t]:
				dst[state] = -forbiddenStatePenalty
			}
		}
	})
	var spans []infer.Span
	for _, span := range convertStatesToSpans(decoded.Labels) {
		if d.model.Heads.IsExtensible[span.Label] && slices.Max(fixedStates[span.Start:span.End]) == 0 {
			span.Confidence = computeExactConfidence(decoded, span)
			if d.isAcceptable(span) {
				spans = append(spans, span)
			}
		}
	}
	d.addSpans(spans, infer.EmbeddingContribution)
	d.addAbbreviations()
}

// computeExactConfidence returns the minimum posterior of a span's states, and of its end.
func computeExactConfidence(decoded infer.SpanPrediction, span infer.Span) float64 {
	confidence := 1.0
	for t := span.Start; t < span.End; t++ {
		confidence = min(confidence, decoded.GetMarginal(t)[decoded.Labels[t]])
	}
	if span.End < len(decoded.Labels) {
		confidence = min(confidence, 1-decoded.GetMarginal(span.End)[getInsideState(span.Label)])
	}
	return confidence
}

// isAcceptable rejects uncertain spans, and single acronyms and codes, whose subwords do not indicate their meaning.
func (d *decoding) isAcceptable(span infer.Span) bool {
	if span.End-span.Start > 1 {
		return span.Confidence > minPhraseConfidence
	}
	caseClass := tokenhead.ClassifyCase(d.example.Tokens[span.Start].Text)
	return span.Confidence > minWordConfidence && caseClass != tokenhead.AllCapitals && caseClass != tokenhead.InnerCapital && caseClass != tokenhead.CapitalWithDigit
}

// findExtensibleLabels reports, by label, whether an entity consists of common words. If 90% of its matches have a
// digit or "@", it is defined by a format, which the head would only approximate.
func (m *FusedModel) findExtensibleLabels(examples []infer.Example) []bool {
	voteCounts, identifierCounts := make([]int, m.getLabelCount()), make([]int, m.getLabelCount())
	for i := range examples {
		for _, vote := range examples[i].Spans {
			byteRange := examples[i].GetByteRange(vote.Start, vote.End)
			voteCounts[vote.Label]++
			if infer.IsIdentifier(examples[i].Text[byteRange.Start:byteRange.End]) {
				identifierCounts[vote.Label]++
			}
		}
	}
	isExtensible := make([]bool, len(voteCounts))
	for entity := 1; entity < len(voteCounts); entity++ {
		isExtensible[entity] = 10*identifierCounts[entity] < 9*voteCounts[entity] && !m.IsProperName[entity] && !m.isClosed(entity)
	}
	return isExtensible
}

// isClosed reports whether only authoritative LFs vote for an entity, so that their matches are its only spans.
func (m *FusedModel) isClosed(entity int) bool { return m.isClosedByLabel[entity] }

func findClosedLabels(schema infer.Schema) []bool {
	isClosed := make([]bool, len(schema.Entities)+1)
	for i, entity := range schema.Entities {
		lfs := slices.DeleteFunc(slices.Concat(schema.LFs, schema.FitLFs), func(lf label.LF) bool { return !lf.IsSpanLevel || lf.Label != entity && lf.Label != "" })
		isClosed[i+1] = len(lfs) > 0 && !slices.ContainsFunc(lfs, func(lf label.LF) bool { return !lf.IsAuthoritative })
	}
	return isClosed
}

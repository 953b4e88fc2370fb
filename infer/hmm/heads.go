package hmm

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/tokenhead"
	"github.com/weakstream/weakstream/tokenize"
)

const (
	// headWeight is that of a head's log probability in the score of a proper name.
	headWeight = 3
	// Triage sends a window to the encoder if a name's most probable label is below maxUncertainMarginal, or if the
	// student gives an unlabeled token at least minCandidateProbability of being a common-word entity.
	maxUncertainMarginal    = 0.8
	minCandidateProbability = 0.3
)

// tokenHeads are the networks of a FusedModel that read the encoder's token vectors.
type tokenHeads struct {
	// Main reads the model's encoder.
	Main *tokenhead.Head `json:"main"`
	// Student, if set, reads only the input embeddings. Main replaces its scores in the windows that triage selects.
	Student *tokenhead.Head `json:"student,omitempty"`
	// Correction, if set, is trained on labeled spans. Every window is then encoded.
	Correction *correctionHead `json:"correction,omitempty"`
	// IsExtensible is set, by label, for the entities that are not proper names and of which Main can add spans.
	IsExtensible []bool `json:"extensible"`

	mainReader, studentReader *tokenhead.Reader
}

func (h *tokenHeads) initReaders(schema infer.Schema) error {
	encoders, stateCount := schema.TokenEncoders, countStates(schema)
	if encoders == nil {
		return errors.New("heads requires an encoder, and the manifest has no span_layers")
	}
	dimensionCount, labelCount := encoders.Main.GetDimensionCount(), len(schema.Entities)+1
	err := cmp.Or(
		h.Main.ValidateShapes("heads.main", dimensionCount, stateCount, 0),
		infer.CheckLength("heads.extensible", len(h.IsExtensible), labelCount, "label count"))
	h.mainReader, h.studentReader = tokenhead.NewReader(encoders.Main, h.Main), nil
	switch {
	case h.Correction != nil:
		h.mainReader = tokenhead.NewReader(encoders.Main, h.Main, h.Correction.Head)
		return cmp.Or(err, h.Correction.ValidateShapes("heads.correction", dimensionCount, stateCount, stateCount),
			infer.CheckLength("heads.correction.correctable", len(h.Correction.IsCorrectable), labelCount, "label count"))
	case h.Student != nil:
		h.studentReader = tokenhead.NewReader(encoders.Static, h.Student)
		return cmp.Or(err, h.Student.ValidateShapes("heads.student", dimensionCount, stateCount, 0))
	}
	return err
}

// A windowRef identifies one window of a batch.
type windowRef struct {
	*decoding
	index int
	// tokenRange is the window, or a part of it that has the neighbors of all tokens whose scores are read.
	tokenRange tokenize.Range
}

// PredictSpanBatch implements infer.BatchSpanModel.
func (m *FusedModel) PredictSpanBatch(ctx context.Context, examples []*infer.Example) ([]infer.SpanPrediction, error) {
	decodings, err := m.decodeExamples(ctx, examples)
	predictions := make([]infer.SpanPrediction, len(decodings))
	for i, decoded := range decodings {
		predictions[i] = decoded.prediction
	}
	return predictions, err
}

// decodeExample panics if the encoder fails.
func (m *FusedModel) decodeExample(example *infer.Example) *decoding {
	decodings, err := m.decodeExamples(context.Background(), []*infer.Example{example})
	if err != nil {
		panic(err)
	}
	return decodings[0]
}

func (m *FusedModel) decodeExamples(ctx context.Context, examples []*infer.Example) ([]*decoding, error) {
	decodings := make([]*decoding, len(examples))
	var selected []windowRef
	for i, example := range examples {
		if m.Heads == nil {
			decodings[i] = &decoding{model: m, example: example}
			decodings[i].decodeVotes()
			continue
		}
		decodings[i] = m.newHeadDecoding(example)
		windows, err := decodings[i].selectWindows(ctx)
		if err != nil {
			return nil, err
		}
		selected = append(selected, windows...)
	}
	if m.Heads == nil {
		return decodings, nil
	}
	if err := scoreWindows(ctx, m.Heads.mainReader, m.Heads.Main, selected); err != nil {
		return nil, err
	}
	for _, d := range decodings {
		if d.prediction.Labels == nil {
			d.decodeVotes()
		}
		d.addCommonWordSpans()
		if m.Heads.Correction != nil {
			d.applyCorrection(m.Heads.Correction)
		}
	}
	return decodings, nil
}

func (m *FusedModel) newHeadDecoding(example *infer.Example) *decoding {
	// The copy omits RequiresOnlySpans, because triage reads the marginals.
	return &decoding{
		model: m, example: &infer.Example{Text: example.Text, Tokens: example.Tokens, Spans: example.Spans},
		windows: tokenhead.SplitWindows(example.Tokens), headScores: make([]float32, len(example.Tokens)*m.getStateCount()),
	}
}

// selectWindows returns the windows that the main head must score. If triage finds that the prediction does not
// depend on them, it sets that too.
func (d *decoding) selectWindows(ctx context.Context) ([]windowRef, error) {
	m, heads := d.model, d.model.Heads
	if heads.Correction != nil {
		d.correctionHidden = make([][]float32, len(d.windows))
	}
	var windows, parts []windowRef
	for i, window := range d.windows {
		previousCount := len(parts)
		if heads.Correction != nil || slices.Contains(heads.IsExtensible, true) {
			parts = append(parts, windowRef{d, i, window})
		} else {
			parts = d.appendNameRanges(parts, i)
		}
		if len(parts) > previousCount {
			windows = append(windows, windowRef{d, i, window})
		}
	}
	switch {
	case heads.mainReader.IsStatic():
		return parts, nil
	case heads.studentReader == nil:
		return windows, nil
	}
	if err := scoreWindows(ctx, heads.studentReader, heads.Student, parts); err != nil {
		return nil, err
	}
	d.decodeVotes()
	windows = slices.DeleteFunc(windows, func(window windowRef) bool {
		return !d.hasUncertainName(window.tokenRange) && !d.hasCandidate(window.tokenRange)
	})
	if len(windows) > 0 && m.Tagger != nil {
		d.prediction = infer.SpanPrediction{}
	}
	return windows, nil
}

// appendNameRanges appends disjoint parts of one window that have its names and their neighbors.
func (d *decoding) appendNameRanges(dst []windowRef, windowIndex int) []windowRef {
	const maxGapTokenCount = 1 // a part has a fixed cost
	window := d.windows[windowIndex]
	for t := window.Start; t < window.End; t++ {
		if !d.model.isName(&d.example.Tokens[t]) {
			continue
		}
		part := tokenize.Range{Start: max(window.Start, t-1), End: min(window.End, t+2)}
		if last := len(dst) - 1; last >= 0 && dst[last].index == windowIndex && part.Start <= dst[last].tokenRange.End+maxGapTokenCount {
			dst[last].tokenRange.End = part.End
		} else {
			dst = append(dst, windowRef{d, windowIndex, part})
		}
	}
	return dst
}

func (d *decoding) hasUncertainName(window tokenize.Range) bool {
	for t := window.Start; t < window.End; t++ {
		if d.model.isName(&d.example.Tokens[t]) && slices.Max(d.prediction.GetMarginal(t)) < maxUncertainMarginal {
			return true
		}
	}
	return false
}

// hasCandidate reports whether headScores suggest an extensible entity for an unlabeled token in tokenRange.
func (d *decoding) hasCandidate(tokenRange tokenize.Range) bool {
	maxOutsideScore := float32(math.Log1p(-minCandidateProbability))
	for t := tokenRange.Start; t < tokenRange.End; t++ {
		scores := d.getHeadScores(t)
		if d.prediction.Labels[t] > 0 || scores[0] > maxOutsideScore {
			continue
		}
		probability := 0.0
		for entity, isExtensible := range d.model.Heads.IsExtensible {
			if isExtensible {
				probability += math.Exp(float64(scores[getBeginState(entity)])) + math.Exp(float64(scores[getInsideState(entity)]))
			}
		}
		if probability >= minCandidateProbability {
			return true
		}
	}
	return false
}

// scoreWindows sets the headScores of windows from head, which is the first head of reader.
func scoreWindows(ctx context.Context, reader *tokenhead.Reader, head *tokenhead.Head, windows []windowRef) error {
	tokens := make([][]tokenize.Token, len(windows))
	for i, window := range windows {
		tokens[i] = window.getWindowTokens(window.tokenRange)
	}
	return reader.ReadWindows(ctx, tokens, func(i int, hiddenByHead [][]float32) {
		window := windows[i]
		copy(window.getHeadScores(window.tokenRange.Start), head.ComputeScores(hiddenByHead[0], nil))
		if len(hiddenByHead) > 1 {
			window.correctionHidden[window.index] = hiddenByHead[1]
		}
	})
}

// addNameScores adds the headScores of names to a lattice of the tokens from firstTokenIndex on.
func (d *decoding) addNameScores(result lattice, input sequence, firstTokenIndex int) {
	stateCount := d.model.getStateCount()
	for t := 0; t < len(input.tokens) && d.headScores != nil; t++ {
		if !d.model.isName(&input.tokens[t]) {
			continue
		}
		for state, score := range d.getHeadScores(firstTokenIndex + t)[:stateCount] {
			result.scores[t*stateCount+state] += headWeight * (float64(score) - priorWeight*d.model.LogPrior[state])
		}
	}
}

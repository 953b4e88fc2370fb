package hmm

import (
	"context"
	"errors"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/tokenhead"
	"github.com/weakstream/weakstream/internal/base/parallel"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

const (
	// maxHeadTokenCount bounds the encoder time and the memory of fitting. A head sees about 100,000 tokens in any case.
	maxHeadTokenCount = 60_000
	// Without common-word entities, a model has heads only if this fraction of the windows have an uncertain name.
	minUncertainFraction = 0.1
	headStepCount        = 400
)

// fitHeads adds Heads to a model that is otherwise complete, if they can improve it. It sets set.TokenEncoders, and
// reports whether the labeled sample, if any, resembles the training text.
func (m *FusedModel) fitHeads(ctx context.Context, set *infer.TrainingSet) (isSampleSimilar bool, err error) {
	heads := &tokenHeads{IsExtensible: m.findExtensibleLabels(set.Examples)}
	windows, uncertainCount := m.sampleHeadWindows(set)
	isUseful := float64(uncertainCount) >= minUncertainFraction*float64(len(windows)) || slices.Contains(heads.IsExtensible, true)
	sample := buildLabeledSample(set)
	isCorrectable := m.isCorrectable(set, sample)
	if len(windows) == 0 || !isUseful && !isCorrectable {
		return true, nil
	}
	set.TokenEncoders, err = set.OpenTokenEncoders(ctx)
	if errors.Is(err, infer.ErrNoTokenVectors) && !slices.ContainsFunc(set.FitLFs, func(lf label.LF) bool { return lf.IsSpanLevel }) {
		set.AddNote("the span model does not use the encoder: %v", err)
		return true, nil
	}
	if err != nil {
		return false, err
	}
	network, err := trainNetwork(ctx, set, set.TokenEncoders.Main, windows)
	if err != nil {
		return false, err
	}
	heads.Main, m.Heads, isSampleSimilar = network.FreezeHead(), heads, true
	if isCorrectable {
		if isSampleSimilar, err = m.fitCorrection(ctx, set, network, sample); err != nil {
			return false, err
		}
	}
	switch isTriageEnabled := set.Settings.Triage == nil || *set.Settings.Triage; {
	case heads.Correction != nil:
	case !isUseful:
		m.Heads = nil
	case isTriageEnabled && !set.TokenEncoders.Main.IsStatic():
		student, err := trainNetwork(ctx, set, set.TokenEncoders.Static, windows)
		if err != nil {
			return false, err
		}
		heads.Student = student.FreezeHead()
	}
	return isSampleSimilar, nil
}

// isCorrectable reports whether a correction head could pass its guard, and otherwise adds a note.
func (m *FusedModel) isCorrectable(set *infer.TrainingSet, sample labeledSample) bool {
	const minLabeledCount, maxCorrectableF1 = 2 * foldCount, 0.99
	var counts spanCounts
	for _, labeled := range sample.labeled {
		spans := m.PredictSpans(labeled.example).Spans
		counts.addSpans(spans, convertStatesToSpans(labeled.getTargetStates(spans)))
	}
	switch {
	case len(sample.labeled) == 0:
	case len(sample.labeled) < minLabeledCount:
		set.AddNote("the correction head requires %d distinct records with labeled spans, and there are %d", minLabeledCount, len(sample.labeled))
	case counts.computeF1() > maxCorrectableF1:
		set.AddNote("the span F1 on %d labeled records is already %.1f, so the model has no correction head", len(sample.labeled), 100*counts.computeF1())
	default:
		return true
	}
	return false
}

// sampleHeadWindows returns the windows of random examples, with the model's state posteriors as their targets,
// and the number of those with an uncertain name.
func (m *FusedModel) sampleHeadWindows(set *infer.TrainingSet) (windows []tokenhead.TrainingWindow, uncertainCount int) {
	stateCount := m.getStateCount()
	for _, sampled := range sampleUnlabeledExamples(set, maxHeadTokenCount, map[string]bool{}) {
		example := sampled.example
		targets := infer.ConvertToFloats(m.chain.computePosteriors(m.buildFusedLattice(m.buildSequence(m.ApplyVetoes(example))), nil))
		decoded := m.decodeExample(example)
		for t, reason := range decoded.reasons {
			if reason == infer.AbbreviationContribution {
				setOneHot(targets[t*stateCount:][:stateCount], getBeginState(decoded.prediction.Labels[t]))
			}
		}
		for _, window := range tokenhead.SplitWindows(example.Tokens) {
			windows = append(windows, tokenhead.TrainingWindow{Tokens: example.Tokens[window.Start:window.End], Targets: targets[window.Start*stateCount : window.End*stateCount]})
			if decoded.hasUncertainName(window) {
				uncertainCount++
			}
		}
	}
	return windows, uncertainCount
}

func setOneHot(dst []float32, index int) {
	clear(dst)
	dst[index] = 1
}

// embedTrainingWindows sets the vectors of windows.
func embedTrainingWindows(ctx context.Context, set *infer.TrainingSet, encoder infer.TokenEncoder, windows []tokenhead.TrainingWindow) error {
	const chunkSize = 64
	chunks := slices.Collect(slices.Chunk(windows, chunkSize))
	return parallel.RunRange(ctx, set.WorkerCount, len(chunks), func(i int) error {
		var tokens [][]tokenize.Token
		for _, window := range chunks[i] {
			tokens = append(tokens, window.Tokens)
		}
		return tokenhead.EmbedWindows(ctx, encoder, tokens, func(j int, vectors []float32) { chunks[i][j].Vectors = vectors })
	})
}

// trainNetwork sets the vectors of windows, and trains a new network on them.
func trainNetwork(ctx context.Context, set *infer.TrainingSet, encoder infer.TokenEncoder, windows []tokenhead.TrainingWindow) (*tokenhead.Network, error) {
	if err := embedTrainingWindows(ctx, set, encoder, windows); err != nil {
		return nil, err
	}
	network := tokenhead.NewNetwork(windows)
	return network, network.TrainNetwork(ctx, windows, headStepCount, set.NewRandom())
}

package hmm

import (
	"context"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/tokenhead"
	"github.com/weakstream/weakstream/internal/base/parallel"
	"github.com/weakstream/weakstream/label"
)

const foldCount = 3

// A correctionExample is an example with its uncorrected prediction and its training windows.
type correctionExample struct {
	*decoding
	uncorrectedSpans, targetSpans []infer.Span
	trainingWindows               []tokenhead.TrainingWindow
}

// fitCorrection continues the training of network, which is that of Heads.Main, on sample. It sets Heads.Correction
// if that is an improvement, and reports whether the sample resembles the training text.
func (m *FusedModel) fitCorrection(ctx context.Context, set *infer.TrainingSet, network *tokenhead.Network, sample labeledSample) (isSimilar bool, err error) {
	labeled, err := m.buildCorrectionExamples(ctx, set, sample.labeled)
	if err != nil {
		return false, err
	}
	unlabeled, err := m.buildCorrectionExamples(ctx, set, sample.unlabeled)
	if err != nil {
		return false, err
	}
	isCorrectable := m.findCorrectableLabels(labeled)
	heads := make([]*tokenhead.Head, foldCount+1) // the last one is trained on all folds
	if err := parallel.RunRange(ctx, set.WorkerCount, len(heads), func(fold int) error {
		var windows []tokenhead.TrainingWindow
		for i, example := range labeled {
			if i%foldCount != fold {
				windows = append(windows, example.trainingWindows...)
			}
		}
		clone := network.CloneWithInputTags()
		if hasUnpredictedEntity(labeled, isCorrectable) { // network has learned that the entity does not occur
			clone = tokenhead.NewNetwork(windows)
		}
		err := clone.TrainNetwork(ctx, windows, headStepCount, set.NewRandom())
		heads[fold] = clone.FreezeHead()
		return err
	}); err != nil {
		return false, err
	}
	correction := &correctionHead{Head: heads[foldCount], IsCorrectable: isCorrectable}
	var estimate correctionEstimate
	if slices.ContainsFunc(set.LFs, func(lf label.LF) bool { return lf.IsSpanLevel }) { // otherwise any sample is better than none
		estimate.shift = measureShift(labeled, unlabeled)
	}
	for i, example := range labeled {
		correctedSpans := example.predictCorrectedSpans(&correctionHead{heads[i%foldCount], isCorrectable})
		estimate.uncorrected.addSpans(example.uncorrectedSpans, example.targetSpans)
		estimate.corrected.addSpans(correctedSpans, example.targetSpans)
	}
	for _, example := range unlabeled {
		estimate.changes.addSpans(example.predictCorrectedSpans(correction), example.uncorrectedSpans)
	}
	outcome := "which is too small a gain, so it is omitted"
	switch {
	case estimate.isImprovement():
		m.Heads.Correction, outcome = correction, "so it is used"
	case estimate.shift >= minDistinctShift:
		outcome = "but they are unlike the training text, so they are not used; label a random sample of that text"
	}
	set.AddNote("the correction head changes the cross-validated span F1 on %d labeled records from %.1f to %.1f, %s",
		len(labeled), 100*estimate.uncorrected.computeF1(), 100*estimate.corrected.computeF1(), outcome)
	return estimate.shift < minDistinctShift, nil
}

// hasUnpredictedEntity reports whether a correctable entity has labeled spans only, as one without LFs does.
func hasUnpredictedEntity(examples []correctionExample, isCorrectable []bool) bool {
	isUnpredicted := slices.Clone(isCorrectable)
	for _, example := range examples {
		for _, span := range example.uncorrectedSpans {
			isUnpredicted[span.Label] = false
		}
	}
	return slices.Contains(isUnpredicted[1:], true)
}

// predictCorrectedSpans must be called at most once.
func (e *correctionExample) predictCorrectedSpans(correction *correctionHead) []infer.Span {
	for _, window := range e.trainingWindows {
		e.correctionHidden = append(e.correctionHidden, correction.ComputeHidden(window.Tokens, window.Vectors))
	}
	e.applyCorrection(correction)
	return e.prediction.Spans
}

func (m *FusedModel) buildCorrectionExamples(ctx context.Context, set *infer.TrainingSet, sample []labeledExample) ([]correctionExample, error) {
	examples := make([]correctionExample, len(sample))
	var windows []tokenhead.TrainingWindow
	for i := range sample {
		d := m.newHeadDecoding(sample[i].example)
		for _, window := range d.windows {
			windows = append(windows, tokenhead.TrainingWindow{Tokens: d.getWindowTokens(window)})
		}
		examples[i].decoding = d
	}
	if err := embedTrainingWindows(ctx, set, set.TokenEncoders.Main, windows); err != nil {
		return nil, err
	}
	for i := range examples {
		examples[i].trainingWindows, windows = windows[:len(examples[i].windows)], windows[len(examples[i].windows):]
	}
	return examples, set.RunParallel(ctx, len(examples), func(i int) { examples[i].setTags(&sample[i]) })
}

// setTags predicts the uncorrected spans, and sets the input tags and the targets of the training windows.
func (e *correctionExample) setTags(labeled *labeledExample) {
	head, stateCount := e.model.Heads.Main, e.model.getStateCount()
	for i, window := range e.trainingWindows {
		copy(e.getHeadScores(e.windows[i].Start), head.ComputeScores(head.ComputeHidden(window.Tokens, window.Vectors), nil))
	}
	e.decodeVotes()
	e.addCommonWordSpans()
	e.uncorrectedSpans = e.prediction.Spans
	inputStates, targetStates := convertSpansToStates(e.uncorrectedSpans, len(e.example.Tokens)), labeled.getTargetStates(e.uncorrectedSpans)
	e.targetSpans = convertStatesToSpans(targetStates)
	for i, window := range e.windows {
		targets := make([]float32, (window.End-window.Start)*stateCount)
		for t, state := range targetStates[window.Start:window.End] {
			targets[t*stateCount+state] = 1
		}
		e.trainingWindows[i].InputTags, e.trainingWindows[i].Targets = inputStates[window.Start:window.End], targets
	}
}

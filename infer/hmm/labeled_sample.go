package hmm

import (
	"cmp"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// A labeledExample is an example with spans from gold or from fit-only LFs.
type labeledExample struct {
	example *infer.Example
	// spans are in descending order of priority. One with the label O excludes the spans that overlap it.
	spans []infer.Span
	// isComplete is set if all other tokens are O. Otherwise the model's own spans apply to them.
	isComplete bool
}

// getTargetStates returns the state of each token. predictedSpans are those of the uncorrected model.
func (e *labeledExample) getTargetStates(predictedSpans []infer.Span) []int {
	spans := e.spans
	if !e.isComplete {
		spans = slices.Concat(spans, predictedSpans)
	}
	isOutside := make([]bool, len(e.example.Tokens))
	var entitySpans []infer.Span
	for _, span := range spans {
		for t := span.Start; t < span.End && span.Label == 0; t++ {
			isOutside[t] = true
		}
		if !slices.Contains(isOutside[span.Start:span.End], true) {
			entitySpans = append(entitySpans, span)
		}
	}
	return convertSpansToStates(entitySpans, len(isOutside))
}

// A labeledSample has distinct labeled examples in a seeded order, gold first, and other examples of the training text.
type labeledSample struct{ labeled, unlabeled []labeledExample }

// An exampleSampler collects nonempty examples with distinct texts, truncated to windowTokenCount, up to a token count.
type exampleSampler struct {
	remainingTokenCount int
	isSampled           map[string]bool
	examples            []labeledExample
}

func (s *exampleSampler) addExample(labeled labeledExample) {
	if example := labeled.example; s.remainingTokenCount > 0 && len(example.Tokens) > 0 && !s.isSampled[example.Text] {
		s.isSampled[example.Text] = true
		labeled.example = sliceExample(example, 0, min(len(example.Tokens), windowTokenCount))
		labeled.spans = slices.DeleteFunc(slices.Clone(labeled.spans), func(span infer.Span) bool { return span.End > windowTokenCount })
		s.examples = append(s.examples, labeled)
		s.remainingTokenCount -= len(labeled.example.Tokens)
	}
}

// sampleUnlabeledExamples returns random examples of set whose texts are not in isSampled, which it adds them to.
func sampleUnlabeledExamples(set *infer.TrainingSet, maxTokenCount int, isSampled map[string]bool) []labeledExample {
	sampler := exampleSampler{remainingTokenCount: maxTokenCount, isSampled: isSampled}
	for _, i := range set.NewRandom().Perm(len(set.Examples)) {
		sampler.addExample(labeledExample{example: &set.Examples[i]})
	}
	return sampler.examples
}

func buildLabeledSample(set *infer.TrainingSet) labeledSample {
	const maxUnlabeledTokenCount = 6000
	sampler := exampleSampler{remainingTokenCount: maxHeadTokenCount, isSampled: map[string]bool{}}
	rng := set.NewRandom()
	for _, i := range rng.Perm(len(set.Gold)) {
		sampler.addExample(labeledExample{example: &set.Gold[i].Example, spans: set.Gold[i].GoldSpans, isComplete: true})
	}
	// A matcher reads every record, so its abstentions are informative too.
	hasMatcher := slices.ContainsFunc(set.FitLFs, func(lf label.LF) bool { return lf.IsSpanLevel && lf.Label != "" })
	order := rng.Perm(len(set.Examples))
	for _, i := range order {
		if example := &set.Examples[i]; example.Fit != nil && len(example.Fit.CompleteSpanLFs) > 0 {
			sampler.addExample(labeledExample{example: example, spans: aggregateFitSpans(example.Fit), isComplete: true})
		}
	}
	for _, i := range order {
		if example := &set.Examples[i]; hasMatcher {
			sampler.addExample(labeledExample{example: example, spans: aggregateFitSpans(example.Fit)})
		}
	}
	return labeledSample{sampler.examples, sampleUnlabeledExamples(set, maxUnlabeledTokenCount, sampler.isSampled)}
}

// aggregateFitSpans returns the spans that at least half as many LFs vote for as annotated the entire record. Those
// for O come first, and then those with more votes. fit can be nil.
func aggregateFitSpans(fit *label.FitVotes) (spans []infer.Span) {
	if fit == nil {
		return nil
	}
	voteCounts := map[infer.Span]int{}
	for _, vote := range fit.Spans {
		span := infer.Span{Start: vote.Start, End: vote.End, Label: vote.Label}
		voteCounts[span]++
		if voteCounts[span] == max(1, (len(fit.CompleteSpanLFs)+1)/2) {
			spans = append(spans, span)
		}
	}
	slices.SortStableFunc(spans, func(a, b infer.Span) int {
		return cmp.Or(min(a.Label, 1)-min(b.Label, 1), voteCounts[b]-voteCounts[a], (b.End-b.Start)-(a.End-a.Start))
	})
	return spans
}

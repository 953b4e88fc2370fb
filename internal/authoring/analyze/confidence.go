package analyze

import (
	"cmp"
	"slices"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/stages"
)

const binCount = 20

// A ConfidenceDistribution describes the confidences of the class labels, or of the spans.
type ConfidenceDistribution struct {
	Level string `json:"of"` // classes or spans
	// Histogram has the fraction of all units in each equal-width bin of [0, 1]. Unlabeled units are in no bin.
	Histogram [binCount]float64 `json:"histogram"`
	// RetainedFractions has the fraction of all units that remain labeled at each min_confidence of 0, 0.05, ..., 1.
	RetainedFractions [binCount + 1]float64 `json:"kept"`
}

func (r *Report) addConfidenceDistributions(c *corpus.Corpus) {
	var classConfidences, spanConfidences []float64
	unitCount := 0
	for _, record := range c.Records {
		for _, result := range record.Result.ListClassifications() {
			unitCount++
			if c.Task.IsMultiLabel { // a record keeps a label while its most probable class reaches the threshold
				classConfidences = append(classConfidences, slices.MaxFunc(result.Probs, func(a, b stages.Prob) int { return cmp.Compare(a.P, b.P) }).P)
			} else if result.Status == stages.Labeled || result.Status == stages.LowConfidence {
				classConfidences = append(classConfidences, result.Confidence)
			}
		}
		for _, span := range record.Result.Spans {
			spanConfidences = append(spanConfidences, span.Confidence)
		}
	}
	if len(c.Task.Classes) > 0 {
		r.Confidence = append(r.Confidence, newConfidenceDistribution("classes", classConfidences, unitCount))
	}
	if len(c.Task.Entities) > 0 {
		r.Confidence = append(r.Confidence, newConfidenceDistribution("spans", spanConfidences, len(spanConfidences)))
	}
}

func newConfidenceDistribution(level string, confidences []float64, unitCount int) ConfidenceDistribution {
	const roundingTolerance = 1e-9 // assigns a confidence on a bin boundary to the upper bin
	var counts [binCount + 1]int
	for _, confidence := range confidences {
		counts[int(confidence*binCount+roundingTolerance)]++
	}
	distribution := ConfidenceDistribution{Level: level}
	retainedCount := 0
	for i := binCount; i >= 0; i-- {
		retainedCount += counts[i]
		distribution.RetainedFractions[i] = corpus.ComputeFraction(retainedCount, unitCount)
		distribution.Histogram[min(i, binCount-1)] += corpus.ComputeFraction(counts[i], unitCount)
	}
	return distribution
}

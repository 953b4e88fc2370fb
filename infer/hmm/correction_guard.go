package hmm

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/tokenhead"
)

// minDistinctShift is the result of measureShift from which a sample counts as another kind of text.
const minDistinctShift = 0.5

// A correctionEstimate predicts the effect of the correction head on the training text, which has no labels.
type correctionEstimate struct {
	// uncorrected and corrected compare the predictions for held-out labeled examples with their labels.
	uncorrected, corrected spanCounts
	// changes compares the corrected with the uncorrected spans of the unlabeled examples.
	changes spanCounts
	// shift is 0 if the labeled and the unlabeled examples are indistinguishable, and 1 if they are separable.
	shift float64
}

// isImprovement assumes that the cross-validated gain decays quickly as the texts differ, and that
// on unlike text a change is mostly an error.
func (e *correctionEstimate) isImprovement() bool {
	const minGain, lossPerChange = 0.005, 0.5
	gain, loss := e.corrected.computeF1()-e.uncorrected.computeF1(), lossPerChange*(1-e.changes.computeF1())
	similarity := 1 - e.shift
	return similarity*similarity*gain-e.shift*loss >= minGain
}

// spanCounts compare two sets of spans.
type spanCounts struct{ commonCount, totalCount int }

func (c *spanCounts) addSpans(first, second []infer.Span) {
	c.totalCount += len(first) + len(second)
	for _, span := range first {
		if slices.ContainsFunc(second, func(other infer.Span) bool {
			return other.Start == span.Start && other.End == span.End && other.Label == span.Label
		}) {
			c.commonCount++
		}
	}
}

// computeF1 returns 1 if both sets are empty.
func (c *spanCounts) computeF1() float64 {
	if c.totalCount == 0 {
		return 1
	}
	return 2 * float64(c.commonCount) / float64(c.totalCount)
}

// measureShift is a classifier two-sample test. It returns 2 AUC - 1 of the nearest-centroid classifier on the
// windows' mean vectors, each window being left out of its centroid, or 0 if that is negative.
func measureShift(labeled, unlabeled []correctionExample) float64 {
	groups := [2][][]float64{listMeanVectors(labeled), listMeanVectors(unlabeled)}
	if min(len(groups[0]), len(groups[1])) < 2 {
		return 0
	}
	var centroids [2][]float64
	for i, vectors := range groups {
		centroids[i] = make([]float64, len(vectors[0]))
		for _, vector := range vectors {
			floats.AddScaled(centroids[i], 1/float64(len(vectors)), vector)
		}
	}
	var scores [2][]float64 // higher if nearer to the labeled centroid
	for i, vectors := range groups {
		for _, vector := range vectors {
			distances := [2]float64{floats.Distance(vector, centroids[0], 2), floats.Distance(vector, centroids[1], 2)}
			distances[i] *= float64(len(vectors)) / float64(len(vectors)-1)
			scores[i] = append(scores[i], distances[1]-distances[0])
		}
	}
	slices.Sort(scores[1])
	concordantCount := 0
	for _, score := range scores[0] {
		lowerCount, _ := slices.BinarySearch(scores[1], score)
		concordantCount += lowerCount
	}
	return max(0, 2*float64(concordantCount)/float64(len(scores[0])*len(scores[1]))-1)
}

func listMeanVectors(examples []correctionExample) (means [][]float64) {
	for _, example := range examples {
		for _, window := range example.trainingWindows {
			means = append(means, computeMeanVector(window))
		}
	}
	return means
}

func computeMeanVector(window tokenhead.TrainingWindow) []float64 {
	mean := make([]float64, len(window.Vectors)/len(window.Tokens))
	for vector := range slices.Chunk(window.Vectors, len(mean)) {
		for i, value := range vector {
			mean[i] += float64(value) / float64(len(window.Tokens))
		}
	}
	return mean
}

// findCorrectableLabels reports, by label, whether the sample has enough predicted or labeled spans of an entity.
// The head would otherwise learn that the entity does not occur.
func (m *FusedModel) findCorrectableLabels(examples []correctionExample) []bool {
	const minSpanCount = 8
	spanCounts := make([]int, m.getLabelCount())
	for _, example := range examples {
		for _, span := range slices.Concat(example.uncorrectedSpans, example.targetSpans) {
			spanCounts[span.Label]++
		}
	}
	isCorrectable := make([]bool, len(spanCounts))
	for entity, count := range spanCounts {
		isCorrectable[entity] = entity == 0 || count >= minSpanCount && !m.isClosed(entity)
	}
	return isCorrectable
}

package flow

import (
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
)

// A batchSampler samples each row of a training batch: first a voter by its sampling probability, then an example uniformly.
type batchSampler struct {
	*fitter
	model                   *Model
	cumulativeProbabilities []float64
	// The first positiveCount rows of a batch are matches of their voter, and the remaining rows are non-matches.
	positiveCount int
	// rowWeights assign the positive and the negative rows equal total weight in the loss.
	rowWeights         []float32
	cooccurrenceCounts map[[2]int]int // keyed by a pair of voter indexes
	mixture            conditioning
}

func newBatchSampler(f *fitter, model *Model) *batchSampler {
	sampler := &batchSampler{
		fitter:                  f,
		model:                   model,
		cumulativeProbabilities: floats.CumSum(make([]float64, len(f.voters)), f.samplingProbabilities),
		positiveCount:           f.batchSize,
	}
	groupCount := float32(1)
	switch f.variant {
	case Negative:
		sampler.positiveCount = max(1, f.batchSize/(1+f.negativeCount))
		groupCount = 2
	case Mixed:
		sampler.cooccurrenceCounts = countCooccurrences(f.votersByExample)
		sampler.mixture = model.Flow.newConditioning()
	}
	for row := range f.batchSize {
		groupSize := sampler.positiveCount
		if row >= sampler.positiveCount {
			groupSize = f.batchSize - sampler.positiveCount
		}
		sampler.rowWeights = append(sampler.rowWeights, 1/(groupCount*float32(groupSize)))
	}
	return sampler
}

func countCooccurrences(votersByExample [][]int) map[[2]int]int {
	counts := map[[2]int]int{}
	for _, voterIndexes := range votersByExample {
		for _, j := range voterIndexes {
			for _, k := range voterIndexes {
				counts[[2]int{j, k}]++
			}
		}
	}
	return counts
}

// sampleRow returns the example and the conditioning for one row of the batch. The conditioning is valid until the next call.
func (s *batchSampler) sampleRow(row int) (exampleIndex int, sampled conditioning) {
	voterIndex := min(sort.SearchFloat64s(s.cumulativeProbabilities, s.random.Float64()), len(s.voters)-1)
	matches := s.voters[voterIndex].RowIndexes
	if row >= s.positiveCount {
		// The index of the non-match with a given rank is that rank plus the number of preceding matches.
		rank := s.random.IntN(len(s.examples) - len(matches))
		return rank + sort.Search(len(matches), func(i int) bool { return matches[i]-i > rank }), s.model.AbstainConditionings[voterIndex]
	}
	exampleIndex = matches[s.random.IntN(len(matches))]
	if s.variant != Mixed {
		return exampleIndex, s.model.MatchConditionings[voterIndex]
	}
	return exampleIndex, s.sampleMixture(voterIndex, exampleIndex)
}

// sampleMixture returns a random convex combination of the example's voters that co-occur with voterIndex at least MinCooccurrence times.
func (s *batchSampler) sampleMixture(voterIndex, exampleIndex int) conditioning {
	components := slices.DeleteFunc(slices.Clone(s.votersByExample[exampleIndex]), func(k int) bool {
		return k != voterIndex && s.cooccurrenceCounts[[2]int{voterIndex, k}] < s.Settings.MinCooccurrence
	})
	// Normalized exponential samples are uniform on the simplex.
	weights := make([]float64, len(components))
	for i := range weights {
		weights[i] = s.random.ExpFloat64()
	}
	totalWeight := floats.Sum(weights)
	clear(s.mixture.Offset)
	clear(s.mixture.Condition)
	for i, k := range components {
		s.mixture.addScaled(weights[i]/totalWeight, s.model.MatchConditionings[k])
	}
	return s.mixture
}

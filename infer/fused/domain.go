package fused

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// A domain identifies the records that are unlike those of every class in the training sample.
type domain struct {
	// Centroids has the unit mean vector of each class that has enough rows, row-major.
	Centroids infer.Floats `json:"centroids"`
	// MinSimilarities has the cosine to each centroid from which a record is related.
	MinSimilarities infer.Floats `json:"min_similarities"`
	// MinKnownFraction is the fraction of a record's n-grams that must be in the vocabulary for it to be triaged.
	MinKnownFraction float64 `json:"min_known_fraction"`
}

// checkFields returns nil for a nil receiver.
func (d *domain) checkFields(dimensionCount int) error {
	if d == nil {
		return nil
	}
	if len(d.Centroids) == 0 {
		return fmt.Errorf("domain.centroids is empty, expected at least one vector of length %d", dimensionCount)
	}
	return infer.CheckLength("domain.centroids", len(d.Centroids), len(d.MinSimilarities)*dimensionCount, "centroid count x dimension count")
}

// isUnrelated returns false for a nil receiver.
func (d *domain) isUnrelated(example *infer.Example) bool {
	if d == nil {
		return false
	}
	for i, minSimilarity := range d.MinSimilarities {
		if computeDotProduct(example.Vector, d.Centroids[i*len(example.Vector):]) >= float64(minSimilarity) {
			return false
		}
	}
	return true
}

// computeKnownFraction returns the fraction of the n-grams of example that are in the vocabulary.
func (f *featurizer) computeKnownFraction(example *infer.Example) float64 {
	var knownCount, totalCount float64
	for _, textSegment := range listSegments(example, f.includesContext()) {
		textSegment.visitNgrams(func(hash ngram, _ string, _ bool) {
			totalCount++
			if _, isKnown := f.ngramIndexes[hash]; isKnown {
				knownCount++
			}
		})
	}
	return knownCount / max(1, totalCount)
}

// fitDomain groups the rows by their class under model, and selects thresholds that reject few of them.
func (f *fitter) fitDomain(model *Model) (*domain, error) {
	// A class that is less cohesive than the others has a lower threshold, which rejects at most maxClassRejectionRate of it.
	const rejectionRate, maxClassRejectionRate, untriagedRate = 0.025, 0.25, 0.25
	if len(f.rows) < MinExampleCount {
		return nil, fmt.Errorf("%w: model.reject_unrelated requires at least %d records, and the sample has %d", infer.ErrInsufficientData, MinExampleCount, len(f.rows))
	}
	groups := make([][]*infer.Example, f.classCount)
	var knownFractions []float64
	for row := range f.rows {
		class, _ := model.PredictClass(&f.rows[row]).FindBestClass()
		groups[class] = append(groups[class], &f.rows[row])
		knownFractions = append(knownFractions, f.featurizer.computeKnownFraction(&f.rows[row]))
	}
	// The centroid of a smaller group would expose the vector of a record.
	groups = slices.DeleteFunc(groups, func(group []*infer.Example) bool { return len(group) < minRecordCount })
	if len(groups) == 0 {
		return nil, fmt.Errorf("%w: model.reject_unrelated requires a class with at least %d records", infer.ErrInsufficientData, minRecordCount)
	}
	fitted := &domain{MinKnownFraction: findQuantile(knownFractions, untriagedRate)}
	var allSimilarities []float64
	for _, group := range groups {
		sum := make([]float32, f.DimensionCount)
		for _, example := range group {
			vec.AddVector(sum, example.Vector)
		}
		squaredNorm := computeDotProduct(sum, sum)
		var similarities []float64 // of each row to the centroid of the other rows, as for a new record
		for _, example := range group {
			product := computeDotProduct(example.Vector, sum)
			similarities = append(similarities, (product-1)/math.Sqrt(max(1e-6, squaredNorm-2*product+1)))
		}
		infer.ScaleToUnitNorm(sum)
		fitted.Centroids = append(fitted.Centroids, sum...)
		fitted.MinSimilarities = append(fitted.MinSimilarities, float32(findQuantile(similarities, maxClassRejectionRate)))
		allSimilarities = append(allSimilarities, similarities...)
	}
	// The tolerance accepts repeated texts at the quantile, whose vectors differ between processors.
	const tolerance = 0.01
	overallSimilarity := float32(findQuantile(allSimilarities, rejectionRate))
	for i, similarity := range fitted.MinSimilarities {
		fitted.MinSimilarities[i] = min(similarity, overallSimilarity) - tolerance
	}
	return fitted, nil
}

// findQuantile sorts values in place, and returns the largest one that has at most fraction of them before it.
func findQuantile[T cmp.Ordered](values []T, fraction float64) T {
	slices.Sort(values)
	return values[int(fraction*float64(len(values)))]
}

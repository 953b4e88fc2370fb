package fused

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// listSelectionAnchors corrects for gold that was selected among the uncertain or incorrect labels of an earlier model.
// Such gold is concentrated at low margins, and alone it would teach the opposite of the votes. The anchors are the
// predictions for the rows with higher margins, at the weight that restores their proportion. It returns nil for a random
// sample. scores are those of self-training, and validationScores those without the holdout rows.
func (f *fitter) listSelectionAnchors(scores, validationScores matrix) (anchors []classAnnotation) {
	const maxWeightPerError = 10
	margins := make([]float64, len(f.rows))
	for row := range margins {
		sorted := slices.Sorted(slices.Values(validationScores.getRow(row)))
		margins[row] = sorted[f.classCount-1] - sorted[f.classCount-2]
	}
	var goldMargins, holdoutMargins []float64
	isAnnotated := make([]bool, len(f.rows))
	errorCount := 0.0
	for _, entry := range f.annotations {
		isAnnotated[entry.row] = true
		if entry.annotator != goldAnnotator {
			continue
		}
		goldMargins = append(goldMargins, margins[entry.row])
		if floats.MaxIdx(scores.getRow(entry.row)) != entry.classes[0].Class {
			errorCount++
		}
	}
	for row := range f.sampleCount {
		if isHoldoutExample(&f.rows[row]) {
			holdoutMargins = append(holdoutMargins, margins[row])
		}
	}
	maxMargin, densityRatio := findOversampledMargins(goldMargins, holdoutMargins)
	goldCount := float64(len(goldMargins))
	weight := min(goldCount*(densityRatio-1), maxWeightPerError*errorCount)
	rows := slices.DeleteFunc(listIndexes(f.sampleCount), func(row int) bool { return isAnnotated[row] || margins[row] <= maxMargin })
	count := min(len(rows), int(math.Ceil(weight)))
	for i := range count {
		anchor := classAnnotation{row: rows[i*len(rows)/count], annotator: anchorAnnotator, weight: min(1, weight/float64(count))}
		for class, probability := range infer.ApplySoftmax(floats.ScaleTo(make([]float64, f.classCount), inverseTemperature, scores.getRow(anchor.row))) {
			anchor.classes = append(anchor.classes, label.ClassWeight{Class: class, Weight: probability})
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

// findOversampledMargins returns the quantile of referenceMargins up to which goldMargins are most overrepresented, and
// the ratio of their fractions. The ratio is 1 unless it is both large and significant in a binomial test.
func findOversampledMargins(goldMargins, referenceMargins []float64) (maxMargin, densityRatio float64) {
	const significanceLevel, minDensityRatio = 0.001, 2
	densityRatio = 1
	if len(goldMargins) == 0 || len(referenceMargins) == 0 {
		return 0, densityRatio
	}
	goldCount, referenceCount := float64(len(goldMargins)), float64(len(referenceMargins))
	for _, fraction := range []float64{1. / 64, 1. / 32, 1. / 16, 1. / 8, 1. / 4, 1. / 3} {
		quantile := findQuantile(referenceMargins, fraction)
		lowGoldCount, lowReferenceCount := countUpTo(goldMargins, quantile), countUpTo(referenceMargins, quantile)
		ratio := lowGoldCount / goldCount / (lowReferenceCount / referenceCount)
		pValue := distuv.Binomial{N: lowGoldCount + lowReferenceCount, P: goldCount / (goldCount + referenceCount)}.Survival(lowGoldCount - 1)
		if pValue < significanceLevel && ratio > max(minDensityRatio, densityRatio) {
			maxMargin, densityRatio = quantile, ratio
		}
	}
	return maxMargin, densityRatio
}

func countUpTo(values []float64, limit float64) (count float64) {
	for _, value := range values {
		if value <= limit {
			count++
		}
	}
	return count
}

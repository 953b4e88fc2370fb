package fused

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/internal/base/vec"
)

// A linearModel has one row of weights per vector dimension, then one per n-gram, then the intercept.
type linearModel struct {
	matrix
	dimensionCount int
}

func (d *designMatrix) newLinearModel(classCount int) linearModel {
	return linearModel{newMatrix(d.dimensionCount+d.ngramCount+1, classCount), d.dimensionCount}
}

func (l linearModel) getVectorWeights() []float64 { return l.values[:l.dimensionCount*l.classCount] }
func (l linearModel) getIntercept() []float64     { return l.getRow(l.getRowCount() - 1) }

func (l linearModel) getNgramWeights() []float64 {
	return l.values[l.dimensionCount*l.classCount : len(l.values)-l.classCount]
}

// blockRowCount is the number of rows per matrix product: large enough for the SIMD kernel, and small enough for the CPU cache.
const blockRowCount = 128

// A blockScorer applies a linear model to blocks of rows of a design matrix, in single precision.
type blockScorer struct {
	*designMatrix
	classCount                    int
	weights, vectorBuffer, scores []float32
}

func (d *designMatrix) newBlockScorer(classCount int) *blockScorer {
	return &blockScorer{
		designMatrix: d,
		classCount:   classCount,
		vectorBuffer: make([]float32, blockRowCount*d.dimensionCount),
		scores:       make([]float32, blockRowCount*classCount),
	}
}

func (s *blockScorer) setWeights(weights []float64) {
	s.weights = s.weights[:0]
	for _, weight := range weights {
		s.weights = append(s.weights, float32(weight))
	}
}

// scoreBlock writes the scores of rows, which must be ascending, to s.scores. It returns their vectors as a contiguous matrix.
func (s *blockScorer) scoreBlock(rows []int) (vectors vec.Matrix) {
	classCount, dimensionCount := s.classCount, s.dimensionCount
	scores := s.scores[:len(rows)*classCount]
	for i, row := range rows {
		rowScores := scores[i*classCount:][:classCount]
		copy(rowScores, s.weights[len(s.weights)-classCount:])
		if s.offsets != nil {
			vec.AddVector(rowScores, s.offsets[row*classCount:][:classCount])
		}
		addFeatureScores(rowScores, s.ngramFeatures[row], s.weights[dimensionCount*classCount:])
	}
	if dimensionCount == 0 {
		return vectors
	}
	if isContiguous := rows[len(rows)-1]-rows[0] < len(rows); isContiguous && s.sources == nil {
		vectors = vec.NewMatrix(s.vectors[rows[0]*dimensionCount:][:len(rows)*dimensionCount], dimensionCount)
	} else {
		for i, row := range rows {
			s.copyVector(s.vectorBuffer[i*dimensionCount:], row)
		}
		vectors = vec.NewMatrix(s.vectorBuffer[:len(rows)*dimensionCount], dimensionCount)
	}
	vec.AddProduct(vec.NewMatrix(scores, classCount), vectors, vec.NewMatrix(s.weights[:dimensionCount*classCount], classCount))
	return vectors
}

// minSIMDClassCount is the class count from which a kernel call per feature is faster than a loop.
const minSIMDClassCount = 12

// addFeatureScores adds the product of features and weights, which has one row per feature index, to scores.
func addFeatureScores(scores []float32, features []feature, weights []float32) {
	if len(scores) >= minSIMDClassCount {
		sums := make([]float32, len(scores)) // summed separately, for the same rounding as below
		for _, entry := range features {
			vec.AddScaledVector(sums, entry.value, weights[int(entry.index)*len(sums):])
		}
		vec.AddVector(scores, sums)
		return
	}
	for class := range scores {
		sum := float32(0)
		for _, entry := range features {
			sum += entry.value * weights[int(entry.index)*len(scores)+class]
		}
		scores[class] += sum
	}
}

// addOuterProduct adds scores, times the value of each feature, to the row of weights with that feature's index.
func addOuterProduct(weights []float32, features []feature, scores []float32) {
	for _, entry := range features {
		row := weights[int(entry.index)*len(scores):][:len(scores)]
		if len(scores) >= minSIMDClassCount {
			vec.AddScaledVector(row, entry.value, scores)
			continue
		}
		for class, score := range scores {
			row[class] += entry.value * score
		}
	}
}

// computeScores returns the scores of all rows under model.
func (d *designMatrix) computeScores(model linearModel) matrix {
	scores := newMatrix(len(d.ngramFeatures), model.classCount)
	scorer := d.newBlockScorer(model.classCount)
	scorer.setWeights(model.values)
	for rows := range slices.Chunk(listIndexes(len(d.ngramFeatures)), blockRowCount) {
		scorer.scoreBlock(rows)
		for i, score := range scorer.scores[:len(rows)*model.classCount] {
			scores.values[rows[0]*model.classCount+i] = float64(score)
		}
	}
	return scores
}

// fitSoftmaxRegression minimizes a softmax objective, starting from initial. It stops early if ctx is canceled.
func (d *designMatrix) fitSoftmaxRegression(ctx context.Context, targets matrix, penalty float64, initial linearModel) linearModel {
	return linearModel{matrix{d.newSoftmaxObjective(targets, penalty).findMinimum(ctx, initial.values), targets.classCount}, d.dimensionCount}
}

// newSoftmaxObjective returns the weighted mean cross-entropy against soft targets, with the penalty of a linearLoss.
// The weight of a row is the sum of its targets.
func (d *designMatrix) newSoftmaxObjective(targets matrix, penalty float64) *objective {
	rows := slices.DeleteFunc(listIndexes(targets.getRowCount()), func(row int) bool { return floats.Sum(targets.getRow(row)) == 0 })
	scale := 1 / floats.Sum(targets.values)
	loss := d.newLinearLoss(targets.classCount, rows, penalty, func(row int, scores []float32, residuals []float64) float64 {
		return computeCrossEntropy(scores, targets.getRow(row), residuals, scale)
	})
	// With many classes an iteration is expensive, and the final ones do not change the accuracy.
	const maxPreciseClassCount = 20
	if targets.classCount > maxPreciseClassCount {
		return &objective{evaluateLoss: loss.evaluateLoss, relativeTolerance: 1e-3}
	}
	return &objective{evaluateLoss: loss.evaluateLoss}
}

// computeCrossEntropy returns scale times the cross-entropy of one row. It overwrites both scores and residuals
// with the gradient with respect to scores.
func computeCrossEntropy(scores []float32, targets, residuals []float64, scale float64) (loss float64) {
	maxScore := slices.Max(scores)
	rowWeight := floats.Sum(targets)
	for class := range scores {
		scores[class] -= maxScore
		loss -= targets[class] * float64(scores[class])
	}
	vec.ComputeExp(scores, scores)
	sum := 0.0
	for _, exponential := range scores {
		sum += float64(exponential)
	}
	for class, exponential := range scores {
		residuals[class] = scale * (rowWeight/sum*float64(exponential) - targets[class])
		if math.Abs(residuals[class]) < 1e-20 { // denormal products are slow
			residuals[class] = 0
		}
		scores[class] = float32(residuals[class])
	}
	return scale * (loss + rowWeight*math.Log(sum))
}

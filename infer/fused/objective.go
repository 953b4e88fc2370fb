package fused

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/weakstream/weakstream/internal/base/vec"
)

// An objective is a differentiable function of weights.
type objective struct {
	// evaluateLoss returns the loss, and overwrites gradient.
	evaluateLoss func(gradient, weights []float64) float64
	// relativeTolerance is the fraction of the loss by which an iteration must decrease it, in addition to 1e-5.
	relativeTolerance float64

	// loss and gradient are cached for lastWeights, because the optimizer requests them separately.
	lastWeights, gradient []float64
	loss                  float64
}

// findMinimum runs L-BFGS from initial. It stops early if ctx is canceled.
func (o *objective) findMinimum(ctx context.Context, initial []float64) []float64 {
	problem := optimize.Problem{
		Func:   o.computeLoss,
		Grad:   o.computeGradient,
		Status: func() (optimize.Status, error) { return optimize.NotTerminated, ctx.Err() },
	}
	settings := &optimize.Settings{MajorIterations: 100, Converger: &optimize.FunctionConverge{Absolute: 1e-5, Relative: o.relativeTolerance, Iterations: 2}}
	// The error is ignored: if float32 rounding causes the line search to fail, result still contains the best iterate.
	result, _ := optimize.Minimize(problem, initial, settings, &optimize.LBFGS{Store: 6})
	if result == nil {
		return initial
	}
	return result.X
}

func (o *objective) computeLoss(weights []float64) float64 {
	if o.gradient == nil {
		o.gradient = make([]float64, len(weights))
	}
	if !floats.Equal(weights, o.lastWeights) {
		o.lastWeights = append(o.lastWeights[:0], weights...)
		o.loss = o.evaluateLoss(o.gradient, weights)
	}
	return o.loss
}

func (o *objective) computeGradient(dst, weights []float64) {
	o.computeLoss(weights)
	copy(dst, o.gradient)
}

// A rowLoss returns the loss of one row, and overwrites both scores and residuals with its gradient with respect to scores.
type rowLoss func(row int, scores []float32, residuals []float64) float64

// A linearLoss is the sum of a rowLoss under a linearModel, plus penalty/2 times the squared norm of all weights except the intercept.
type linearLoss struct {
	scorer         *blockScorer
	rows           []int // ascending
	penalty        float64
	computeRowLoss rowLoss

	// Scratch buffers. vectorGradient is transposed: it has one row per class.
	residuals                     []float64
	vectorGradient, ngramGradient []float32
}

func (d *designMatrix) newLinearLoss(classCount int, rows []int, penalty float64, computeRowLoss rowLoss) *linearLoss {
	return &linearLoss{
		scorer:         d.newBlockScorer(classCount),
		rows:           rows,
		penalty:        penalty,
		computeRowLoss: computeRowLoss,
		residuals:      make([]float64, classCount),
		vectorGradient: make([]float32, classCount*d.dimensionCount),
		ngramGradient:  make([]float32, d.ngramCount*classCount),
	}
}

// evaluateLoss returns the loss for the values of a linearModel, and overwrites gradient.
func (l *linearLoss) evaluateLoss(gradient, weights []float64) float64 {
	classCount, dimensionCount := l.scorer.classCount, l.scorer.dimensionCount
	interceptGradient := gradient[len(gradient)-classCount:]
	l.scorer.setWeights(weights)
	clear(l.vectorGradient)
	clear(l.ngramGradient)
	floats.ScaleTo(gradient, l.penalty, weights)
	clear(interceptGradient)
	loss := floats.Dot(gradient, weights) / 2
	for rows := range slices.Chunk(l.rows, blockRowCount) {
		l.accumulateBlock(rows, &loss, interceptGradient)
	}
	for i, value := range l.vectorGradient {
		gradient[i%dimensionCount*classCount+i/dimensionCount] += float64(value)
	}
	for i, value := range l.ngramGradient {
		gradient[dimensionCount*classCount+i] += float64(value)
	}
	return loss
}

// accumulateBlock adds the contribution of rows to loss, to interceptGradient and to the gradient buffers.
func (l *linearLoss) accumulateBlock(rows []int, loss *float64, interceptGradient []float64) {
	scorer := l.scorer
	classCount := scorer.classCount
	vectors := scorer.scoreBlock(rows)
	for i, row := range rows {
		scoreGradient := scorer.scores[i*classCount:][:classCount]
		*loss += l.computeRowLoss(row, scoreGradient, l.residuals)
		floats.Add(interceptGradient, l.residuals)
		addOuterProduct(l.ngramGradient, scorer.ngramFeatures[row], scoreGradient)
	}
	if scorer.dimensionCount > 0 {
		vec.AddProduct(vec.NewMatrix(l.vectorGradient, scorer.dimensionCount), vec.NewMatrix(scorer.scores[:len(rows)*classCount], classCount).TransposeMatrix(), vectors)
	}
}

package nn

import (
	"math"
	"slices"

	"github.com/weakstream/weakstream/internal/base/vec"
)

const batchNormEpsilon = 1e-5

// batchNorm standardizes each column over the batch, then scales it by gamma and shifts it by beta.
type batchNorm struct {
	gamma, beta                   Tensor
	mean, variance, inverseStdDev []float32 // of the latest batch
	runningMean, runningVariance  []float32
	batchCount                    int
}

func newBatchNorm(graph *Graph, width int) *batchNorm {
	norm := &batchNorm{
		gamma:           graph.addParameter(1, width, 0),
		beta:            graph.addParameter(1, width, 0),
		mean:            make([]float32, width),
		variance:        make([]float32, width),
		inverseStdDev:   make([]float32, width),
		runningMean:     make([]float32, width),
		runningVariance: make([]float32, width),
	}
	for i := range norm.gamma.Data {
		norm.gamma.Data[i] = 1
	}
	return norm
}

func computeInverseStdDev(variance float32) float32 {
	return float32(1 / math.Sqrt(float64(variance)+batchNormEpsilon))
}

// normalizeBatch transforms values in place and updates the running statistics.
func (n *batchNorm) normalizeBatch(values []float32) {
	width := len(n.mean)
	rowWeight := float32(width) / float32(len(values))
	clear(n.mean)
	clear(n.variance)
	for row := range slices.Chunk(values, width) {
		vec.AddScaledVector(n.mean, rowWeight, row)
	}
	for row := range slices.Chunk(values, width) {
		for j, x := range row {
			x -= n.mean[j]
			row[j] = x
			n.variance[j] += rowWeight * x * x
		}
	}
	n.batchCount++
	momentum := max(0.1, 1/float32(n.batchCount))
	for j, variance := range n.variance {
		n.inverseStdDev[j] = computeInverseStdDev(variance)
		n.runningMean[j] += momentum * (n.mean[j] - n.runningMean[j])
		n.runningVariance[j] += momentum * (variance - n.runningVariance[j])
	}
	for row := range slices.Chunk(values, width) {
		for j, x := range row {
			row[j] = x*n.inverseStdDev[j]*n.gamma.Data[j] + n.beta.Data[j]
		}
	}
}

// backpropagateGradient converts gradient in place from the output's to the input's, and overwrites gammaGradient and betaGradient.
func (n *batchNorm) backpropagateGradient(gradient, input, gammaGradient, betaGradient []float32) {
	width := len(n.mean)
	rowWeight := float32(width) / float32(len(input))
	sumRows(betaGradient, gradient)
	clear(gammaGradient)
	for offset := 0; offset < len(input); offset += width {
		for j, x := range input[offset:][:width] {
			gammaGradient[j] += gradient[offset+j] * (x - n.mean[j]) * n.inverseStdDev[j]
		}
	}
	for offset := 0; offset < len(input); offset += width {
		row := gradient[offset:][:width]
		for j, x := range input[offset:][:width] {
			standardized := (x - n.mean[j]) * n.inverseStdDev[j]
			row[j] = n.gamma.Data[j] * n.inverseStdDev[j] * (row[j] - rowWeight*(betaGradient[j]+standardized*gammaGradient[j]))
		}
	}
}

// foldNormIntoLayer merges normalization by the running statistics into the weights and bias of nextLayer.
func (n *batchNorm) foldNormIntoLayer(nextLayer *Dense) {
	width := nextLayer.GetOutputCount()
	for j, gamma := range n.gamma.Data {
		factor := gamma * computeInverseStdDev(n.runningVariance[j])
		weights := nextLayer.Weights[j*width:][:width]
		vec.AddScaledVector(nextLayer.Bias, n.beta.Data[j]-factor*n.runningMean[j], weights)
		for i := range weights {
			weights[i] *= factor
		}
	}
}

package nn

import (
	"math/rand/v2"
	"slices"

	"github.com/weakstream/weakstream/internal/base/vec"
)

// HiddenOptions configure a hidden layer, which applies a linear map, leaky ReLU, batch normalization and dropout, in that order.
type HiddenOptions struct {
	Width        int
	HasBatchNorm bool
	// DropoutRate is the probability that an activation is zeroed during training.
	DropoutRate float64
}

// A HiddenLayer is a hidden layer in a graph. The embedded Tensor is its output.
type HiddenLayer struct {
	Tensor
	weights     []Tensor // one per input
	bias        Tensor
	dropoutRate float64
	random      *rand.Rand
	activations []float32 // the output of leaky ReLU
	dropoutMask []float32 // 0 or 1/(1-dropoutRate) per activation
	batchNorm   *batchNorm
}

// AddHiddenLayer adds a hidden layer over the column-wise concatenation of inputs.
func (g *Graph) AddHiddenLayer(options HiddenOptions, inputs ...Tensor) *HiddenLayer {
	rowCount, width := inputs[0].RowCount, options.Width
	fanIn := 0
	for _, input := range inputs {
		fanIn += input.ColumnCount
	}
	layer := &HiddenLayer{
		dropoutRate: options.DropoutRate,
		random:      g.random,
		activations: make([]float32, rowCount*width),
		dropoutMask: make([]float32, rowCount*width),
		bias:        g.addParameter(1, width, fanIn),
	}
	// The operands are the bias, one product per input, and the scale and shift of batch normalization.
	operands := []Tensor{layer.bias}
	for _, input := range inputs {
		weights := g.addParameter(input.ColumnCount, width, fanIn)
		layer.weights = append(layer.weights, weights)
		operands = append(operands, g.addProduct(input, weights))
	}
	if options.HasBatchNorm {
		layer.batchNorm = newBatchNorm(g, width)
		operands = append(operands, layer.batchNorm.gamma, layer.batchNorm.beta)
	}
	layer.Tensor = g.addFunction(layer, rowCount, width, operands...)
	return layer
}

func (h *HiddenLayer) computeOutput(output []float32, inputs [][]float32) {
	copy(h.activations, inputs[1])
	for _, product := range inputs[2 : 1+len(h.weights)] {
		vec.AddVector(h.activations, product)
	}
	for row := range slices.Chunk(h.activations, h.ColumnCount) {
		vec.AddVector(row, inputs[0])
	}
	vec.ApplyLeakyReLU(h.activations)
	copy(output, h.activations)
	if h.batchNorm != nil {
		h.batchNorm.normalizeBatch(output)
	}
	if h.dropoutRate != 0 {
		h.applyDropout(output)
	}
}

// applyDropout uses 16 random bits per activation, so one 64-bit draw masks four activations.
func (h *HiddenLayer) applyDropout(output []float32) {
	threshold := uint64(h.dropoutRate * (1 << 16))
	factors := [2]float32{float32(1 / (1 - h.dropoutRate)), 0}
	var bits uint64
	for i := range output {
		if i%4 == 0 {
			bits = h.random.Uint64()
		}
		h.dropoutMask[i] = factors[(bits&0xffff-threshold)>>63]
		output[i] *= h.dropoutMask[i]
		bits >>= 16
	}
}

func (h *HiddenLayer) computeGradients(gradients, _ [][]float32, _, outputGradient []float32) {
	gradient := gradients[1]
	copy(gradient, outputGradient)
	if h.dropoutRate > 0 {
		for i, factor := range h.dropoutMask {
			gradient[i] *= factor
		}
	}
	if h.batchNorm != nil {
		h.batchNorm.backpropagateGradient(gradient, h.activations, gradients[len(gradients)-2], gradients[len(gradients)-1])
	}
	for i, activation := range h.activations {
		gradient[i] *= vec.ComputeLeakyReLUGradient(activation)
	}
	for _, productGradient := range gradients[2 : 1+len(h.weights)] {
		copy(productGradient, gradient)
	}
	sumRows(gradients[0], gradient)
}

// sumRows overwrites dst with the sum of the rows of matrix, which has len(dst) columns.
func sumRows(dst, matrix []float32) {
	clear(dst)
	for row := range slices.Chunk(matrix, len(dst)) {
		vec.AddVector(dst, row)
	}
}

// ExportDense returns a copy of the linear map. The caller applies leaky ReLU to its result.
// OutputLayer.ExportDense includes this layer's batch normalization.
func (h *HiddenLayer) ExportDense() Dense {
	dense := Dense{Bias: slices.Clone(h.bias.Data)}
	for _, weights := range h.weights {
		dense.Weights = append(dense.Weights, weights.Data...)
	}
	return dense
}

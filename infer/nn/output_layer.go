package nn

import (
	"slices"

	"github.com/weakstream/weakstream/internal/base/vec"
)

// OutputOptions configure an output layer: a linear map with an optional tanh activation.
type OutputOptions struct {
	Width             int
	HasTanh           bool
	IsZeroInitialized bool
}

// An OutputLayer is an output layer in a graph. The embedded Tensor is its output.
type OutputLayer struct {
	Tensor
	weights, bias Tensor
	hidden        *HiddenLayer
	hasTanh       bool
}

// AddOutputLayer adds an output layer whose input is hidden.
func (g *Graph) AddOutputLayer(options OutputOptions, hidden *HiddenLayer) *OutputLayer {
	fanIn := hidden.ColumnCount
	if options.IsZeroInitialized {
		fanIn = 0
	}
	layer := &OutputLayer{
		weights: g.addParameter(hidden.ColumnCount, options.Width, fanIn),
		bias:    g.addParameter(1, options.Width, fanIn),
		hidden:  hidden,
		hasTanh: options.HasTanh,
	}
	layer.Tensor = g.addFunction(layer, hidden.RowCount, options.Width, g.addProduct(hidden.Tensor, layer.weights), layer.bias)
	return layer
}

func (o *OutputLayer) computeOutput(output []float32, inputs [][]float32) {
	copy(output, inputs[0])
	for row := range slices.Chunk(output, o.ColumnCount) {
		vec.AddVector(row, inputs[1])
	}
	if o.hasTanh {
		vec.ApplyTanh(output)
	}
}

func (o *OutputLayer) computeGradients(gradients, _ [][]float32, output, outputGradient []float32) {
	gradient := gradients[0]
	copy(gradient, outputGradient)
	if o.hasTanh {
		for i, y := range output {
			gradient[i] *= 1 - y*y
		}
	}
	sumRows(gradients[1], gradient)
}

// ExportDense returns a copy of the linear map, with the hidden layer's batch normalization folded in. The caller applies tanh.
func (o *OutputLayer) ExportDense() Dense {
	dense := Dense{Weights: slices.Clone(o.weights.Data), Bias: slices.Clone(o.bias.Data)}
	if o.hidden.batchNorm != nil {
		o.hidden.batchNorm.foldNormIntoLayer(&dense)
	}
	return dense
}

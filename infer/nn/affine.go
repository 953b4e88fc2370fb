package nn

import "github.com/weakstream/weakstream/internal/base/vec"

// AddAffineTransform adds the elementwise operation input*exp(logScale) + shift.
func (g *Graph) AddAffineTransform(input, logScale, shift Tensor) Tensor {
	transform := &affineTransform{scales: make([]float32, input.RowCount*input.ColumnCount)}
	return g.addFunction(transform, input.RowCount, input.ColumnCount, input, logScale, shift)
}

type affineTransform struct{ scales []float32 }

func (a *affineTransform) computeOutput(output []float32, inputs [][]float32) {
	vec.ComputeExp(a.scales, inputs[1])
	x, shift := inputs[0], inputs[2]
	for i, scale := range a.scales {
		output[i] = x[i]*scale + shift[i]
	}
}

func (a *affineTransform) computeGradients(gradients, inputs [][]float32, _, outputGradient []float32) {
	inputGradient, logScaleGradient := gradients[0], gradients[1]
	x := inputs[0]
	for i, scale := range a.scales {
		inputGradient[i] = outputGradient[i] * scale
		logScaleGradient[i] = inputGradient[i] * x[i]
	}
	copy(gradients[2], outputGradient)
}

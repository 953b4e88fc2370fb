package nn

import (
	"fmt"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// A Dense is a linear layer for inference. Weights is row-major, with one row per input and one column per output.
// Its methods are safe for concurrent use.
type Dense struct {
	Weights infer.Floats `json:"weights"`
	Bias    infer.Floats `json:"bias"`
}

// GetOutputCount returns the number of outputs.
func (d *Dense) GetOutputCount() int { return len(d.Bias) }

// CheckShape returns an error unless the layer has inputCount inputs and at least one output. The error starts with name.
func (d *Dense) CheckShape(name string, inputCount int) error {
	if len(d.Bias) == 0 {
		return fmt.Errorf("%s.bias has length 0, expected at least 1 (output count)", name)
	}
	return infer.CheckLength(name+".weights", len(d.Weights), inputCount*len(d.Bias), fmt.Sprintf("%d inputs x %d outputs", inputCount, len(d.Bias)))
}

// ComputeOutputs writes inputs*Weights + Bias to dst, one row per row of inputs.
func (d *Dense) ComputeOutputs(dst []float32, inputs vec.Matrix) {
	for row := range inputs.RowCount {
		copy(dst[row*d.GetOutputCount():], d.Bias)
	}
	d.AddPartialOutputs(dst, inputs, 0)
}

// AddPartialOutputs adds to dst the product of inputs and the rows of Weights that start at firstInputIndex.
func (d *Dense) AddPartialOutputs(dst []float32, inputs vec.Matrix, firstInputIndex int) {
	width := d.GetOutputCount()
	vec.AddProduct(vec.NewMatrix(dst[:inputs.RowCount*width], width), inputs, vec.NewMatrix(d.Weights[firstInputIndex*width:][:inputs.ColumnCount*width], width))
}

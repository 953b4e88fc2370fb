package nn

import (
	"hash"
	"hash/fnv"
	"io"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A differentiableFunction is an elementwise operation with a custom gradient. It has no graph state:
// each call receives its inputs in the order passed to addFunction.
type differentiableFunction interface {
	computeOutput(output []float32, inputs [][]float32)
	// computeGradients overwrites gradients[i] with the gradient with respect to inputs[i].
	computeGradients(gradients, inputs [][]float32, output, outputGradient []float32)
}

// addFunction adds a node for function. Its output and gradient buffers are allocated once and reused at every step.
func (g *Graph) addFunction(function differentiableFunction, rowCount, columnCount int, inputs ...Tensor) Tensor {
	value, data := newTensorValue(rowCount, columnCount)
	forward := &forwardOp{baseOp: baseOp{name: g.generateNodeName(), arity: len(inputs), value: value}, function: function, output: data}
	var nodes gorgonia.Nodes
	for _, input := range inputs {
		gradientValue, gradient := newTensorValue(input.RowCount, input.ColumnCount)
		forward.gradientOps = append(forward.gradientOps, &gradientOp{baseOp{name: g.generateNodeName(), arity: 1, value: gradientValue}, forward})
		forward.gradients = append(forward.gradients, gradient)
		nodes = append(nodes, input.node)
	}
	result := Tensor{RowCount: rowCount, ColumnCount: columnCount, Data: data}
	if g.err == nil {
		result.node, g.err = gorgonia.ApplyOp(forward, nodes...)
	}
	return result
}

// baseOp implements the methods of gorgonia.Op that describe type, shape and identity.
type baseOp struct {
	name  string
	arity int
	value *tensor.Dense
}

func (o *baseOp) Arity() int { return o.arity }

func (o *baseOp) Type() hm.Type {
	return hm.NewFnType(slices.Repeat([]hm.Type{gorgonia.TensorType{Dims: 2, Of: tensor.Float32}}, o.arity+1)...)
}

func (o *baseOp) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return o.value.Shape().Clone(), nil
}

func (o *baseOp) ReturnsPtr() bool           { return false }
func (o *baseOp) CallsExtern() bool          { return false }
func (o *baseOp) OverwritesInput() int       { return -1 }
func (o *baseOp) String() string             { return o.name }
func (o *baseOp) WriteHash(hasher hash.Hash) { _, _ = io.WriteString(hasher, o.name) }

func (o *baseOp) Hashcode() uint32 {
	hasher := fnv.New32a()
	o.WriteHash(hasher)
	return hasher.Sum32()
}

// A forwardOp adapts a differentiableFunction to gorgonia.SDOp.
type forwardOp struct {
	baseOp
	function     differentiableFunction
	inputs       [][]float32
	output       []float32
	gradients    [][]float32
	gradientOps  []*gradientOp
	hasGradients bool // for the latest forward pass
}

func (o *forwardOp) Do(inputs ...gorgonia.Value) (gorgonia.Value, error) {
	o.inputs = o.inputs[:0]
	o.hasGradients = false
	for _, input := range inputs {
		o.inputs = append(o.inputs, input.Data().([]float32))
	}
	o.function.computeOutput(o.output, o.inputs)
	return o.value, nil
}

func (o *forwardOp) DiffWRT(inputCount int) []bool { return slices.Repeat([]bool{true}, inputCount) }

func (o *forwardOp) SymDiff(_ gorgonia.Nodes, _, outputGradient *gorgonia.Node) (gorgonia.Nodes, error) {
	nodes := make(gorgonia.Nodes, len(o.gradientOps))
	for i, op := range o.gradientOps {
		var err error
		if nodes[i], err = gorgonia.ApplyOp(op, outputGradient); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// A gradientOp returns the gradient of one input of a forwardOp. The first one executed computes the gradients of all inputs.
type gradientOp struct {
	baseOp
	forward *forwardOp
}

func (o *gradientOp) Do(inputs ...gorgonia.Value) (gorgonia.Value, error) {
	if forward := o.forward; !forward.hasGradients {
		forward.function.computeGradients(forward.gradients, forward.inputs, forward.output, inputs[0].Data().([]float32))
		forward.hasGradients = true
	}
	return o.value, nil
}

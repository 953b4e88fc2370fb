// Package nn trains small neural networks with gorgonia, and exports them as Dense layers that run without it.
//
// gorgonia builds the graph, derives the backward pass, multiplies the matrices and runs the tape.
// Elementwise operations are custom ops, because gorgonia's Dropout has an incorrect gradient and accepts
// no seed, and its other elementwise ops allocate at every step.
//
// Training is deterministic: all randomness derives from the generator passed to NewGraph. Add inputs, layers
// and a loss to the graph, create a Trainer, and fill the inputs before each call of Trainer.RunStep.
package nn

import (
	"fmt"
	"math"
	"math/rand/v2"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// A Graph builds a network. It is not safe for concurrent use. NewTrainer returns the first construction error.
type Graph struct {
	graph      *gorgonia.ExprGraph
	random     *rand.Rand
	parameters []Tensor
	nameCount  int
	err        error
}

// A Tensor is a matrix in a graph, with one row per example of the batch.
type Tensor struct {
	RowCount, ColumnCount int
	// Data contains the values in row-major order. For an input, the caller fills it before each step.
	Data []float32
	node *gorgonia.Node
}

// GetRow returns the subslice of Data for one row.
func (t Tensor) GetRow(index int) []float32 { return t.Data[index*t.ColumnCount:][:t.ColumnCount] }

// NewGraph returns an empty graph. random is the only source for initial weights and dropout masks.
func NewGraph(random *rand.Rand) *Graph {
	registerBLAS()
	return &Graph{graph: gorgonia.NewGraph(), random: random}
}

// generateNodeName returns a unique name, because gorgonia merges nodes with equal hashes.
func (g *Graph) generateNodeName() string {
	g.nameCount++
	return fmt.Sprint("n", g.nameCount)
}

func newTensorValue(rowCount, columnCount int) (value *tensor.Dense, data []float32) {
	data = make([]float32, rowCount*columnCount)
	return tensor.New(tensor.WithShape(rowCount, columnCount), tensor.WithBacking(data)), data
}

// AddInput adds a matrix that the caller fills. rowCount and columnCount must be at least 2: gorgonia
// treats a matrix with one row or column as a vector, and multiplies it differently.
func (g *Graph) AddInput(rowCount, columnCount int) Tensor {
	value, data := newTensorValue(rowCount, columnCount)
	node := gorgonia.NewMatrix(g.graph, tensor.Float32,
		gorgonia.WithShape(rowCount, columnCount), gorgonia.WithName(g.generateNodeName()), gorgonia.WithValue(value))
	return Tensor{RowCount: rowCount, ColumnCount: columnCount, Data: data, node: node}
}

// addParameter adds trainable weights, uniform in ±1/sqrt(fanIn), or zero if fanIn is 0.
func (g *Graph) addParameter(rowCount, columnCount, fanIn int) Tensor {
	parameter := g.AddInput(rowCount, columnCount)
	if fanIn > 0 {
		for i := range parameter.Data {
			parameter.Data[i] = float32((2*g.random.Float64() - 1) / math.Sqrt(float64(fanIn)))
		}
	}
	g.parameters = append(g.parameters, parameter)
	return parameter
}

func (g *Graph) addProduct(input, weights Tensor) Tensor {
	product := Tensor{RowCount: input.RowCount, ColumnCount: weights.ColumnCount}
	if g.err == nil {
		product.node, g.err = gorgonia.Mul(input.node, weights.node)
	}
	return product
}

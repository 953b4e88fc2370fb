// Package interpreter infers the shapes of an ONNX graph for one input, and computes single elements on demand.
//
// Exporters spell masks, position indexes, reshapes and activation functions in many ways. Evaluating those
// parts shows what they compute, whatever their spelling. Matrix products and reductions are not evaluated:
// their elements are NaN unless the caller binds them to a function.
package interpreter

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/weakstream/weakstream/embed/graph"
)

// Limits that keep a damaged graph from exhausting time or memory.
const (
	maxRank             = 8
	maxCost             = 1 << 16
	maxConstantElements = 1 << 16 // larger constants are weights
)

// A Value is a tensor of the graph.
type Value struct {
	Name  string
	Shape []int
	// Node and Inputs are the node that computes the value and its operands, of which omitted ones are nil.
	Node   *graph.Node
	Inputs []*Value
	// Tensor is set for a constant.
	Tensor *graph.Tensor

	computeElement func(index int) float64
	elementCount   int
	isInteger      bool
	cost           int // bounds the calls that one element takes
}

// GetElement returns the element at a row-major index, or NaN if it cannot be computed.
func (v *Value) GetElement(index int) float64 {
	if index < 0 || index >= v.elementCount || v.computeElement == nil {
		return math.NaN()
	}
	return v.computeElement(index)
}

// CountElements returns the product of Shape.
func (v *Value) CountElements() int { return v.elementCount }

// BindElements replaces the elements of v, also for the values that depend on it, until restore is called.
func (v *Value) BindElements(computeElement func(index int) float64) (restore func()) {
	original := v.computeElement
	v.computeElement = computeElement
	return func() { v.computeElement = original }
}

// HasOperator reports whether a node with the given operator computes v.
func (v *Value) HasOperator(operator string) bool {
	return v != nil && v.Node != nil && v.Node.Operator == operator
}

// NewInput returns an integer tensor to pass to EvaluateGraph.
func NewInput(shape []int, computeElement func(index int) float64) *Value {
	return &Value{Shape: shape, computeElement: computeElement, elementCount: graph.CountElements(shape), isInteger: true}
}

// EvaluateGraph returns the value with the given name. It fails if that depends on an unsupported operator.
func EvaluateGraph(model *graph.Graph, inputs map[string]*Value, outputName string) (*Value, error) {
	values := map[string]*Value{}
	for name, input := range inputs {
		values[name] = input
	}
	for _, tensor := range model.Initializers {
		values[tensor.Name] = newConstant(tensor)
	}
	for _, node := range listRequiredNodes(model, outputName) {
		value, err := evaluateNode(node, values)
		if err != nil {
			return nil, fmt.Errorf("%s node with the output %q: %w", node.Operator, node.Outputs[0], err)
		}
		values[node.Outputs[0]] = value
	}
	if values[outputName] == nil {
		return nil, fmt.Errorf("no node computes the output %q", outputName)
	}
	return values[outputName], nil
}

func listRequiredNodes(model *graph.Graph, outputName string) (nodes []*graph.Node) {
	isRequired := map[string]bool{outputName: true}
	for _, node := range slices.Backward(model.Nodes) {
		if slices.ContainsFunc(node.Outputs, func(name string) bool { return isRequired[name] }) {
			nodes = append(nodes, node)
			for _, name := range node.Inputs {
				isRequired[name] = name != ""
			}
		}
	}
	slices.Reverse(nodes)
	return nodes
}

func newConstant(tensor *graph.Tensor) *Value {
	readValues := sync.OnceValues(func() ([]float64, error) { return tensor.ReadValues(maxConstantElements) })
	return &Value{
		Name: tensor.Name, Shape: tensor.Shape, Tensor: tensor, elementCount: graph.CountElements(tensor.Shape),
		isInteger: tensor.Type != graph.Float32 && tensor.Type != graph.Float64,
		computeElement: func(index int) float64 {
			if elements, err := readValues(); err == nil {
				return elements[index]
			}
			return math.NaN()
		},
	}
}

func evaluateNode(node *graph.Node, values map[string]*Value) (*Value, error) {
	selected, isSupported := operators[node.Operator]
	if !isSupported || node.Domain != "" && node.Domain != "ai.onnx" {
		return nil, errUnsupportedOperator
	}
	result := &Value{Name: node.Outputs[0], Node: node, cost: 1}
	for i, name := range node.Inputs {
		input := values[name]
		if input == nil && (name != "" || i < selected.inputCount || selected.isVariadic) {
			return nil, fmt.Errorf("input %q is undefined", name)
		}
		if input != nil {
			result.cost += input.cost
		}
		result.Inputs = append(result.Inputs, input)
	}
	if len(result.Inputs) < selected.inputCount {
		return nil, fmt.Errorf("input count is %d, expected %d", len(result.Inputs), selected.inputCount)
	}
	if selected.inputCount > 0 {
		result.isInteger = result.Inputs[0].isInteger
	}
	if err := selected.evaluate(result); err != nil {
		return nil, err
	}
	if isIdentity(result) {
		return result.Inputs[0], nil
	}
	if result.computeElement == nil {
		result.cost = 1
	}
	result.elementCount = graph.CountElements(result.Shape)
	if result.elementCount < 0 || len(result.Shape) > maxRank || result.cost > maxCost {
		return nil, fmt.Errorf("shape %v or evaluation cost %d exceeds its limit", result.Shape, result.cost)
	}
	return result, nil
}

// isIdentity reports whether v equals its input, so that a pattern need not expect the node.
func isIdentity(v *Value) bool {
	return v.HasOperator("Identity") || v.HasOperator("Cast") && !v.isInteger && !v.Inputs[0].isInteger
}

// GetIntegers returns the elements of input inputIndex, or the attribute that older opsets have in its place.
// It returns nil if neither is present. Values are clamped to the range of an int32.
func (v *Value) GetIntegers(inputIndex int, attributeName string) (integers []int, err error) {
	if inputIndex >= len(v.Inputs) || v.Inputs[inputIndex] == nil {
		for _, integer := range v.Node.Attributes[attributeName].Integers {
			integers = append(integers, int(min(max(integer, math.MinInt32), math.MaxInt32)))
		}
		return integers, nil
	}
	input := v.Inputs[inputIndex]
	for i := range input.elementCount {
		element := input.GetElement(i)
		if math.IsNaN(element) || i >= maxRank {
			return nil, fmt.Errorf("input %d is not a list of at most %d known integers", inputIndex, maxRank)
		}
		integers = append(integers, int(min(max(element, math.MinInt32), math.MaxInt32)))
	}
	return integers, nil
}

package bert

import (
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/embed/bert/internal/interpreter"
	"github.com/weakstream/weakstream/embed/graph"
)

func isWeight(v *interpreter.Value, shape ...int) bool {
	return v != nil && v.Tensor != nil && v.Tensor.Type == graph.Float32 && slices.Equal(v.Shape, shape)
}

func isMatrix(v *interpreter.Value) bool { return len(v.Shape) == 2 && isWeight(v, v.Shape...) }

// splitOperands matches a commutative node with one operand for which isMatch holds.
func splitOperands(v *interpreter.Value, operator string, isMatch func(*interpreter.Value) bool) (match, other *interpreter.Value) {
	if !v.HasOperator(operator) {
		return nil, nil
	}
	index := slices.IndexFunc(v.Inputs, isMatch)
	if index < 0 {
		return nil, nil
	}
	return v.Inputs[index], v.Inputs[1-index]
}

// splitChannelWeights matches a commutative node that applies a constant to each channel.
func splitChannelWeights(v *interpreter.Value, operator string) (weights, other *interpreter.Value) {
	return splitOperands(v, operator, func(input *interpreter.Value) bool { return len(v.Shape) == 3 && isWeight(input, v.Shape[2]) })
}

// matchLinear matches a product with a constant matrix, plus a bias.
func matchLinear(v *interpreter.Value) (linearSpec, bool) {
	biases, product := splitChannelWeights(v, "Add")
	if !product.HasOperator("MatMul") || !isMatrix(product.Inputs[1]) || !slices.Equal(product.Shape, v.Shape) || !isChannelCount(v.Shape[2]) {
		return linearSpec{}, false
	}
	return linearSpec{input: product.Inputs[0], output: v, weight: product.Inputs[1].Tensor, biases: biases.Tensor}, true
}

func isLinear(v *interpreter.Value) bool {
	_, isMatch := matchLinear(v)
	return isMatch
}

// matchResidual matches the sum of a linear layer and a skip connection.
func matchResidual(v *interpreter.Value) (linear linearSpec, skipped *interpreter.Value, isMatch bool) {
	branch, skipped := splitOperands(v, "Add", isLinear)
	linear, isMatch = matchLinear(branch)
	return linear, skipped, isMatch && slices.Equal(branch.Shape, skipped.Shape)
}

// matchNorm matches layer normalization, as one node or as the nodes of its formula.
func matchNorm(v *interpreter.Value) (normSpec, error) {
	const defaultEpsilon = 1e-5
	if v.HasOperator("LayerNormalization") && len(v.Shape) == 3 && isWeight(v.Inputs[1], v.Shape[2]) && isWeight(v.Inputs[2], v.Shape[2]) {
		norm := normSpec{input: v.Inputs[0], output: v, gains: v.Inputs[1].Tensor, biases: v.Inputs[2].Tensor, epsilon: defaultEpsilon}
		if attribute, isSet := v.Node.Attributes["epsilon"]; isSet {
			norm.epsilon = attribute.Float
		}
		return norm, nil
	}
	biases, scaled := splitChannelWeights(v, "Add")
	gains, normalized := splitChannelWeights(scaled, "Mul")
	deviation := getOperand(normalized, "Div", 0)
	input := getOperand(deviation, "Sub", 0)
	isScalar := func(operand *interpreter.Value) bool { return operand != nil && operand.CountElements() == 1 }
	epsilon, variance := splitOperands(getOperand(getOperand(normalized, "Div", 1), "Sqrt", 0), "Add", isScalar)
	square := getOperand(variance, "ReduceMean", 0)
	exponent := getOperand(square, "Pow", 1)
	if input == nil || !slices.Equal(input.Shape, v.Shape) || getOperand(getOperand(deviation, "Sub", 1), "ReduceMean", 0) != input ||
		getOperand(square, "Pow", 0) != deviation || !isScalar(exponent) || exponent.GetElement(0) != 2 {
		return normSpec{}, fmt.Errorf("%q is not a layer normalization", v.Name)
	}
	return normSpec{input: input, output: v, gains: gains.Tensor, biases: biases.Tensor, epsilon: float32(epsilon.GetElement(0))}, nil
}

// getOperand returns an input of v, or nil if v is nil or has another operator.
func getOperand(v *interpreter.Value, operator string, index int) *interpreter.Value {
	if !v.HasOperator(operator) {
		return nil
	}
	return v.Inputs[index]
}

// findSource returns the nearest linear layer, matrix product or softmax on whose elements v depends, or nil.
// If v depends on a second one, its elements stay NaN when the first is bound, which fails every comparison.
func findSource(v *interpreter.Value) *interpreter.Value {
	isVisited := map[*interpreter.Value]bool{nil: true}
	for queue := []*interpreter.Value{v}; len(queue) > 0; queue = queue[1:] {
		current := queue[0]
		if isVisited[current] || current.HasOperator("Shape") {
			continue
		}
		if isLinear(current) || current.HasOperator("MatMul") || current.HasOperator("Softmax") {
			return current
		}
		isVisited[current] = true
		queue = append(queue, current.Inputs...)
	}
	return nil
}

// holdsForSample reports whether isValid holds for a fixed sample of the indexes of v.
func holdsForSample(v *interpreter.Value, isValid func(index int) bool) bool {
	const sampleSize, stride = 256, 1_000_003 // a prime stride visits every index of a small tensor
	for i := range min(sampleSize, v.CountElements()) {
		if !isValid(i * stride % v.CountElements()) {
			return false
		}
	}
	return true
}

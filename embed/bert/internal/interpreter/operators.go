package interpreter

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weakstream/weakstream/embed/graph"
)

var errUnsupportedOperator = errors.New("unsupported operator")

// An operator sets the shape and the elements of a value whose Node and Inputs are set.
type operator struct {
	inputCount int // the required inputs
	isVariadic bool
	evaluate   func(result *Value) error
}

var operators = map[string]operator{
	"Constant":        {evaluate: evaluateConstant},
	"ConstantOfShape": {inputCount: 1, evaluate: evaluateConstantOfShape},
	"Shape":           {inputCount: 1, evaluate: evaluateShape},
	"Range":           {inputCount: 3, evaluate: evaluateRange},
	"Cast":            {inputCount: 1, evaluate: evaluateCast},
	"CumSum":          {inputCount: 2, evaluate: evaluateCumSum},

	"Reshape":        {inputCount: 2, evaluate: evaluateReshape},
	"Flatten":        {inputCount: 1, evaluate: evaluateFlatten},
	"Squeeze":        {inputCount: 1, evaluate: evaluateSqueeze},
	"Unsqueeze":      {inputCount: 1, evaluate: evaluateUnsqueeze},
	"Transpose":      {inputCount: 1, evaluate: evaluateTranspose},
	"Expand":         {inputCount: 2, evaluate: evaluateExpand},
	"Slice":          {inputCount: 3, evaluate: evaluateSlice},
	"Concat":         {inputCount: 1, isVariadic: true, evaluate: evaluateConcat},
	"Gather":         {inputCount: 2, evaluate: evaluateGather},
	"GatherElements": {inputCount: 2, evaluate: evaluateGatherElements},
	"GatherND":       {inputCount: 2, evaluate: evaluateGatherND},

	"MatMul":             {inputCount: 2, evaluate: evaluateMatMul},
	"ReduceMean":         {inputCount: 1, evaluate: evaluateReduceMean},
	"Softmax":            {inputCount: 1, evaluate: evaluateLastAxisOperator},
	"LayerNormalization": {inputCount: 3, evaluate: evaluateLastAxisOperator},

	"Identity": newUnaryOperator(func(x float64) float64 { return x }),
	"Neg":      newUnaryOperator(func(x float64) float64 { return -x }),
	"Abs":      newUnaryOperator(math.Abs),
	"Sqrt":     newUnaryOperator(math.Sqrt),
	"Log":      newUnaryOperator(math.Log),
	"Erf":      newUnaryOperator(math.Erf),
	"Tanh":     newUnaryOperator(math.Tanh),
	"Gelu":     newUnaryOperator(func(x float64) float64 { return x * math.Erfc(-x/math.Sqrt2) / 2 }),
	"Not":      newUnaryOperator(func(x float64) float64 { return 1 - x }),
	"IsNaN":    newUnaryOperator(func(x float64) float64 { return 0 * x }), // NaN denotes an unknown element

	"Add": newBinaryOperator(func(x, y float64) float64 { return x + y }),
	"Sub": newBinaryOperator(func(x, y float64) float64 { return x - y }),
	"Mul": newBinaryOperator(func(x, y float64) float64 { return x * y }),
	"Div": newBinaryOperator(func(x, y float64) float64 { return x / y }),
	"Pow": newBinaryOperator(math.Pow),
	"Min": newBinaryOperator(math.Min),
	"Max": newBinaryOperator(math.Max),
	"And": newBinaryOperator(math.Min),
	"Or":  newBinaryOperator(math.Max),

	"Equal":          newComparison(func(x, y float64) bool { return x == y }),
	"Less":           newComparison(func(x, y float64) bool { return x < y }),
	"LessOrEqual":    newComparison(func(x, y float64) bool { return x <= y }),
	"Greater":        newComparison(func(x, y float64) bool { return x > y }),
	"GreaterOrEqual": newComparison(func(x, y float64) bool { return x >= y }),

	"Where": newElementwiseOperator(3, 1, func(condition, x, y float64) float64 {
		if condition == 0 {
			return y
		}
		return x * condition // keeps an unknown condition unknown
	}),
}

// booleanResult is the typeInputIndex of an operator whose result type is not that of an input.
const booleanResult = -1

// newElementwiseOperator broadcasts up to three inputs. The result has the type of input typeInputIndex.
func newElementwiseOperator(inputCount, typeInputIndex int, compute func(x, y, z float64) float64) operator {
	return operator{inputCount: inputCount, isVariadic: true, evaluate: func(result *Value) (err error) {
		if len(result.Inputs) != inputCount {
			return errUnsupportedOperator
		}
		for _, input := range result.Inputs {
			if result.Shape, err = broadcastShapes(result.Shape, input.Shape); err != nil {
				return err
			}
		}
		var views []func(int) float64
		for _, input := range result.Inputs {
			views = append(views, newBroadcastView(input, result.Shape))
		}
		result.isInteger = typeInputIndex == booleanResult || result.Inputs[typeInputIndex].isInteger
		result.computeElement = func(index int) float64 {
			var operands [3]float64
			for i, view := range views {
				operands[i] = view(index)
			}
			return result.roundElement(compute(operands[0], operands[1], operands[2]))
		}
		return nil
	}}
}

// roundElement rounds as the graph's types do, which decides the bucket of a relative position.
func (v *Value) roundElement(element float64) float64 {
	if v.isInteger {
		return math.Trunc(element)
	}
	return float64(float32(element))
}

func newUnaryOperator(compute func(x float64) float64) operator {
	return newElementwiseOperator(1, 0, func(x, _, _ float64) float64 { return compute(x) })
}

func newBinaryOperator(compute func(x, y float64) float64) operator {
	return newElementwiseOperator(2, 0, func(x, y, _ float64) float64 { return compute(x, y) })
}

func newComparison(compare func(x, y float64) bool) operator {
	return newElementwiseOperator(2, booleanResult, func(x, y, _ float64) float64 {
		switch {
		case math.IsNaN(x) || math.IsNaN(y):
			return math.NaN()
		case compare(x, y):
			return 1
		}
		return 0
	})
}

func evaluateCast(result *Value) error {
	input, targetType := result.Inputs[0], graph.ElementType(result.Node.GetInteger("to", 0))
	if !slices.Contains([]graph.ElementType{graph.Float32, graph.Float64, graph.Int32, graph.Int64, graph.Bool}, targetType) {
		return fmt.Errorf("unsupported element type %d", targetType)
	}
	result.Shape, result.isInteger = input.Shape, targetType != graph.Float32 && targetType != graph.Float64
	result.computeElement = func(index int) float64 {
		if targetType == graph.Bool {
			return math.Min(math.Ceil(math.Abs(input.GetElement(index))), 1)
		}
		return result.roundElement(input.GetElement(index))
	}
	return nil
}

func evaluateConstant(result *Value) error {
	for name, attribute := range result.Node.Attributes {
		switch {
		case attribute.Tensor != nil:
			constant := newConstant(attribute.Tensor)
			result.Shape, result.Tensor, result.isInteger, result.computeElement = constant.Shape, constant.Tensor, constant.isInteger, constant.computeElement
		case name == "value_float":
			result.computeElement = func(int) float64 { return float64(attribute.Float) }
		case name == "value_ints" || name == "value_int" && len(attribute.Integers) == 1:
			result.isInteger, result.computeElement = true, func(index int) float64 { return float64(attribute.Integers[index]) }
			if name == "value_ints" {
				result.Shape = []int{len(attribute.Integers)}
			}
		}
	}
	if len(result.Node.Attributes) != 1 || result.computeElement == nil {
		return errUnsupportedOperator
	}
	return nil
}

func evaluateConstantOfShape(result *Value) (err error) {
	element := 0.0
	result.isInteger = false
	if tensor := result.Node.Attributes["value"].Tensor; tensor != nil {
		constant := newConstant(tensor)
		element, result.isInteger = constant.GetElement(0), constant.isInteger
	}
	result.computeElement = func(int) float64 { return element }
	result.Shape, err = result.GetIntegers(0, "")
	return err
}

func evaluateShape(result *Value) error {
	shape := result.Inputs[0].Shape
	start := clampIndex(result.Node.GetInteger("start", 0), len(shape))
	shape = shape[start:max(start, clampIndex(result.Node.GetInteger("end", len(shape)), len(shape)))]
	result.Shape, result.isInteger, result.cost = []int{len(shape)}, true, 1
	result.computeElement = func(index int) float64 { return float64(shape[index]) }
	return nil
}

func evaluateRange(result *Value) error {
	start, limit, step := result.Inputs[0].GetElement(0), result.Inputs[1].GetElement(0), result.Inputs[2].GetElement(0)
	length := math.Max(math.Ceil((limit-start)/step), 0)
	if !(length <= graph.MaxElementCount) {
		return fmt.Errorf("length is %v", length)
	}
	result.Shape, result.cost = []int{int(length)}, 1
	result.computeElement = func(index int) float64 { return start + step*float64(index) }
	return nil
}

func evaluateCumSum(result *Value) error {
	input := result.Inputs[0]
	if !isLastAxis(int(result.Inputs[1].GetElement(0)), input) || result.Node.GetInteger("exclusive", 0)|result.Node.GetInteger("reverse", 0) != 0 {
		return errUnsupportedOperator
	}
	rowLength := input.Shape[len(input.Shape)-1]
	result.Shape, result.cost = input.Shape, result.cost*min(rowLength, maxCost)
	result.computeElement = func(index int) (sum float64) {
		for i := index - index%rowLength; i <= index; i++ {
			sum += input.GetElement(i)
		}
		return sum
	}
	return nil
}

func isLastAxis(axis int, v *Value) bool {
	return len(v.Shape) > 0 && (axis == -1 || axis == len(v.Shape)-1)
}

func evaluateMatMul(result *Value) (err error) {
	left, right := result.Inputs[0].Shape, result.Inputs[1].Shape
	if len(left) < 2 || len(right) < 2 || left[len(left)-1] != right[len(right)-2] {
		return fmt.Errorf("operand shapes %v and %v are incompatible", left, right)
	}
	result.Shape, err = broadcastShapes(left[:len(left)-2], right[:len(right)-2])
	result.Shape = append(result.Shape, left[len(left)-2], right[len(right)-1])
	return err
}

// evaluateReduceMean supports only the last axis, with keepdims.
func evaluateReduceMean(result *Value) error {
	input := result.Inputs[0]
	axes, err := result.GetIntegers(1, "axes")
	if err != nil || len(axes) != 1 || !isLastAxis(axes[0], input) || result.Node.GetInteger("keepdims", 1) != 1 {
		return errUnsupportedOperator
	}
	result.Shape = append(slices.Clone(input.Shape[:len(input.Shape)-1]), 1)
	return nil
}

func evaluateLastAxisOperator(result *Value) error {
	if !isLastAxis(result.Node.GetInteger("axis", -1), result.Inputs[0]) {
		return errUnsupportedOperator
	}
	result.Shape = result.Inputs[0].Shape
	return nil
}

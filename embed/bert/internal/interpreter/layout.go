package interpreter

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weakstream/weakstream/embed/graph"
)

// This file has the operators that rearrange elements.

func broadcastShapes(first, second []int) ([]int, error) {
	if len(first) < len(second) {
		first, second = second, first
	}
	shape := slices.Clone(first)
	for i, size := range second {
		target := &shape[len(first)-len(second)+i]
		if *target == 1 {
			*target = size
		} else if size != 1 && size != *target {
			return nil, fmt.Errorf("shapes %v and %v cannot be broadcast", first, second)
		}
	}
	return shape, nil
}

func computeStrides(shape []int) []int {
	strides := make([]int, len(shape))
	for axis := range shape {
		strides[axis] = graph.CountElements(shape[axis+1:])
	}
	return strides
}

// computeOffset returns the sum of the coordinates of a row-major index in shape, multiplied with strides.
func computeOffset(index int, shape, strides []int) (offset int) {
	for axis, size := range slices.Backward(shape) {
		offset += index % size * strides[axis]
		index /= size
	}
	return offset
}

func newStridedView(source *Value, shape, strides []int, offset int) func(int) float64 {
	return func(index int) float64 { return source.GetElement(offset + computeOffset(index, shape, strides)) }
}

func newBroadcastView(source *Value, shape []int) func(int) float64 {
	if slices.Equal(source.Shape, shape) {
		return source.GetElement
	}
	strides := make([]int, len(shape))
	for axis, stride := range computeStrides(source.Shape) {
		if source.Shape[axis] != 1 {
			strides[len(shape)-len(source.Shape)+axis] = stride
		}
	}
	return newStridedView(source, shape, strides, 0)
}

// clampIndex resolves a negative index from the end, and limits it to [0, length].
func clampIndex(index, length int) int {
	if index < 0 {
		index += length
	}
	return min(max(index, 0), length)
}

func resolveAxis(axis, rank int) (int, error) {
	if axis < -rank || axis >= rank {
		return 0, fmt.Errorf("axis is %d, expected %d to %d", axis, -rank, rank-1)
	}
	return clampIndex(axis, rank), nil
}

// setReshaped makes result the first input with another shape.
func setReshaped(result *Value, shape []int) error {
	input := result.Inputs[0]
	if graph.CountElements(shape) != input.elementCount {
		return fmt.Errorf("cannot reshape %v to %v", input.Shape, shape)
	}
	result.Shape, result.computeElement, result.cost = shape, input.GetElement, input.cost+1
	return nil
}

func evaluateReshape(result *Value) error {
	input := result.Inputs[0]
	shape, err := result.GetIntegers(1, "")
	for axis, size := range shape {
		if size == 0 && axis < len(input.Shape) {
			shape[axis] = input.Shape[axis]
		}
	}
	if axis := slices.Index(shape, -1); axis >= 0 {
		shape[axis] = 1
		shape[axis] = input.elementCount / max(graph.CountElements(shape), 1)
	}
	return errors.Join(err, setReshaped(result, shape))
}

func evaluateFlatten(result *Value) error {
	shape := result.Inputs[0].Shape
	axis := clampIndex(result.Node.GetInteger("axis", 1), len(shape))
	return setReshaped(result, []int{graph.CountElements(shape[:axis]), graph.CountElements(shape[axis:])})
}

func evaluateSqueeze(result *Value) error {
	inputShape := result.Inputs[0].Shape
	axes, err := result.GetIntegers(1, "axes")
	var shape []int
	for axis, size := range inputShape {
		if size != 1 || axes != nil && !slices.Contains(axes, axis) && !slices.Contains(axes, axis-len(inputShape)) {
			shape = append(shape, size)
		}
	}
	return errors.Join(err, setReshaped(result, shape))
}

func evaluateUnsqueeze(result *Value) error {
	remaining := result.Inputs[0].Shape
	axes, err := result.GetIntegers(1, "axes")
	shape := slices.Repeat([]int{1}, len(remaining)+len(axes))
	for axis := range shape {
		if len(remaining) > 0 && !slices.Contains(axes, axis) && !slices.Contains(axes, axis-len(shape)) {
			shape[axis], remaining = remaining[0], remaining[1:]
		}
	}
	return errors.Join(err, setReshaped(result, shape))
}

func evaluateTranspose(result *Value) error {
	input := result.Inputs[0]
	permutation, inputStrides := result.Node.Attributes["perm"].Integers, computeStrides(input.Shape)
	if len(permutation) != len(input.Shape) {
		return errUnsupportedOperator
	}
	var strides []int
	for _, source := range permutation {
		axis, err := resolveAxis(int(source), len(input.Shape))
		if err != nil {
			return err
		}
		result.Shape, strides = append(result.Shape, input.Shape[axis]), append(strides, inputStrides[axis])
	}
	result.computeElement = newStridedView(input, result.Shape, strides, 0)
	return nil
}

func evaluateExpand(result *Value) error {
	shape, err := result.GetIntegers(1, "")
	if err != nil {
		return err
	}
	if result.Shape, err = broadcastShapes(result.Inputs[0].Shape, shape); err != nil {
		return err
	}
	result.computeElement, result.cost = newBroadcastView(result.Inputs[0], result.Shape), result.Inputs[0].cost+1
	return nil
}

// evaluateSlice supports only a step of 1.
func evaluateSlice(result *Value) (err error) {
	var arguments [4][]int
	for i := range arguments {
		if arguments[i], err = result.GetIntegers(i+1, ""); err != nil {
			return err
		}
	}
	starts, ends, axes, steps := arguments[0], arguments[1], arguments[2], arguments[3]
	if len(ends) != len(starts) || axes != nil && len(axes) != len(starts) || slices.ContainsFunc(steps, func(step int) bool { return step != 1 }) {
		return errUnsupportedOperator
	}
	input := result.Inputs[0]
	strides, offset := computeStrides(input.Shape), 0
	result.Shape = slices.Clone(input.Shape)
	for i, start := range starts {
		axis := i
		if axes != nil {
			axis = axes[i]
		}
		if axis, err = resolveAxis(axis, len(input.Shape)); err != nil {
			return err
		}
		start = clampIndex(start, input.Shape[axis])
		result.Shape[axis] = max(clampIndex(ends[i], input.Shape[axis])-start, 0)
		offset += start * strides[axis]
	}
	result.computeElement, result.cost = newStridedView(input, result.Shape, strides, offset), input.cost+1
	return nil
}

func evaluateConcat(result *Value) error {
	result.Shape = slices.Clone(result.Inputs[0].Shape)
	axis, err := resolveAxis(result.Node.GetInteger("axis", 0), len(result.Shape))
	if err != nil {
		return err
	}
	for _, input := range result.Inputs[1:] {
		if len(input.Shape) != len(result.Shape) {
			return fmt.Errorf("shapes %v and %v differ in rank", input.Shape, result.Shape)
		}
		result.Shape[axis] += input.Shape[axis]
	}
	result.computeElement = func(index int) float64 {
		rowLength := graph.CountElements(result.Shape[axis:])
		row, column := index/rowLength, index%rowLength
		for _, input := range result.Inputs {
			inputRowLength := graph.CountElements(input.Shape[axis:])
			if column < inputRowLength {
				return input.GetElement(row*inputRowLength + column)
			}
			column -= inputRowLength
		}
		return math.NaN()
	}
	return nil
}

// getIndexedElement returns the element of source at offset plus position times stride, where position is an index along an axis of the given size.
func getIndexedElement(source *Value, offset int, position float64, size, stride int) float64 {
	if !(position >= -float64(size) && position < float64(size)) {
		return math.NaN()
	}
	return source.GetElement(offset + clampIndex(int(position), size)*stride)
}

func evaluateGather(result *Value) error {
	table, indexes := result.Inputs[0], result.Inputs[1]
	axis, err := resolveAxis(result.Node.GetInteger("axis", 0), len(table.Shape))
	if err != nil {
		return err
	}
	size, stride := table.Shape[axis], graph.CountElements(table.Shape[axis+1:])
	result.Shape = slices.Concat(table.Shape[:axis], indexes.Shape, table.Shape[axis+1:])
	result.computeElement = func(index int) float64 {
		row := index / stride
		return getIndexedElement(table, row/indexes.elementCount*size*stride+index%stride, indexes.GetElement(row%indexes.elementCount), size, stride)
	}
	return nil
}

func evaluateGatherElements(result *Value) error {
	table, indexes := result.Inputs[0], result.Inputs[1]
	axis, err := resolveAxis(result.Node.GetInteger("axis", 0), len(table.Shape))
	if err != nil || len(indexes.Shape) != len(table.Shape) {
		return errUnsupportedOperator
	}
	strides := computeStrides(table.Shape)
	stride := strides[axis]
	strides[axis] = 0
	result.Shape = indexes.Shape
	result.computeElement = func(index int) float64 {
		return getIndexedElement(table, computeOffset(index, indexes.Shape, strides), indexes.GetElement(index), table.Shape[axis], stride)
	}
	return nil
}

// evaluateGatherND supports only the selection of single elements from a matrix, as in an attention mask.
func evaluateGatherND(result *Value) error {
	table, indexes := result.Inputs[0], result.Inputs[1]
	lastAxis := len(indexes.Shape) - 1
	if len(table.Shape) != 2 || table.Shape[0] != 1 || lastAxis < 0 || indexes.Shape[lastAxis] != 2 || result.Node.GetInteger("batch_dims", 0) != 0 {
		return errUnsupportedOperator
	}
	result.Shape = indexes.Shape[:lastAxis]
	result.computeElement = func(index int) float64 {
		return getIndexedElement(table, 0, indexes.GetElement(2*index+1), table.Shape[1], 1)
	}
	return nil
}

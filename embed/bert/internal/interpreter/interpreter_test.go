package interpreter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/embed/graph"
	"github.com/weakstream/weakstream/internal/testutil"
)

func newIntegers(shape []int, elements ...float64) *Value {
	return NewInput(shape, func(index int) float64 { return elements[index] })
}

// evaluateOperator runs one node, such as "Gather axis=1", whose attributes are integer lists.
func evaluateOperator(description string, operands ...*Value) (*Value, error) {
	words := strings.Fields(description)
	node := &graph.Node{Operator: words[0], Outputs: []string{"result"}, Attributes: map[string]graph.Attribute{}}
	for _, word := range words[1:] {
		name, digits, _ := strings.Cut(word, "=")
		var attribute graph.Attribute
		for _, digit := range digits {
			attribute.Integers = append(attribute.Integers, int64(digit-'0'))
		}
		node.Attributes[name] = attribute
	}
	inputs := map[string]*Value{}
	for i, operand := range operands {
		node.Inputs = append(node.Inputs, fmt.Sprint(i))
		inputs[node.Inputs[i]] = operand
	}
	return EvaluateGraph(&graph.Graph{Nodes: []*graph.Node{node}}, inputs, "result")
}

func formatValue(v *Value) string {
	elements := make([]float64, v.CountElements())
	for i := range elements {
		elements[i] = v.GetElement(i)
	}
	return fmt.Sprint(v.Shape, elements)
}

// The expected values are worked out from the ONNX operator specification.
func TestEvaluateGraph_FollowsTheOperatorSpecification(t *testing.T) {
	matrix := newIntegers([]int{2, 3}, 1, 2, 3, 4, 5, 6)
	newList := func(elements ...float64) *Value { return newIntegers([]int{len(elements)}, elements...) }
	for _, test := range []struct {
		description string
		operands    []*Value
		expected    string
	}{
		{"Transpose perm=10", []*Value{matrix}, "[3 2] [1 4 2 5 3 6]"},
		{"Reshape", []*Value{matrix, newList(0, -1, 1)}, "[2 3 1] [1 2 3 4 5 6]"},
		{"Unsqueeze", []*Value{newList(1, 2), newList(0, -1)}, "[1 2 1] [1 2]"},
		{"Squeeze axes=0", []*Value{newIntegers([]int{1, 2, 1}, 1, 2)}, "[2 1] [1 2]"},
		{"Slice", []*Value{matrix, newList(-2), newList(1 << 62), newList(1)}, "[2 2] [2 3 5 6]"},
		{"Concat axis=1", []*Value{matrix, newIntegers([]int{2, 1}, 7, 8)}, "[2 4] [1 2 3 7 4 5 6 8]"},
		{"Gather axis=1", []*Value{matrix, newList(-1, 0, 3)}, "[2 3] [3 1 NaN 6 4 NaN]"},
		{"GatherElements axis=1", []*Value{matrix, newIntegers([]int{2, 1}, 2, 0)}, "[2 1] [3 4]"},
		{"Expand", []*Value{newIntegers([]int{2, 1}, 1, 2), newList(1, 2)}, "[2 2] [1 1 2 2]"},
		{"Div", []*Value{matrix, newList(2, -3, 2)}, "[2 3] [0 -0 1 2 -1 3]"},
		{"Where", []*Value{newList(1, 0, 1), matrix, newList(9)}, "[2 3] [1 9 3 4 9 6]"},
		{"Less", []*Value{matrix, newList(3)}, "[2 3] [1 1 0 0 0 0]"},
		{"Cast to=9", []*Value{newList(0, -2, 5)}, "[3] [0 1 1]"},
		{"CumSum", []*Value{matrix, newList(1)}, "[2 3] [1 3 6 4 9 15]"},
		{"Range", []*Value{newList(3), newList(8), newList(2)}, "[3] [3 5 7]"},
		{"Shape start=1", []*Value{matrix}, "[1] [3]"},
		{"MatMul", []*Value{matrix, newIntegers([]int{3, 1}, 1, 1, 1)}, "[2 1] [NaN NaN]"},
	} {
		actual, err := evaluateOperator(test.description, test.operands...)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, test.description, formatValue(actual), test.expected)
	}
}

func TestEvaluateGraph_RejectsInvalidNodes(t *testing.T) {
	pair, triple := newIntegers([]int{2}, 1, 2), newIntegers([]int{3}, 1<<20, 1<<20, 1)
	for description, expected := range map[string]string{
		"Conv": "unsupported operator", "Add": "cannot be broadcast", "Reshape": "cannot reshape", "Gather axis=1": "axis is 1", "Where": "input count is 2",
	} {
		_, err := evaluateOperator(description, pair, triple)
		testutil.AssertErrorContains(t, err, expected)
	}
	_, err := evaluateOperator("ConstantOfShape", triple)
	testutil.AssertErrorContains(t, err, "exceeds its limit")
}

func TestValue_BindElementsAffectsDependentValues(t *testing.T) {
	input := newIntegers([]int{2}, 1, 2)
	negated, err := evaluateOperator("Neg", input)
	testutil.RequireNoError(t, err)
	restore := input.BindElements(func(int) float64 { return 7 })
	testutil.AssertEqual(t, "bound", formatValue(negated), "[2] [-7 -7]")
	restore()
	testutil.AssertEqual(t, "restored", formatValue(negated), "[2] [-1 -2]")
}

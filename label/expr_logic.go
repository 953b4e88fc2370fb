package label

import (
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm"
)

// A condition is a node of an expression's outermost tree of && and ||. Each leaf is a separate program, so a
// missing value makes only that leaf false, and `a || b` has the same result as `b || a`.
type condition struct {
	left, right   *condition // nil in a leaf
	isDisjunction bool
	isNegation    bool // of left; right is nil

	program    *vm.Program
	fieldPaths []string
	firstField string // a field without which the leaf is false, or ""
}

// splitCondition builds the tree for node. It calls compileLeaf with each leaf, from left to right.
// With splitsNegations, ! and != are nodes of the tree too, so they are true if their operand uses a missing value.
func splitCondition(node ast.Node, splitsNegations bool, compileLeaf func(leaf ast.Node) (*condition, error)) (*condition, error) {
	if operand := findNegatedOperand(node); splitsNegations && operand != nil {
		left, err := splitCondition(operand, splitsNegations, compileLeaf)
		return &condition{left: left, isNegation: true}, err
	}
	operation, ok := node.(*ast.BinaryNode)
	if !ok || !slices.Contains([]string{"&&", "and", "||", "or"}, operation.Operator) {
		return compileLeaf(node)
	}
	left, err := splitCondition(operation.Left, splitsNegations, compileLeaf)
	if err != nil {
		return nil, err
	}
	right, err := splitCondition(operation.Right, splitsNegations, compileLeaf)
	return &condition{left: left, right: right, isDisjunction: operation.Operator == "||" || operation.Operator == "or"}, err
}

// findNegatedOperand returns a for `!a` and `not a`, `a == b` for `a != b`, and otherwise nil.
func findNegatedOperand(node ast.Node) ast.Node {
	switch operation := node.(type) {
	case *ast.UnaryNode:
		if operation.Operator == "!" || operation.Operator == "not" {
			return operation.Node
		}
	case *ast.BinaryNode:
		if operation.Operator == "!=" {
			equality := *operation
			equality.Operator = "=="
			return &equality
		}
	}
	return nil
}

// findLetBody returns the expression after the leading `let` declarations of root.
func findLetBody(root *ast.Node) *ast.Node {
	if declaration, ok := (*root).(*ast.VariableDeclaratorNode); ok {
		return findLetBody(&declaration.Expr)
	}
	return root
}

// evaluateCondition evaluates from left to right, and stops once the result is known.
func (m *exprMatcher) evaluateCondition(c *condition, env *exprEnv) (bool, error) {
	if c.left == nil {
		if c.firstField != "" && env.Fields[c.firstField] == nil { // fast path, because an error in the VM is a panic
			return false, nil
		}
		return m.evaluateProgram(c, env)
	}
	isTrue, err := m.evaluateCondition(c.left, env)
	if c.isNegation && err == nil {
		return !isTrue, nil
	}
	if err != nil || isTrue == c.isDisjunction {
		return isTrue, err
	}
	return m.evaluateCondition(c.right, env)
}

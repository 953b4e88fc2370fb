package label

import (
	"errors"

	"github.com/expr-lang/expr/ast"

	"github.com/weakstream/weakstream/label/internal/regex"
)

// envVariable is Expr's name for the whole environment.
const envVariable = "$env"

// An envPatcher rewrites $env.NAME to NAME, so that a variable has one form.
type envPatcher struct{}

// Visit implements ast.Visitor.
func (envPatcher) Visit(node *ast.Node) {
	member, ok := (*node).(*ast.MemberNode)
	if !ok {
		return
	}
	variable, isIdentifier := member.Node.(*ast.IdentifierNode)
	key, isConstant := member.Property.(*ast.StringNode)
	if isIdentifier && isConstant && variable.Value == envVariable {
		ast.Patch(node, &ast.IdentifierNode{Value: key.Value})
	}
}

// A regexPatcher rewrites the operator `matches` to have the same semantics as a regex LF.
type regexPatcher struct {
	compileContext  *CompileContext
	isCaseSensitive bool
	err             error
}

// Visit implements ast.Visitor.
func (p *regexPatcher) Visit(node *ast.Node) {
	operation, ok := (*node).(*ast.BinaryNode)
	if !ok || operation.Operator != "matches" {
		return
	}
	literal, ok := operation.Right.(*ast.StringNode)
	if !ok {
		p.err = errors.New("the right operand of matches must be a string literal")
		return
	}
	pattern, err := p.compileContext.compilePattern(literal.Value, p.isCaseSensitive)
	if err != nil {
		p.err = err
		return
	}
	method := &ast.MemberNode{Node: &ast.ConstantNode{Value: &exprPattern{pattern}}, Property: &ast.StringNode{Value: "MatchValue"}, Method: true}
	ast.Patch(node, &ast.CallNode{Callee: method, Arguments: []ast.Node{operation.Left}})
}

type exprPattern struct{ pattern *regex.Pattern }

// MatchValue reports whether value is a string that contains a match. The patched expression calls it by name.
func (p *exprPattern) MatchValue(value any) bool {
	text, ok := value.(string)
	return ok && p.pattern.MatchText(text)
}

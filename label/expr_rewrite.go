package label

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
)

// dependencies is a bit set of the inputs of a term that change within a record.
type dependencies uint64

const (
	docDependency   dependencies = 1 << iota // the text, or the part of it that is being matched
	tokenDependency                          // the variable token
	loopDependency                           // the element of the outermost predicate; nested predicates use the next bits

	maxPredicateDepth = 32
)

// A term describes a subexpression.
type term struct {
	dependencies dependencies
	path         []string // a variable and the constant keys after it, if the term is only that
	fieldPaths   []string // the record fields that its value is derived from
	// firstField is the top-level field that the term uses before anything else, and that must not be missing.
	firstField string
	nodeCount  int
	isCostly   bool // its run time depends on the size of the record
}

// An operation is an operator or function call, as runtime errors describe it.
type operation struct {
	name       string
	fieldPaths []string
}

// An exprRewriter instruments a type-checked expression with calls of exprIntrinsics, and records what it reads. It
//   - guards each operand, so that a missing value makes the LF abstain and the work is counted;
//   - caches the terms that would otherwise be recomputed for each token, sentence or list element.
type exprRewriter struct {
	usage       exprUsage
	operations  map[file.Location]operation
	cacheScopes []dependencies // for each cache slot, docDependency, or 0 if it is valid for the whole record
	variables   map[string]term
	loopLists   []term // the lists of the enclosing predicates
	err         error
}

// An operand is a child of a node.
type operand struct {
	node *ast.Node
	rule *operandRule // nil if the value may be missing and has zero cost
	term term
}

// rewriteRoot rewrites the complete expression of one program.
func (r *exprRewriter) rewriteRoot(node *ast.Node) term {
	root := r.rewriteNode(node, false)
	r.recordWholeValue(root)
	r.cacheTerm(node, root)
	return root
}

// rewriteNode rewrites the descendants of node. isNumeric is set if its value is used as a number.
func (r *exprRewriter) rewriteNode(node *ast.Node, isNumeric bool) term {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		return r.resolveVariable(n.Value)
	case *ast.PointerNode:
		depth := len(r.loopLists) - 1
		return term{dependencies: loopDependency << depth, fieldPaths: r.loopLists[depth].fieldPaths, nodeCount: 1}
	case *ast.VariableDeclaratorNode:
		value := r.rewriteNode(&n.Value, false)
		r.variables[n.Name] = term{dependencies: value.dependencies, path: value.path, fieldPaths: value.fieldPaths, nodeCount: 1}
		body := r.rewriteOperand(&n.Expr, nil)
		delete(r.variables, n.Name)
		return r.combineOperands(operand{node: &n.Value, term: value}, body)
	case *ast.MemberNode:
		return r.rewriteMember(node, n)
	case *ast.ChainNode:
		*node = n.Node // every member access is optional
		return r.rewriteNode(node, isNumeric)
	case *ast.BinaryNode:
		return r.recordOperation(n, "the operator "+n.Operator, r.rewriteBinary(n, isNumeric))
	case *ast.UnaryNode:
		rule := &operandRule{isNumeric: n.Operator == "-" || n.Operator == "+"}
		return r.recordOperation(n, "the operator "+n.Operator, r.combineOperands(r.rewriteOperand(&n.Node, rule)))
	case *ast.BuiltinNode:
		return r.recordOperation(n, n.Name+"()", r.rewriteBuiltin(n))
	case *ast.CallNode:
		operands := append(r.rewriteOperands(n.Arguments, &scanRule), r.rewriteOperand(&n.Callee, nil))
		return r.recordOperation(n, "the call", r.combineOperands(operands...))
	case *ast.SliceNode:
		n.Optional = false
		operands := []operand{r.rewriteOperand(&n.Node, &presentRule)}
		for _, bound := range []*ast.Node{&n.From, &n.To} {
			if *bound != nil {
				operands = append(operands, r.rewriteOperand(bound, &numberRule))
			}
		}
		return r.recordOperation(n, "the slice", r.combineOperands(operands...))
	case *ast.ConditionalNode:
		return r.recordOperation(n, "the condition",
			r.combineOperands(r.rewriteOperand(&n.Cond, &presentRule), r.rewriteOperand(&n.Exp1, nil), r.rewriteOperand(&n.Exp2, nil)))
	case *ast.SequenceNode:
		return r.combineOperands(r.rewriteOperands(n.Nodes, nil)...)
	case *ast.ArrayNode:
		return r.combineOperands(r.rewriteOperands(n.Nodes, &presentRule)...)
	case *ast.MapNode:
		return r.recordOperation(n, "the map", r.combineOperands(r.rewriteOperands(n.Pairs, nil)...))
	case *ast.PairNode:
		return r.combineOperands(r.rewriteOperand(&n.Key, &presentRule), r.rewriteOperand(&n.Value, &presentRule))
	}
	return term{nodeCount: 1}
}

func (r *exprRewriter) resolveVariable(name string) term {
	if declared, ok := r.variables[name]; ok {
		return declared
	}
	variable := term{dependencies: docDependency, path: []string{name}, nodeCount: 1}
	switch name {
	case "tokens":
		r.usage.readsTokens = true
	case "pos":
		r.usage.readsPOSTags = true
	case "sentences":
		r.usage.readsSentences = true
	case "token":
		r.usage.readsCurrentToken = true
		variable.dependencies = tokenDependency
	case "pair":
		r.usage.readsPair = true
		variable.dependencies = 0
	case "fields":
		variable.dependencies = 0
	case envVariable:
		r.err = errors.New("$env must be followed by the name of a variable; write only that name")
	}
	return variable
}

// recordWholeValue records that a term is used other than through a constant key, so any of its members may be read.
func (r *exprRewriter) recordWholeValue(t term) {
	if len(t.path) == 1 {
		r.usage.readsAllFields = r.usage.readsAllFields || t.path[0] == "fields"
		r.usage.readsTokenTag = r.usage.readsTokenTag || t.path[0] == "token"
	}
}

// rewriteLookup rewrites an access to the member key of container.
func (r *exprRewriter) rewriteLookup(container, key *ast.Node, containerRule *operandRule) term {
	var name string
	switch literal := (*key).(type) {
	case *ast.StringNode:
		name = literal.Value
	case *ast.IntegerNode:
		name = fmt.Sprint(literal.Value)
	default:
		return r.combineOperands(r.rewriteOperand(container, containerRule), r.rewriteOperand(key, &presentRule))
	}
	parent := r.rewriteNode(container, false)
	member := r.combineOperands(operand{container, containerRule, parent})
	if parent.path == nil {
		return member
	}
	member.path = append(slices.Clone(parent.path), name)
	switch member.path[0] {
	case "fields":
		if len(parent.path) == 1 {
			r.usage.fields = append(r.usage.fields, name)
		}
		member.fieldPaths = []string{strings.Join(member.path[1:], ".")}
	case "token":
		r.usage.readsTokenTag = r.usage.readsTokenTag || name == "tag"
	}
	return member
}

func (r *exprRewriter) rewriteMember(node *ast.Node, n *ast.MemberNode) term {
	n.Optional = false
	if n.Method {
		return r.rewriteLookup(&n.Node, &n.Property, &presentRule)
	}
	member := r.rewriteLookup(&n.Node, &n.Property, nil)
	if _, isVariable := n.Node.(*ast.IdentifierNode); !isVariable || n.Node.Type().Kind() != reflect.Struct {
		replaceNode(node, newIntrinsicCall(getMemberIntrinsic, n.Node, n.Property))
	}
	return r.recordOperation(n, "the member access", member)
}

func (r *exprRewriter) rewriteBinary(n *ast.BinaryNode, isNumeric bool) term {
	hasOperand := func(kinds ...reflect.Kind) bool {
		return slices.Contains(kinds, n.Left.Type().Kind()) || slices.Contains(kinds, n.Right.Type().Kind())
	}
	hasString, hasNumber := hasOperand(reflect.String), hasOperand(reflect.Int, reflect.Float64)
	left, right := &presentRule, &presentRule
	switch n.Operator {
	case "??":
		left, right = nil, nil
	case "==", "!=":
		switch {
		case isNilLiteral(n.Left) || isNilLiteral(n.Right):
			left, right = nil, nil
		case hasNumber:
			left, right = &numberRule, &numberRule
		case !hasString && !hasOperand(reflect.Bool):
			left = &scanRule
		}
	case "<", ">", "<=", ">=":
		if !hasString {
			left, right = &numberRule, &numberRule
		}
	case "+":
		if !hasString && (isNumeric || hasNumber) {
			left, right = &numberRule, &numberRule
		} else {
			left, right = &searchRule, &searchRule
		}
	case "-", "*", "/", "%", "**", "^", "..":
		left, right = &numberRule, &numberRule
	case "contains":
		left = &searchRule
	case "in":
		if _, isConstantKey := n.Left.(*ast.StringNode); isConstantKey && n.Right.Type().Kind() == reflect.Map {
			lookup := r.rewriteLookup(&n.Right, &n.Left, right)
			lookup.path = nil
			return lookup
		}
		right = &searchRule
		if list, ok := n.Right.(*ast.ArrayNode); ok {
			right = nil // the optimizer processes a list of literals
			if slices.ContainsFunc(list.Nodes, isNilLiteral) {
				left = nil
			} else if len(list.Nodes) > 0 && slices.Contains([]reflect.Kind{reflect.Int, reflect.Float64}, list.Nodes[0].Type().Kind()) {
				left = &numberRule
			}
		} else if interval, ok := n.Right.(*ast.BinaryNode); ok && interval.Operator == ".." {
			left = &numberRule
			if n.Left.Type().Kind() == reflect.Int && isLiteral(interval.Left) && isLiteral(interval.Right) {
				right = nil // the optimizer replaces it with two comparisons
			}
		}
	}
	return r.combineOperands(r.rewriteOperand(&n.Left, left), r.rewriteOperand(&n.Right, right))
}

func (r *exprRewriter) rewriteBuiltin(n *ast.BuiltinNode) term {
	rule := &scanRule
	switch n.Name {
	case "get":
		return r.rewriteLookup(&n.Arguments[0], &n.Arguments[1], nil)
	case "type":
		rule = nil
	case "first", "last", "hasPrefix", "hasSuffix":
		rule = &presentRule
	case "len":
		rule = &lengthRule
	case "int", "float", "abs", "ceil", "floor", "round", "log2":
		rule = &numberRule
	case "max", "min", "mean", "median", "sum":
		rule = &aggregateRule
	}
	if len(n.Arguments) > 1 {
		if predicate, ok := n.Arguments[1].(*ast.PredicateNode); ok {
			return r.rewriteLoop(n, predicate)
		}
	}
	return r.combineOperands(r.rewriteOperands(n.Arguments, rule)...)
}

// rewriteLoop rewrites a builtin that evaluates predicate for each element of a list.
func (r *exprRewriter) rewriteLoop(n *ast.BuiltinNode, predicate *ast.PredicateNode) term {
	depth := len(r.loopLists)
	if depth == maxPredicateDepth {
		r.err = fmt.Errorf("predicates are nested more than %d levels deep; simplify the expression", maxPredicateDepth)
		return term{}
	}
	list := r.rewriteOperand(&n.Arguments[0], nil)
	r.loopLists = append(r.loopLists, list.term)
	bodyRule := &presentRule
	switch n.Name {
	case "map":
		bodyRule = nil
	case "sum":
		bodyRule = &numberRule
	}
	// The second operand makes the body differ from the whole, so that a body without the element is cached.
	body := r.combineOperands(r.rewriteOperand(&predicate.Node, bodyRule), operand{term: term{dependencies: loopDependency << depth}})
	r.loopLists = r.loopLists[:depth]
	body.dependencies &^= loopDependency << depth
	list.rule = &operandRule{elementCost: body.nodeCount * nodeCost}
	return r.combineOperands(append(r.rewriteOperands(n.Arguments[2:], &presentRule), list, operand{term: body})...)
}

func (r *exprRewriter) rewriteOperand(node *ast.Node, rule *operandRule) operand {
	t := r.rewriteNode(node, rule != nil && rule.isNumeric)
	r.recordWholeValue(t)
	return operand{node, rule, t}
}

func (r *exprRewriter) rewriteOperands(nodes []ast.Node, rule *operandRule) (operands []operand) {
	for i := range nodes {
		operands = append(operands, r.rewriteOperand(&nodes[i], rule))
	}
	return operands
}

// combineOperands inserts the caches and guards of a node's operands, and returns the term of the node.
func (r *exprRewriter) combineOperands(operands ...operand) term {
	combined := term{nodeCount: 1}
	if len(operands) > 0 {
		first := operands[0]
		combined.firstField = first.term.firstField
		if first.rule != nil && len(first.term.path) > 1 && first.term.path[0] == "fields" {
			combined.firstField = first.term.path[1]
		}
	}
	for _, o := range operands {
		combined.dependencies |= o.term.dependencies
		combined.fieldPaths = append(combined.fieldPaths, o.term.fieldPaths...)
		combined.nodeCount += o.term.nodeCount
		combined.isCostly = combined.isCostly || o.term.isCostly
	}
	for _, o := range operands {
		if o.node == nil {
			continue
		}
		isGuarded := o.rule != nil && requiresGuard(*o.node, o.rule)
		if o.term.dependencies != combined.dependencies {
			r.cacheTerm(o.node, o.term)
		}
		if isGuarded {
			replaceNode(o.node, newIntrinsicCall(guardIntrinsic, newEnvNode(), *o.node, &ast.ConstantNode{Value: o.rule}))
			combined.isCostly = combined.isCostly || o.rule.hasCost()
		}
	}
	return combined
}

// cacheTerm ensures that an expensive term is evaluated once per record or document, if it depends on nothing else.
func (r *exprRewriter) cacheTerm(node *ast.Node, t term) {
	if !t.isCostly || t.dependencies > docDependency {
		return
	}
	switch n := (*node).(type) {
	case *ast.PairNode: // not a value
		return
	case *ast.MemberNode:
		if n.Method {
			return
		}
	}
	slot := &ast.IntegerNode{Value: len(r.cacheScopes)}
	r.cacheScopes = append(r.cacheScopes, t.dependencies)
	replaceNode(node, &ast.ConditionalNode{
		Cond: newIntrinsicCall(reserveIntrinsic, newEnvNode(), slot),
		Exp1: newIntrinsicCall(storeIntrinsic, newEnvNode(), slot, *node),
		Exp2: newIntrinsicCall(loadIntrinsic, newEnvNode(), slot),
	})
}

func (r *exprRewriter) recordOperation(node ast.Node, name string, t term) term {
	r.operations[node.Location()] = operation{name, t.fieldPaths}
	return t
}

// requiresGuard returns false for a node that cannot be missing and has no cost under rule.
func requiresGuard(node ast.Node, rule *operandRule) bool {
	kind := node.Type().Kind()
	switch n := node.(type) {
	case *ast.UnaryNode:
		return kind != reflect.Bool && kind != reflect.Int
	case *ast.BinaryNode:
		return n.Operator == "??" || kind != reflect.Bool && kind != reflect.Int
	case *ast.MemberNode: // a member of token
		return rule.hasCost() || rule.isNumeric && kind != reflect.Int
	}
	return !isLiteral(node)
}

func isLiteral(node ast.Node) bool {
	switch node.(type) {
	case *ast.NilNode, *ast.BoolNode, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode, *ast.ConstantNode:
		return true
	}
	return false
}

func isNilLiteral(node ast.Node) bool {
	_, ok := node.(*ast.NilNode)
	return ok
}

func newEnvNode() ast.Node { return &ast.IdentifierNode{Value: envVariable} }

func newIntrinsicCall(name string, arguments ...ast.Node) ast.Node {
	return &ast.CallNode{Callee: &ast.IdentifierNode{Value: name}, Arguments: arguments}
}

// replaceNode retains the type and location of the node, because the tree is not checked again.
func replaceNode(node *ast.Node, replacement ast.Node) {
	replacement.SetNature(*(*node).Nature())
	ast.Patch(node, replacement)
}

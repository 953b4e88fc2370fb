package label

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/checker"
	"github.com/expr-lang/expr/compiler"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/optimizer"
	"github.com/expr-lang/expr/parser"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/tokenize"
)

type exprMatcher struct {
	index       int // into MatchState.exprEnvs
	root        *condition
	usage       exprUsage
	operations  map[file.Location]operation
	cacheScopes []dependencies
}

func compileExpr(c *CompileContext, spec *Spec) (Matcher, error) {
	return compileExprMatcher(c, spec, false)
}

// compileExprMatcher compiles spec.Expr. splitsNegations is described at splitCondition.
func compileExprMatcher(c *CompileContext, spec *Spec, splitsNegations bool) (*exprMatcher, error) {
	patcher := &regexPatcher{compileContext: c, isCaseSensitive: spec.CaseSensitive}
	config := conf.New(exprEnv{})
	config.Visitors = []ast.Visitor{envPatcher{}, patcher}
	// The current time and map iteration order would make votes nondeterministic.
	for _, name := range []string{"now", "keys", "values", "toPairs"} {
		config.Disabled[name] = true
		delete(config.Builtins, name)
	}
	tree, err := checker.ParseCheck(spec.Expr, config)
	if err = errors.Join(patcher.err, err); err != nil {
		return nil, newExprCompileError(err)
	}
	if resultKind := tree.Node.Type().Kind(); resultKind != reflect.Bool && resultKind != reflect.Interface {
		return nil, newSpecError("expr", "the expression has type %s, expected bool (true or false)", resultKind)
	}

	rewriter := &exprRewriter{operations: map[file.Location]operation{}, variables: map[string]term{}}
	root, err := splitCondition(*findLetBody(&tree.Node), splitsNegations, func(leaf ast.Node) (*condition, error) {
		leafTree := &parser.Tree{Node: leaf, Source: tree.Source}
		if findLetBody(&tree.Node) != &tree.Node {
			// Each leaf requires a separate copy of the declarations, because rewriting changes them in place.
			if leafTree, err = checker.ParseCheck(spec.Expr, config); err != nil {
				return nil, err
			}
			*findLetBody(&leafTree.Node) = leaf
		}
		return compileLeaf(leafTree, rewriter, *config)
	})
	if err != nil {
		return nil, newExprCompileError(err)
	}
	for _, field := range rewriter.usage.fields {
		if err := rejectGoldField("expr", field); err != nil {
			return nil, err
		}
	}
	if rewriter.usage.readsPair && !c.HasPairs {
		return nil, newSpecError("expr", "the variable pair requires two mentions; set input.pair to their fields")
	}
	c.exprCount++
	return &exprMatcher{
		index: c.exprCount - 1, root: root, usage: rewriter.usage, operations: rewriter.operations, cacheScopes: rewriter.cacheScopes,
	}, nil
}

// compileLeaf instruments and compiles one operand of the outermost && and ||. config is a copy, so that the
// type checker has no access to the intrinsics and the task cannot call them.
func compileLeaf(tree *parser.Tree, rewriter *exprRewriter, config conf.Config) (*condition, error) {
	root := rewriter.rewriteRoot(&tree.Node)
	if err := cmp.Or(rewriter.err, optimizer.Optimize(&tree.Node, &config)); err != nil {
		return nil, err
	}
	config.Functions = exprIntrinsics
	program, err := compiler.Compile(tree, &config)
	return &condition{program: program, fieldPaths: root.fieldPaths, firstField: root.firstField}, err
}

func newExprCompileError(err error) error {
	exprErr, ok := errors.AsType[*file.Error](err)
	if !ok {
		return newSpecError("expr", "%w", err)
	}
	hint := ""
	if strings.HasPrefix(exprErr.Message, "unknown name") {
		hint = "; the variables are text, tokens, pos, sentences, token, pair and fields.NAME"
	}
	return newSpecError("expr", "%s, at character %d of the expression%s", exprErr.Message, exprErr.From+1, hint)
}

func (m *exprMatcher) GetRequiredFeatures() (features Features) {
	if m.usage.readsTokens || m.usage.readsCurrentToken {
		features |= TokensFeature
	}
	if m.usage.readsPOSTags || m.usage.readsTokenTag {
		features |= POSTagsFeature
	}
	if m.usage.readsSentences {
		features |= SentencesFeature
	}
	return features
}

func (m *exprMatcher) ListFields() []string { return m.usage.fields }

// AppendMatches evaluates the expression once, or once per token if it reads the variable token.
// Consecutive matching tokens form one match.
func (m *exprMatcher) AppendMatches(dst []Match, state *MatchState, doc *tokenize.Doc, firstOnly bool) ([]Match, error) {
	if m.usage.readsPair && !state.Input.HasPair {
		return dst, nil
	}
	env := m.prepareEnv(state, doc)
	if !m.usage.readsCurrentToken {
		isMatch, err := m.evaluateCondition(m.root, env)
		if isMatch {
			dst = append(dst, Match{Range: doc.Range})
		}
		return dst, err
	}
	isPreviousMatch := false
	for i, token := range doc.Tokens() {
		if state.isCanceled() {
			return nil, errCanceled
		}
		env.Token = exprToken{Text: token.Text, Lower: token.Lower, Tag: token.Tag, Shape: computeTokenShape(&token), Index: i}
		isMatch, err := m.evaluateCondition(m.root, env)
		switch {
		case err != nil:
			return nil, err
		case isMatch && firstOnly:
			return append(dst, Match{Range: doc.Range}), nil
		case isMatch && isPreviousMatch:
			dst[len(dst)-1].End = token.End
		case isMatch:
			dst = append(dst, Match{Range: token.Range})
		}
		isPreviousMatch = isMatch
	}
	return dst, nil
}

// prepareEnv returns the LF's environment for doc. It retains the terms cached for earlier parts of the same record.
func (m *exprMatcher) prepareEnv(state *MatchState, doc *tokenize.Doc) *exprEnv {
	if state.exprEnvs[m.index] == nil {
		state.exprEnvs[m.index] = newExprEnv(len(m.cacheScopes))
	}
	env := state.exprEnvs[m.index]
	if env.recordNumber != state.recordNumber {
		env.selectRecord(&m.usage, state)
	}
	env.selectDoc(&m.usage, doc)
	for slot, scope := range m.cacheScopes {
		if scope == docDependency {
			env.cache[slot] = cacheSlot{}
		}
	}
	return env
}

// evaluateProgram returns false if the expression uses a missing value. Any other
// runtime error, such as comparing a string with a number, is returned without Expr's message, which contains values.
func (m *exprMatcher) evaluateProgram(leaf *condition, env *exprEnv) (bool, error) {
	result, err := env.machine.Run(leaf.program, env)
	switch {
	case err == nil:
		isMatch, ok := result.(bool)
		if !ok && result != nil {
			return false, fmt.Errorf("the result of the expression is not true or false%s; compare it with a value", describeFields(leaf.fieldPaths, env))
		}
		return isMatch, nil
	case errors.Is(err, errMissingValue):
		return false, nil
	case errors.Is(err, errCanceled):
		return false, errCanceled
	case errors.Is(err, errWorkLimit):
		return false, errWorkLimit
	}
	name, fieldPaths := "the expression", leaf.fieldPaths
	if exprErr, ok := errors.AsType[*file.Error](err); ok {
		if failedOperation, ok := m.operations[exprErr.Location]; ok {
			name, fieldPaths = fmt.Sprintf("%s at character %d of the expression", failedOperation.name, exprErr.From+1), failedOperation.fieldPaths
		}
	}
	return false, fmt.Errorf("%s failed on a value of an invalid type, format or size%s; "+
		"convert with int(), float() or string(), or test the value first", name, describeFields(fieldPaths, env))
}

// describeFields returns the names and JSON types of fields, in parentheses, for an error message.
func describeFields(paths []string, env *exprEnv) string {
	var descriptions []string
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if value := jsonpath.NewPath(path).GetValue(env.state.Input.JSON); value.IsPresent() {
			descriptions = append(descriptions, fmt.Sprintf("field %q is %s", path, value.DescribeType()))
		}
	}
	if descriptions == nil {
		return ""
	}
	return " (" + strings.Join(descriptions, ", ") + ")"
}

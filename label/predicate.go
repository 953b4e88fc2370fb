package label

import (
	"context"
	"errors"
	"sync"
)

// A Predicate is an expression that selects records. It is safe for concurrent use.
//
// It differs from an expr LF in one rule: the negation of a test on a missing value is true. `fields.op != "d"`
// would otherwise discard every record without that field.
type Predicate struct {
	matcher   *exprMatcher
	statePool sync.Pool
}

// CompilePredicate compiles an expression for the records of a task.
func CompilePredicate(config Config, expression string) (*Predicate, error) {
	matcher, err := compileExprMatcher(&CompileContext{Config: config}, &Spec{Expr: expression}, true)
	if specErr, ok := errors.AsType[*SpecError](err); ok {
		return nil, specErr.Err
	}
	return &Predicate{matcher: matcher, statePool: sync.Pool{New: func() any { return &MatchState{exprEnvs: make([]*exprEnv, 1)} }}}, err
}

// ListFields returns the paths of the record fields that the expression reads. p may be nil.
func (p *Predicate) ListFields() []string {
	if p == nil {
		return nil
	}
	return p.matcher.ListFields()
}

// MatchInput evaluates the expression. If ctx is done the error is ctx.Err(); any other error is a fault of this record only.
func (p *Predicate) MatchInput(ctx context.Context, input *Input) (bool, error) {
	state := p.statePool.Get().(*MatchState)
	state.Input, state.done = input, ctx.Done()
	state.recordNumber++
	var buffer [1]Match
	matches, err := p.matcher.AppendMatches(buffer[:0], state, &input.Doc, true)
	state.Input, state.done = nil, nil
	p.statePool.Put(state)
	if errors.Is(err, errCanceled) {
		return false, ctx.Err()
	}
	return len(matches) > 0, err
}

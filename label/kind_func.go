package label

import (
	"fmt"
	"unicode/utf8"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/tokenize"
)

// A Func is an LF written in Go. It must be pure and safe for concurrent use. Set exactly one of Match and
// Find. A panic in the function is a fault of the current record only.
type Func struct {
	// Version must equal the version in the task. Change both when the function's votes change, so
	// that a model fitted on the previous votes is rejected.
	Version string
	// Match reports whether the LF votes on the whole text.
	Match func(Text) bool
	// Find returns the ranges that the LF votes on, as byte offsets into Text.Source.
	Find func(Text) []tokenize.Range
}

// Text is the argument of a Func: the record's text, or the part of it that the LF's scope selects. It is
// valid only during the call.
type Text struct {
	*tokenize.Doc
	state *MatchState
}

// Field returns the record's field at a path such as "user.tags.0", as encoding/json would decode it.
// It returns nil for a missing field and for a gold field.
func (t Text) Field(path string) any {
	fieldPath := jsonpath.NewPath(path)
	if t.state == nil || isGoldField(fieldPath.GetRootKey()) {
		return nil
	}
	// The record is scanned once per path, although the function may run for each sentence.
	value, ok := t.state.fieldValues[path]
	if !ok {
		if t.state.fieldValues == nil {
			t.state.fieldValues = map[string]jsonpath.Value{}
		}
		value = fieldPath.GetValue(t.state.Input.JSON)
		t.state.fieldValues[path] = value
	}
	return value.DecodeAny()
}

type funcMatcher struct{ function Func }

func compileFunc(c *CompileContext, spec *Spec) (Matcher, error) {
	function, ok := c.Funcs[spec.Func]
	switch {
	case !ok:
		return nil, newSpecError("func", "this program has no Go function %q; run the program that registers it in Options.Funcs", spec.Func)
	case function.Version != spec.Version:
		return nil, newSpecError("version", "Go function %q has version %q, expected version %q; refit with equal versions",
			spec.Func, function.Version, spec.Version)
	case (function.Match == nil) == (function.Find == nil):
		return nil, newSpecError("func", "Go function %q must set exactly one of Match and Find", spec.Func)
	}
	return &funcMatcher{function}, nil
}

func (*funcMatcher) GetRequiredFeatures() Features { return 0 }

func (m *funcMatcher) AppendMatches(dst []Match, state *MatchState, doc *tokenize.Doc, _ bool) ([]Match, error) {
	text := Text{doc, state}
	if m.function.Find == nil {
		if m.function.Match(text) {
			dst = append(dst, Match{Range: doc.Range})
		}
		return dst, nil
	}
	isRuneBoundary := func(offset int) bool { return offset == len(doc.Source) || utf8.RuneStart(doc.Source[offset]) }
	previousCount := len(dst)
	for _, r := range m.function.Find(text) {
		if r.Start < doc.Start || r.End > doc.End || r.Start >= r.End || !isRuneBoundary(r.Start) || !isRuneBoundary(r.End) {
			return nil, fmt.Errorf("Func.Find returned byte range [%d, %d), expected a nonempty range on character boundaries within [%d, %d)",
				r.Start, r.End, doc.Start, doc.End)
		}
		dst = append(dst, Match{Range: r})
	}
	sortMatches(dst[previousCount:])
	return dst, nil
}

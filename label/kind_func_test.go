package label_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

func TestFunc_RecoversFromPanicAndChecksVersion(t *testing.T) {
	config := newConfig()
	config.Funcs = map[string]label.Func{"token_at": {Version: "2", Find: func(text label.Text) []tokenize.Range {
		if text.Field("label") != nil {
			t.Error("Text.Field returned a gold field")
		}
		return []tokenize.Range{text.Tokens()[int(text.Field("index").(float64))].Range}
	}}}
	spec := label.Spec{Name: "lf", Label: "E", Func: "token_at", Version: "2"}
	set := mustCompileSet(t, config, spec)
	testutil.AssertEqual(t, "may read undeclared features", set.MayReadUndeclaredFeatures(), true)
	_, err := set.ApplyLFs(t.Context(), newInput("one two", `{"index":5}`))
	testutil.AssertErrorContains(t, err, `LF "lf"`, "panicked")
	testutil.AssertEqual(t, "span votes after a panic", formatSpanVotes(t, set, newInput("one two", `{"index":1,"label":"yes"}`)), "two")

	spec.Version = "1"
	_, err = label.CompileSet(config, []label.Spec{spec})
	testutil.AssertErrorContains(t, err, `version "1"`, `"token_at"`)
}

func TestFunc_ValidatesAndSortsRanges(t *testing.T) {
	const text = "é ab" // é is bytes 0 and 1
	var ranges []tokenize.Range
	config := newConfig()
	config.Funcs = map[string]label.Func{"fixed": {Find: func(label.Text) []tokenize.Range { return ranges }}}
	set := mustCompileSet(t, config, label.Spec{Name: "lf", Label: "E", Func: "fixed"})

	ranges = []tokenize.Range{{Start: 3, End: 5}, {Start: 0, End: 2}}
	testutil.AssertEqual(t, "span votes", formatSpanVotes(t, set, newInput(text, "")), "é|ab")
	for _, invalid := range []tokenize.Range{{Start: 0, End: 1}, {Start: 3, End: 3}, {Start: 3, End: 6}, {Start: -1, End: 2}} {
		ranges = []tokenize.Range{invalid}
		_, err := set.ApplyLFs(t.Context(), newInput(text, ""))
		testutil.AssertErrorContains(t, err, fmt.Sprintf("byte range [%d, %d)", invalid.Start, invalid.End))
	}
}

func TestFunc_PanicErrorOmitsValue(t *testing.T) {
	config := newConfig()
	config.Funcs = map[string]label.Func{"fail": {Match: func(text label.Text) bool { panic(errors.New(text.Text())) }}}
	_, err := mustCompileSet(t, config, label.Spec{Name: "lf", Label: "yes", Func: "fail"}).ApplyLFs(t.Context(), newInput("card 4111", ""))
	testutil.AssertErrorContains(t, err, `LF "lf"`, "panicked with *errors.errorString at kind_func_test.go:")
	testutil.AssertEqual(t, "the error contains the text", strings.Contains(fmt.Sprint(err), "card"), false)
}

package task

import (
	"errors"
	"os"
	"testing"
	"unicode/utf8"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

var analyzer = tokenize.NewAnalyzer()

// compileText compiles a task without file access: every gazetteer has the same entries.
func compileText(text string) (*Compiled, error) {
	parsed, err := parseTask("task.yaml", text, func(string) (string, error) { return "New York\nReno\n", nil })
	if err != nil {
		return nil, err
	}
	return parsed.CompileTask(analyzer, nil)
}

// assertValidVotes checks that a record has either a non-internal fault, or span votes within its token range.
func assertValidVotes(t *testing.T, compiled *Compiled, value string) {
	record := &stages.Record{Value: []byte(value)}
	testutil.RequireNoError(t, stages.ApplyChain(t.Context(), stages.BuildChain(compiled.GetChainConfig()), record))
	if record.Fault != nil {
		if record.Fault.Reason == stages.ReasonInternal {
			t.Fatal(record.Fault)
		}
		return
	}
	example := record.GetDocumentExample()
	if !utf8.ValidString(example.Text) {
		t.Errorf("the text %+q is not UTF-8", example.Text)
	}
	for _, vote := range example.Spans {
		if vote.Start < 0 || vote.Start >= vote.End || vote.End > len(example.Tokens) {
			t.Errorf("vote %+v is out of range for %d tokens", vote, len(example.Tokens))
		}
	}
}

const fuzzRecord = `{"text":"Dr. Rao of New York wasn't  refunded.","body":"My Acme Box is down","tokens":["Dr.","Rao"],"v":["O","B-E"]}`

func FuzzTask(f *testing.F) {
	example, err := os.ReadFile("../../examples/support/task.yaml")
	testutil.RequireNoError(f, err)
	for _, seed := range []string{
		string(example), "", "lfs: &a [*a]", "classes: [a, b]\nlfs: [{<<: {name: x}, label: a, expr: 'len(pos) > 1'}]", "entities: ~\n---\nx",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		compiled, err := compileText(text)
		_, isTaskError := errors.AsType[*Error](err)
		if err == nil {
			assertValidVotes(t, compiled, fuzzRecord)
		} else if !isTaskError {
			t.Errorf("expected a *task.Error, actual: %v", err)
		}
	})
}

func FuzzTokenPattern(f *testing.F) {
	for _, seed := range []string{
		`tokens: [{tag: NNP, op: "*"}, {in: g, op: "?"}]`, `tokens: [{not: {shape: Xxx}, op: +}], near: {lower: of, within: 1}`,
		`regex: 'a*', before: [{regex: '^R', op: "*"}], after: [{not: {text: .}}]`, `gazetteer: g, contains: {lower: york}, scope: sentence`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, keys string) {
		if compiled, err := compileText("entities: [E]\nlfs: [{name: a, label: E, " + keys + "}]"); err == nil {
			assertValidVotes(t, compiled, fuzzRecord)
		}
	})
}

func FuzzRecord(f *testing.F) {
	const lfs = `
classes: [a, b]
entities: [E]
lfs:
  - {name: cities, label: E, gazetteer: g}
  - {name: parts, label: E, regex: '\w\W?'}
  - {name: names, label: E, tokens: [{tag: NNP, op: +}], scope: sentence}
  - {name: given, field: v, level: span}
  - {name: class, field: c}
  - {name: short, label: a, expr: 'fields.n < 3'}
`
	var tasks []*Compiled
	for _, input := range []string{"", "input: {tokens: tokens, pair: [p, q]}", "input: {unit: sentence, text: [text, body]}"} {
		compiled, err := compileText(input + lfs)
		testutil.RequireNoError(f, err)
		tasks = append(tasks, compiled)
	}
	for _, seed := range []string{
		fuzzRecord, `{"text":"é\u0301 \ud800 İß","v":[{"start":0,"end":2,"label":"E"}],"c":1}`, "{\"text\":\"\xff\"}",
		`{"tokens":["a","","b"],"p":[0,1],"q":"b","n":2}`, `[`, `{"text":"  ","body":"\n"}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for _, compiled := range tasks {
			assertValidVotes(t, compiled, value)
		}
	})
}

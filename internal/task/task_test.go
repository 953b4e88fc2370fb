package task

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

// baseTask has three lines, so the first appended line is line 4.
const baseTask = "classes: [a, b]\nlfs:\n  - {name: x, label: a, keywords: [x]}\n"

func requireCompiled(t *testing.T, text string) *Compiled {
	t.Helper()
	compiled, err := compileText(text)
	testutil.RequireNoError(t, err)
	return compiled
}

func TestTask_ErrorsHaveLineAndFix(t *testing.T) {
	const secondLF = baseTask + "  - name: y\n    label: b\n"
	const spanTask = "entities: [E]\nlfs: [{name: x, label: E, regex: x}]\n"
	for text, expectedParts := range map[string][]string{
		baseTask + "  - {name: y, label: b, keyword: [y]}":   {":4:", `did you mean "keywords"`},
		baseTask + "  - name: y\n    label: c\n    regex: y": {":5:", `"c"`},
		secondLF + "    regex: '(y'":                         {":6:", "missing closing )"},
		secondLF + `    regex: "\d+"`:                        {":6:", "escape sequence", "single quotes"},
		secondLF + "    regex: [0-9]":                        {":6:", "single value", "single quotes"},
		secondLF + "    keywords: #tag":                      {":6:", "requires quotes"},
		secondLF + "    expr: !fields.ok":                    {":6:", "as a tag", "single quotes"},
		secondLF + "    gazetteer: absent.txt":               {":6:", "absent.txt", "relative to the task"},
		baseTask + "  - name: y\n    field: label":           {":5:", "gold"},
		baseTask + "model:\n  min_confidence: 80":            {":5:", "model.min_confidence is 80", "from 0 to 1"},
		baseTask + "model:\n  depth: 0":                      {":5:", "from 1 to 64"},
		baseTask + "model:\n  depth: deep":                   {":5:", `depth is "deep", expected an integer`},
		baseTask + "model: fused":                            {":4:", "must be a mapping"},
		baseTask + "output: {offsets: char}":                 {":4:", `did you mean "chars"`},
		baseTask + "output: {marginals: true}":               {":4:", "requires entities"},
		baseTask + "input: {pair: [p]}":                      {":4:", "length 1, expected 2"},
		baseTask + "input: {pair: [p, q], unit: sentence}":   {":4:", "mutually exclusive"},
		baseTask + "input: {pos: p}":                         {":4:", "requires input.tokens"},
		spanTask + "input: {unit: sentence}":                 {":3:", "require classes"},
		baseTask + "default_class: c":                        {":4:", `default_class "c"`},
		baseTask + "class_prior: {a: 0.5, b: 0.1}":           {":4:", "sums to 0.6"},
		baseTask + "class_prior: {a: 1}":                     {":4:", `for "b" is 0`},
		baseTask + "class_prior: {a: 0.5, c: 0.5}":           {":4:", `key "c"`},
		baseTask + "entities: E":                             {":4:", "must be a list"},
		baseTask + "entities: [a]":                           {":4:", "listed twice"},
		baseTask + "entities: [O]":                           {":4:", "reserved"},
		baseTask + "entities: [' ']":                         {":4:", "is empty"},
		baseTask + "classes: [c, d]":                         {":4:", "duplicate key"},
		baseTask + "---\nname: x":                            {":4:", "second YAML document"},
		baseTask + "\tmodel: {}":                             {"spaces, not tabs"},
		"classes: [a]\nlfs: [{name: x, label: a, regex: x}]": {":1:", "add another"},
		"name: x": {"no classes and no entities"},
		"":        {"empty"},
	} {
		parsed, err := LoadTask(testutil.WriteFile(t, t.TempDir(), "task.yaml", text))
		if err == nil {
			_, err = parsed.CompileTask(analyzer, nil)
		}
		if _, isTaskError := errors.AsType[*Error](err); !isTaskError || strings.Contains(err.Error(), "\n") {
			t.Fatalf("%q: error = %v, expected a one-line *Error", text, err)
		}
		testutil.AssertErrorContains(t, err, append(expectedParts, "task.yaml")...)
	}
}

func TestTask_ParsesAmbiguousScalarsAsStrings(t *testing.T) {
	text := "\ufeffclasses: [yes, no, 1.10, null]\r\ndefault_class: 1.10\r\nlfs:\r\n  - {name: 1, label: yes, keywords: [true, 007]}\r\n" +
		"  - {name: 2, label: no, keywords: off}\r\n  - {name: 3, label: null, keywords: [null]}\r\n"
	parsed, err := LoadTask(testutil.WriteFile(t, t.TempDir(), "task.yaml", text))
	testutil.RequireNoError(t, err)
	blobs, err := parsed.SerializeTask()
	testutil.RequireNoError(t, err)
	restored, err := DeserializeTask(func(name string) (string, error) { return blobs[name], nil })
	testutil.RequireNoError(t, err)
	for _, task := range []*Task{parsed, restored} {
		actual := fmt.Sprint(task.Classes, task.DefaultClass, task.LFs[0].Keywords, task.LFs[1].Keywords, task.LFs[2].Label, task.LFs[2].Keywords)
		if expected := "[yes no 1.10 null]1.10[true 007] [off]null[null]"; actual != expected {
			t.Errorf("values = %s, expected %s", actual, expected)
		}
	}
}

func TestTask_ResolvesPathsRelativeToTaskFile(t *testing.T) {
	directory := t.TempDir()
	_, err := LoadTask(directory)
	testutil.AssertErrorContains(t, err, "task.yaml", "weakstream init")
	taskPath := testutil.WriteFile(t, directory, "task.yaml", baseTask+"  - {name: y, label: b, gazetteer: lists/y.txt}\nmodel: {encoder: owner/name}")
	parsed, err := LoadTask(directory)
	testutil.RequireNoError(t, err)
	if expected := []string{taskPath, filepath.Join(directory, "lists", "y.txt")}; !slices.Equal(parsed.ListPaths(), expected) {
		t.Errorf("paths = %v, expected %v", parsed.ListPaths(), expected)
	}
	if actual := parsed.ResolveEncoderName(); actual != "owner/name" {
		t.Errorf("encoder = %q, expected the hub name", actual)
	}
	expected := filepath.Dir(testutil.WriteFile(t, directory, "owner/name/tokenizer.json", ""))
	if actual := parsed.ResolveEncoderName(); actual != expected {
		t.Errorf("encoder = %q, expected %q", actual, expected)
	}
}

func TestTask_SerializationIsCanonical(t *testing.T) {
	serializeTask := func(lfs, gazetteerName, phrases string) map[string]string {
		directory := t.TempDir()
		testutil.WriteFile(t, directory, gazetteerName, phrases)
		parsed, err := ParseTask(filepath.Join(directory, "task.yaml"), "classes: [a, b]\n"+lfs)
		testutil.RequireNoError(t, err)
		_, err = parsed.CompileTask(analyzer, nil)
		testutil.RequireNoError(t, err)
		testutil.WriteFile(t, directory, gazetteerName, "edited after Compile")
		blobs, err := parsed.SerializeTask()
		testutil.RequireNoError(t, err)
		return blobs
	}
	const lfs = "lfs: [{name: x, label: a, keywords: [x]}, {name: y, label: b, gazetteer: g.txt}]"
	const equivalentLFs = "lfs: [{name: y, label: b, gazetteer: h.txt}, {name: x, label: a, keywords: x, examples: {match: [x]}}] # comment\nmodel: {encoder: e}"
	expected := serializeTask(lfs, "g.txt", "Reno\nNew York\n")
	if actual := serializeTask(equivalentLFs, "h.txt", "\n Reno\t\n\nNew York"); !maps.Equal(actual, expected) {
		t.Errorf("blobs = %q, expected %q", actual, expected)
	}
	if maps.Equal(serializeTask(lfs, "g.txt", "Reno\n"), expected) {
		t.Error("different gazetteers have the same blobs")
	}
}

func TestTask_ClassPriorIsNormalizedInClassOrder(t *testing.T) {
	prior := requireCompiled(t, baseTask+"class_prior: {b: 0.7425, a: 0.2475}").GetClassPrior() // the sum is 0.99
	if actual := fmt.Sprintf("%.6f", prior); actual != "[0.250000 0.750000]" {
		t.Errorf("prior = %s, expected [0.25 0.75]", actual)
	}
}

func TestTask_WarnsOfUppercaseClassWithoutExplicitCase(t *testing.T) {
	for keys, expectedCount := range map[string]int{
		"regex: '[A-Z]+'": 1, `tokens: {regex: '\p{Lu}'}`: 1, "regex: '[a-z]+'": 0, "regex: '(?-i)[A-Z]'": 0,
		"regex: '[A-Z]', case_sensitive: true": 0, "regex: '[A-Z]', case_sensitive: false": 0,
	} {
		if warnings := requireCompiled(t, baseTask+"  - {name: y, label: b, "+keys+"}").ListWarnings(); len(warnings) != expectedCount {
			t.Errorf("%s: warnings = %v, expected %d", keys, warnings, expectedCount)
		}
	}
}

func TestCompiled_WarnsOfClassWithoutLF(t *testing.T) {
	testutil.AssertErrorContains(t, errors.Join(requireCompiled(t, baseTask).ListUnvotedClassWarnings()...), ":1:", "`default_class: b`")
	for _, lines := range []string{"default_class: b", "  - {name: y, field: vote}"} {
		if warnings := requireCompiled(t, baseTask+lines).ListUnvotedClassWarnings(); warnings != nil {
			t.Errorf("%q: warnings = %v, expected none", lines, warnings)
		}
	}
}

func TestCompiled_RunExamplesLocatesFailures(t *testing.T) {
	compiled := requireCompiled(t, baseTask+`  - name: after
    label: b
    regex: y
    examples:
      match: [yes, {text: y}, no]
      skip:
        - x
        - why
        - {other: 1}`)
	exampleCount, failures := compiled.RunExamples(t.Context())
	if exampleCount != 6 || len(failures) != 3 {
		t.Fatalf("%d examples with failures %v, expected 6 with 3 failures", exampleCount, failures)
	}
	testutil.AssertErrorContains(t, failures[0], ":8:", `does not match "no"`)
	testutil.AssertErrorContains(t, failures[1], ":11:", `matches its skip example "why"`)
	testutil.AssertErrorContains(t, failures[2], ":12:", "cannot process")
	if actual, expected := compiled.GetLFLines(), map[string]int{"x": 3, "after": 4}; !maps.Equal(actual, expected) {
		t.Errorf("lines = %v, expected %v", actual, expected)
	}
}

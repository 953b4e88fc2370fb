package task

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestParse_LocatesSyntaxErrorFarFromBlockStart(t *testing.T) {
	var lines []string
	for i := range 20 {
		lines = append(lines, fmt.Sprintf("  - name: lf%d", i), "    label: a", "    keywords: [x,", "      y]")
	}
	for _, testCase := range []struct {
		lineIndex   int
		replacement string
	}{
		{41, "   label: a"}, {41, "  label: a"}, {41, "     label: a"}, {41, "\tlabel: a"}, {41, "    label: 'a' b"}, {41, "    label: a: b"},
		{60, " - name: y"}, {60, "- name: y"}, {61, `    label: "a`}, {63, "      y}"}, {79, "      y]]"},
	} {
		edited := slices.Clone(lines)
		edited[testCase.lineIndex] = testCase.replacement
		_, err := ParseTask("task.yaml", "classes: [a, b]\nlfs:\n"+strings.Join(edited, "\n"))
		testutil.AssertErrorContains(t, err, fmt.Sprintf("task.yaml:%d: invalid YAML", testCase.lineIndex+3))
	}
}

func TestParse_NamesNonASCIISpaceOnlyIfItCausesTheError(t *testing.T) {
	for text, expected := range map[string]string{
		"classes: [a, b]\nlfs:\n\u00a0\u00a0- {name: x, label: a, regex: x}": ":3: the task contains U+00A0",
		baseTask + "input:\n\u2003text: body":                                ":5: the task contains U+2003",
		baseTask + "input:\u202f{text: body}":                                ":4: the task contains U+202F",
		baseTask + "\u200bmodel: {}":                                         ":4: the task contains U+200B",
		"name: a\u00a0b\n" + baseTask + "moodel: {}":                         `did you mean "model"`,
	} {
		_, err := ParseTask("task.yaml", text)
		testutil.AssertErrorContains(t, err, expected)
	}
}

func TestParse_AcceptsQuestionMarkInPlainScalarOfFlowCollection(t *testing.T) {
	parsed, err := ParseTask("task.yaml", `classes: [a, b]
lfs:
  - {name: llm, prompt: Which team should handle this ticket?, max_rows: 10}
  - {name: phrases, label: a, similar_to: [Where is my order?, Why? How?]}
  - {name: plural, label: b, regex: refunds??}
  - {name: reply, label: b, keywords: [re:, -, ça va ?, '?', "a,?"]}
? model
: {? classes: majority}
`)
	testutil.RequireNoError(t, err)
	actual := slices.Concat([]string{parsed.LFs[0].Prompt}, parsed.LFs[1].SimilarTo, []string{parsed.LFs[2].Regex}, parsed.LFs[3].Keywords, []string{parsed.Model.Classes})
	expected := []string{"Which team should handle this ticket?", "Where is my order?", "Why? How?", "refunds??", "re:", "-", "ça va ?", "?", "a,?", "majority"}
	if !slices.Equal(actual, expected) {
		t.Errorf("the values are %q, expected %q", actual, expected)
	}
}

func TestParse_NamesTheSectionOfAMisplacedKey(t *testing.T) {
	for text, expected := range map[string]string{
		"thresholds: {a: 0.9}":       `:4: the task has no key "thresholds"; move it under ` + "`model`",
		"where: 'true'":              "move it under `input`",
		"model: {top_k: 1}":          "move it under `output`",
		"model: {multi_label: true}": "move it to the top level",
		"output: {topk: 1}":          `did you mean "top_k"`,
	} {
		_, err := ParseTask("task.yaml", baseTask+text)
		testutil.AssertErrorContains(t, err, expected)
	}
}

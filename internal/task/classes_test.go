package task

import (
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func TestTask_SerializationPreservesHierarchyAndLabelLists(t *testing.T) {
	blobs, err := requireCompiled(t, "classes: {z: [b, 1], a: [], y: [c]}\nmulti_label: true\nlfs: [{name: x, label: [z, a], keywords: x}]").SerializeTask()
	testutil.RequireNoError(t, err)
	stored, err := DeserializeTask(func(name string) (string, error) { return blobs[name], nil })
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "classes", stored.Classes, []string{"b", "1", "a", "c"})
	testutil.AssertEqual(t, "parents", stored.Parents, label.Parents{{Name: "z", End: 2}, {Name: "a", Start: 2, End: 3}, {Name: "y", Start: 3, End: 4}})
	testutil.AssertEqual(t, "labels", stored.LFs[0].Labels, []string{"z", "a"})
}

func TestTask_RejectsInvalidClassKeys(t *testing.T) {
	const lfs = "lfs: [{name: x, label: a, keywords: x}]\n"
	for text, expectedParts := range map[string][]string{
		"classes:\n  p: [a, b]\n  q:\n  - c\n  - a\n" + lfs:                                {":5:", `"a" is listed twice`},
		"classes:\n  p: [a, b]\n  b: [c, d]\n" + lfs:                                       {":3:", `parent "b" has the name`},
		"classes: {p: {q: [a, b]}}\n" + lfs:                                                {":1:", "must be a list"},
		"classes: {pay: [a, b]}\nlfs: [{name: x, label: pya, keywords: x}]":                {":2:", "pay"},
		"classes: [a, b]\nlfs: [{name: x, label: [a, b], keywords: x}]":                    {":2:", "multi_label: true"},
		"classes: [a, b]\nmulti_label: true\nlfs: [{name: x, label: [a, c], keywords: x}]": {":3:", `"c" in a list`},
		"classes: [a, b]\nmulti_label: true\nlfs: [{name: x, label: [a], field: x}]":       {":3:", "remove label"},
		"classes: [a, b]\nmulti_label: true\nclass_prior: {a: 0.5, b: 0.5}\n" + lfs:        {":3:", "multi_label does not support"},
		"entities: [a]\nmulti_label: true\n" + lfs:                                         {":2:", "requires classes"},
		"classes: [a, b]\nmodel:\n  thresholds:\n    c: 0.5\n" + lfs:                       {":4:", `key "c"`},
		"classes: [a, b]\nmodel: {thresholds: {a: 90}}\n" + lfs:                            {":2:", "from 0 to 1"},
		"classes: [a, b]\noutput: {top_k: 0}\n" + lfs:                                      {":2:", "output.top_k is 0"},
	} {
		_, err := compileText(text)
		testutil.AssertErrorContains(t, err, expectedParts...)
	}
}

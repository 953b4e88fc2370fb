package task

import (
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestTask_RejectsInvalidWhereAndMergeKey(t *testing.T) {
	for keys, expectedParts := range map[string][]string{
		"input:\n  where: op != 'd'":                             {":5:", "input.where: unknown name op", "fields.NAME"},
		"input: {where: 'len(text)'}":                            {":4:", "expected bool"},
		"input: {where: 'fields.label == nil'}":                  {":4:", "gold"},
		"output: {merge_into: a.b}":                              {":4:", "top-level key"},
		"output: {merge_into: weak, text: false}":                {":4:", "`text: false`", "output.fields"},
		"input: {text: after.body}\noutput: {merge_into: after}": {":5:", "input field"},
	} {
		_, err := compileText(baseTask + keys)
		testutil.AssertErrorContains(t, err, expectedParts...)
	}
}

func TestRunExamples_BypassesWhere(t *testing.T) {
	compiled := requireCompiled(t, baseTask+"  - {name: y, label: b, keywords: [y], examples: {match: [y], skip: [x]}}\ninput: {where: 'fields.op == \"c\"'}")
	_, failures := compiled.RunExamples(t.Context())
	testutil.AssertEqual(t, "failures", failures, nil)
}

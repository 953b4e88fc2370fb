package task

import (
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestParseTask_RejectsInvalidLayersAndRedaction(t *testing.T) {
	for text, expected := range map[string]string{
		"entities: {a: [A], b: []}":               `layer "b" requires a name and at least one entity`,
		"entities: {a: [A], b: [A]}":              `"A" is listed twice`,
		"entities: {a: [A], a: [B]}":              `layer "a" is listed twice`,
		"entities: [CARD]\noutput: {redact: CAD}": `"CAD", which is not among the entities`,
		"classes: [A, B]\noutput: {redact: [A]}":  "output.redact requires entities",
	} {
		_, err := ParseTask("task.yaml", text+"\nlfs: [{name: a, label: A, keywords: [a]}]")
		testutil.AssertErrorContains(t, err, "task.yaml:", expected)
	}
}

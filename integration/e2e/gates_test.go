package e2e

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestGates_SetExitCodeAfterReport(t *testing.T) {
	t.Chdir(t.TempDir())
	// The old model labels three of the four records correctly. The new one also labels the last.
	writeFile(t, "in.jsonl", `{"text":"refund","label":"billing"}
{"text":"a refund","label":"billing"}
{"text":"down","label":"outage"}
{"text":"charged","label":"billing"}`)
	const oldTask = modeltest.ClassTask + "model: {classes: majority}"
	runCommand(t, "fit", writeFile(t, "old.yaml", oldTask), "--input", "in.jsonl", "--out", "old.model")
	runCommand(t, "fit", writeFile(t, "new.yaml", strings.Replace(oldTask, "[refund]", "[refund, charged]", 1)), "--input", "in.jsonl", "--out", "new.model")

	const diff, eval = "diff old.model new.model --input in.jsonl --max-changed ", "eval --model old.model --input in.jsonl --min-score "
	for command, expected := range map[string]struct {
		code           int
		stdout, stderr string
	}{
		diff + "0.25":        {0, "1 changed", ""},
		diff + "0.24 --json": {1, `"changed": 1`, "1 of 4 records changed, a fraction of 0.25, expected at most 0.24"},
		diff + "0":           {1, "1 changed", "at most 0"},
		diff + "5":           {2, "", "a fraction from 0 to 1"},
		diff + "NaN":         {2, "", "a fraction from 0 to 1"},

		eval + "accuracy=0.75,coverage=0.5":            {0, "accuracy 75.0", ""},
		eval + "accuracy=0.8 --min-score coverage=0.5": {1, "accuracy 75.0", "accuracy is 0.75, expected at least 0.8"},
		eval + "accuracy=0.8 --html -":                 {1, "<html", "accuracy is 0.75"},
		eval + "f1=0.5":                                {2, "", "macro_f1, micro_f1"},
		eval + "accuracy":                              {2, "", "METRIC=VALUE"},
		eval + "accuracy=0.5 --compare all":            {2, "", "--compare"},
	} {
		stdout, stderr := runWithExitCode(t, expected.code, strings.Fields(command)...)
		testutil.AssertContains(t, stdout, expected.stdout)
		testutil.AssertContains(t, stderr, expected.stderr)
	}
}

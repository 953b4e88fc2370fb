package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestLabel_WritesNoTextIfTaskDisablesIt(t *testing.T) {
	for _, input := range []string{"", "input: {unit: sentence}\n"} {
		model := fitModel(t, smallTask+input+"output: {text: false, marginals: true}", smallRecords)
		const record = `{"text":"Zebra refund in New York"}`
		for _, flags := range [][]string{{"--explain"}, {"--output-format", "csv"}, {"--output-format", "tsv"}, {"--output-format", "parquet"}} {
			output := runCommand(t, record, append([]string{"label", "--model", model}, flags...)...).requireExitCode(t, 0).stdout
			if !strings.Contains(output, "PLACE") || strings.Contains(output, "Zebra") || strings.Contains(output, "York") {
				t.Errorf("output of %q is %q, expected a span without any text", flags, output)
			}
		}
		for _, format := range []string{"bio", "conll", "label-studio"} {
			runCommand(t, record, "label", "--model", model, "--output-format", format).requireExitCode(t, 2, format, "output.text")
		}
	}
}

func TestLabel_ReadsPlainTextForTaskWithTokens(t *testing.T) {
	model := fitModel(t, smallTask+"input: {tokens: words}", `{"words":["refund","in","Reno"]}`+"\n"+`{"words":["down"]}`)
	output := runCommand(t, "a  refund in Reno\n", "label", "--model", model, "--format", "text").requireExitCode(t, 0).stdout
	testutil.AssertContains(t, output, `"label":"billing"`, `{"start":13,"end":17,"text":"Reno"`)
}

func TestLabel_CoNLLExportPreservesSpansWithSpaces(t *testing.T) {
	const task = "entities: [Due Date]\ninput: {tokens: tokens}\nmodel: {spans: majority}\nlfs: [{name: day, label: Due Date, keywords: [next Friday]}]"
	const record = `{"tokens":["by","next Friday"]}`
	model := fitModel(t, task, record)
	output := runCommand(t, record, "label", "--model", model, "--output-format", "conll").requireExitCode(t, 0).stdout
	testutil.AssertEqual(t, "output", output, "by O\nnext B-Due_Date\nFriday I-Due_Date\n\n")
	report := runCommand(t, output, "eval", "--model", model, "--format", "conll", "--json").requireExitCode(t, 0).stdout
	testutil.AssertEqual(t, "span_f1", decodeJSON[jsonObject](t, report)["span_f1"], 1.0)
}

func TestCommands_WarnOnceOfOutputFieldThatNoRecordHas(t *testing.T) {
	directory := t.TempDir()
	task := testutil.WriteFile(t, directory, "task.yaml", smallTask+"output: {fields: [user.nmae, late, empty]}")
	model := filepath.Join(directory, "model")
	records := strings.Repeat(smallRecords+`{"text":"a","user":{"name":"b"},"empty":null}`+"\n", 200) + `{"text":"a","late":1}`
	for _, args := range [][]string{{"fit", task, "--out", model}, {"label", "--model", model}} {
		stderr := runCommand(t, records, args...).requireExitCode(t, 0, `no record has the field \"user.nmae\"`, `did you mean \"user.name\"?`).stderr
		testutil.AssertEqual(t, "warning count of "+args[0], strings.Count(stderr, "output.fields"), 1)
	}
}

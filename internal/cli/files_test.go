package cli_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weakstream/weakstream/internal/testutil"
)

func compressText(t *testing.T, text string, compressor func(io.Writer) io.WriteCloser) string {
	var compressed bytes.Buffer
	w := compressor(&compressed)
	_, err := io.WriteString(w, text)
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, w.Close())
	return compressed.String()
}

func compressGzip(t *testing.T, text string) string {
	return compressText(t, text, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func encodeUTF16(t *testing.T, text string) string {
	encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	testutil.RequireNoError(t, err)
	return encoded
}

const multilineRecords = `{"id":"007","text":"late, again\nso \"refund\"","stars":5}
{"id":"b","text":"café in Reno; 5\" nails","stars":1}
`

func TestFiles_ReadsEncodedGazetteersAndBothIOBSchemes(t *testing.T) {
	directory := t.TempDir()
	testutil.WriteFile(t, directory, "marked.txt", "\ufeffReno\r\n\r\n  St. John's \r\n")
	testutil.WriteFile(t, directory, "wide.txt.gz", compressGzip(t, encodeUTF16(t, "Zürich")))
	task := testutil.WriteFile(t, directory, "task.yaml", encodeUTF16(t, "input: {tokens: tokens}\nentities: [PLACE]\nlfs: [{name: places, label: PLACE, gazetteer: [marked.txt, wide.txt.gz]}]"))
	const iob1 = "-DOCSTART- -X- O\n\nReno NNP I-PLACE\nto TO O\nSt. NNP I-PLACE\nJohn NNP I-PLACE\n's POS I-PLACE\n\nZürich NNP I-PLACE\n"
	for _, content := range []string{iob1, strings.NewReplacer("Reno NNP I", "Reno NNP B", "St. NNP I", "St. NNP B", " ", "\t").Replace(iob1)} {
		input := testutil.WriteFile(t, directory, "gold.conll", content)
		runCommand(t, "", "fit", task, "--input", input, "--out", task+".model").requireExitCode(t, 0)
		report := decodeJSON[jsonObject](t, runCommand(t, "", "eval", "--model", task+".model", "--input", input, "--json").requireExitCode(t, 0).stdout)
		if report["span_f1"] != 1.0 || report["entities"].([]any)[0].(jsonObject)["support"] != 3.0 {
			t.Errorf("report is %v, expected span F1 1 and support 3", report)
		}
	}
}

func TestExports_RoundTripThroughLabelAndEval(t *testing.T) {
	model, directory := fitModel(t, smallTask, smallRecords), t.TempDir()
	records := multilineRecords + `{"id":"=1","text":"=HYPERLINK(\"x\") refund"}` + "\n" + `{"id":"-2","text":"'@🎉 down in New York"}`
	expected := runCommand(t, records, "label", "--model", model).requireExitCode(t, 0).stdout
	for _, testCase := range [][2]string{{"out.jsonl.gz"}, {"out.jsonl.zst"}, {"out.csv"}, {"out.tsv.gz"}, {"out.parquet"}, {"out.jsonl", "bio"}} {
		path := filepath.Join(directory, testCase[0])
		runCommand(t, records, "label", "--model", model, "--output", path, "--output-format", testCase[1]).requireExitCode(t, 0)
		if actual := runCommand(t, "", "label", "--model", model, "--input", path).requireExitCode(t, 0).stdout; actual != expected {
			t.Errorf("%s was read back as\n%s", testCase, actual)
		}
		if f1 := decodeJSON[jsonObject](t, runCommand(t, "", "eval", "--model", model, "--input", path, "--json").requireExitCode(t, 0).stdout)["span_f1"]; f1 != 1.0 {
			t.Errorf("%s: span F1 of the export is %v, expected 1", testCase, f1)
		}
	}
	rows, err := csv.NewReader(strings.NewReader(readFile(t, filepath.Join(directory, "out.csv")))).ReadAll()
	testutil.RequireNoError(t, err)
	if actual := fmt.Sprint(rows[0], rows[3][:7]); actual != `[id text label confidence status prob_billing prob_outage votes spans model] ['=1 '=HYPERLINK("x") refund billing 0.75 labeled 0.75 0.25]` {
		t.Errorf("CSV rows are %s, expected the header and cells with escaped formulas", actual)
	}
	if slices.ContainsFunc(slices.Concat(rows...), func(cell string) bool { return strings.IndexAny(cell, "=+-@") == 0 }) {
		t.Errorf("a cell is a formula: %q", rows)
	}
}

func TestFiles_EncodingAndLineEndingsDoNotChangeLabels(t *testing.T) {
	t.Parallel()
	const exampleDirectory = "../../examples/support"
	// labels transforms each of the example's files, fits on them, and labels the test records.
	labelTransformedFiles := func(transformText func(string) string) string {
		directory := t.TempDir()
		writeTransformedFile := func(name string) string {
			text := readFile(t, filepath.Join(exampleDirectory, name))
			if name == "task.yaml" {
				text += "model: {encoder: none, classes: naive-bayes, spans: majority}\n"
			}
			return testutil.WriteFile(t, directory, name, transformText(text))
		}
		writeTransformedFile("products.txt")
		model := filepath.Join(directory, "model")
		runCommand(t, "", "fit", writeTransformedFile("task.yaml"), "--input", writeTransformedFile("tickets.jsonl"), "--out", model).requireExitCode(t, 0)
		return runCommand(t, "", "label", "--model", model, "--input", writeTransformedFile("test.jsonl")).requireExitCode(t, 0).stdout
	}
	expected := labelTransformedFiles(func(text string) string { return text })
	for name, transformText := range map[string]func(string) string{
		"BOM, CRLF and blank rows":   func(text string) string { return "\ufeff\r\n" + strings.ReplaceAll(text, "\n", " \r\n\r\n") },
		"UTF-16":                     func(text string) string { return encodeUTF16(t, strings.ReplaceAll(text, "\n", "\r\n")) },
		"CR and no last line ending": func(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\r") },
	} {
		if actual := labelTransformedFiles(transformText); actual != expected || strings.Count(actual, "\n") != 400 {
			t.Errorf("%s: the labels or the model's id differ from the clean files'", name)
		}
	}
}

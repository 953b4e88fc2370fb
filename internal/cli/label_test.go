package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestLabel_WritesDocumentedOutput(t *testing.T) {
	model := fitModel(t, smallTask+"output: {fields: [user.id, absent]}", smallRecords)
	actual := runCommand(t, `{"id":1790000000000000001,"text":"A \"refund\" for Reno \ud83d\u2028","user":{"id":1790000000000000003}}
{"text":"refund, it is down"}

{"id":"x","text":""}`, "label", "--model", model).requireExitCode(t, 0).stdout
	expected := fmt.Sprintf(`{"id":"1790000000000000001","text":"A \"refund\" for Reno �\u2028","label":"billing","confidence":0.75,"status":"labeled","probs":{"billing":0.75,"outage":0.25},"votes":{"refund":"billing"},"spans":[{"start":15,"end":19,"text":"Reno","label":"PLACE","confidence":1,"votes":["places"]}],"fields":{"user.id":1790000000000000003,"absent":null},"model":"%[1]s"}
{"id":"2","text":"refund, it is down","label":null,"confidence":0.5,"status":"tie","probs":{"billing":0.5,"outage":0.5},"votes":{"down":"outage","refund":"billing"},"spans":[],"fields":{"user.id":null,"absent":null},"model":"%[1]s"}
{"id":"x","text":"","label":null,"confidence":0.5,"status":"no_votes","probs":{"billing":0.5,"outage":0.5},"votes":{},"spans":[],"fields":{"user.id":null,"absent":null},"model":"%[1]s"}
`, readModelID(t, model, smallRecords))
	if actual != expected {
		t.Errorf("output is\n%sexpected\n%s", actual, expected)
	}
}

func TestLabel_ReportsOffsetsInEachUnit(t *testing.T) {
	for _, testCase := range []struct{ unit, text, expected string }{
		{"chars", "İzmir İİ to Bay Ridge", "12-21 "},
		{"bytes", "İzmir İİ to Bay Ridge", "15-24 "},
		{"chars", "👩\u200d🚒🎉 in Reno", "8-12 "},
		{"utf16", "👩\u200d🚒🎉 in Reno", "11-15 "},
		{"bytes", "👩\u200d🚒🎉 in Reno", "19-23 "},
		{"chars", "to New\u00a0York or New \r\nYork", "3-11 15-25 "},
		{"chars", "明日東京2泊", "2-4 "},
	} {
		model, actual := fitModel(t, smallTask+"output: {offsets: "+testCase.unit+"}", smallRecords), ""
		text, _ := json.Marshal(testCase.text)
		var spans []string
		for _, span := range runCommand(t, `{"text":`+string(text)+"}", "label", "--model", model).requireExitCode(t, 0).parseLines(t)[0]["spans"].([]any) {
			actual += fmt.Sprint(span.(jsonObject)["start"], "-", span.(jsonObject)["end"], " ")
		}
		if actual != testCase.expected {
			t.Errorf("%q in %s: spans are %s, expected %s", testCase.text, testCase.unit, actual, testCase.expected)
		}
		// Gold spans are read in the same unit.
		for span := range strings.FieldsSeq(testCase.expected) {
			spans = append(spans, `{"label":"PLACE","start":`+strings.Replace(span, "-", `,"end":`, 1)+"}")
		}
		gold := fmt.Sprintf(`{"text":%s,"spans":[%s]}`, text, strings.Join(spans, ","))
		if f1 := decodeJSON[jsonObject](t, runCommand(t, gold, "eval", "--model", model, "--json").requireExitCode(t, 0).stdout)["span_f1"]; f1 != 1.0 {
			t.Errorf("%q in %s: span F1 against the predicted spans is %v, expected 1", testCase.text, testCase.unit, f1)
		}
	}
}

func TestLabel_SentencesAndLowConfidence(t *testing.T) {
	model := fitModel(t, smallTask+"input: {unit: sentence, text: [title, body]}\nmodel: {classes: naive-bayes, min_confidence: 0.9}\noutput: {text: false, marginals: true}",
		`{"title":"Refund it.","body":"It is down."}`)
	actual := runCommand(t, `{"title":"é refund.","body":"Hi Reno"}`, "label", "--model", model).requireExitCode(t, 0).parseLines(t)[0]
	expected := decodeJSON[jsonObject](t, `{"sentences":[
		{"start":0,"end":9,"label":null,"confidence":0.7,"status":"low_confidence","probs":{"billing":0.7,"outage":0.3},"votes":{"refund":"billing"}},
		{"start":10,"end":17,"label":null,"confidence":0.5,"status":"no_votes","probs":{"billing":0.5,"outage":0.5},"votes":{}}],
		"token":{"start":13,"end":17,"probs":{"O":0,"PLACE":1}}}`)
	if _, hasLabel := actual["label"]; hasLabel || actual["text"] != nil || !reflect.DeepEqual(actual["sentences"], expected["sentences"]) || !reflect.DeepEqual(actual["tokens"].([]any)[4], expected["token"]) {
		t.Errorf("result is %v, expected sentences and tokens without label or text", actual)
	}
}

func TestLabel_ContinuesAfterFaultyRecords(t *testing.T) {
	model, rejects := fitModel(t, smallTask, smallRecords), filepath.Join(t.TempDir(), "rejects.jsonl")
	invalidRecords := [][2]string{
		{`{"data":"slow refund"}`, `no field "text"; it has "data"; set the task's input.text`},
		{`{"text":"secret`, "not valid JSON at byte 15"},
		{`secret`, "--format"},
		{`["secret"]`, "a list, not a JSON object"},
		{`{"text":5}`, "is a number, expected a string"},
		{"{\"text\":\"secret caf\xe9\"}", "not UTF-8"},
		{`{"text":"secret","score": NaN}`, "NaN or Infinity at byte 27"},
		{`{"text":"secret","score":-Infinity}`, "NaN or Infinity"},
		{`{"text":` + strings.Repeat("[", 5000), "nesting limit of 256"},
		{`{"text":"` + strings.Repeat("secret ", 200_000) + `"}`, "--max-record-bytes"},
	}
	input := `{"text":"a` + strings.Repeat("!", 32000) + `"}` + "\n"
	for _, record := range invalidRecords {
		input += record[0] + "\n"
	}
	result := runCommand(t, input+smallRecords, "label", "--model", model, "--rejects", rejects).requireExitCode(t, 3, "line 2", "line 11")
	if actual := len(result.parseLines(t)); actual != 3 || strings.Contains(result.stderr, "secret") {
		t.Errorf("%d labels, expected 3, and the log must not have the records' text:\n%s", actual, result.stderr)
	}
	for i, reject := range (commandResult{stdout: readFile(t, rejects)}).parseLines(t) {
		testutil.AssertContains(t, reject["error"].(string), invalidRecords[i][1])
		if reject["line"] != float64(i+2) || i < 5 && reject["record"] != invalidRecords[i][0] {
			t.Errorf("reject %d is %v, expected the line number and text of its input record", i, reject)
		}
	}
	runCommand(t, strings.Repeat(invalidRecords[0][0]+"\n", 1500), "label", "--model", model).requireExitCode(t, 1, "1000 consecutive faults", "input.text")
}

func TestLabel_WritesOutputAtomically(t *testing.T) {
	model, directory := fitModel(t, smallTask, smallRecords), t.TempDir()
	input, output := testutil.WriteFile(t, directory, "in.jsonl", smallRecords), testutil.WriteFile(t, directory, "out.jsonl", "old")
	testutil.RequireNoError(t, os.Symlink(input, filepath.Join(directory, "link")))
	for _, path := range []string{input, filepath.Join(directory, "link"), model} {
		runCommand(t, "", "label", "--model", model, "--input", input, "--output", path).requireExitCode(t, 2, "would replace")
	}
	runCommand(t, smallRecords+strings.Repeat("x\n", 1000), "label", "--model", model, "--output", output).requireExitCode(t, 1)
	if left, _ := os.ReadDir(directory); readFile(t, output) != "old" || readFile(t, input) != smallRecords || len(left) != 3 {
		t.Errorf("a failed run changed the directory: %v", left)
	}
}

// A benchmark in package tokenize measures the running time of this input.
func TestLabel_HandlesLongPunctuationSequence(t *testing.T) {
	t.Parallel()
	model := fitModel(t, extendExampleTask(t, "model: {triage: false}"), readFile(t, exampleTestPath))
	actual := runCommand(t, `{"body":"a`+strings.Repeat("!", 32000)+`"}`, "label", "--model", model).requireExitCode(t, 0).parseLines(t)[0]
	if actual["status"] != "labeled" || actual["truncated"] != true || len(actual["text"].(string)) != 32001 {
		t.Errorf("status is %v and truncated is %v, expected labeled and true", actual["status"], actual["truncated"])
	}
}

func TestReports_EscapeC1ControlCharacters(t *testing.T) {
	model := fitModel(t, smallTask, smallRecords)
	for _, args := range [][]string{{"label", "--explain"}, {"explain", "--json"}} {
		output := runCommand(t, `{"id":"\u009b","text":"refund \u009b2J\u007f"}`, append(args, "--model", model, "--input", "-")...).requireExitCode(t, 0).stdout
		if strings.ContainsAny(output, "\u009b\u007f") || !strings.Contains(output, `\u009b2J`) {
			t.Errorf("output of %v is %+q, expected escaped control characters", args, output)
		}
	}
}

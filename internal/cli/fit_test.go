package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/embedtest"
)

func TestModels_EveryFamilyLabelsIdenticallyAtAnyWorkerCount(t *testing.T) {
	t.Parallel()
	// Chance accuracy is 0.25, and the LFs cover under half of the tickets. Each family's package tests its exact values.
	for _, testCase := range []struct {
		model               string
		accuracy, spanScore float64
	}{
		{"classes: fused, spans: fused", 0.8, 0.85},
		{"classes: majority, spans: majority", 0.35, 0.8},
		{"classes: naive-bayes, spans: naive-bayes", 0.35, 0.8},
		{"classes: majority-mlp, spans: naive-bayes-class", 0.7, 0.8},
		{"classes: naive-bayes-mlp", 0.7, 0.85},
		{"classes: weanf-s, spans: hmm", 0.8, 0.8},
		{"classes: weanf-i", 0.8, 0.85},
		{"classes: weanf-n, predict: union, lf_prior: coverage", 0.7, 0.85},
		{"classes: weanf-m, predict: simplex, min_cooccurrence: 5", 0.8, 0.85},
		{"classes: weanf-n, flow: paper, depth: 2, hidden: 32, steps: 100, learning_rate: 0.001", 0.6, 0.85},
		{"encoder: none", 0.6, 0.85},
	} {
		t.Run(testCase.model, func(t *testing.T) {
			t.Parallel()
			model := fitModel(t, extendExampleTask(t, "model: {"+testCase.model+"}"), readFile(t, exampleTicketsPath))
			report := decodeJSON[jsonObject](t, runCommand(t, "", "eval", "--model", model, "--input", exampleTestPath, "--json").requireExitCode(t, 0).stdout)
			if report["accuracy"].(float64) < testCase.accuracy || report["span_f1"].(float64) < testCase.spanScore {
				t.Errorf("accuracy %v and span F1 %v, expected %v and %v", report["accuracy"], report["span_f1"], testCase.accuracy, testCase.spanScore)
			}
			subset := strings.Join(strings.SplitAfter(readFile(t, exampleTestPath), "\n")[:60], "")
			if runCommand(t, subset, "label", "--model", model, "--workers", "1").requireExitCode(t, 0) != runCommand(t, subset, "label", "--model", model, "--workers", "8") {
				t.Error("the outputs with 1 worker and with 8 workers differ")
			}
		})
	}
}

func TestEncoder_IsIdentifiedByContentHash(t *testing.T) {
	tokenizerPath := embedtest.ResolveDefaultFile(t, download.TokenizerFile)
	directory := t.TempDir()
	testutil.RequireNoError(t, os.Symlink(embedtest.ResolveDefaultFile(t, download.FloatGraphFile), directory+"/model.onnx"))
	testutil.WriteFile(t, directory, "tokenizer.json", readFile(t, tokenizerPath))
	const record = `{"body":"refund"}`
	fromHub := fitModel(t, extendExampleTask(t, ""), readFile(t, exampleTestPath))
	fromDirectory := fitModel(t, extendExampleTask(t, "model: {encoder: "+directory+"}"), readFile(t, exampleTestPath))
	if readModelID(t, fromHub, record) != readModelID(t, fromDirectory, record) {
		t.Error("the encoder's location changed the model id")
	}
	testutil.WriteFile(t, directory, "tokenizer.json", readFile(t, tokenizerPath)+"\n")
	runCommand(t, record, "label", "--model", fromDirectory).requireExitCode(t, 1, "differs", "--encoder")
	runCommand(t, record, "label", "--model", fromDirectory, "--encoder", download.DefaultEncoder).requireExitCode(t, 0)
	runCommand(t, record, "label", "--model", fromHub, "--encoder-backend", "onnx").requireExitCode(t, 2, "--encoder-backend", "onnxruntime")

	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "HF_HOME", "HF_HUB_CACHE"} {
		t.Setenv(name, t.TempDir())
	}
	runCommand(t, "", "serve", "--model", fromHub, "--listen", "127.0.0.1:0").requireExitCode(t, 1, "weakstream setup")
}

func TestFit_AppliesSampleGoldAndRejectsFlags(t *testing.T) {
	directory := t.TempDir()
	task := testutil.WriteFile(t, directory, "task.yaml", smallTask+"model: {encoder: none}")
	gold := testutil.WriteFile(t, directory, "gold.jsonl", `{"text":"refund","truth":"billing"}`)
	rejects := filepath.Join(directory, "rejects.jsonl")
	result := runCommand(t, strings.Repeat(smallRecords, 50)+"oops\n", "fit", task, "--out", task+".model",
		"--max-rows", "40", "--gold", gold, "--gold-field", "truth", "--rejects", rejects).requireExitCode(t, 3)
	testutil.AssertContains(t, result.stdout, "40 records, sampled from 100 (1 more could not be read), and 1 with gold labels")
	testutil.AssertContains(t, readFile(t, rejects), `"line":101`)
	runCommand(t, "", "fit", task, "--out", task+".model").requireExitCode(t, 1, "no valid record", "--input")
	runCommand(t, `{"text":"hello"}`, "fit", task, "--out", task+".model").requireExitCode(t, 2, `no LF votes for class "billing"`)
}

func TestCheck_ReportsTaskErrorOnOneLineWithExitCode2(t *testing.T) {
	task := testutil.WriteFile(t, t.TempDir(), "task.yaml", "classes: [a, b]\nlfs:\n  - {name: y, label: b, keyword: [y]}")
	if stderr := runCommand(t, "", "check", task).requireExitCode(t, 2, ":3:", `did you mean "keywords"`).stderr; strings.Count(stderr, "\n") != 1 {
		t.Errorf("expected one line on standard error, which is:\n%s", stderr)
	}
}

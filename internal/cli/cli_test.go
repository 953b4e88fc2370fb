package cli_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/cli"
	"github.com/weakstream/weakstream/internal/testutil"
)

// The example's files. Its test.jsonl has the generator's ground-truth labels.
const (
	exampleTaskPath    = "../../examples/support/task.yaml"
	exampleTicketsPath = "../../examples/support/tickets.jsonl"
	exampleTestPath    = "../../examples/support/test.jsonl"
)

type commandResult struct {
	stdout, stderr string
	exitCode       int
}

func runCommand(t testing.TB, stdin string, args ...string) commandResult {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := cli.RunCommand(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return commandResult{stdout.String(), stderr.String(), code}
}

// requireExitCode checks the exit code, and that standard error contains all parts.
func (result commandResult) requireExitCode(t testing.TB, code int, parts ...string) commandResult {
	t.Helper()
	if result.exitCode != code {
		t.Fatalf("exit status %d, expected %d\n%s%s", result.exitCode, code, result.stdout, result.stderr)
	}
	testutil.AssertContains(t, result.stderr, parts...)
	return result
}

type jsonObject = map[string]any

func decodeJSON[T any](t testing.TB, text string) (value T) {
	t.Helper()
	testutil.RequireNoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func (result commandResult) parseLines(t testing.TB) (objects []jsonObject) {
	t.Helper()
	for line := range strings.Lines(result.stdout) {
		objects = append(objects, decodeJSON[jsonObject](t, line))
	}
	return objects
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	testutil.RequireNoError(t, err)
	return string(data)
}

// fitModel fits the task whose YAML is given on records, and returns the model's path.
func fitModel(t testing.TB, task, records string) string {
	t.Helper()
	directory := t.TempDir()
	model := filepath.Join(directory, "model")
	runCommand(t, records, "fit", testutil.WriteFile(t, directory, "task.yaml", task), "--out", model).requireExitCode(t, 0)
	return model
}

// extendExampleTask returns the text of the example task with lines appended.
func extendExampleTask(t testing.TB, lines string) string {
	products, err := filepath.Abs("../../examples/support/products.txt")
	testutil.RequireNoError(t, err)
	task, _, _ := strings.Cut(readFile(t, exampleTaskPath), "\noutput:")
	return strings.ReplaceAll(task, "products.txt", products) + "\n" + lines
}

func readModelID(t testing.TB, model, record string) any {
	return runCommand(t, record, "label", "--model", model).requireExitCode(t, 0).parseLines(t)[0]["model"]
}

const (
	smallTask = `
classes: [billing, outage]
entities: [PLACE]
lfs:
  - {name: refund, label: billing, keywords: [refund]}
  - {name: down, label: outage, regex: '\bdown\b'}
  - {name: places, label: PLACE, keywords: [Reno, bay ridge, New York, 東京]}
`
	smallRecords = `{"text":"refund in Reno"}` + "\n" + `{"text":"it is down"}` + "\n"
)

func TestDemo_RendersLabelsAndRate(t *testing.T) {
	t.Parallel()
	testutil.AssertContains(t, runCommand(t, "", "demo").requireExitCode(t, 0).stdout, "weanf-s", "hmm", " PRODUCT]", " PERSON]", "Streamed 400 tickets", "a second")
}

func TestInit_PrintedCommandsSucceed(t *testing.T) {
	t.Chdir(t.TempDir())
	instructions := runCommand(t, "", "init", "mine").requireExitCode(t, 0).stdout
	runCommand(t, "", "init", "mine").requireExitCode(t, 1, "already exists")
	t.Chdir("mine")
	var last commandResult
	for line := range strings.Lines(instructions) {
		if command, ok := strings.CutPrefix(line, "  weakstream "); ok {
			last = runCommand(t, "", strings.Fields(command)...).requireExitCode(t, 0)
		}
	}
	if actual := len(last.parseLines(t)); actual != 400 {
		t.Errorf("the last command wrote %d labels, expected 400", actual)
	}
}

func TestSettings_FlagOverridesEnvironmentOverridesConfigFile(t *testing.T) {
	directory := t.TempDir()
	model := fitModel(t, smallTask, smallRecords)
	config := testutil.WriteFile(t, directory, "config.yaml", "model: from-file\ngroup: for-another-command\n")
	runCommand(t, "", "label", "--config", config).requireExitCode(t, 1, "from-file")
	t.Setenv("WEAKSTREAM_MODEL", "from-environment")
	runCommand(t, "", "label", "--config", config).requireExitCode(t, 1, "from-environment")
	runCommand(t, "", "label", "--config", config, "--model", model).requireExitCode(t, 0)
	runCommand(t, "", "label", "--config", testutil.WriteFile(t, directory, "typo.yaml", "\nworkrs: 2")).requireExitCode(t, 2, "typo.yaml:2", `"workers"`)
	for _, args := range [][]string{{"lable"}, {"fit"}, {"label", "--workers", "0"}, {"label", "--format", "xls"}, {"run"}, {"replay", "--brokers", "a:1", "--topic", "t"}} {
		runCommand(t, "", args...).requireExitCode(t, 2, "--help")
	}
}

// addDefaultFlags returns flags with each pair of name and value in defaults whose name is absent.
func addDefaultFlags(flags []string, defaults ...string) []string {
	for pair := range slices.Chunk(defaults, 2) {
		if !slices.Contains(flags, pair[0]) {
			flags = slices.Concat(pair, flags)
		}
	}
	return flags
}

func TestFlags_RejectConflictingValuesOfSingleValuedFlag(t *testing.T) {
	model := fitModel(t, smallTask, smallRecords)
	input := testutil.WriteFile(t, t.TempDir(), "in.jsonl", smallRecords)
	runCommand(t, "", "label", "-m", "other.model", "--model", model).requireExitCode(t, 2, "--model is given more than once")
	runCommand(t, "", "label", "-m", model, "--workers", "1", "--workers=2").requireExitCode(t, 2, "--workers is given more than once")
	runCommand(t, "", "--log-level", "warn", "label", "-m", model, "--log-level", "info").requireExitCode(t, 2, "--log-level is given more than once")
	config := testutil.WriteFile(t, t.TempDir(), "config.yaml", "output: [a.jsonl, b.jsonl]")
	runCommand(t, "", "label", "-m", model, "--config", config).requireExitCode(t, 2, "--output is given more than once")
	results := runCommand(t, "", "label", "-m", model, "-m", model, "-i", input, "-i", input).requireExitCode(t, 0).parseLines(t)
	testutil.AssertEqual(t, "result count of a repeated --input", len(results), 4)
}

func TestFlags_AcceptSizesOver32BitsAndRejectOverflow(t *testing.T) {
	model := fitModel(t, smallTask, smallRecords)
	for _, size := range []string{"4294967296", "4GiB", "8192 MiB"} {
		result := runCommand(t, smallRecords, "label", "-m", model, "--max-inflight-bytes", size, "--max-record-bytes", size).requireExitCode(t, 0)
		testutil.AssertEqual(t, "result count at "+size, len(result.parseLines(t)), 2)
	}
	for _, size := range []string{"0", "-1", "9223372036854775807", "17179869184GiB", "1.5GiB", "4GB"} {
		runCommand(t, "", "label", "-m", model, "--max-inflight-bytes", size).requireExitCode(t, 2, "--max-inflight-bytes")
	}
}

package e2e

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/examples"
	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/cli"
	"github.com/weakstream/weakstream/internal/connector/kafka/embedded"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

// runWithExitCode runs a command in process, checks its exit code, and returns its output.
func runWithExitCode(t *testing.T, expectedCode int, args ...string) (stdout, stderr string) {
	t.Helper()
	var stdoutBuffer, stderrBuffer bytes.Buffer
	if actualCode := cli.RunCommand(t.Context(), args, strings.NewReader(""), &stdoutBuffer, &stderrBuffer); actualCode != expectedCode {
		t.Fatalf("%q exited with code %d, expected %d\n%s%s", args, actualCode, expectedCode, &stdoutBuffer, &stderrBuffer)
	}
	return stdoutBuffer.String(), stderrBuffer.String()
}

func runCommand(t *testing.T, args ...string) string {
	t.Helper()
	stdout, _ := runWithExitCode(t, 0, args...)
	return stdout
}

func assertStderrContains(t *testing.T, expectedCode int, expectedMessage string, args ...string) {
	t.Helper()
	_, stderr := runWithExitCode(t, expectedCode, args...)
	testutil.AssertContains(t, stderr, expectedMessage)
}

// runJSONCommand runs a command with --json, and decodes its report.
func runJSONCommand[T any](t *testing.T, args ...string) T {
	t.Helper()
	return authoringtest.DecodeJSON[T](t, runCommand(t, append(args, "--json")...))
}

// writeFile writes a file in the working directory, and returns its path.
func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	return testutil.WriteFile(t, ".", name, content)
}

// chdirToExample changes the working directory to a copy of the support example.
func chdirToExample(t *testing.T) {
	t.Chdir(t.TempDir())
	testutil.RequireNoError(t, os.CopyFS(".", examples.GetSupportFiles()))
}

// writeLightweightTask replaces task.yaml with the example's task without the encoder, and with a capitalization
// test in place of each POS tag. Loading the tagger and the encoder requires about 0.5 CPU-seconds per command.
func writeLightweightTask(t *testing.T) {
	const isCapitalized = `regex: '^(?-i:[A-Z])'`
	text := strings.NewReplacer("tag: NNP", isCapitalized, "tag: [NNP, NNPS]", isCapitalized).Replace(authoringtest.ReadExampleFile(t, "task.yaml"))
	writeFile(t, "task.yaml", text+authoringtest.NoEncoder)
}

// truncateExampleInputs shortens the example's input files, which reduces the duration of each fit.
func truncateExampleInputs(t *testing.T, lineCount int) {
	for _, name := range []string{"tickets.jsonl", "test.jsonl"} {
		writeFile(t, name, authoringtest.TruncateLines(testutil.ReadFile(t, name), lineCount))
	}
}

// startCommand runs a command until the test ends, and then requires exit code 0. It returns the command's standard output.
func startCommand(t *testing.T, args ...string) *bufio.Reader {
	stdoutReader, stdoutWriter := io.Pipe()
	var waitGroup sync.WaitGroup
	waitGroup.Go(func() {
		defer stdoutWriter.Close()
		var stderr bytes.Buffer
		if code := cli.RunCommand(t.Context(), args, strings.NewReader(""), stdoutWriter, &stderr); code != 0 {
			t.Errorf("%q exited with code %d, expected 0\n%s", args, code, &stderr)
		}
	})
	t.Cleanup(waitGroup.Wait)
	return bufio.NewReader(stdoutReader)
}

// startStudio starts the studio on a free port, and returns the page's URL.
func startStudio(t *testing.T, args ...string) string {
	line, err := startCommand(t, append(args, "--listen", "127.0.0.1:0")...).ReadString('\n')
	testutil.RequireNoError(t, err)
	return regexp.MustCompile(`http://\S+`).FindString(line)
}

// sendPost posts a body with the content type of `curl -d`, requires status 200, and returns the response body.
func sendPost(t *testing.T, url, body string) string {
	t.Helper()
	response, err := http.Post(url, "application/x-www-form-urlencoded", strings.NewReader(body))
	testutil.RequireNoError(t, err)
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	testutil.RequireNoError(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s returned status %d, expected 200: %s", url, response.StatusCode, responseBody)
	}
	return string(responseBody)
}

// startBroker starts an embedded broker with these topics, and returns its addresses.
func startBroker(t *testing.T, topics ...string) []string {
	broker, err := embedded.StartCluster(1, topics)
	testutil.RequireNoError(t, err)
	t.Cleanup(broker.Close)
	return broker.ListenAddrs()
}

func produceLines(cluster *kafkatest.Cluster, topic, lines string) {
	var records []*kgo.Record
	for line := range strings.Lines(lines) {
		records = append(records, &kgo.Record{Topic: topic, Value: []byte(line)})
	}
	cluster.ProduceRecords(records...)
}

package e2e

import (
	"context"
	"net"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/authoring/authoringtest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

// Every command's help must have examples, and each must succeed in the directory that init creates.
// Only check, fit and eval use the tagger and the encoder here. The other commands use the lightweight task.
func TestHelp_AllExamplesSucceed(t *testing.T) {
	chdirToExample(t)
	writeLightweightTask(t)
	truncateExampleInputs(t, 200)
	brokers := startBroker(t, "tickets", "labels", "rejects")
	cluster := kafkatest.ConnectCluster(t, brokers)
	produceLines(cluster, "tickets", testutil.ReadFile(t, "tickets.jsonl"))
	writeFile(t, "tickets.csv", "ticket,body\nT-1,I was charged twice\n")
	runCommand(t, "fit", "task.yaml", "--input", "tickets.jsonl", "--out", "deployed.model")

	_, commandList, _ := strings.Cut(runCommand(t, "--help"), "Available Commands:")
	matches := regexp.MustCompile(`(?m)^  ([a-z]+) `).FindAllStringSubmatch(commandList, -1)
	testutil.AssertEqual(t, "command count", len(matches), 18)
	for _, match := range matches {
		command := match[1]
		if command == "help" {
			continue
		}
		t.Run(command, func(t *testing.T) {
			switch command {
			case "check", "fit":
				writeFile(t, "task.yaml", authoringtest.ReadExampleFile(t, "task.yaml"))
			case "eval": // it compares model families that require the encoder
				writeFile(t, "task.yaml", authoringtest.ReadExampleFile(t, "task.yaml")+"model: {steps: 5}\n")
			default:
				writeLightweightTask(t)
			}
			writeFile(t, "support.model", testutil.ReadFile(t, "deployed.model")) // the examples of fit overwrite it
			_, examples, _ := strings.Cut(runCommand(t, command, "--help"), "Examples:\n")
			examples, _, _ = strings.Cut(examples, "\n\n")
			testutil.AssertContains(t, examples, "weakstream "+command)
			address := findFreeAddress(t)
			for example := range strings.Lines(strings.NewReplacer("\\\n", "", "localhost:9092", brokers[0], "localhost:8080", address).Replace(examples)) {
				args := strings.Fields(example)[1:]
				switch args[0] {
				case "demo": // it is slow, and package cli tests the same command line
					testutil.AssertEqual(t, "argument count", len(args), 1)
				case "run":
					startCommand(t, args...)
					cluster.WaitUntil("zero consumer lag", func() bool { return cluster.GetLag("labeler", "tickets") == 0 })
				case "serve":
					startCommand(t, append(args, "--listen", address)...)
					cluster.WaitUntil("server readiness", func() bool { return isReady(t.Context(), address) })
				case "studio":
					testutil.AssertContains(t, sendPost(t, startStudio(t, args...)+"api/open", "{}"), "name: support")
				case address + "/v1/label":
					testutil.AssertContains(t, emulateCurl(t, example), `"label":"billing"`)
				default:
					runShell(t, example)
				}
			}
		})
	}
}

// emulateCurl sends the request of a curl command line, so that the tests do not depend on curl.
func emulateCurl(t *testing.T, commandLine string) string {
	groups := regexp.MustCompile(`^ *curl (\S+) -d '(.*)'$`).FindStringSubmatch(commandLine)
	if groups == nil {
		t.Fatalf("cannot parse %q: expected curl URL -d 'BODY'", commandLine)
	}
	return sendPost(t, "http://"+groups[1], groups[2])
}

func findFreeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testutil.RequireNoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func isReady(ctx context.Context, address string) bool {
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/readyz", nil)
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

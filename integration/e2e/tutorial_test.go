package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

// Each sh block is executed. The lines of a text block must occur in the output of the preceding sh block.
func TestTutorial_CommandsProduceDocumentedOutput(t *testing.T) {
	blocks := regexp.MustCompile("(?s)```(sh|text)\n(.*?)```").FindAllStringSubmatch(testutil.ReadFile(t, "../../docs/tutorial.md"), -1)
	brokers := startBroker(t, "tickets", "labels")
	t.Chdir(t.TempDir())

	var output string
	for _, block := range blocks {
		language, content := block[1], block[2]
		args := strings.Fields(strings.ReplaceAll(content, "localhost:9092", brokers[0]))[1:]
		switch {
		case language == "text":
			testutil.AssertContains(t, strings.Join(strings.Fields(output), " "), strings.Split(strings.TrimSpace(content), "\n")...)
		case args[0] == "studio":
			testutil.AssertContains(t, sendPost(t, startStudio(t, args...)+"api/open", "{}"), "name: tickets")
		case args[0] == "run":
			startCommand(t, args...)
		default:
			output = runShell(t, content)
		}
	}

	cluster := kafkatest.ConnectCluster(t, brokers)
	produceLines(cluster, "tickets", testutil.ReadFile(t, "tickets.jsonl"))
	expectedLines := strings.Split(testutil.ReadFile(t, "labels.jsonl"), "\n")
	labels := cluster.StartTopicReader("labels")
	labels.WaitForDistinctIDs(1200)
	for i, record := range labels.ReadAllRecords() {
		prefix, _, _ := strings.Cut(string(record.Value), `,"source":`)
		testutil.AssertEqual(t, "result on the topic", prefix+"}", expectedLines[i])
	}
}

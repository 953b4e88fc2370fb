//go:build kafka

package integration_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

// normalizeOutputs removes each output's source field and sorts the outputs, in place.
func normalizeOutputs(outputs []string) []string {
	for i, output := range outputs {
		output, _, _ = strings.Cut(output, `,"source":`)
		outputs[i] = strings.TrimRight(output, "}\n")
	}
	slices.Sort(outputs)
	return outputs
}

func (c *cluster) checkCommandsProduceEqualLabels(t *testing.T) {
	tickets, err := os.ReadFile(filepath.Join(filepath.Dir(binaryPath), "tickets.jsonl"))
	testutil.RequireNoError(t, err)
	tickets = []byte(strings.ReplaceAll(string(tickets), `"ticket":`, `"id":`))
	c.CreateTopic("tickets", 3)
	var inputs []*kgo.Record
	for line := range strings.Lines(string(tickets)) {
		inputs = append(inputs, &kgo.Record{Topic: "tickets", Partition: int32(len(inputs) % 3), Value: []byte(line)})
	}
	codecs := []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
	for i, codec := range codecs {
		testutil.RequireNoError(t, c.NewClient(kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), inputs[i*300:][:300]...).FirstErr())
	}
	runCommand := func(args ...string) []string {
		command := exec.Command(binaryPath, append(args, "--model", flowModelPath)...)
		command.Stdin = strings.NewReader(string(tickets))
		output, err := command.Output()
		testutil.RequireNoError(t, err)
		return normalizeOutputs(slices.Collect(strings.Lines(string(output))))
	}
	expected := runCommand("label", "--workers", "2")
	for _, workerCount := range []string{"1", "8"} {
		topic := "workers" + workerCount
		c.CreateTopic(topic, 3)
		outputReader := c.StartTopicReader(topic)
		runArgs := []string{"run", "--model", flowModelPath, "--brokers", c.Brokers[0], "--topic", "tickets", "--group", topic, "--out-topic", topic}
		runArgs = append(runArgs, "--workers", workerCount)
		for _, minOutputCount := range []int{1, len(inputs)} {
			// The first run has a small in-flight limit. Otherwise its drain would process the entire topic.
			member := startProcess(t, append(runArgs, "--max-inflight-bytes", fmt.Sprint(5000*minOutputCount))...)
			outputReader.WaitForDistinctIDs(minOutputCount)
			member.stopProcess()
			if minOutputCount == 1 && len(outputReader.ReadAllRecords()) == len(inputs) {
				t.Fatal("all records were processed before SIGTERM, expected a backlog")
			}
		}
		if duplicateCount := outputReader.VerifyLabels(inputs); duplicateCount > 0 {
			t.Errorf("%d duplicates after a restart, expected 0", duplicateCount)
		}
		var consumerOutputs []string
		for _, record := range outputReader.ReadAllRecords() {
			consumerOutputs = append(consumerOutputs, string(record.Value))
		}
		for commandName, actual := range map[string][]string{
			"run": normalizeOutputs(consumerOutputs), "label": runCommand("label", "--workers", workerCount),
			"replay": runCommand("replay", "--brokers", c.Brokers[0], "--topic", "tickets", "--output", "-", "--workers", workerCount),
		} {
			if len(actual) != len(inputs) || !slices.Equal(actual, expected) {
				t.Errorf("the labels of %s with %s workers differ from those of label with 2 workers", commandName, workerCount)
			}
		}
	}
}

func (c *cluster) checkAvroDecoding(t *testing.T) {
	for _, topic := range []string{"avro", "avro-labels", "avro-dead"} {
		c.CreateTopic(topic, 1)
	}
	for _, value := range kafkatest.ListMixedAvroValues() {
		c.ProduceRecords(&kgo.Record{Topic: "avro", Value: []byte(value)})
	}
	directory := t.TempDir()
	taskPath := testutil.WriteFile(t, directory, "task.yaml", "classes: [a, b]\ndefault_class: b\nlfs: [{name: english, label: a, expr: 'fields.lang == \"en\"'}]")
	sourceFlags := []string{
		"--brokers", c.Brokers[0], "--topic", "avro", "--format", "avro",
		"--schema-registry", strings.Replace(kafkatest.StartRegistry(t).URL, "://", "://reader:s3cret@", 1),
	}
	startProcess(t, append([]string{"fit", taskPath, "--out", taskPath + ".model"}, sourceFlags...)...).requireExitCode(3)
	runArgs := []string{"run", "--model", taskPath + ".model", "--group", "avro", "--out-topic", "avro-labels", "--dead-letter-topic", "avro-dead"}
	member := startProcess(t, append(runArgs, sourceFlags...)...)
	c.WaitUntil("zero lag", func() bool { return c.GetLag("avro", "avro") == 0 })
	member.stopProcess()
	labels := c.StartTopicReader("avro-labels").ReadAllRecords()
	deadLetters := c.StartTopicReader("avro-dead").ReadAllRecords()
	if len(labels) != 2 || len(deadLetters) != 5 {
		t.Fatalf("%d labels and %d dead letters, expected 2 and 5", len(labels), len(deadLetters))
	}
	testutil.AssertContains(t, string(labels[0].Value)+string(labels[1].Value), `"text":"refund","label":"b"`, `"text":"down","label":"a"`)
}

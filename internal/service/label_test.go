package service

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/connector/kafka/embedded"
	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
	"github.com/weakstream/weakstream/internal/train"
)

const partitionCount = 3

// startCluster starts an embedded broker with the topics "in" and "out", and returns the configuration that reads all of "in".
func startCluster(t *testing.T) (*kafkatest.Cluster, InputConfig) {
	t.Helper()
	broker, err := embedded.StartCluster(partitionCount, []string{"in", "out"})
	testutil.RequireNoError(t, err)
	t.Cleanup(broker.Close)
	input := InputConfig{Connection: kafka.Connection{Brokers: broker.ListenAddrs()}, Topics: []string{"in"}, From: kafka.Earliest, To: kafka.Latest}
	return kafkatest.ConnectCluster(t, broker.ListenAddrs()), input
}

func labelLines(t *testing.T, labelModel *model.Model, lines string) (results, rejects string) {
	t.Helper()
	format, err := export.FindFormat(export.JSONLines, "")
	testutil.RequireNoError(t, err)
	input, err := OpenInput(t.Context(), labelModel.Task, InputConfig{Paths: []string{testutil.WriteFile(t, t.TempDir(), "records.jsonl", lines)}})
	testutil.RequireNoError(t, err)
	var resultBuffer, rejectBuffer strings.Builder
	_, err = LabelInput(t.Context(), labelModel, input, FileOutput{Format: format, Results: &resultBuffer, Rejects: &rejectBuffer})
	testutil.RequireNoError(t, err)
	return resultBuffer.String(), rejectBuffer.String()
}

func TestLabelInput_SeparatesResultsFromRejects(t *testing.T) {
	results, rejects := labelLines(t, newModel(t, "id"), `{"text":"refund"}`+"\n"+`{"other":1}`+"\n"+`{"text":"down"}`)
	firstResult, secondResult, _ := strings.Cut(results, "\n")
	testutil.AssertContains(t, firstResult, `"label":"billing"`)
	testutil.AssertContains(t, secondResult, `"label":"outage"`)
	testutil.AssertContains(t, rejects, "no_text")
	if strings.Count(results, "\n") != 2 || strings.Count(rejects, "\n") != 1 {
		t.Errorf("results %q and rejects %q, expected 2 lines and 1 line", results, rejects)
	}
}

func TestOpenInput_TopicAndFileFitSameModel(t *testing.T) {
	cluster, topicConfig := startCluster(t)
	records := kafkatest.GenerateTickets("in", partitionCount, 0, 90)
	cluster.ProduceRecords(records...)
	var lines strings.Builder
	for _, record := range records {
		lines.WriteString(string(record.Value) + "\n")
	}
	var resources model.Resources
	compiled := modeltest.CompileTask(t, &resources, modeltest.SmallTask+"model: {encoder: none}")
	fitInput := func(config InputConfig) string {
		input, err := OpenInput(t.Context(), compiled, config)
		testutil.RequireNoError(t, err)
		result, err := train.FitModel(t.Context(), &resources, train.Job{Task: compiled, Input: input})
		testutil.RequireNoError(t, err)
		return result.File.Manifest.ID
	}
	expected := fitInput(InputConfig{Paths: []string{testutil.WriteFile(t, t.TempDir(), "records.jsonl", lines.String())}})
	if actual := fitInput(topicConfig); actual != expected {
		t.Errorf("model id from the topic = %s, expected %s", actual, expected)
	}
}

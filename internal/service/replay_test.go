package service

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

func formatReport(report ReplayReport) string {
	ranges := report.Ranges
	report.Ranges = nil
	return fmt.Sprintf("%s %s %v", kafka.FormatPosition(ranges, false), kafka.FormatPosition(ranges, true), report)
}

func TestReplayTopic_WritesRangeToTopic(t *testing.T) {
	cluster, input := startCluster(t)
	records := kafkatest.GenerateTickets("in", partitionCount, 0, 9) // record n has offset n/3 in partition n%3
	cluster.ProduceRecords(records...)
	input.From, input.To = "1", "2"
	report, err := ReplayTopic(t.Context(), newModel(t, "id"), ReplayConfig{Input: input, Topics: kafka.Topics{Labels: "out"}})
	testutil.RequireNoError(t, err)
	if expected := "0:1,1:1,2:1 0:2,1:2,2:2 {id in  [] {3 0 0 0} 0}"; formatReport(report) != expected {
		t.Errorf("report = %v, expected %s", report, expected)
	}
	if duplicateCount := cluster.StartTopicReader("out").VerifyLabels(records[3:6]); duplicateCount != 0 {
		t.Errorf("%d duplicates, expected 0", duplicateCount)
	}
}

func TestReplayTopic_ResumesFileFromCheckpoint(t *testing.T) {
	cluster, input := startCluster(t)
	records := kafkatest.GenerateTickets("in", partitionCount, 0, 630)
	cluster.ProduceRecords(slices.Concat(records[:300], []*kgo.Record{{Topic: "in", Value: []byte("invalid")}}, records[300:600])...)
	directory := t.TempDir()
	labelModel := newModel(t, "id")
	config := ReplayConfig{Input: input, OutputPath: filepath.Join(directory, "labels.jsonl"), CheckpointPath: filepath.Join(directory, "checkpoint")}

	config.Input.Runner.StopAtFault = true
	_, err := ReplayTopic(t.Context(), labelModel, config)
	if partial, isPartial := errors.AsType[*PartialReplayError](err); !isPartial || partial.RemainingRanges[0].From != 100 {
		t.Fatalf("error = %#v, expected a partial replay that resumes partition 0 at offset 100", err)
	}
	if _, err := os.Stat(config.OutputPath); err == nil {
		t.Error("the incomplete output exists under its final name")
	}

	// Simulate a crash after the checkpoint was saved, and records that were produced after the range was resolved.
	partialOutput, err := os.ReadFile(config.OutputPath + ".partial")
	testutil.RequireNoError(t, err)
	testutil.WriteFile(t, directory, "labels.jsonl.partial", string(partialOutput)+`{"id":"half`)
	cluster.ProduceRecords(records[600:]...)
	config.Input.Runner.StopAtFault = false
	otherRange := config
	otherRange.Input.From = "5"
	if _, err := ReplayTopic(t.Context(), labelModel, otherRange); !errors.Is(err, ErrCheckpointMismatch) {
		t.Errorf("error for another range = %v, expected ErrCheckpointMismatch", err)
	}
	for range 2 {
		report, err := ReplayTopic(t.Context(), labelModel, config)
		if err != nil || report.Labeled != 600 || report.Rejected != 1 {
			t.Fatalf("report = %+v with error %v, expected 600 labeled and 1 rejected", report, err)
		}
	}
	output, err := os.ReadFile(config.OutputPath)
	testutil.RequireNoError(t, err)
	for i := range 600 {
		if count := strings.Count(string(output), fmt.Sprintf(`{"id":"%d",`, i)); count != 1 {
			t.Fatalf("record %d has %d outputs, expected 1", i, count)
		}
	}
	if strings.Count(string(output), "\n") != 600 || strings.Contains(string(output), "half") {
		t.Error("the output has data besides the 600 results")
	}
}

func TestCheckpoint_RejectsInvalidFile(t *testing.T) {
	for content, expected := range map[string]error{
		`{"job":["a"],"sizes":{}}`:    nil,
		`{"job":["b"],"sizes":{}}`:    ErrCheckpointMismatch,
		`{"job":["a"],"sizes":null}`:  ErrCheckpointMismatch,
		`{"job":["a"],"ranges":[{}]}`: ErrCheckpointMismatch,
		`{}`:                          ErrCheckpointMismatch,
		`{"job":`:                     ErrCheckpointMismatch,
	} {
		if _, err := loadCheckpoint(testutil.WriteFile(t, t.TempDir(), "checkpoint", content), "a"); !errors.Is(err, expected) {
			t.Errorf("%s: error = %v, expected %v", content, err, expected)
		}
	}
}

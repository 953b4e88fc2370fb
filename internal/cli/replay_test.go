package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestReplay_SelectsRange(t *testing.T) {
	t.Parallel()
	fixture, noon := newKafkaFixture(t), time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	for i, r := range fixture.generateTickets(9) { // ticket n is at offset n/3 of partition n%3, n minutes after noon
		r.Timestamp = noon.Add(time.Duration(i) * time.Minute)
		fixture.ProduceRecords(r)
	}
	for flags, expected := range map[string]string{
		"":                        "012345678",
		"--from 1 --to 2":         "345",
		"--from 0:2,1:1 --to 2:1": "2467",
		"--from latest":           "",
		"--from 2 --to 99":        "678",
		"--from 2027-01-01T12:02:00Z --to 2027-01-01T13:07:00+01:00": "23456",
		"--from 2030-01-01T00:00:00Z":                                "",
	} {
		var ids []string
		for _, line := range runCommand(t, "", fixture.buildArgs("replay", append(strings.Fields(flags), "--output", "-")...)...).requireExitCode(t, 0).parseLines(t) {
			ids = append(ids, line["id"].(string))
		}
		slices.Sort(ids)
		if strings.Join(ids, "") != expected {
			t.Errorf("%q returned %v, expected %s", flags, ids, expected)
		}
	}
	report := decodeJSON[jsonObject](t, runCommand(t, "", fixture.buildArgs("replay", "--from", "1:2", "--out-topic", "out", "--keep-timestamp", "--json")...).requireExitCode(t, 0).stdout)
	if actual := fmt.Sprint(report["labeled"], report["ranges"]); actual != "7 [map[from:0 partition:0 to:3] map[from:2 partition:1 to:3] map[from:0 partition:2 to:3]]" {
		t.Errorf("labeled count and ranges are %s, expected 7 and the offsets 0, 2 and 0 to 3", actual)
	}
	if !slices.ContainsFunc(fixture.output.ReadAllRecords(), func(r *kgo.Record) bool { return r.Timestamp.Equal(noon) }) {
		t.Error("--keep-timestamp did not preserve the source timestamp")
	}
	runCommand(t, "", fixture.buildArgs("replay", "--from", "yesterday", "--output", "-")...).requireExitCode(t, 2, "PARTITION:OFFSET")
	runCommand(t, "", fixture.buildArgs("replay", "--from", "7:0", "--output", "-")...).requireExitCode(t, 1, "no partition 7")
}

func TestReplay_ResumesFromPrintedPositions(t *testing.T) {
	t.Parallel()
	fixture := newKafkaFixture(t)
	fixture.ProduceRecords(fixture.generateTickets(20_000)...)
	replay := startDaemon(t, fixture.buildArgs("replay", "--out-topic", "out", "--max-inflight-bytes", "200")...)
	fixture.output.WaitForDistinctIDs(50)
	flags := regexp.MustCompile(`--from \S+ --to \S+`).FindString(replay.stopDaemon().requireExitCode(t, 1, "interrupted").stderr)
	runCommand(t, "", fixture.buildArgs("replay", append(strings.Fields(flags), "--out-topic", "out")...)...).requireExitCode(t, 0)
	fixture.assertNoDuplicates()
}

func TestReplay_ResumesFileFromCheckpoint(t *testing.T) {
	t.Parallel()
	fixture, directory := newKafkaFixture(t), t.TempDir()
	fixture.ProduceRecords(slices.Concat(fixture.generateTickets(300), []*kgo.Record{{Topic: "in", Value: []byte("oops")}}, fixture.generateTickets(300))...)
	output := filepath.Join(directory, "labels.jsonl")
	args := fixture.buildArgs("replay", "--output", output, "--checkpoint", filepath.Join(directory, "checkpoint"))
	runCommand(t, "", append(args, "--on-error", "stop")...).requireExitCode(t, 1, "same command")
	if _, err := os.Stat(output); err == nil {
		t.Error("the partial output is visible at the final path")
	}
	// Simulate a crash: the file is longer than the checkpoint's size, and the topic has grown.
	testutil.WriteFile(t, directory, "labels.jsonl.partial", readFile(t, output+".partial")+`{"id":"half`)
	fixture.ProduceRecords(fixture.generateTickets(30)...)
	runCommand(t, "", append(args, "--from", "5")...).requireExitCode(t, 2, "not the checkpoint of this replay")
	for range 2 {
		testutil.AssertContains(t, runCommand(t, "", args...).requireExitCode(t, 3).stdout, "600 labeled, 1 rejected")
	}
	ids := map[any]bool{}
	lines := commandResult{stdout: readFile(t, output)}.parseLines(t)
	for _, line := range lines {
		ids[line["id"]] = true
	}
	if len(lines) != 600 || len(ids) != 600 {
		t.Errorf("%d lines with %d ids, expected 600", len(lines), len(ids))
	}
}

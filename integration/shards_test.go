//go:build kafka

package integration_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

// checkShardsEqualUnshardedReplay replays one partition in four processes, and kills and resumes one of them.
func (c *cluster) checkShardsEqualUnshardedReplay(t *testing.T) {
	const shardCount, recordCount = 4, 6000
	c.CreateTopic("backfill", 1)
	c.ProduceRecords(kafkatest.GenerateTickets("backfill", 1, 0, recordCount)...)
	directory := t.TempDir()
	getPath := func(name any, extension string) string { return filepath.Join(directory, fmt.Sprint(name)+extension) }
	startReplay := func(name any, flags ...string) *process {
		return startProcess(t, append([]string{
			"replay", "--model", flowModelPath, "--brokers", c.Brokers[0], "--topic", "backfill", "--workers", "1",
			"--output", getPath(name, ".jsonl"), "--checkpoint", getPath(name, ".checkpoint"),
		}, flags...)...)
	}
	startShard := func(index int) *process { return startReplay(index, "--shard", fmt.Sprint(index, "/", shardCount)) }
	readLines := func(name any) []string {
		return slices.Collect(strings.Lines(testutil.ReadFile(t, getPath(name, ".jsonl"))))
	}
	var checkpoint struct{ Counts struct{ Labeled int } }
	loadCheckpoint := func() bool {
		data, err := os.ReadFile(getPath(0, ".checkpoint"))
		return err == nil && json.Unmarshal(data, &checkpoint) == nil
	}

	killedShard := startShard(0)
	c.WaitUntil("the initial checkpoint", loadCheckpoint)
	killedShard.sendSignal(syscall.SIGSTOP) // for the checkpoint interval, so that the first write is saved
	time.Sleep(1100 * time.Millisecond)
	killedShard.sendSignal(syscall.SIGCONT)
	c.WaitUntil("a checkpoint with progress", func() bool { return loadCheckpoint() && checkpoint.Counts.Labeled > 0 })
	killedShard.killProcess()
	if _, err := os.Stat(getPath(0, ".jsonl")); err == nil {
		t.Fatal("shard 0 finished before SIGKILL, expected a backlog")
	}

	var shards []*process
	for index := range shardCount {
		shards = append(shards, startShard(index))
	}
	var actual []string
	for index, shard := range shards {
		shard.requireExitCode(0)
		lines := readLines(index)
		t.Logf("shard %d has %d records", index, len(lines))
		actual = append(actual, lines...)
	}
	startReplay("all").requireExitCode(0)
	expected := readLines("all")
	if len(expected) != recordCount || !slices.Equal(slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected))) {
		t.Errorf("the shards have %d results and the unsharded replay %d, expected the same %d", len(actual), len(expected), recordCount)
	}
}

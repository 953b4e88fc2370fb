package cli_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/testutil"
)

// produceInvalidValues writes count non-JSON values to each of the three partitions.
func (fixture *kafkaFixture) produceInvalidValues(count int) {
	var records []*kgo.Record
	for i := range 3 * count {
		records = append(records, &kgo.Record{Topic: "in", Partition: int32(i % 3), Value: []byte("invalid")})
	}
	fixture.ProduceRecords(records...)
}

func TestRun_RestartsDoNotPassFaultLimit(t *testing.T) {
	runForEachGuarantee(t, func(t *testing.T, fixture *kafkaFixture, flag string) {
		fixture.produceInvalidValues(400)
		for range 3 {
			fixture.startConsumer(flag, "--on-error", "skip").waitForExit().requireExitCode(t, 1, "1000 consecutive faults", "--max-consecutive-faults")
			testutil.AssertEqual(t, "lag", fixture.GetLag("g", "in"), 1200-999)
		}
		fixture.ProduceRecords(fixture.generateTickets(3)...)
		member := fixture.startConsumer(flag, "--on-error", "skip", "--max-consecutive-faults", "2000")
		fixture.assertNoDuplicates()
		member.stopDaemon().requireExitCode(t, 0)

		// The passed burst does not count against a later fault.
		fixture.produceInvalidValues(1)
		fixture.startConsumer(flag, "--on-error", "skip")
		fixture.WaitUntil("lag 0", func() bool { return fixture.GetLag("g", "in") == 0 })
	})
}

func TestRun_ReportsMembershipAndSkippedOffsets(t *testing.T) {
	t.Parallel()
	fixture := newKafkaFixture(t)
	fault := fixture.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, Err: kerr.CoordinatorNotAvailable, Count: -1})
	member := fixture.startConsumer("--listen", "127.0.0.1:0", "--stall-timeout", "100ms")
	member.waitForResponse("/readyz", http.StatusServiceUnavailable, "not a member")
	member.waitForResponse("/healthz", http.StatusServiceUnavailable, "not a member")
	member.waitForResponse("/metrics", http.StatusOK, "^weakstream_group_member 0$")
	fault.Remove()
	member.waitForResponse("/readyz", http.StatusOK, "ok")
	fixture.WaitUntil("the start offsets", func() bool { return len(fixture.broker.GroupInfo("g").Commits["in"]) == 3 })
	member.stopDaemon().requireExitCode(t, 0)

	fixture.ProduceRecords(fixture.generateTickets(60)...)
	testutil.RequireNoError(t, fixture.broker.DeleteRecords("in", 1, 15))
	member = fixture.startConsumer("--listen", "127.0.0.1:0", "--on-lost-offset", "earliest")
	for _, sample := range []string{"skipped_offsets_total 15", `offset_resets_total{reason="deleted"} 1`, "group_member 1"} {
		member.waitForResponse("/metrics", http.StatusOK, "^weakstream_"+sample+"$")
	}
}

func TestRun_WarnsOfMembersWithDifferentOutputs(t *testing.T) {
	t.Parallel()
	fixture := newKafkaFixture(t)
	first, second := fixture.startConsumer("--session-timeout", "3s"), fixture.startConsumer("--session-timeout", "3s")
	second.waitForLog("joined the group")
	if log := first.stderr.String() + second.stderr.String(); strings.Contains(log, "different") {
		t.Errorf("members with equal configurations logged a warning:\n%s", log)
	}
	thirdMember := fixture.startConsumer("--session-timeout", "3s", "--out-topic", "dead")
	for _, member := range []*daemon{first, second, thirdMember} {
		member.waitForLog(`different models or output topics.*to topic dead; model \w+ to topic out`)
	}
}

// newResumableReplay returns a function that runs a replay of the fixture to a file, with a checkpoint.
func (fixture *kafkaFixture) newResumableReplay() (runReplay func(flags ...string) commandResult, outputPath string) {
	outputPath = filepath.Join(fixture.t.TempDir(), "labels.jsonl")
	return func(flags ...string) commandResult {
		return runCommand(fixture.t, "", fixture.buildArgs("replay", append(flags, "--output", outputPath, "--checkpoint", outputPath+".checkpoint")...)...)
	}, outputPath
}

func TestReplay_ResumesAfterFaultLimitAndDeletedRecords(t *testing.T) {
	t.Parallel()
	fixture := newKafkaFixture(t)
	fixture.produceInvalidValues(20)
	fixture.ProduceRecords(fixture.generateTickets(30)...)
	runReplay, outputPath := fixture.newResumableReplay()
	for range 2 {
		runReplay("--max-consecutive-faults", "10").requireExitCode(t, 1, "10 consecutive faults")
		testutil.AssertContains(t, readFile(t, outputPath+".checkpoint"), `"rejected":9,`)
	}

	for partition := range int32(3) {
		testutil.RequireNoError(t, fixture.broker.DeleteRecords("in", partition, 25))
	}
	if result := runReplay().requireExitCode(t, 1, "deleted before they were labeled", "--on-lost-offset"); strings.Contains(result.stderr, "same command") {
		t.Errorf("the error suggests a resume command, expected none: %s", result.stderr)
	}
	report := decodeJSON[jsonObject](t, runReplay("--on-lost-offset", "earliest", "--json").requireExitCode(t, 3).stdout)
	testutil.AssertEqual(t, "counts", fmt.Sprint(report["labeled"], report["rejected"], report["skipped_offsets"]), "15 9 66")
	testutil.AssertEqual(t, "line count", strings.Count(readFile(t, outputPath), "\n"), 15)

	runReplay().requireExitCode(t, 3)
	testutil.RequireNoError(t, os.Truncate(outputPath, 10))
	runReplay().requireExitCode(t, 1, "has 10 bytes", "remove the checkpoint")
	testutil.RequireNoError(t, os.Remove(outputPath))
	runReplay().requireExitCode(t, 1, "its output is missing", "remove the checkpoint")
}

func TestReplay_RejectsCheckpointOfRecreatedTopic(t *testing.T) {
	t.Parallel()
	fixture := newKafkaFixture(t)
	fixture.ProduceRecords(fixture.generateTickets(3)...)
	fixture.produceInvalidValues(1)
	runReplay, _ := fixture.newResumableReplay()
	runReplay("--on-error", "stop").requireExitCode(t, 1, "stopped at")
	testutil.RequireNoError(t, fixture.broker.DeleteTopic("in"))
	testutil.RequireNoError(t, fixture.broker.CreateTopic("in", 3, nil))
	testutil.RequireNoError(t, fixture.NewClient().ProduceSync(t.Context(), fixture.generateTickets(30)...).FirstErr())
	runReplay().requireExitCode(t, 1, "re-created", "remove the checkpoint")
}

func TestKafkaFlags_RejectInvertedRangeAndRedactCredentials(t *testing.T) {
	t.Parallel()
	fixture := newKafkaFixture(t)
	runCommand(t, "", fixture.buildArgs("replay", "--output", "-", "--from", "500", "--to", "100")...).requireExitCode(t, 2, "after its end")
	for _, flags := range [][]string{
		{"--brokers", "alice:s3cret@127.0.0.1:1"}, {"--brokers", `alice:s3cret"@127.0.0.1:1`}, {"--brokers", "alice:s3cret,x@127.0.0.1:1"},
		{"-brokers=alice:s3cret@127.0.0.1:1"}, {"--brokers", "127.0.0.1:1,", "alice:s3cret@127.0.0.1:1"},
	} {
		for _, command := range [][]string{{"run", "--group", "g", "--out-topic", "out"}, {"replay", "--output", "-"}, {"label"}, {"eval"}} {
			result := runCommand(t, "", append(append(command, "--model", fixture.modelPath, "--topic", "in"), flags...)...)
			if result.exitCode == 0 || strings.Contains(result.stdout+result.stderr, "s3cret") {
				t.Errorf("%s %s: exit code %d, expected an error without the password:\n%s", command[0], flags, result.exitCode, result.stderr)
			}
		}
	}
}

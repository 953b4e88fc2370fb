package cli_test

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/connector/kafka/embedded"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

// A kafkaFixture is three embedded brokers with the topics in, out and dead, and a model for them.
type kafkaFixture struct {
	*kafkatest.Cluster
	t         *testing.T
	broker    *kfake.Cluster
	modelPath string
	inputs    []*kgo.Record
	output    *kafkatest.TopicReader
}

func newKafkaFixture(t *testing.T, options ...kfake.Opt) *kafkaFixture {
	embeddedCluster, err := embedded.StartCluster(3, []string{"in", "out", "dead"}, append(options, kfake.NumBrokers(3))...)
	testutil.RequireNoError(t, err)
	t.Cleanup(embeddedCluster.Close)
	fixture := &kafkaFixture{Cluster: kafkatest.ConnectCluster(t, embeddedCluster.ListenAddrs()), t: t, broker: embeddedCluster, modelPath: fitModel(t, smallTask, smallRecords)}
	fixture.output = fixture.StartTopicReader("out")
	return fixture
}

func (fixture *kafkaFixture) generateTickets(count int) []*kgo.Record {
	records := kafkatest.GenerateTickets("in", 3, len(fixture.inputs), count)
	fixture.inputs = append(fixture.inputs, records...)
	return records
}

func (fixture *kafkaFixture) buildArgs(command string, flags ...string) []string {
	return append([]string{command}, addDefaultFlags(flags, "--model", fixture.modelPath, "--brokers", strings.Join(fixture.Brokers, ","), "--topic", "in")...)
}

func (fixture *kafkaFixture) startConsumer(flags ...string) *daemon {
	return startDaemon(fixture.t, fixture.buildArgs("run", addDefaultFlags(flags, "--group", "g", "--out-topic", "out")...)...)
}

func (fixture *kafkaFixture) failWrites(err *kerr.Error, count int) *kfake.FaultHandle {
	return fixture.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "out", Err: err, Count: count})
}

func (fixture *kafkaFixture) assertNoDuplicates() {
	fixture.t.Helper()
	if duplicateCount := fixture.output.VerifyLabels(fixture.inputs); duplicateCount > 0 {
		fixture.t.Errorf("duplicate count is %d, expected 0", duplicateCount)
	}
}

func runForEachGuarantee(t *testing.T, test func(t *testing.T, fixture *kafkaFixture, flag string)) {
	for _, flag := range []string{"--exactly-once=false", "--exactly-once"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			test(t, newKafkaFixture(t), flag)
		})
	}
}

func TestRun_ShutdownAndRebalanceCauseNoDuplicates(t *testing.T) {
	runForEachGuarantee(t, func(t *testing.T, fixture *kafkaFixture, flag string) {
		// A low in-flight limit causes many small writes, so that records remain at each interruption.
		flags := []string{flag, "--max-inflight-bytes", "200", "--session-timeout", "4s"}
		fixture.ProduceRecords(fixture.generateTickets(20_000)...)
		members := []*daemon{fixture.startConsumer(flags...)}
		fixture.output.WaitForDistinctIDs(20)
		members = append(members, fixture.startConsumer(flags...))
		members[1].waitForLog("joined the group")
		for _, member := range members {
			fixture.output.WaitForDistinctIDs(fixture.output.GetDistinctIDCount() + 20)
			member.stopDaemon().requireExitCode(t, 0)
		}
		if outputCount := len(fixture.output.ReadAllRecords()); outputCount == len(fixture.inputs) {
			t.Fatal("no records remained at the shutdowns")
		}
		last := fixture.startConsumer(flag)
		fixture.output.WaitForDistinctIDs(len(fixture.inputs))
		last.stopDaemon().requireExitCode(t, 0)
		fixture.assertNoDuplicates()
		if fixture.GetLag("g", "in") != 0 {
			t.Errorf("lag is %d after a graceful shutdown, expected 0", fixture.GetLag("g", "in"))
		}
	})
}

func TestRun_RetriesTransportErrors(t *testing.T) {
	runForEachGuarantee(t, func(t *testing.T, fixture *kafkaFixture, flag string) {
		member := fixture.startConsumer(flag)
		for _, fault := range []kfake.Fault{
			{Keys: []kmsg.Key{kmsg.Produce}, Topic: "out", Err: kerr.NotEnoughReplicas, Count: 4},
			{Keys: []kmsg.Key{kmsg.Produce}, Topic: "out", Err: kerr.RequestTimedOut, Count: 2}, // the broker still appends the batch
			{Keys: []kmsg.Key{kmsg.Fetch}, Topic: "in", Err: kerr.NotLeaderForPartition, Count: 3},
			{Keys: []kmsg.Key{kmsg.OffsetCommit, kmsg.TxnOffsetCommit}, Err: kerr.NotCoordinator, Count: 2},
			{Keys: []kmsg.Key{kmsg.OffsetCommit, kmsg.EndTxn}, Err: kerr.RequestTimedOut},
		} {
			handle := fixture.broker.Fault(fault)
			fixture.ProduceRecords(fixture.generateTickets(300)...)
			fixture.output.WaitForDistinctIDs(len(fixture.inputs))
			fixture.WaitUntil(fault.Err.Message, func() bool { return handle.Hits() > 0 })
		}
		fixture.broker.ShufflePartitionLeaders()
		fixture.broker.RehashCoordinators()
		fixture.ProduceRecords(fixture.generateTickets(300)...)
		fixture.WaitUntil("no lag", func() bool { return fixture.GetLag("g", "in") == 0 })
		member.stopDaemon().requireExitCode(t, 0)
		if duplicateCount := fixture.output.VerifyLabels(fixture.inputs); duplicateCount > 0 {
			t.Errorf("duplicate count is %d, expected 0", duplicateCount)
		}
	})
}

func TestRun_ReadsCommittedRecordsInEveryCodec(t *testing.T) {
	runForEachGuarantee(t, func(t *testing.T, fixture *kafkaFixture, flag string) {
		for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
			testutil.RequireNoError(t, fixture.NewClient(kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), fixture.generateTickets(200)...).FirstErr())
			fixture.ProduceInTransaction(true, fixture.generateTickets(30)...)
			fixture.ProduceInTransaction(false, kafkatest.GenerateTickets("in", 3, 1_000_000, 30)...)
		}
		member := fixture.startConsumer(flag)
		fixture.WaitUntil("no lag, though the topic ends in markers", func() bool { return fixture.GetLag("g", "in") == 0 })
		member.stopDaemon().requireExitCode(t, 0)
		fixture.assertNoDuplicates()
		if actual := len(runCommand(t, "", fixture.buildArgs("replay", "--output", "-")...).requireExitCode(t, 0).parseLines(t)); actual != len(fixture.inputs) {
			t.Errorf("replay returned %d labels, expected %d (record count)", actual, len(fixture.inputs))
		}
	})
}

func TestRun_ReadsCompactedTopicAndAddedPartition(t *testing.T) {
	t.Parallel()
	fixture := newKafkaFixture(t)
	fixture.CreateTopic("compacted", 1, "cleanup.policy=compact")
	records := kafkatest.GenerateTickets("compacted", 1, 0, 60)
	for i, r := range records {
		r.Key = fmt.Append(nil, i%5)
		fixture.ProduceRecords(r)
	}
	fixture.broker.Compact()
	member := fixture.startConsumer("--topic", "compacted")
	fixture.output.WaitForDistinctIDs(5)
	_, err := fixture.Admin.UpdatePartitions(t.Context(), 2, "compacted")
	testutil.RequireNoError(t, err)
	newPartitionRecord := &kgo.Record{Topic: "compacted", Partition: 1, Value: []byte(`{"id":"late","text":"down"}`)}
	testutil.RequireNoError(t, fixture.NewClient().ProduceSync(t.Context(), newPartitionRecord).FirstErr())
	fixture.WaitUntil("no lag", func() bool { return fixture.GetLag("g", "compacted") == 0 })
	member.stopDaemon().requireExitCode(t, 0)
	if outputRecords := fixture.output.ReadAllRecords(); len(outputRecords) >= len(records) || !slices.ContainsFunc(outputRecords, func(r *kgo.Record) bool { return kafkatest.ParseLabel(r).ID == "late" }) {
		t.Errorf("output count is %d, expected fewer than the input count, including the record of the new partition", len(outputRecords))
	}
}

func formatHeaders(r *kgo.Record) (headers string) {
	for _, h := range r.Headers {
		headers += fmt.Sprintf("%s=%s;", h.Key, h.Value)
	}
	return headers
}

func TestRun_KeysHeadersTombstonesAndDeadLetters(t *testing.T) {
	runForEachGuarantee(t, func(t *testing.T, fixture *kafkaFixture, flag string) {
		fixture.CreateTopic("small", 3, "max.message.bytes=2000")
		headers := []kgo.RecordHeader{{Key: "trace", Value: []byte("7")}, {Key: "Content-Type", Value: []byte("x")}, {Key: "__value_schema_id", Value: []byte("1")}}
		sourceTimestamp := time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
		oversizedValue := `{"text":"` + strings.Repeat("a ", 1500) + `"}`
		for _, r := range []kgo.Record{
			{Key: []byte("r7"), Value: []byte(`{"text":"refund"}`)}, {Key: []byte("r7")}, {Key: []byte("r8"), Value: []byte{}},
			{Key: []byte("r8"), Value: []byte(oversizedValue)}, {Value: []byte(`{"text":"down"}`)},
		} {
			r.Topic, r.Partition, r.Headers, r.Timestamp = "in", 2, headers, sourceTimestamp
			fixture.ProduceRecords(&r)
		}
		member := fixture.startConsumer(flag, "--out-topic", "small", "--dead-letter-topic", "dead")
		fixture.WaitUntil("no lag", func() bool { return fixture.GetLag("g", "in") == 0 })
		member.stopDaemon().requireExitCode(t, 0, `"labeled":2,"rejected":2,"tombstones":1`)

		javaPartition := kgo.StickyKeyPartitioner(nil).ForTopic("").Partition(&kgo.Record{Key: []byte("r7")}, 3)
		var actual []string
		for _, r := range fixture.StartTopicReader("small").ReadAllRecords() {
			actual = append(actual, fmt.Sprint(string(r.Key), " ", r.Partition, " ", r.Value != nil, " ", formatHeaders(r), r.Timestamp.After(sourceTimestamp)))
			if r.Value != nil {
				testutil.AssertContains(t, string(r.Value), `"id":"in:2:`, `"source":{"topic":"in","partition":2,"offset":`, `"timestamp":"2020-01-02T03:04:05Z"}`)
			}
		}
		slices.SortStableFunc(actual, func(a, b string) int { return int(a[0]) - int(b[0]) })
		if expected := []string{" 2 true trace=7;true", fmt.Sprint("r7 ", javaPartition, " true trace=7;true"), fmt.Sprint("r7 ", javaPartition, " false trace=7;true")}; !slices.Equal(actual, expected) {
			t.Errorf("outputs are %q, expected %q", actual, expected)
		}
		deadLetterRecords := fixture.StartTopicReader("dead").ReadAllRecords()
		if len(deadLetterRecords) != 2 || deadLetterRecords[0].Value == nil || len(deadLetterRecords[0].Value) > 0 || string(deadLetterRecords[1].Value) != oversizedValue || string(deadLetterRecords[1].Key) != "r8" {
			t.Fatalf("dead letters are %v, expected the empty record and the oversized record", deadLetterRecords)
		}
		testutil.AssertContains(t, formatHeaders(deadLetterRecords[0]), "trace=7;Content-Type=x;", "weakstream-reason=no_text;", "weakstream-stage=decode;", "weakstream-source-offset=2;")
		testutil.AssertContains(t, formatHeaders(deadLetterRecords[1]), "weakstream-reason=output_too_large;", "max.message.bytes")

		// With a higher message size limit, the long record is labeled from its dead letter.
		runCommand(t, "", fixture.buildArgs("replay", "--topic", "dead", "--out-topic", "out")...).requireExitCode(t, 3)
		if replayed := fixture.output.ReadAllRecords(); len(replayed) != 1 || formatHeaders(replayed[0]) != "trace=7;" {
			t.Errorf("replayed records are %v, expected 1 with only the trace header", replayed)
		}
	})
}

func TestRun_StopsAtFaultByDefault(t *testing.T) {
	runForEachGuarantee(t, func(t *testing.T, fixture *kafkaFixture, flag string) {
		precedingRecords, invalidRecord, subsequentRecords := fixture.generateTickets(30), &kgo.Record{Topic: "in", Value: []byte("oops")}, fixture.generateTickets(30)
		fixture.ProduceRecords(slices.Concat(precedingRecords, []*kgo.Record{invalidRecord}, subsequentRecords)...)
		for range 2 {
			fixture.startConsumer(flag).waitForExit().requireExitCode(t, 1, "topic in, partition 0, offset 10", "--on-error skip")
		}
		if committed := fixture.broker.GroupInfo("g").Commits["in"][0].Offset; committed != 10 {
			t.Errorf("offset %d is committed, expected 10", committed)
		}
		member := fixture.startConsumer(flag, "--on-error", "skip")
		fixture.output.WaitForDistinctIDs(60)
		member.stopDaemon().requireExitCode(t, 0, `"rejected":1`)
		fixture.assertNoDuplicates()
	})
}

func TestRun_StartLatestAppliesOnlyToNewGroup(t *testing.T) {
	runForEachGuarantee(t, func(t *testing.T, fixture *kafkaFixture, flag string) {
		fixture.ProduceRecords(kafkatest.GenerateTickets("in", 3, 1000, 30)...)
		member := fixture.startConsumer(flag, "--start", "latest")
		fixture.WaitUntil("the start to be committed", func() bool { return fixture.GetLag("g", "in") == 0 })
		member.stopDaemon().requireExitCode(t, 0)
		fixture.ProduceRecords(fixture.generateTickets(30)...)
		fixture.startConsumer(flag, "--start", "latest")
		fixture.assertNoDuplicates()
	})
}

func TestRun_FailsOnDeletedOffsetByDefault(t *testing.T) {
	runForEachGuarantee(t, func(t *testing.T, fixture *kafkaFixture, flag string) {
		fixture.ProduceRecords(fixture.generateTickets(3)...)
		member := fixture.startConsumer(flag)
		fixture.output.WaitForDistinctIDs(3)
		member.stopDaemon().requireExitCode(t, 0)
		fixture.ProduceRecords(kafkatest.GenerateTickets("in", 1, 1000, 7)...)
		testutil.RequireNoError(t, fixture.broker.DeleteRecords("in", 0, 8))
		fixture.ProduceRecords(fixture.generateTickets(3)...)
		fixture.startConsumer(flag).waitForExit().requireExitCode(t, 1, "partition 0: offset 1 is out of range [8, 9)", "--on-lost-offset")
		fixture.startConsumer(flag, "--on-lost-offset", "earliest").waitForLog(`"skipped":7`)
		fixture.assertNoDuplicates()
	})
}

func TestRun_RejectsInvalidConfigurationAtStartup(t *testing.T) {
	t.Parallel()
	fixture := newKafkaFixture(t, kfake.AllowAutoTopicCreation())
	closed, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, closed.Close())
	fixture.startConsumer("--topic", "inn").waitForExit().requireExitCode(t, 1, `the topic \"inn\" does not exist`, `did you mean \"in\"`)
	fixture.startConsumer("--out-topic", "in").waitForExit().requireExitCode(t, 2, "duplicate topic")
	fixture.startConsumer("--on-error", "dead-letter").waitForExit().requireExitCode(t, 2, "--dead-letter-topic")
	tlsMember := fixture.startConsumer("--tls") // started early: this and the last case each retry for seconds
	if fixture.broker.TopicInfo("inn") != nil {
		t.Error("a misspelled topic was created")
	}
	fixture.Brokers = []string{closed.Addr().String()}
	if result := fixture.startConsumer().waitForExit().requireExitCode(t, 1, "cannot connect to Kafka at "+fixture.Brokers[0], "check --brokers"); strings.Count(result.stderr, "\n") != 1 {
		t.Errorf("expected one message on standard error, which is:\n%s", result.stderr)
	}
	tlsMember.waitForExit().requireExitCode(t, 1, "cannot connect to Kafka")
}

func TestRun_SkipsUnresponsiveBootstrapBroker(t *testing.T) {
	t.Parallel()
	fixture := newKafkaFixture(t)
	unresponsive, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0") // accepts connections and never responds
	testutil.RequireNoError(t, err)
	defer unresponsive.Close()
	fixture.ProduceRecords(fixture.generateTickets(30)...)
	startDaemon(t, "run", "--model", fixture.modelPath, "--brokers", unresponsive.Addr().String()+","+fixture.Brokers[0], "--topic", "in", "--group", "g", "--out-topic", "out")
	fixture.assertNoDuplicates()
}

func TestRun_ProbesAndMetricsReflectStall(t *testing.T) {
	t.Parallel()
	fixture := newKafkaFixture(t)
	member := fixture.startConsumer("--listen", "127.0.0.1:0", "--stall-timeout", "1s", "--on-error", "skip")
	member.waitForResponse("/readyz", http.StatusOK, "ok")
	stall := fixture.failWrites(kerr.NotEnoughReplicas, -1)
	fixture.ProduceRecords(fixture.generateTickets(3000)...)
	fixture.ProduceRecords(&kgo.Record{Topic: "in", Value: []byte("oops")})
	member.waitForResponse("/healthz", http.StatusServiceUnavailable, "work is pending")
	member.waitForResponse("/metrics", http.StatusOK, `^weakstream_lag_records{partition="1"} 1000$`)
	member.waitForResponse("/metrics", http.StatusOK, `^weakstream_oldest_unacknowledged_seconds [1-9]`)
	stall.Remove()
	for _, line := range []string{
		`records_total{outcome="labeled"} 3000$`, `faults_total{reason="undecodable",stage="decode"} 1$`, `lf_votes_total{lf="refund"} 1500$`,
		`labels_total{label="PLACE"} 3000$`, `lag_records{partition="1"} 0$`, `oldest_unacknowledged_seconds 0$`, `stage_work_seconds_total{stage="vote"} 0\.0*[1-9]`,
		`lf_firing_rate{data="fit",lf="places"} 0.5$`, `lf_firing_rate{data="stream",lf="places"} 1$`, `model_info{model="[0-9a-f]{12}"} 1$`,
	} {
		member.waitForResponse("/metrics", http.StatusOK, "^weakstream_"+line)
	}
	member.waitForResponse("/healthz", http.StatusOK, "ok")

	_, metrics := member.sendRequest(http.MethodGet, "/metrics", nil)
	documented := readFile(t, "../../docs/operations.md")
	for _, name := range regexp.MustCompile(`(?m)^# TYPE weakstream_(\w+)`).FindAllStringSubmatch(metrics, -1) {
		testutil.AssertContains(t, documented, "`"+name[1])
	}
	fixture.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.ListOffsets}, Err: kerr.RequestTimedOut, Count: -1})
	member.waitForResponse("/readyz", http.StatusServiceUnavailable, "no broker has responded")
}

func TestRun_IsUnhealthyWhileFencingFails(t *testing.T) {
	t.Parallel()
	fixture := newKafkaFixture(t)
	stall := fixture.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.InitProducerID}, Err: kerr.ConcurrentTransactions, Count: -1})
	member := fixture.startConsumer("--listen", "127.0.0.1:0", "--stall-timeout", "1s", "--exactly-once")
	member.waitForResponse("/healthz", http.StatusServiceUnavailable, "work is pending")
	stall.Remove()
	member.waitForResponse("/healthz", http.StatusOK, "ok")
}

// This test is not parallel, as every daemon in the process receives the signal.
func TestRun_ReloadsOnSIGHUPAndLogsDrift(t *testing.T) {
	fixture := newKafkaFixture(t)
	sendReloadSignal := func(content string) {
		testutil.RequireNoError(t, os.WriteFile(fixture.modelPath, []byte(content), 0o600))
		self, err := os.FindProcess(os.Getpid())
		testutil.RequireNoError(t, errors.Join(err, self.Signal(syscall.SIGHUP)))
	}
	member := fixture.startConsumer("--max-inflight-bytes", "200")
	fixture.ProduceRecords(fixture.generateTickets(10)...)
	fixture.output.WaitForDistinctIDs(10)
	sendReloadSignal("junk")
	member.waitForLog("the old model remains in use")
	fixture.ProduceRecords(fixture.generateTickets(10_000)...)
	fixture.output.WaitForDistinctIDs(20)
	sendReloadSignal(readFile(t, fitModel(t, smallTask, smallRecords+strings.Repeat(`{"text":"hello"}`+"\n", 200))))
	newModelID := member.waitForLog(`"model":"(\w+)"[^\n]*reloaded`)
	fixture.ProduceRecords(fixture.generateTickets(2000)...)
	fixture.assertNoDuplicates()

	hasSwitched := map[[2]int32]bool{}
	for _, r := range fixture.output.ReadAllRecords() {
		l := kafkatest.ParseLabel(r)
		route := [2]int32{l.Source.Partition, r.Partition}
		if hasSwitched[route] && l.Model != newModelID {
			t.Fatal("the old model labeled a record after the new model was used")
		}
		hasSwitched[route] = l.Model == newModelID
	}
	if log := member.stopDaemon().requireExitCode(t, 0, `\"places\" from 0.5 to 100.0 in 100 records`).stderr; strings.Count(log, "has drifted") != 1 {
		t.Errorf("drift was not logged exactly once:\n%s", log)
	}
}

func TestRun_DecodesTextAndAvro(t *testing.T) {
	t.Parallel()
	fixture, registry := newKafkaFixture(t), kafkatest.StartRegistry(t)
	for _, value := range kafkatest.ListMixedAvroValues() {
		fixture.ProduceRecords(&kgo.Record{Topic: "in", Value: []byte(value)})
	}
	password := testutil.WriteFile(t, t.TempDir(), "password", "s3cret\n")
	avro := []string{"--format", "avro", "--dead-letter-topic", "dead", "--schema-registry"}
	unauthorized := fixture.startConsumer(append(avro, strings.Replace(registry.URL, "://", "://reader:wr0ng@", 1))...).waitForExit().requireExitCode(t, 1, "401")
	registry.RemainingFailureCount.Store(3)
	member := fixture.startConsumer(append(avro, registry.URL, "--schema-registry-user", "reader", "--schema-registry-password-file", password)...)
	fixture.WaitUntil("no lag", func() bool { return fixture.GetLag("g", "in") == 0 })
	if log := member.stopDaemon().requireExitCode(t, 0).stderr + unauthorized.stderr; strings.Contains(log, "s3cret") || strings.Contains(log, "wr0ng") {
		t.Errorf("a password is in the log:\n%s", log)
	}
	labels := fixture.output.ReadAllRecords()
	if len(labels) != 2 || len(fixture.StartTopicReader("dead").ReadAllRecords()) != 5 {
		t.Fatalf("%d labels, expected 2 and 5 dead letters", len(labels))
	}
	testutil.AssertContains(t, string(labels[0].Value)+string(labels[1].Value), `"text":"refund","label":"billing"`, `"text":"down","label":"outage"`)
	testutil.AssertContains(t, runCommand(t, "", fixture.buildArgs("replay", "--format", "text", "--from", "1", "--to", "2", "--output", "-")...).requireExitCode(t, 0).stdout, `"text":"{\"text\":\"refund\"}"`)
}

package service

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
	"github.com/weakstream/weakstream/stages"
)

// readKeysByTopic returns the sorted keys of each topic's records.
func readKeysByTopic(cluster *kafkatest.Cluster, topics ...string) map[string]string {
	keysByTopic := map[string]string{}
	for _, record := range cluster.StartTopicReader(topics...).ReadAllRecords() {
		keysByTopic[record.Topic] = string(slices.Sorted(slices.Values(append([]byte(keysByTopic[record.Topic]), record.Key...))))
	}
	return keysByTopic
}

func TestRunConsumer_ChecksDestinationsOfReloadedModel(t *testing.T) {
	cluster, input := startCluster(t)
	input.Topics = []string{"in", "in2"}
	for _, topic := range []string{"in2", "out.billing", "out.outage"} {
		cluster.CreateTopic(topic, 1)
	}
	daemon := startDaemon(t, func(ctx context.Context, source ModelSource, log zerolog.Logger) error {
		input.Runner.Log = log
		_, err := RunConsumer(ctx, ConsumerConfig{
			Model: source, Input: input, Subscription: kafka.Subscription{Group: "group", ExactlyOnce: true},
			Topics: kafka.Topics{Labels: "out.{label}", Unlabeled: "out"}, ListenAddress: "127.0.0.1:0", StallTimeout: time.Minute,
		})
		return err
	})
	url := daemon.waitForURL()
	consumeRecords := func(records ...*kgo.Record) {
		cluster.ProduceRecords(records...)
		cluster.WaitUntil("zero lag", func() bool { return cluster.GetLag("group", input.Topics...) == 0 })
	}
	newRecord := func(topic, key, text string) *kgo.Record {
		return &kgo.Record{Topic: topic, Key: []byte(key), Value: fmt.Appendf(nil, `{"text":%q}`, text)}
	}
	consumeRecords(newRecord("in", "a", "refund"), newRecord("in2", "b", "down"), newRecord("in2", "c", "Reno"))

	reloadWithClass := func(class, expectedLog string) {
		daemon.reloadModel(modeltest.NewMajorityModel(t, strings.ReplaceAll(modeltest.ClassTask, "outage", class)), expectedLog)
	}
	reloadWithClass("no service", `the old model remains in use: invalid topic .*out.no service`)
	reloadWithClass("incident", `the old model remains in use: the topic .*out.incident.* does not exist`)
	consumeRecords(newRecord("in", "d", "down"))
	cluster.CreateTopic("out.incident", 1)
	reloadWithClass("incident", "reloaded the model")
	consumeRecords(newRecord("in", "e", "down"), &kgo.Record{Topic: "in2", Key: []byte("t")})

	testutil.AssertEqual(t, "keys", readKeysByTopic(cluster, "out", "out.billing", "out.outage", "out.incident"),
		map[string]string{"out": "ct", "out.billing": "at", "out.outage": "bd", "out.incident": "et"})
	testutil.AssertContains(t, sendRequest(t, http.MethodGet, url+"/metrics", ""), `lag_records{partition="0",topic="in"}`, `lag_records{partition="0",topic="in2"}`)
}

func TestReplayTopic_FiltersMergesAndRoutesSentences(t *testing.T) {
	cluster, input := startCluster(t)
	for _, topic := range []string{"out.billing", "out.outage"} {
		cluster.CreateTopic(topic, 1)
	}
	for key, value := range map[string]string{
		"a": `{"op":"c","n":9007199254740993,"text":"I need a refund. The site is down. Refund me."}`, "b": `{"text":"down"}`, "c": `{"op":"d"}`, "d": `{"text":"hello"}`,
	} {
		cluster.ProduceRecords(&kgo.Record{Topic: "in", Key: []byte(key), Value: []byte(value)})
	}
	labelModel := modeltest.NewMajorityModel(t, modeltest.ClassTask+"input: {unit: sentence, where: fields.op != 'd'}\noutput: {merge_into: weak}")
	report, err := ReplayTopic(t.Context(), labelModel, ReplayConfig{Input: input, Topics: kafka.Topics{Labels: "out.{label}", DeadLetters: "out"}})
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "counts", report.Counts, stages.Counts{Labeled: 2, Rejected: 1, Filtered: 1})
	testutil.AssertEqual(t, "keys", readKeysByTopic(cluster, "out", "out.billing", "out.outage"), map[string]string{"out": "d", "out.billing": "a", "out.outage": "ab"})
	testutil.AssertContains(t, string(cluster.StartTopicReader("out.billing").ReadAllRecords()[0].Value), `{"op":"c","n":9007199254740993,"text":"I need`, `","weak":{"id":`)
}

func TestReplayTopic_RoutesByEachLabelOfMultiLabelResult(t *testing.T) {
	cluster, input := startCluster(t)
	for _, topic := range []string{"out.billing", "out.outage"} {
		cluster.CreateTopic(topic, 1)
	}
	for key, text := range map[string]string{"a": "refund, since it is down", "b": "down in Reno", "c": "Reno"} {
		cluster.ProduceRecords(&kgo.Record{Topic: "in", Key: []byte(key), Value: fmt.Appendf(nil, `{"text":%q}`, text)})
	}
	labelModel := modeltest.NewMajorityModel(t, modeltest.SmallTask+"multi_label: true")
	_, err := ReplayTopic(t.Context(), labelModel, ReplayConfig{Input: input, Topics: kafka.Topics{Labels: "out.{label}", Unlabeled: "out"}})
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "keys", readKeysByTopic(cluster, "out", "out.billing", "out.outage"), map[string]string{"out": "c", "out.billing": "a", "out.outage": "ab"})
}

func TestReplayTopic_RoutesRedactedResultsByClassesOfHierarchy(t *testing.T) {
	const taskText = `classes: {billing: [refund, invoice], outage: []}
entities: [CARD]
lfs:
  - {name: refund, label: refund, keywords: [refund]}
  - {name: invoice, label: invoice, keywords: [invoice]}
  - {name: money, label: billing, keywords: [charged]}
  - {name: down, label: outage, keywords: [down]}
  - {name: card, label: CARD, regex: '\d{16}', checksum: luhn, authoritative: true}
output: {merge_into: weak, redact: [CARD]}
`
	const cardNumber = "4111111111111111"
	cluster, input := startCluster(t)
	topics := []string{"out", "out.refund", "out.invoice", "out.outage"}
	for _, topic := range topics[1:] {
		cluster.CreateTopic(topic, 1)
	}
	for key, text := range map[string]string{"a": "refund", "b": "charged", "c": "down", "d": "charged, no invoice"} {
		cluster.ProduceRecords(&kgo.Record{
			Topic: "in", Key: []byte(key), Value: fmt.Appendf(nil, `{"text":"%s %s","card":%[2]s}`, text, cardNumber),
			Headers: []kgo.RecordHeader{{Key: "card", Value: []byte(cardNumber)}},
		})
	}
	_, err := ReplayTopic(t.Context(), modeltest.NewMajorityModel(t, taskText), ReplayConfig{Input: input, Topics: kafka.Topics{Labels: "out.{label}", Unlabeled: "out"}})
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "keys", readKeysByTopic(cluster, topics...), map[string]string{"out": "b", "out.refund": "a", "out.invoice": "d", "out.outage": "c"})
	for _, record := range cluster.StartTopicReader(topics...).ReadAllRecords() {
		testutil.AssertEqual(t, "header", string(record.Headers[0].Value), "[CARD]")
		testutil.AssertEqual(t, "card numbers in the value", strings.Count(string(record.Value), cardNumber), 0)
	}
}

func TestReplayTopic_ShardsTogetherEqualUnshardedReplay(t *testing.T) {
	const shardCount = 4
	cluster, input := startCluster(t)
	input.Topics = []string{"in", "out"}
	records := slices.Concat(kafkatest.GenerateTickets("in", 1, 0, 400), kafkatest.GenerateTickets("out", partitionCount, 400, 200))
	records[200].Value = []byte("invalid")
	cluster.ProduceRecords(records...)
	labelModel, directory := newModel(t, "id"), t.TempDir()
	newConfig := func(shard kafka.Shard) ReplayConfig {
		path := filepath.Join(directory, fmt.Sprint(shard.Index, "-", shard.Count))
		config := ReplayConfig{Input: input, OutputPath: path + ".jsonl", CheckpointPath: path + ".checkpoint"}
		config.Input.Shard = shard
		return config
	}
	replayShard := func(shard kafka.Shard) []string {
		config := newConfig(shard)
		_, err := ReplayTopic(t.Context(), labelModel, config)
		testutil.RequireNoError(t, err)
		return slices.Collect(strings.Lines(testutil.ReadFile(t, config.OutputPath)))
	}

	var actual []string
	interruptedCount := 0
	shardByKey := map[string]uint64{}
	for index := range uint64(shardCount) {
		shard := kafka.Shard{Index: index, Count: shardCount}
		config := newConfig(shard)
		config.Input.Runner.StopAtFault = true
		_, err := ReplayTopic(t.Context(), labelModel, config)
		if _, isPartial := errors.AsType[*PartialReplayError](err); isPartial {
			interruptedCount++
		}
		config.Input.Shard.Count++
		if _, err := ReplayTopic(t.Context(), labelModel, config); !errors.Is(err, ErrCheckpointMismatch) {
			t.Errorf("error for another shard count = %v, expected ErrCheckpointMismatch", err)
		}
		for _, line := range replayShard(shard) {
			actual = append(actual, line)
			var id int
			_, err := fmt.Sscanf(line, `{"id":"%d"`, &id)
			testutil.RequireNoError(t, err)
			key := string(records[id].Key)
			if previousIndex, isKnown := shardByKey[key]; key != "" && isKnown && previousIndex != index {
				t.Fatalf("key %s is in shards %d and %d, expected one", key, previousIndex, index)
			}
			shardByKey[key] = index
		}
	}
	expected := replayShard(kafka.Shard{})
	testutil.AssertEqual(t, "interrupted shards and results", []int{interruptedCount, len(expected)}, []int{1, len(records) - 1})
	testutil.AssertEqual(t, "results", slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected)))
}

func TestReplayTopic_ResumesCheckpointWithoutTopicNames(t *testing.T) {
	cluster, input := startCluster(t)
	records := kafkatest.GenerateTickets("in", 1, 0, 5)
	cluster.ProduceRecords(records...)
	path := testutil.WriteFile(t, t.TempDir(), "checkpoint", `{"job":["id","in","earliest","latest","out","","",""],"sizes":{},
		"ranges":[{"partition":0,"from":0,"to":4}],"left":[{"partition":0,"from":2,"to":4}]}`)
	_, err := ReplayTopic(t.Context(), newModel(t, "id"), ReplayConfig{Input: input, Topics: kafka.Topics{Labels: "out"}, CheckpointPath: path})
	testutil.RequireNoError(t, err)
	cluster.StartTopicReader("out").VerifyLabels(records[2:4])
}

package service

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/connector/kafka/embedded"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

var (
	faultDuration = flag.Duration("faults.duration", 0, "run TestRunConsumer_PreservesGuaranteeUnderRandomFaults for this long, with request timeouts")
	faultSeed     = flag.Uint64("faults.seed", 1, "seed of its first round; each further round adds 1")
)

// In routingTask, half of the generated tickets have both entities and so two destinations, and the others have one.
const routingTask = `entities: [PLACE, REFUND]
lfs: [{name: places, label: PLACE, keywords: [Reno]}, {name: refunds, label: REFUND, keywords: [refund]}]
`

var (
	faultInputTopics  = []string{"in", "in2"}
	faultOutputTopics = []string{"out.PLACE", "out.REFUND", "dead"}
)

func listExpectedTopics(input *kgo.Record) []string {
	switch {
	case string(input.Value) == "invalid":
		return []string{"dead"}
	case bytes.Contains(input.Value, []byte("refund")):
		return []string{"out.PLACE", "out.REFUND"}
	}
	return []string{"out.PLACE"}
}

// A seed selects the inputs and each request type's sequence of faults. Goroutine scheduling remains nondeterministic.
func TestRunConsumer_PreservesGuaranteeUnderRandomFaults(t *testing.T) {
	t.Parallel()
	for name, isExactlyOnce := range map[string]bool{"at-least-once": false, "exactly-once": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			deadline := time.Now().Add(*faultDuration)
			for seed := *faultSeed; seed == *faultSeed || time.Now().Before(deadline) && !t.Failed(); seed++ {
				t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { runFaultRound(t, seed, isExactlyOnce) })
			}
		})
	}
}

// A faultRound is one cluster's inputs and the observations of its members.
type faultRound struct {
	*kafkatest.Cluster
	t              *testing.T
	injector       *faultInjector
	isExactlyOnce  bool
	sessionTimeout time.Duration
	memberCount    int
	inputs         []*kgo.Record

	mutex     sync.Mutex
	log       strings.Builder
	snapshots []commitSnapshot
	// hasUncleanDrain is set if a member reported that it released its partitions with an unconfirmed write or commit.
	hasUncleanDrain bool
}

// A commitSnapshot is the state after a crash at that time: the committed offsets, and the output log ends read after them.
type commitSnapshot struct {
	committedOffsets map[string]map[int32]kfake.GroupCommit
	endOffsets       map[string][]*kfake.PartitionInfo
}

func runFaultRound(t *testing.T, seed uint64, isExactlyOnce bool) {
	random := rand.New(rand.NewPCG(seed, seed))
	round := startFaultRound(t, seed, isExactlyOnce)
	kinds := []faultKind{errorCode, errorCodeAfterApply, throttle, disconnect, lostResponse, lateRequest, leaderChange, coordinatorChange}
	duration := 2500 * time.Millisecond
	if *faultDuration > 0 {
		if random.IntN(3) > 0 {
			round.sessionTimeout = kafka.DefaultSessionTimeout // reserves time for most drains
		}
		// Each round weights the kinds differently. A timeout lasts ten seconds, so it is rare.
		for range 24 {
			kinds = append(kinds, kinds[random.IntN(len(kinds))])
		}
		if duration = 10 * time.Second; random.IntN(4) == 0 {
			kinds, duration = append(kinds, responseTimeout), 30*time.Second
		}
	}
	stopMember := round.startMember(kafka.CompressionNames[random.IntN(len(kafka.CompressionNames))])
	round.produceInputs(random)
	round.waitForZeroLag()

	// In a long run, a second member joins and leaves.
	stopSecondMember := func() {}
	// A leader change stalls writes until the next metadata refresh, so the first two thirds of a round have none.
	round.injector.setFaultKinds(slices.DeleteFunc(slices.Clone(kinds), func(kind faultKind) bool { return kind == leaderChange }))
	for start := time.Now(); time.Since(start) < duration; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > duration*2/3 {
			round.injector.setFaultKinds(kinds)
		}
		round.produceInputs(random)
		if *faultDuration > 0 && random.IntN(300) == 0 {
			stopSecondMember()
			stopSecondMember = round.startMember("")
		}
	}
	round.injector.setFaultKinds(nil)
	round.waitForZeroLag()
	stopSecondMember()
	stopMember()
	if !t.Failed() {
		round.verifyOutputs()
	}
}

func startFaultRound(t *testing.T, seed uint64, isExactlyOnce bool) *faultRound {
	round := &faultRound{t: t, isExactlyOnce: isExactlyOnce, sessionTimeout: 3 * time.Second}
	injector := &faultInjector{seed: seed, random: map[kmsg.Key]*rand.Rand{}, faultCounts: map[string]int{}, observeResponse: round.recordSnapshot}
	var err error
	injector.broker, err = embedded.StartCluster(partitionCount, slices.Concat(faultInputTopics, faultOutputTopics), kfake.NumBrokers(3), kfake.ListenFn(injector.openListener))
	testutil.RequireNoError(t, err)
	round.injector = injector
	t.Cleanup(func() {
		injector.broker.Close()
		if t.Failed() {
			t.Logf("faults: %v\n%s", injector.getFaultCounts(), &round.log)
		}
	})
	round.Cluster = kafkatest.ConnectCluster(t, injector.broker.ListenAddrs())
	return round
}

// Write receives the members' log lines.
func (r *faultRound) Write(line []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if strings.Contains(string(line), "the final offset commit failed") || strings.Contains(string(line), "remains unconfirmed") {
		r.hasUncleanDrain = true
		r.t.Logf("%s", bytes.TrimSpace(line))
	}
	return r.log.Write(line)
}

// startMember returns the function that stops the member and waits for it.
func (r *faultRound) startMember(compression string) (stopMember func()) {
	r.memberCount++ // each member has a separate model ID
	labelModel := modeltest.NewMajorityModel(r.t, routingTask)
	labelModel.Manifest.ID = fmt.Sprint(r.memberCount)
	config := ConsumerConfig{
		Model: NewFixedModelSource(labelModel), Input: InputConfig{Connection: kafka.Connection{Brokers: r.Brokers}, Topics: faultInputTopics},
		Subscription: kafka.Subscription{Group: "group", SessionTimeout: r.sessionTimeout, ExactlyOnce: r.isExactlyOnce},
		Topics:       kafka.Topics{Labels: "out.{label}", DeadLetters: "dead", Compression: compression},
	}
	log := zerolog.New(r).With().Timestamp().Logger()
	config.Input.Runner.Log = log.Hook(zerolog.HookFunc(func(event *zerolog.Event, _ zerolog.Level, message string) {
		if strings.HasPrefix(message, "topic in") && strings.Contains(message, ", offset ") { // the expected faults of invalid inputs
			event.Discard()
		}
	}))
	ctx, cancel := context.WithCancel(r.t.Context())
	var member sync.WaitGroup
	member.Go(func() {
		counts, err := RunConsumer(ctx, config)
		switch {
		case err == nil:
		case ctx.Err() != nil && errors.Is(err, kafka.ErrRetryAborted):
			log.Warn().Err(err).Msg("a write remains unconfirmed at the stop")
		case counts.Labeled == 0 && strings.Contains(err.Error(), "cannot connect to Kafka"): // start-up is not retried indefinitely
		default:
			r.t.Errorf("the member exited: %v", err)
		}
	})
	stopMember = func() {
		cancel()
		member.Wait()
	}
	r.t.Cleanup(stopMember)
	return stopMember
}

// produceInputs writes a small batch of records, of which about 5% are invalid.
func (r *faultRound) produceInputs(random *rand.Rand) {
	records := kafkatest.GenerateTickets(faultInputTopics[random.IntN(len(faultInputTopics))], partitionCount, len(r.inputs), 1+random.IntN(8))
	for _, record := range records {
		if random.IntN(20) == 0 {
			record.Value = []byte("invalid")
		}
	}
	r.ProduceRecords(records...)
	r.inputs = append(r.inputs, records...)
}

func (r *faultRound) waitForZeroLag() {
	r.t.Helper()
	r.WaitUntil("zero lag", func() bool {
		group := r.injector.broker.GroupInfo("group")
		return r.t.Failed() || group != nil && !slices.ContainsFunc(faultInputTopics, func(topic string) bool {
			return slices.ContainsFunc(r.injector.broker.PartitionInfos(topic), func(partition *kfake.PartitionInfo) bool {
				return group.Commits[topic][partition.Partition].Offset < partition.HighWatermark
			})
		})
	})
}

func (r *faultRound) recordSnapshot(key kmsg.Key) {
	if key != kmsg.OffsetCommit && key != kmsg.EndTxn {
		return
	}
	broker := r.injector.broker
	if group := broker.GroupInfo("group"); group != nil {
		snapshot := commitSnapshot{group.Commits, map[string][]*kfake.PartitionInfo{}}
		for _, topic := range faultOutputTopics {
			snapshot.endOffsets[topic] = broker.PartitionInfos(topic)
		}
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.snapshots = append(r.snapshots, snapshot)
	}
}

// An outputKey identifies an input's output in one topic.
type outputKey struct {
	kafkatest.TopicPartition
	offset      int64
	outputTopic string
}

func parseOutputKey(output *kgo.Record) (key outputKey) {
	source := kafkatest.ParseLabel(output).Source
	key = outputKey{source.TopicPartition, source.Offset, output.Topic}
	for _, header := range output.Headers {
		switch value, _ := strconv.Atoi(string(header.Value)); header.Key {
		case "weakstream-source-topic":
			key.Topic = string(header.Value)
		case "weakstream-source-partition":
			key.Partition = int32(value)
		case "weakstream-source-offset":
			key.offset = int64(value)
		}
	}
	return key
}

// verifyOutputs reads the output topics with franz-go, and checks order, loss, commit order and duplicates.
func (r *faultRound) verifyOutputs() {
	t := r.t
	firstCopies := map[outputKey]*kgo.Record{}
	duplicateCount := 0
	for _, topic := range faultOutputTopics {
		lastOffsets := map[[2]kafkatest.TopicPartition]int64{} // by source partition and output partition
		for _, output := range r.StartTopicReader(topic).ReadAllRecords() {
			source := parseOutputKey(output)
			route := [2]kafkatest.TopicPartition{source.TopicPartition, {Topic: topic, Partition: output.Partition}}
			switch {
			case firstCopies[source] != nil:
				// A label of a record that is read again has another member or timestamp, even after an unclean drain.
				if firstCopy := firstCopies[source]; topic != "dead" && output.Timestamp.Equal(firstCopy.Timestamp) && bytes.Equal(output.Value, firstCopy.Value) {
					t.Fatalf("duplicates: a retry appended the output of %+v again", source)
				}
				duplicateCount++
			case source.offset < lastOffsets[route]:
				t.Fatalf("order: in topic %s, %+v follows offset %d", topic, source, lastOffsets[route])
			default:
				firstCopies[source], lastOffsets[route] = output, source.offset
			}
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	expectedCount := 0
	for _, input := range r.inputs {
		for _, topic := range listExpectedTopics(input) {
			expectedCount++
			source := outputKey{kafkatest.TopicPartition{Topic: input.Topic, Partition: input.Partition}, input.Offset, topic}
			output := firstCopies[source]
			if output == nil {
				t.Fatalf("loss: %+v has no output", source)
			}
			if string(output.Key) != string(input.Key) || kafkatest.ParseLabel(output).ID != kafkatest.ParseLabel(input).ID {
				t.Fatalf("the output of %+v in topic %s does not match its input: %s", source, output.Topic, output.Value)
			}
			for _, snapshot := range r.snapshots {
				if input.Offset < snapshot.committedOffsets[input.Topic][input.Partition].Offset && output.Offset >= snapshot.endOffsets[output.Topic][output.Partition].HighWatermark {
					t.Fatalf("commit order: %+v was committed before its output was written", source)
				}
			}
		}
	}
	if len(firstCopies) != expectedCount {
		t.Errorf("%d distinct outputs, expected %d", len(firstCopies), expectedCount)
	}
	if duplicateCount > 0 && (r.isExactlyOnce || !r.hasUncleanDrain) {
		t.Errorf("duplicates: %d, expected 0", duplicateCount)
	}
	t.Logf("%d records, %d commits, %d duplicates, unclean drain: %v, faults: %v",
		len(r.inputs), len(r.snapshots), duplicateCount, r.hasUncleanDrain, r.injector.getFaultCounts())
}

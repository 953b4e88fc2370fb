package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

func TestTopics_RejectsInvalidAndConflictingNames(t *testing.T) {
	for expected, topics := range map[string]Topics{
		`"out.card arrival" for the label "card arrival"`: {Labels: "out.{label}", LabelNames: []string{"a", "card arrival"}},
		`for the label ".."`:                              {Labels: "{label}", LabelNames: []string{".."}},
		"at most 249":                                     {Labels: "out.{label}", LabelNames: []string{strings.Repeat("a", 246)}},
		`"out.{class}"`:                                   {Labels: "out.{class}"},
		`"dead.{label}"`:                                  {Labels: "out", DeadLetters: "dead.{label}"},
		`duplicate topic "in2"`:                           {Labels: "in{label}", LabelNames: []string{"1", "2"}},
		`duplicate topic "in"`:                            {Labels: "out", Unlabeled: "in"},
		`duplicate topic "out.a"`:                         {Labels: "out.{label}", LabelNames: []string{"a"}, DeadLetters: "out.a"},
	} {
		err := topics.ValidateNames([]string{"in", "in2"})
		testutil.AssertErrorContains(t, err, expected)
		assertEqual(t, expected+" is ErrInvalidTopics", errors.Is(err, ErrInvalidTopics), true)
	}
	topics := Topics{Labels: "out.{label}", LabelNames: []string{"b", "a"}, Unlabeled: "out.b"}
	testutil.RequireNoError(t, topics.ValidateNames([]string{"in"}))
	assertEqual(t, "destinations", topics.ListDestinations(), []string{"out.a", "out.b"})
	testutil.RequireNoError(t, Topics{Labels: "out", LabelNames: []string{"card arrival"}}.ValidateNames(nil))
}

// The fixture's topics out and in are the two destinations.
var routedTopics = Topics{Labels: "{label}", LabelNames: []string{"out", "in"}, DeadLetters: "dead"}

// newRoutedOutputs returns keyed records. Each value has the initials of its destinations.
func newRoutedOutputs(values ...string) []*stages.Record {
	records := newOutputRecords(values...)
	for i, record := range records {
		record.Key = []byte("key")
		record.Destinations = slices.DeleteFunc([]string{"out", "in"}, func(topic string) bool { return !strings.Contains(values[i], topic[:1]) })
	}
	return records
}

func (f *fixture) readValuesByTopic() map[string][]string {
	valuesByTopic := map[string][]string{}
	for _, record := range f.StartTopicReader("out", "in").ReadAllRecords() {
		valuesByTopic[record.Topic] = append(valuesByTopic[record.Topic], string(record.Value))
	}
	return valuesByTopic
}

func TestSink_AcknowledgesRecordAfterItsLastDestination(t *testing.T) {
	f := newFixture(t)
	sink := f.newSinkForTopics(routedTopics)
	records := newRoutedOutputs("io1", "io2", "o3", "")
	records[3].Kind, records[3].Output, records[3].Destinations = stages.Tombstone, nil, nil
	f.writeRecords(sink, records[0])

	fault := f.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "in", Err: kerr.TopicAuthorizationFailed, Count: 1})
	writtenCount, err := sink.Write(newTimeoutContext(t), records[1:])
	assertEqual(t, "written count, error and failed requests", []any{writtenCount, errors.Is(err, kafka.TopicAuthorizationFailed), fault.Hits()}, []any{0, true, 1})
	f.writeRecords(sink, records[1:]...)
	assertEqual(t, "values", f.readValuesByTopic(), map[string][]string{"out": {"io1", "io2", "o3", ""}, "in": {"io1", "io2", ""}})
}

func TestSink_RejectionByOneDestinationIsFaultOfThatRecord(t *testing.T) {
	// Only a transaction can retract the copy that the other destination has accepted.
	for isExactlyOnce, expectedOut := range map[bool][]string{false: {"io1", "io2", "io3"}, true: {"io1", "io3"}} {
		t.Run(fmt.Sprint("exactly-once=", isExactlyOnce), func(t *testing.T) {
			f := newFixture(t)
			f.rejectRecords("in", kerr.InvalidRecord, func(key []byte, _ time.Time) bool { return key == nil })
			records := newRoutedOutputs("io1", "io2", "io3")
			records[1].Key = nil
			f.runOneGeneration(Subscription{ExactlyOnce: isExactlyOnce}, func(_ context.Context, assignment *Assignment) {
				f.writeRecords(assignment.WrapSink(f.newSinkForTopics(routedTopics)), records...)
			})
			actual := f.readValuesByTopic()
			slices.Sort(actual["out"]) // the keyless record may be in another partition
			assertEqual(t, "values", actual, map[string][]string{"out": expectedOut, "in": {"io1", "io3"}})
			assertEqual(t, "dead letters", f.listDeadLetters(), []string{"1 output_rejected"})
		})
	}
}

func TestHalveMessages_EndsAfterWholeRecord(t *testing.T) {
	records := newOutputRecords("a", "b", "c")
	for expected, recordIndexes := range map[int][]int{1: {0, 1}, 2: {0, 0}, 4: {0, 1, 1, 1, 2}} {
		var messages []message
		for _, index := range recordIndexes {
			messages = append(messages, message{record: records[index]})
		}
		assertEqual(t, fmt.Sprint("length for ", recordIndexes), len(halveMessages(messages)), expected)
	}
}

func TestBalancePartitions_BalancesAcrossTopics(t *testing.T) {
	members := []kafka.GroupMember{{ID: "y", Topics: []string{"a", "b", "c"}}, {ID: "x", Topics: []string{"a", "b"}}}
	assertEqual(t, "assignment", balancePartitions(members, map[string]int{"a": 1, "b": 2, "c": 1}), map[string][]TopicPartition{
		"x": {{Topic: "a"}, {Topic: "b", Partition: 1}}, "y": {{Topic: "b"}, {Topic: "c"}},
	})
}

func TestClient_ResolvesPositionsOfSeveralTopics(t *testing.T) {
	f := newFixture(t)
	f.ProduceRecords(newInputs("a", "b", "c")...)
	topics := []string{"in", "out"}
	ranges, err := f.client.ResolveRanges(newTimeoutContext(t), topics, "in:0:1", "out:0:0,in:0:2")
	testutil.RequireNoError(t, err)
	assertEqual(t, "start offsets", FormatPosition(ranges, false), "in:0:1,in:1:0,in:2:0,out:0:0,out:1:0,out:2:0")
	assertEqual(t, "end offsets", FormatPosition(ranges, true), "in:0:2,in:1:0,in:2:0,out:0:0,out:1:0,out:2:0")
	testutil.AssertErrorContains(t, ValidateRange("0:1", Latest, topics...), "ambiguous", "TOPIC:PARTITION:OFFSET")
	testutil.AssertErrorContains(t, ValidateRange(Earliest, "other:0:1", topics...), `"other"`)
}

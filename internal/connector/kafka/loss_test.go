package kafka

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// recreateInput replaces the topic in, and produces values to its partition 0.
func (f *fixture) recreateInput(partitionCount int32, values ...string) {
	testutil.RequireNoError(f.t, f.broker.DeleteTopic("in"))
	testutil.RequireNoError(f.t, f.broker.CreateTopic("in", partitionCount, nil))
	testutil.RequireNoError(f.t, f.NewClient().ProduceSync(f.t.Context(), newInputs(values...)...).FirstErr())
}

// changeLeaderEpoch writes a and b in the current epoch of partition 0, and c, d and e in the next one. It
// returns the log version of the first.
func (f *fixture) changeLeaderEpoch() stages.LogVersion {
	f.ProduceRecords(newInputs("a", "b")...)
	log := stages.LogVersion{TopicID: formatTopicID(f.broker.TopicInfo("in").TopicID), LeaderEpoch: f.broker.PartitionInfo("in", 0).Epoch}
	testutil.RequireNoError(f.t, f.broker.MoveTopicPartition("in", 0, 0))
	f.ProduceRecords(newInputs("c", "d", "e")...)
	return log
}

// readRecordCount returns the formatted records once there are count of them, or at the first error.
func (f *fixture) readRecordCount(source *Source, count int) (lines []string, err error) {
	for ctx := newTimeoutContext(f.t); err == nil && len(lines) < count; {
		var records []*stages.Record
		records, err = source.Read(ctx)
		lines = append(lines, formatRecords(records)...)
	}
	return lines, err
}

func TestSource_DetectsRecreatedTopicThatIsLonger(t *testing.T) {
	for policy, expected := range map[Position][]string{"": nil, Earliest: {"-1=<reset>", "0=x", "1=y", "2=z"}, Latest: {"2=<reset>"}} {
		t.Run(string(policy), func(t *testing.T) {
			f := newFixture(t)
			f.ProduceRecords(newInputs("a", "b")...)
			source := f.client.NewSource([]Range{{Topic: "in", To: unboundedOffset}})
			defer source.Close()
			var resets []OffsetReset
			source.OnLostOffset, source.ReportReset = policy, func(reset OffsetReset) { resets = append(resets, reset) }
			_, err := f.readRecordCount(source, 2)
			testutil.RequireNoError(t, err)
			f.recreateInput(1, "x", "y", "z")
			actual, err := f.readRecordCount(source, max(1, len(expected)))
			assertEqual(t, "records", actual, expected)
			if policy == "" {
				assertHintedError(t, err, hint.LostOffset, "topic in: the topic was deleted and re-created")
				return
			}
			assertEqual(t, "resets", resets, []OffsetReset{{ReasonRecreated, map[Position]int64{Latest: 3}[policy]}})
		})
	}
}

func TestSource_RejectsBoundedRangeOfRecreatedTopic(t *testing.T) {
	f := newFixture(t)
	f.ProduceRecords(newInputs("a", "b")...)
	ranges, err := f.client.ResolveRanges(newTimeoutContext(t), []string{"in"}, "1", Latest)
	testutil.RequireNoError(t, err)
	f.recreateInput(1, "x", "y", "z")
	missingPartition := Range{Topic: "in", Partition: 2, To: 1, Log: ranges[2].Log}
	for _, offsets := range []Range{ranges[0], missingPartition} {
		source := f.client.NewSource([]Range{offsets})
		source.OnLostOffset = Earliest
		records, err := f.readUntilEOF(source)
		assertEqual(t, "records", records, nil)
		testutil.AssertErrorContains(t, err, "re-created", ErrRangeDeleted.Error())
	}
}

func TestSource_DetectsTruncatedLog(t *testing.T) {
	f := newFixture(t)
	log := f.changeLeaderEpoch()
	readRange := func(from, to int64, policy Position) ([]string, error) {
		source := f.client.NewSource([]Range{{Topic: "in", From: from, To: to, Log: log}})
		source.OnLostOffset = policy
		records, err := f.readUntilEOF(source)
		return formatRecords(records), err
	}
	actual, err := readRange(2, 5, "")
	testutil.RequireNoError(t, err)
	assertEqual(t, "records after a clean election", actual, []string{"2=c", "3=d", "4=e"})

	// The previous leader had offsets 2 and up, which the new one has reused (4), or has not reached (7).
	for _, from := range []int64{4, 7} {
		_, err = readRange(from, 9, "")
		assertHintedError(t, err, hint.LostOffset, fmt.Sprintf("truncated to offset 2 after it was read up to offset %d", from))
		actual, err = readRange(from, 9, Earliest)
		testutil.RequireNoError(t, err)
		assertEqual(t, "records from the diverging offset", actual, []string{"1=<reset>", "2=c", "3=d", "4=e", "8=<reset>"})
	}
	_, err = readRange(2, 9, "")
	assertHintedError(t, err, hint.LostOffset, "truncated to offset 5, before the range's end offset 9")
}

func TestConsumerGroup_DetectsTruncationAfterRestart(t *testing.T) {
	for _, isExactlyOnce := range []bool{false, true} {
		t.Run(fmt.Sprint("exactly once ", isExactlyOnce), func(t *testing.T) {
			f := newFixture(t)
			subscription := Subscription{ExactlyOnce: isExactlyOnce}
			records := []*stages.Record{{Kind: stages.Gap, Origin: stages.Origin{Name: "in", Offset: 3, Log: f.changeLeaderEpoch()}}}
			sink := f.client.NewSink(Topics{Labels: "out"})
			defer sink.Close()
			f.runOneGeneration(subscription, func(ctx context.Context, assignment *Assignment) {
				_, err := assignment.WrapSink(sink).Write(ctx, records)
				testutil.RequireNoError(t, err)
				assignment.AckRecords(records)
			})
			assertHintedError(t, f.runMember(newTimeoutContext(t), subscription, readUntilError), hint.LostOffset, "truncated to offset 2")
		})
	}
}

// readUntilError is an AssignmentHandler that acknowledges every record.
func readUntilError(ctx context.Context, assignment *Assignment) error {
	source := assignment.NewSource()
	defer source.Close()
	for {
		records, err := source.Read(ctx)
		assignment.AckRecords(records)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func TestConsumerGroup_DetectsDeletionFromIdlePartition(t *testing.T) {
	for _, isExactlyOnce := range []bool{false, true} {
		t.Run(fmt.Sprint("exactly once ", isExactlyOnce), func(t *testing.T) {
			f := newFixture(t)
			subscription := Subscription{ExactlyOnce: isExactlyOnce}
			f.runOneGeneration(subscription, func(context.Context, *Assignment) {})
			f.ProduceRecords(newInputs("a", "b", "c")...)
			testutil.RequireNoError(t, f.broker.DeleteRecords("in", 0, 2))
			assertHintedError(t, f.runMember(newTimeoutContext(t), subscription, readUntilError), hint.LostOffset, "offset 0 is out of range [2, 3)")
		})
	}
}

func TestConsumerGroup_DetectsRecreationBetweenGenerationsAndAfterRestart(t *testing.T) {
	f := newFixture(t, kfake.AllowAutoTopicCreation())
	subscription := Subscription{Start: Latest, SessionTimeout: 4 * time.Second}
	f.broker.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.MetadataRequest).AllowAutoTopicCreation {
			t.Error("a metadata request allows topic creation")
		}
		return nil, nil, false
	})
	isFirstGeneration := true
	err := f.runMember(newTimeoutContext(t), subscription, func(ctx context.Context, assignment *Assignment) error {
		if !isFirstGeneration {
			return readUntilError(ctx, assignment)
		}
		isFirstGeneration = false
		return errors.Join(f.broker.DeleteTopic("in"), f.broker.CreateTopic("in", partitionCount, nil))
	})
	assertHintedError(t, err, hint.LostOffset, "re-created")
	assertHintedError(t, f.runMember(newTimeoutContext(t), subscription, readUntilError), hint.LostOffset, "re-created")
}

func TestConsumerGroup_IgnoresMetadataOfAnotherCluster(t *testing.T) {
	f := newFixture(t)
	f.ProduceRecords(newInputs("a", "b")...)
	clusterID := f.client.clusterID
	f.client.clusterID = "mirrored"
	f.runOneGeneration(Subscription{}, func(_ context.Context, assignment *Assignment) {
		assignment.AckRecords([]*stages.Record{{Origin: stages.Origin{Name: "in", Log: stages.LogVersion{TopicID: formatTopicID([16]byte{1}), LeaderEpoch: 9}}}})
	})
	f.client.clusterID = clusterID
	f.runOneGeneration(Subscription{}, func(_ context.Context, assignment *Assignment) {
		source := assignment.NewSource()
		defer source.Close()
		actual, err := f.readRecordCount(source, 1)
		testutil.RequireNoError(t, err)
		assertEqual(t, "records", actual, []string{"1=b"})
	})
}

func TestConsumerGroup_DetectsTopicRecreatedWithFewerPartitions(t *testing.T) {
	f := newFixture(t)
	f.ProduceRecords(newInputs("a", "b")...)
	var values []string
	subscription := Subscription{OnLostOffset: Earliest, SessionTimeout: 4 * time.Second}
	err := f.runMember(newTimeoutContext(t), subscription, func(ctx context.Context, assignment *Assignment) error {
		source := assignment.NewSource()
		defer source.Close()
		for len(values) < 5 {
			records, err := source.Read(ctx)
			if ctx.Err() != nil {
				return nil
			}
			if err != nil {
				return err
			}
			assignment.AckRecords(records)
			for _, record := range records {
				if record.Kind == stages.Message {
					values = append(values, string(record.Value))
				}
				if string(record.Value) == "b" {
					f.recreateInput(1, "x", "y", "z")
				}
			}
		}
		return errHandlerDone
	})
	assertEqual(t, "the member's error", err, errHandlerDone)
	assertEqual(t, "values", values, []string{"a", "b", "x", "y", "z"})
}

package kafka

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
)

func TestPosition_RejectsMalformedText(t *testing.T) {
	for _, position := range []Position{"yesterday", "-1", "0:", ":1", "0:1,", "0:-1", "2027-01-01", "9223372036854775808", "2147483648:0"} {
		testutil.AssertErrorContains(t, ValidateRange(position, Latest), "invalid topic position "+strconv.Quote(string(position)), "PARTITION:OFFSET")
	}
}

func TestFormatPosition_ListsStartOrEndOffsets(t *testing.T) {
	ranges := []Range{{Partition: 0, From: 1, To: 5}, {Partition: 2, From: 3, To: 9}}
	assertEqual(t, "start offsets", FormatPosition(ranges, false), "0:1,2:3")
	assertEqual(t, "end offsets", FormatPosition(ranges, true), "0:5,2:9")
}

func TestClient_ResolvesRanges(t *testing.T) {
	f := newFixture(t)
	// Record n has offset n/3 in partition n%3, and its timestamp is n minutes after baseTime.
	for i, record := range kafkatest.GenerateTickets("in", partitionCount, 0, 9) {
		record.Timestamp = baseTime.Add(time.Duration(i) * time.Minute)
		f.ProduceRecords(record)
	}
	for positions, expected := range map[[2]Position][2]Position{
		{"", ""}:                     {"0:0,1:0,2:0", "0:3,1:3,2:3"},
		{"1", "2"}:                   {"0:1,1:1,2:1", "0:2,1:2,2:2"},
		{"0:2, 1:1", "2:1"}:          {"0:2,1:1,2:0", "0:3,1:3,2:1"},
		{Latest, Latest}:             {"0:3,1:3,2:3", "0:3,1:3,2:3"},
		{"99", ""}:                   {"0:3,1:3,2:3", "0:3,1:3,2:3"},
		{"2", "99"}:                  {"0:2,1:2,2:2", "0:3,1:3,2:3"},
		{"2030-01-01T00:00:00Z", ""}: {"0:3,1:3,2:3", "0:3,1:3,2:3"},
		{"1960-01-01T00:00:00Z", ""}: {"0:0,1:0,2:0", "0:3,1:3,2:3"},
		{"2027-01-01T12:02:00Z", "2027-01-01T13:07:00+01:00"}: {"0:1,1:1,2:0", "0:3,1:2,2:2"},
	} {
		ranges, err := f.client.ResolveRanges(newTimeoutContext(t), []string{"in"}, positions[0], positions[1])
		testutil.RequireNoError(t, err)
		assertEqual(t, string(positions[0]+" to "+positions[1]), [2]Position{FormatPosition(ranges, false), FormatPosition(ranges, true)}, expected)
	}
	_, err := f.client.ResolveRanges(newTimeoutContext(t), []string{"in"}, "7:0", Latest)
	testutil.AssertErrorContains(t, err, "no partition 7, expected 0 to 2")
}

func TestClient_RangeEndsAtOpenTransaction(t *testing.T) {
	f := newFixture(t)
	f.ProduceRecords(newInputs("a", "b")...)
	producer := f.NewClient(kgo.TransactionalID("open"))
	testutil.RequireNoError(t, producer.BeginTransaction())
	testutil.RequireNoError(t, producer.ProduceSync(t.Context(), newInputs("uncommitted")...).FirstErr())
	f.ProduceRecords(newInputs("c")...)
	assertEqual(t, "records", formatRecords(f.readTopic("in", Earliest, Latest)), []string{"0=a", "1=b"})
}

func TestClient_WatchesPartitionZeroByDefault(t *testing.T) {
	f := newFixture(t)
	f.ProduceRecords(newInputs("a", "b")...)
	ctx, cancel := context.WithCancel(newTimeoutContext(t))
	defer cancel()
	endOffsets := map[TopicPartition]int64{}
	f.client.WatchEndOffsets(ctx, "in", func() []TopicPartition { return nil }, func(partition TopicPartition, endOffset int64) {
		endOffsets[partition] = endOffset
		cancel()
	})
	assertEqual(t, "end offsets", endOffsets, map[TopicPartition]int64{{Topic: "in"}: 2})
}

func TestClient_RejectsInvertedRanges(t *testing.T) {
	f := newFixture(t)
	for _, record := range newInputs("a", "b") {
		record.Timestamp = baseTime
		f.ProduceRecords(record)
	}
	for _, positions := range [][2]Position{
		{"500", "100"}, {"0:1,1:500", "100"}, {"500", "1:100"}, {Latest, Earliest}, {"2027-01-02T00:00:00Z", "2027-01-01T00:00:00Z"},
		{Latest, "1"}, {"2", "2020-01-01T00:00:00Z"},
	} {
		_, err := f.client.ResolveRanges(newTimeoutContext(t), []string{"in"}, positions[0], positions[1])
		testutil.AssertErrorContains(t, err, ErrInvertedRange.Error(), string(positions[0]))
	}
}

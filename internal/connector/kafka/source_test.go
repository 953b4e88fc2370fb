package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/kafkatest"
	"github.com/weakstream/weakstream/stages"
)

func TestSource_ReadsSubrangeOfBatch(t *testing.T) {
	f := newFixture(t)
	f.ProduceRecords(newInputs("a", "b", "c", "d")...)
	assertEqual(t, "records", formatRecords(f.readTopic("in", "1", "3")), []string{"1=b", "2=c"})
}

func TestSource_PreservesFieldsAndDistinguishesNullFromEmpty(t *testing.T) {
	f := newFixture(t)
	f.ProduceRecords(
		&kgo.Record{Topic: "in", Partition: 2, Key: []byte("k"), Timestamp: baseTime, Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("7")}}},
		&kgo.Record{Topic: "in", Partition: 2, Value: []byte{}},
	)
	records := f.readTopic("in", Earliest, Latest)
	assertEqual(t, "records", formatRecords(records), []string{"0=<tombstone>", "1="})
	assertEqual(t, "keys", [][]byte{records[0].Key, records[1].Key}, [][]byte{[]byte("k"), nil})
	assertEqual(t, "headers", records[0].Headers, []stages.Header{{Key: "trace", Value: []byte("7")}})
	assertEqual(t, "origin", records[0].Origin.String(), "topic in, partition 2, offset 0")
	assertEqual(t, "timestamp", records[0].Origin.Time.UTC(), baseTime)
}

func TestSource_SkipsAbortedRecordsAndMarkers(t *testing.T) {
	f := newFixture(t)
	// One producer ID aborts and commits alternately. Each transaction adds a marker, at offsets 1, 3 and 5.
	producer := f.NewClient(kgo.TransactionalID("producer"))
	for _, value := range []string{"aborted", "committed", "aborted"} {
		testutil.RequireNoError(t, producer.BeginTransaction())
		testutil.RequireNoError(t, producer.ProduceSync(t.Context(), newInputs(value)...).FirstErr())
		testutil.RequireNoError(t, producer.EndTransaction(t.Context(), kgo.TransactionEndTry(value == "committed")))
	}
	assertEqual(t, "records", formatRecords(f.readTopic("in", Earliest, Latest)), []string{"2=committed", "5=<gap>"})
}

func TestSource_DecodesEveryCompressionCodec(t *testing.T) {
	f := newFixture(t)
	value := strings.Repeat("compressible ", 100)
	for _, codec := range []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()} {
		testutil.RequireNoError(t, f.NewClient(kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), newInputs(value)...).FirstErr())
	}
	assertEqual(t, "records", formatRecords(f.readTopic("in", Earliest, Latest)), []string{"0=" + value, "1=" + value, "2=" + value, "3=" + value})
}

func TestSource_RetriesAndPreservesPartitionOrder(t *testing.T) {
	f := newFixture(t, kfake.NumBrokers(3))
	f.ProduceRecords(kafkatest.GenerateTickets("in", partitionCount, 0, 30)...)
	fault := f.injectError(kmsg.Fetch, kerr.NotLeaderForPartition, 4)
	offsets := map[int][]int64{}
	for _, record := range f.readTopic("in", Earliest, Latest) {
		offsets[record.Origin.Partition] = append(offsets[record.Origin.Partition], record.Origin.Offset)
	}
	expected := []int64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	assertEqual(t, "offsets", offsets, map[int][]int64{0: expected, 1: expected, 2: expected})
	assertEqual(t, "failed requests", fault.Hits(), 4)
}

func TestSource_FailsOnNonRetriableError(t *testing.T) {
	f := newFixture(t)
	f.injectError(kmsg.Fetch, kerr.TopicAuthorizationFailed, -1)
	_, err := f.readUntilEOF(f.client.NewSource([]Range{{Topic: "in", Partition: 1, To: 1}}))
	testutil.AssertErrorContains(t, err, "reading topic in, partition 1", "Topic Authorization Failed")
}

func TestSource_HandlesDeletedOffsets(t *testing.T) {
	f := newFixture(t)
	for _, record := range newInputs("a", "b", "c") {
		f.ProduceRecords(record)
	}
	testutil.RequireNoError(t, f.broker.DeleteRecords("in", 0, 2))
	ranges := []Range{{Topic: "in", From: 0, To: 3}}
	_, err := f.readUntilEOF(f.client.NewSource(ranges))
	assertHintedError(t, err, hint.LostOffset, "topic in, partition 0: offset 0 is out of range [2, 3)")

	for resetPosition, expected := range map[Position][]string{Earliest: {"1=<reset>", "2=c"}, Latest: {"2=<reset>"}} {
		source := f.client.NewSource(ranges)
		source.OnLostOffset = resetPosition
		records, err := f.readUntilEOF(source)
		testutil.RequireNoError(t, err)
		assertEqual(t, string(resetPosition), formatRecords(records), expected)
	}
}

// encodeStoredBatch returns a broker's encoding of up to two records, created at baseTime and one minute later.
// According to "Message Format" in the Kafka documentation, log append time changes only attribute bit 3 and
// the maximum timestamp.
func encodeStoredBatch(baseOffset int64, recordCount int32, appendTime time.Time) []byte {
	batch := kmsg.RecordBatch{
		FirstOffset: baseOffset, Magic: 2, NumRecords: recordCount, LastOffsetDelta: 1,
		FirstTimestamp: baseTime.UnixMilli(), MaxTimestamp: baseTime.UnixMilli() + 60_000,
	}
	if !appendTime.IsZero() {
		batch.Attributes = 1 << 3
		batch.MaxTimestamp = appendTime.UnixMilli()
	}
	for i := range recordCount {
		record := kmsg.Record{OffsetDelta: i, TimestampDelta64: int64(i) * 60_000, Value: []byte("v")}
		record.Length = int32(len(record.AppendTo(nil)) - 1)
		batch.Records = record.AppendTo(batch.Records)
	}
	batch.Length = int32(len(batch.AppendTo(nil)) - 12)
	encoded := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(encoded[17:], crc32.Checksum(encoded[21:], crc32.MakeTable(crc32.Castagnoli)))
	return encoded
}

// readStubbedBatches reads offsets [0, endOffset) while the broker returns batches for every fetch. The embedded
// broker produces neither log append times nor empty batches.
func (f *fixture) readStubbedBatches(endOffset int64, batches ...[]byte) []*stages.Record {
	f.broker.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		f.broker.KeepControl()
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Topic: "in", Partitions: []kmsg.FetchResponseTopicPartition{{HighWatermark: endOffset, RecordBatches: slices.Concat(batches...)}}}}
		return response, nil, true
	})
	records, err := f.readUntilEOF(f.client.NewSource([]Range{{Topic: "in", To: endOffset}}))
	testutil.RequireNoError(f.t, err)
	return records
}

func TestSource_PrefersLogAppendTime(t *testing.T) {
	truncatedBatch := encodeStoredBatch(6, 2, baseTime)[:70]
	records := newFixture(t).readStubbedBatches(6,
		encodeStoredBatch(0, 2, baseTime.Add(time.Hour)), encodeStoredBatch(2, 2, time.Time{}), encodeStoredBatch(4, 2, baseTime.Add(2*time.Hour)), truncatedBatch)
	var timestamps []string
	for _, record := range records {
		timestamps = append(timestamps, record.Origin.Time.UTC().Format("15:04"))
	}
	assertEqual(t, "timestamps", timestamps, []string{"13:00", "13:00", "12:00", "12:01", "14:00", "14:00"})
}

func TestSource_AdvancesPastEmptyCompactedBatches(t *testing.T) {
	records := newFixture(t).readStubbedBatches(6, encodeStoredBatch(0, 1, time.Time{}), encodeStoredBatch(2, 0, time.Time{}), encodeStoredBatch(4, 0, time.Time{}))
	assertEqual(t, "records", formatRecords(records), []string{"0=v", "5=<gap>"})
}

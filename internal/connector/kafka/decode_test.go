package kafka

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// produceCompressedBatch writes records as one zstd batch.
func (f *fixture) produceCompressedBatch(records ...*kgo.Record) {
	producer := f.NewClient(kgo.ProducerBatchCompression(kgo.ZstdCompression()), kgo.ProducerBatchMaxBytes(64<<20), kgo.ManualFlushing())
	for _, record := range records {
		producer.Produce(f.t.Context(), record, func(_ *kgo.Record, err error) { assertEqual(f.t, "produce error", err, nil) })
	}
	testutil.RequireNoError(f.t, producer.Flush(f.t.Context()))
}

func TestSource_LimitsDecompressedBytesPerRead(t *testing.T) {
	f := newFixture(t)
	const recordCount, valueBytes = 100, 100_000
	value := strings.Repeat("x", valueBytes)
	var inputs []*kgo.Record
	for range recordCount {
		inputs = append(inputs, newInputs(value)...)
	}
	f.produceCompressedBatch(inputs...)
	source := f.client.NewSource([]Range{{Topic: "in", To: recordCount}})
	defer source.Close()
	nextOffset := int64(0)
	for ctx := newTimeoutContext(t); ; {
		records, err := source.Read(ctx)
		if byteCount := len(records) * valueBytes; byteCount > 3<<20 {
			t.Fatalf("one read returned %d bytes, expected at most 3 MiB", byteCount)
		}
		for _, record := range records {
			if record.Origin.Offset != nextOffset || string(record.Value) != value {
				t.Fatalf("offset %d has %d bytes, expected offset %d with the produced value", record.Origin.Offset, len(record.Value), nextOffset)
			}
			nextOffset++
		}
		if errors.Is(err, io.EOF) {
			break
		}
		testutil.RequireNoError(t, err)
	}
	assertEqual(t, "record count", nextOffset, recordCount)
}

func TestSource_DoesNotLoadOversizedValue(t *testing.T) {
	f := newFixture(t)
	f.produceCompressedBatch(&kgo.Record{Topic: "in", Key: []byte("k"), Value: make([]byte, 17<<20)}, newInputs("next")[0])
	records := f.readTopic("in", Earliest, Latest)
	assertEqual(t, "records", formatRecords(records), []string{"0=", "1=next"})
	assertEqual(t, "key", string(records[0].Key), "k")
	assertEqual(t, "reason", records[0].Fault.Reason, stages.ReasonTooLarge)

	source := f.client.NewSource([]Range{{Topic: "in", To: 1}})
	source.MaxRecordBytes = 18 << 20
	records, err := f.readUntilEOF(source)
	testutil.RequireNoError(t, err)
	assertEqual(t, "value size under a raised limit", len(records[0].Value), 17<<20)
}

func TestSource_ReadsLegacyMessageSets(t *testing.T) {
	var encoded bytes.Buffer
	messages := protocol.NewRecordReader(
		protocol.Record{Offset: 0, Time: baseTime, Value: protocol.NewBytes([]byte("a"))}, protocol.Record{Offset: 1, Time: baseTime, Key: protocol.NewBytes([]byte("k"))})
	_, err := (&protocol.RecordSet{Version: 1, Records: messages}).WriteTo(&encoded)
	testutil.RequireNoError(t, err)
	records := newFixture(t).readStubbedBatches(4, encoded.Bytes()[sizePrefixBytes:], encodeStoredBatch(2, 2, time.Time{}))
	assertEqual(t, "records", formatRecords(records), []string{"0=a", "1=<tombstone>", "2=v", "3=v"})
}

func TestSource_RefetchesAfterCorruptOrThrottledResponse(t *testing.T) {
	f := newFixture(t)
	f.ProduceRecords(newInputs("a", "b")...)
	corruptBatch := encodeStoredBatch(0, 2, time.Time{})
	corruptBatch[len(corruptBatch)-2] = 'w'
	f.broker.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{Partitions: []kmsg.FetchResponseTopicPartition{{HighWatermark: 2, RecordBatches: corruptBatch}}}}
		return response, nil, true
	})
	f.broker.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.ThrottleMillis = 50
		return response, nil, true
	})
	assertEqual(t, "records", formatRecords(f.readTopic("in", Earliest, Latest)), []string{"0=a", "1=b"})
}

package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// newOutputRecords returns one keyless record per output, with consecutive offsets in partition 0 of the topic in.
func newOutputRecords(outputs ...string) (records []*stages.Record) {
	for i, output := range outputs {
		records = append(records, &stages.Record{Output: []byte(output), Origin: stages.Origin{Name: "in", IsTopic: true, Offset: int64(i)}})
	}
	return records
}

func (f *fixture) writeRecords(sink stages.Sink, records ...*stages.Record) {
	f.t.Helper()
	ctx := newTimeoutContext(f.t)
	for len(records) > 0 {
		writtenCount, err := sink.Write(ctx, records)
		testutil.RequireNoError(f.t, err)
		records = records[writtenCount:]
	}
}

func (f *fixture) newSink() *Sink { return f.newSinkForTopics(Topics{Labels: "out"}) }

func (f *fixture) newSinkForTopics(topics Topics) *Sink {
	sink := f.client.NewSink(topics)
	f.t.Cleanup(sink.Close)
	return sink
}

func (f *fixture) readOutputValues() (values []string) {
	for _, record := range f.StartTopicReader("out").ReadAllRecords() {
		values = append(values, string(record.Value))
	}
	return values
}

func formatHeaders(record *kgo.Record) (pairs []string) {
	for _, header := range record.Headers {
		pairs = append(pairs, fmt.Sprintf("%s=%s", header.Key, header.Value))
	}
	return pairs
}

func TestSink_PartitionsByKeyOrSourcePartition(t *testing.T) {
	f := newFixture(t, kfake.NumBrokers(3))
	const recordCount = 90
	var records []*stages.Record
	for i := range recordCount {
		record := &stages.Record{Output: fmt.Append(nil, i), Origin: stages.Origin{Partition: i % 5}}
		if i%3 > 0 {
			record.Key = fmt.Append(nil, "key", i%17)
		}
		records = append(records, record)
	}
	f.writeRecords(f.newSink(), records...)

	javaPartitioner := kgo.StickyKeyPartitioner(nil).ForTopic("out") // franz-go's implementation of the Java default
	outputs := f.StartTopicReader("out").ReadAllRecords()
	assertEqual(t, "output count", len(outputs), recordCount)
	minNextIndex := map[int32]int{}
	for _, output := range outputs {
		index, err := strconv.Atoi(string(output.Value))
		testutil.RequireNoError(t, err)
		expectedPartition := index % 5 % partitionCount
		if records[index].Key != nil {
			expectedPartition = javaPartitioner.Partition(&kgo.Record{Key: records[index].Key}, partitionCount)
		}
		assertEqual(t, fmt.Sprint("partition of record ", index), int(output.Partition), expectedPartition)
		if index < minNextIndex[output.Partition] {
			t.Errorf("record %d is out of order in partition %d", index, output.Partition)
		}
		minNextIndex[output.Partition] = index + 1
	}
}

func TestSink_PreservesOrderAcrossFailedBatches(t *testing.T) {
	f := newFixture(t)
	sink := f.newSink()
	sink.destinations["out"].maxBatchBytes.Store(1) // one message per batch
	fault := f.injectError(kmsg.Produce, kerr.NotEnoughReplicas, 3)
	f.writeRecords(sink, newOutputRecords("a", "b", "c", "d")...)
	assertEqual(t, "outputs", f.readOutputValues(), []string{"a", "b", "c", "d"})
	assertEqual(t, "failed requests", fault.Hits(), 3)
}

func TestSink_ReturnsWrittenPrefixWhenCanceled(t *testing.T) {
	f := newFixture(t)
	records := newOutputRecords("a", "b", "c")
	records[1].Origin.Partition = 1
	ctx, cancel := context.WithCancel(newTimeoutContext(t))
	defer cancel()
	fault := f.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Partitions: []int32{1}, Err: kerr.NotEnoughReplicas, Count: -1})
	go func() {
		_ = fault.Wait(ctx, 2) // the first response has been processed by then
		cancel()
	}()
	sink := f.newSink()
	f.writeRecords(sink, newOutputRecords("first")...) // a sink's first message is written individually
	writtenCount, err := sink.Write(ctx, records)
	if writtenCount != 1 || !errors.Is(err, ErrRetryAborted) {
		t.Errorf("written count is %d and error is %v; expected 1, ErrRetryAborted", writtenCount, err)
	}
}

func TestSink_RoutesLabelsTombstonesAndDeadLetters(t *testing.T) {
	f := newFixture(t)
	records := newOutputRecords("label", "", "", "", "")
	records[1].Kind, records[1].Output = stages.Tombstone, nil
	records[2].Kind = stages.Gap
	records[3].Kind = stages.Reset
	records[4].Fault = &stages.Fault{Stage: "decode", Reason: "no_text", Message: "missing field"}
	for _, record := range records {
		record.Value = []byte("input")
		record.Origin.Time = baseTime.AddDate(-5, 0, 0)
		record.Headers = []stages.Header{
			{Key: "trace", Value: []byte("7")}, {Key: "Content-Type", Value: []byte("x")}, {Key: "weakstream-reason", Value: []byte("stale")},
		}
	}
	f.writeRecords(f.newSinkForTopics(Topics{Labels: "out", DeadLetters: "dead", KeepTimestamp: true}), records...)
	records[0].IsWritten, records[4].IsWritten = false, false
	f.writeRecords(f.newSink(), records[0], records[4])

	outputs := f.StartTopicReader("out").ReadAllRecords()
	deadLetters := f.StartTopicReader("dead").ReadAllRecords()
	if len(outputs) != 3 || len(deadLetters) != 1 {
		t.Fatalf("%d outputs and %d dead letters, expected 3 and 1", len(outputs), len(deadLetters))
	}
	assertEqual(t, "values", [][]byte{outputs[0].Value, outputs[1].Value, deadLetters[0].Value}, [][]byte{[]byte("label"), nil, []byte("input")})
	assertEqual(t, "label headers", formatHeaders(outputs[0]), []string{"trace=7"})
	assertEqual(t, "dead letter headers", formatHeaders(deadLetters[0]), []string{
		"trace=7", "Content-Type=x", "weakstream-reason=no_text", "weakstream-error=missing field", "weakstream-stage=decode",
		"weakstream-source-topic=in", "weakstream-source-partition=0", "weakstream-source-offset=4",
	})
	sourceTime := records[0].Origin.Time
	assertEqual(t, "label with KeepTimestamp has the source time", outputs[0].Timestamp.Equal(sourceTime), true)
	assertEqual(t, "label without KeepTimestamp has a later time", outputs[2].Timestamp.After(sourceTime), true)
	assertEqual(t, "dead letter has a later time", deadLetters[0].Timestamp.After(sourceTime), true)
}

func TestIsValueFormatHeader_MatchesValueTypeAndSchemaHeaders(t *testing.T) {
	for headerKey, expected := range map[string]bool{
		"content-type": true, "ce_datacontenttype": true, "Content-Encoding": true, "__TypeId__": true, "__value_schema_id": true, "apicurio.value.globalId": true,
		"__key_schema_id": false, "apicurio.key.globalId": false, "traceparent": false,
	} {
		assertEqual(t, headerKey, isValueFormatHeader(headerKey), expected)
	}
}

func TestSink_RenamesCloudEventIdentityHeaders(t *testing.T) {
	f := newFixture(t)
	records := newOutputRecords("label", "")
	records[1].Fault = &stages.Fault{}
	for _, record := range records {
		for _, key := range []string{"ce_id", "ce_source", "CE-Type", "ce_specversion", "ce_time", "ce_dataschema", "ce_subject", "ce_", "trace_id"} {
			record.Headers = append(record.Headers, stages.Header{Key: key, Value: []byte("x")})
		}
	}
	f.writeRecords(f.newSinkForTopics(Topics{Labels: "out", DeadLetters: "dead"}), records...)
	assertEqual(t, "label headers", formatHeaders(f.StartTopicReader("out").ReadAllRecords()[0]), []string{
		"weakstream-source-ce_id=x", "weakstream-source-ce_source=x", "weakstream-source-CE-Type=x", "weakstream-source-ce_specversion=x",
		"weakstream-source-ce_time=x", "ce_subject=x", "ce_=x", "trace_id=x",
	})
	assertEqual(t, "dead letter headers", formatHeaders(f.StartTopicReader("dead").ReadAllRecords()[0])[:2], []string{"ce_id=x", "ce_source=x"})
}

func TestSink_CompressesWithEachCodec(t *testing.T) {
	f := newFixture(t)
	// The attribute values are from "Message Format" in the Kafka documentation.
	expectedCodecs := map[string]uint8{"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4, "": 2}
	text := strings.Repeat("refund ", 10_000)
	for name := range expectedCodecs {
		records := newOutputRecords(text, text, "")
		for _, record := range records {
			record.Key = []byte(name)
		}
		f.writeRecords(f.newSinkForTopics(Topics{Labels: "out", Compression: name}), records...)
	}
	valuesByCodec := map[string][]string{}
	for _, output := range f.StartTopicReader("out").ReadAllRecords() {
		name := string(output.Key)
		assertEqual(t, "attributes of codec "+name, output.Attrs.CompressionType(), expectedCodecs[name])
		valuesByCodec[name] = append(valuesByCodec[name], string(output.Value))
	}
	for name := range expectedCodecs {
		assertEqual(t, "values with codec "+name, valuesByCodec[name], []string{text, text, ""})
	}
}

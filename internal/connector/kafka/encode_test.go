package kafka

import (
	"bytes"
	"encoding/binary"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/protocol"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

// The reference is kafka-go's encoder, which writes only non-transactional batches.
func TestEncodeBatch_MatchesReferenceEncoder(t *testing.T) {
	messages := []*message{
		{key: []byte("key"), value: bytes.Repeat([]byte("v"), 300), unixMillis: baseTime.UnixMilli(), headers: []stages.Header{{Key: "trace", Value: []byte("7")}}},
		{key: []byte{}, unixMillis: baseTime.AddDate(1, 0, 0).UnixMilli()},
		{value: []byte{}, unixMillis: baseTime.Add(-time.Hour).UnixMilli()},
	}
	var records []protocol.Record
	for _, message := range messages {
		record := protocol.Record{Key: protocol.NewBytes(message.key), Value: protocol.NewBytes(message.value), Time: time.UnixMilli(message.unixMillis)}
		for _, header := range message.headers {
			record.Headers = append(record.Headers, protocol.Header(header))
		}
		records = append(records, record)
	}
	var expected bytes.Buffer
	_, err := (&protocol.RecordSet{Version: 2, Records: protocol.NewRecordReader(records...)}).WriteTo(&expected)
	testutil.RequireNoError(t, err)
	actual, err := encodeBatch(messages, producerIdentity{id: -1, epoch: -1, sequence: -1}, nil)
	testutil.RequireNoError(t, err)
	assertEqual(t, "batch", actual, expected.Bytes())
}

// The field offsets are from "Message Format" in the Kafka documentation.
func TestEncodeBatch_SetsProducerIdentity(t *testing.T) {
	batch, err := encodeBatch([]*message{{}}, producerIdentity{id: 5, epoch: 6, sequence: 7, isTransactional: true}, nil)
	testutil.RequireNoError(t, err)
	batch = batch[4:]
	assertEqual(t, "attributes", binary.BigEndian.Uint16(batch[21:]), 0x10)
	assertEqual(t, "producer ID", binary.BigEndian.Uint64(batch[43:]), 5)
	assertEqual(t, "epoch", binary.BigEndian.Uint16(batch[51:]), 6)
	assertEqual(t, "base sequence", binary.BigEndian.Uint32(batch[53:]), 7)
}

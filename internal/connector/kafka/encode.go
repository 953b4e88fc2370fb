package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"
	"sync"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/compress/snappy"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The record batch format, from "Message Format" in the Kafka documentation.
const (
	batchMagic = 2
	// With logAppendTimeAttribute, the header's maximum timestamp is the timestamp of every record.
	logAppendTimeAttribute = 1 << 3
	transactionalAttribute = 1 << 4
	// Byte offsets in the header. The length and the CRC each cover all bytes after that field.
	batchLengthStart, batchLengthEnd = 8, 12
	batchCRCStart, batchCRCEnd       = 17, 21
)

// DefaultCompression has the lowest CPU time, together with lz4.
const DefaultCompression = "snappy"

// CompressionNames are the values of Topics.Compression.
var CompressionNames = []string{"none", "gzip", "snappy", "lz4", "zstd"}

var compressionCodecs = map[string]compress.Codec{
	"gzip": &compress.GzipCodec, "snappy": &snappy.Codec{Compression: snappy.FasterCompression}, "lz4": &compress.Lz4Codec, "zstd": &compress.ZstdCodec,
}

// A producerIdentity contains the batch header fields that the broker uses for deduplication, fencing and aborts.
type producerIdentity struct {
	id              int64
	epoch           int16
	sequence        int32
	isTransactional bool
}

var castagnoliTable = crc32.MakeTable(crc32.Castagnoli)

// recordBufferPool contains buffers for the uncompressed records of one batch.
var recordBufferPool = sync.Pool{New: func() any { return new([]byte) }}

// encodeBatch returns messages as one record batch with a size prefix. codec is nil for no compression.
// kafka-go's encoder cannot set the producer identity.
func encodeBatch(messages []*message, identity producerIdentity, codec compress.Codec) ([]byte, error) {
	header := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: batchMagic, FirstTimestamp: messages[0].unixMillis, MaxTimestamp: messages[0].unixMillis,
		ProducerID: identity.id, ProducerEpoch: identity.epoch, FirstSequence: identity.sequence,
		NumRecords: int32(len(messages)), LastOffsetDelta: int32(len(messages) - 1),
	}
	if identity.isTransactional {
		header.Attributes = transactionalAttribute
	}
	records := recordBufferPool.Get().(*[]byte)
	defer recordBufferPool.Put(records)
	capacity := 0
	for _, message := range messages {
		header.MaxTimestamp = max(header.MaxTimestamp, message.unixMillis)
		capacity += message.estimateSize()
	}
	*records = slices.Grow((*records)[:0], capacity)
	for i, message := range messages {
		*records = appendRecord(*records, message, message.unixMillis-header.FirstTimestamp, int64(i))
	}

	// The records are the batch's last field, so they are appended to the encoded header.
	var output []byte
	if codec == nil {
		output = append(header.AppendTo(make([]byte, sizePrefixBytes)), *records...)
	} else {
		header.Attributes |= int16(codec.Code())
		buffer := bytes.NewBuffer(header.AppendTo(make([]byte, sizePrefixBytes, sizePrefixBytes+len(*records)/2)))
		compressor := codec.NewWriter(buffer)
		_, err := compressor.Write(*records)
		if err := errors.Join(err, compressor.Close()); err != nil {
			return nil, err
		}
		output = buffer.Bytes()
	}
	batch := output[sizePrefixBytes:]
	binary.BigEndian.PutUint32(output, uint32(len(batch)))
	binary.BigEndian.PutUint32(batch[batchLengthStart:], uint32(len(batch)-batchLengthEnd))
	binary.BigEndian.PutUint32(batch[batchCRCStart:], crc32.Checksum(batch[batchCRCEnd:], castagnoliTable))
	return output, nil
}

// appendRecord computes the record's length prefix in advance, so that the value is copied once.
func appendRecord(output []byte, message *message, timestampDelta, offsetDelta int64) []byte {
	const attributes, attributesBytes = 0, 1
	length := attributesBytes + getVarintSize(timestampDelta) + getVarintSize(offsetDelta) +
		getFieldSize(len(message.key)) + getFieldSize(len(message.value)) + getVarintSize(int64(len(message.headers)))
	for _, header := range message.headers {
		length += getFieldSize(len(header.Key)) + getFieldSize(len(header.Value))
	}
	output = append(binary.AppendVarint(output, int64(length)), attributes)
	output = binary.AppendVarint(binary.AppendVarint(output, timestampDelta), offsetDelta)
	output = appendNullableField(appendNullableField(output, message.key), message.value)
	output = binary.AppendVarint(output, int64(len(message.headers)))
	for _, header := range message.headers {
		output = append(binary.AppendVarint(output, int64(len(header.Key))), header.Key...)
		output = appendNullableField(output, header.Value)
	}
	return output
}

func appendNullableField(output, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(output, -1)
	}
	return append(binary.AppendVarint(output, int64(len(field))), field...)
}

// getFieldSize includes the length prefix. The prefixes of a null field and an empty one have the same size.
func getFieldSize(length int) int { return getVarintSize(int64(length)) + length }

func getVarintSize(value int64) int {
	zigzag := uint64(value<<1 ^ value>>63)
	return (bits.Len64(zigzag|1) + 6) / 7
}

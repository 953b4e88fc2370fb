package kafka

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weakstream/weakstream/stages"
)

// batchMagicIndex is the byte index of the format version, in a batch and in a legacy message.
const batchMagicIndex = 16

var errInvalidRecord = errors.New("a record's length or encoding is invalid")

// splitBatch returns the first batch of data and the remaining bytes. The batch is nil if it is incomplete,
// as the last one of a response may be.
func splitBatch(data []byte) (batch, remainder []byte) {
	if len(data) <= batchMagicIndex {
		return nil, nil
	}
	size := batchLengthEnd + int64(binary.BigEndian.Uint32(data[batchLengthStart:]))
	if size <= batchMagicIndex || size > int64(len(data)) {
		return nil, nil
	}
	return data[:size], data[size:]
}

// A partitionDecoder decodes the committed records of one partition's fetch response. It decompresses them
// one at a time, so its memory does not depend on the compression ratio.
type partitionDecoder struct {
	shard Shard
	// offsets.From and offsets.Log advance past each record and batch, including those that are not returned.
	offsets *cursor
	// returnedOffset is the offset after the last returned record.
	returnedOffset int64
	// maxRecordBytes is the size of the largest record that is loaded.
	maxRecordBytes int

	batches          []byte
	pendingAborts    []kmsg.FetchResponseTopicPartitionAbortedTransaction
	abortedProducers map[int64]bool

	// The current batch has either a header, or a messageSet, the format before Kafka 0.11.
	header         kmsg.RecordBatch
	remainingCount int32
	decompressor   io.ReadCloser
	reader         *bufio.Reader // shared by the decoders of a source
	messageSet     protocol.RecordReader
}

func (s *Source) newDecoder(offsets *cursor, response *kmsg.FetchResponseTopicPartition) *partitionDecoder {
	// A larger record than MaxRecordBytes is still loaded for its dead letter, unless it could exhaust the memory of the process.
	const maxDeadLetterBytes = 16 << 20
	slices.SortFunc(response.AbortedTransactions, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	return &partitionDecoder{
		shard: s.Shard, offsets: offsets, returnedOffset: offsets.From, maxRecordBytes: max(maxDeadLetterBytes, 2*s.MaxRecordBytes),
		batches: response.RecordBatches, pendingAborts: response.AbortedTransactions, abortedProducers: map[int64]bool{}, reader: s.reader,
	}
}

// readRecord returns the next record within offsets, or nil after the last. If the response ends with offsets
// that have no committed record of the shard, the last record is a Gap.
func (d *partitionDecoder) readRecord() (*stages.Record, error) {
	for d.offsets.From < d.offsets.To {
		var record *stages.Record
		var err error
		switch {
		case d.remainingCount > 0:
			record, err = d.readBatchRecord()
		case d.messageSet != nil:
			record, err = d.readLegacyMessage()
		case len(d.batches) > 0:
			err = d.openNextBatch()
		default:
			return d.newGap(), nil
		}
		if err != nil {
			return nil, fmt.Errorf("decoding the batch at offset %d: %w", d.offsets.From, err)
		}
		isInRange := record != nil && record.Origin.Offset >= d.offsets.From && record.Origin.Offset < d.offsets.To
		if record != nil {
			d.advanceOffset(record.Origin.Offset + 1)
			if d.remainingCount == 0 {
				d.finishBatch()
			}
		}
		if isInRange && d.shard.containsRecord(record, d.offsets.Partition) {
			record.Origin = d.offsets.newOrigin(record.Origin.Offset, record.Origin.Time)
			if record.Value == nil && record.Fault == nil {
				record.Kind = stages.Tombstone
			}
			d.returnedOffset = record.Origin.Offset + 1
			return record, nil
		}
	}
	return d.newGap(), nil
}

// newGap returns nil if a record has been returned for the last offset.
func (d *partitionDecoder) newGap() *stages.Record {
	if d.returnedOffset == d.offsets.From {
		return nil
	}
	d.returnedOffset = d.offsets.From
	return &stages.Record{Kind: stages.Gap, Origin: d.offsets.newOrigin(d.offsets.From-1, time.Time{})}
}

func (d *partitionDecoder) advanceOffset(nextOffset int64) {
	if nextOffset > d.offsets.From {
		d.offsets.From, d.offsets.Log.LeaderEpoch = min(nextOffset, d.offsets.To), d.header.PartitionLeaderEpoch
	}
}

// openNextBatch prepares the next batch for reading, or skips it if it has no committed record.
func (d *partitionDecoder) openNextBatch() error {
	var batch []byte
	batch, d.batches = splitBatch(d.batches)
	if batch == nil {
		return nil
	}
	if batch[batchMagicIndex] != batchMagic {
		d.header = kmsg.RecordBatch{PartitionLeaderEpoch: noLeaderEpoch, LastOffsetDelta: -1}
		var recordSet protocol.RecordSet
		_, err := recordSet.ReadFrom(bytes.NewBuffer(kbin.AppendBytes(nil, batch)))
		d.messageSet = recordSet.Records
		return err
	}
	if err := d.header.ReadFrom(batch); err != nil {
		return err
	}
	if crc32.Checksum(batch[batchCRCEnd:], castagnoliTable) != uint32(d.header.CRC) {
		return errors.New("the checksum does not match")
	}
	for len(d.pendingAborts) > 0 && d.pendingAborts[0].FirstOffset <= d.header.FirstOffset+int64(d.header.LastOffsetDelta) {
		d.abortedProducers[d.pendingAborts[0].ProducerID] = true
		d.pendingAborts = d.pendingAborts[1:]
	}
	attributes := protocol.Attributes(d.header.Attributes)
	if attributes.Control() { // a marker ends its producer's transaction
		delete(d.abortedProducers, d.header.ProducerID)
	}
	if d.header.NumRecords <= 0 || attributes.Control() || attributes.Transactional() && d.abortedProducers[d.header.ProducerID] {
		d.finishBatch()
		return nil
	}
	var records io.Reader = bytes.NewReader(d.header.Records)
	if compression := attributes.Compression(); compression != compress.None {
		if compression.Codec() == nil {
			return fmt.Errorf("unknown compression codec %d", compression)
		}
		d.decompressor = compression.Codec().NewReader(records)
		records = d.decompressor
	}
	d.reader.Reset(records)
	d.remainingCount = d.header.NumRecords
	return nil
}

// finishBatch advances past the batch, whose last offset exceeds that of its last record after compaction.
func (d *partitionDecoder) finishBatch() {
	d.closeDecompressor()
	d.advanceOffset(d.header.FirstOffset + int64(d.header.LastOffsetDelta) + 1)
}

func (d *partitionDecoder) closeDecompressor() {
	if d.decompressor != nil {
		_ = d.decompressor.Close() // returns it to a pool
		d.decompressor = nil
	}
}

// readBatchRecord copies a record into a separate allocation, so that it does not retain the response.
func (d *partitionDecoder) readBatchRecord() (*stages.Record, error) {
	d.remainingCount--
	length, err := binary.ReadVarint(d.reader)
	if err != nil || length < 0 {
		return nil, cmp.Or(err, errInvalidRecord)
	}
	record := new(stages.Record)
	loadedLength := length
	if length > int64(d.maxRecordBytes) {
		const maxKeyBytes = 64 << 10
		loadedLength = maxKeyBytes
		record.Fault = stages.NewFault(stages.ReasonTooLarge, "the record has %d bytes, expected at most %d; its value and headers were not loaded", length, d.maxRecordBytes)
		record.Fault.Stage = "decode"
	}
	fields := kbin.Reader{Src: make([]byte, loadedLength)}
	if _, err := io.ReadFull(d.reader, fields.Src); err != nil {
		return nil, err
	}
	fields.Int8() // unused attributes
	timestamp := d.header.FirstTimestamp + fields.Varlong()
	if d.header.Attributes&logAppendTimeAttribute != 0 {
		timestamp = d.header.MaxTimestamp
	}
	record.Origin.Offset = d.header.FirstOffset + int64(fields.Varint())
	if timestamp >= 0 { // -1 means no timestamp
		record.Origin.Time = time.UnixMilli(timestamp)
	}
	record.Key = fields.VarintBytes()
	if record.Fault != nil {
		record.Value = []byte{} // a null value would make the dead letter a tombstone
		_, err := d.reader.Discard(int(length - loadedLength))
		return record, err
	}
	record.Value = fields.VarintBytes()
	for range fields.VarintArrayLen() {
		record.Headers = append(record.Headers, stages.Header{Key: fields.VarintString(), Value: fields.VarintBytes()})
	}
	if !fields.Ok() {
		return nil, errInvalidRecord
	}
	return record, nil
}

// readLegacyMessage returns nil at the end of the message set.
func (d *partitionDecoder) readLegacyMessage() (*stages.Record, error) {
	message, err := d.messageSet.ReadRecord()
	if errors.Is(err, io.EOF) {
		d.messageSet = nil
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	key, keyErr := protocol.ReadAll(message.Key)
	value, valueErr := protocol.ReadAll(message.Value)
	return &stages.Record{Key: key, Value: value, Origin: stages.Origin{Offset: message.Offset, Time: message.Time}}, cmp.Or(keyErr, valueErr)
}

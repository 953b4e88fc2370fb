package graph

import (
	"fmt"
	"io"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// maxInlineBytes limits the fields that are read into memory, which are all but the tensors' data.
const maxInlineBytes = 1 << 20

// A field is one field of a protobuf message. The payload is not read, because it can be most of the file.
type field struct {
	number  protowire.Number
	scalar  uint64            // the value of a varint or fixed-size field
	payload *io.SectionReader // the content of a length-delimited field, otherwise empty
	// isDelimited distinguishes packed repeated values from a single value.
	isDelimited bool
}

// walkFields calls visit for each field of message, in wire order.
func walkFields(message *io.SectionReader, visit func(field) error) error {
	const maxHeaderBytes = 20 // two varints
	var buffer [maxHeaderBytes]byte
	for offset := int64(0); offset < message.Size(); {
		header := buffer[:min(maxHeaderBytes, message.Size()-offset)]
		if _, err := message.ReadAt(header, offset); err != nil {
			return err
		}
		number, wireType, tagSize := protowire.ConsumeTag(header)
		if tagSize < 0 {
			return protowire.ParseError(tagSize)
		}
		scalar, valueSize := consumeScalar(wireType, header[tagSize:])
		if valueSize < 0 {
			return fmt.Errorf("protobuf field %d of wire type %d is truncated or invalid", number, wireType)
		}
		offset += int64(tagSize + valueSize)
		current := field{number: number, scalar: scalar, isDelimited: wireType == protowire.BytesType}
		var payloadSize int64
		if current.isDelimited {
			if scalar > uint64(message.Size()-offset) {
				return fmt.Errorf("protobuf field %d has length %d, but only %d bytes remain: %w", number, scalar, message.Size()-offset, io.ErrUnexpectedEOF)
			}
			payloadSize = int64(scalar)
		}
		current.payload = io.NewSectionReader(message, offset, payloadSize)
		if err := visit(current); err != nil {
			return err
		}
		offset += payloadSize
	}
	return nil
}

// consumeScalar returns the value of a field, or the length of a length-delimited field. The size is negative on error.
func consumeScalar(wireType protowire.Type, data []byte) (value uint64, size int) {
	switch wireType {
	case protowire.VarintType, protowire.BytesType:
		return protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		return protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		bits, size := protowire.ConsumeFixed32(data)
		return uint64(bits), size
	default:
		return 0, -1
	}
}

func (f field) readBytes() ([]byte, error) {
	if f.payload.Size() > maxInlineBytes {
		return nil, fmt.Errorf("protobuf field %d has %d bytes, expected at most %d", f.number, f.payload.Size(), maxInlineBytes)
	}
	data := make([]byte, f.payload.Size())
	_, err := io.ReadFull(io.NewSectionReader(f.payload, 0, f.payload.Size()), data)
	return data, err
}

func (f field) readString(dst *string) error {
	data, err := f.readBytes()
	*dst = string(data)
	return err
}

func (f field) appendString(dst *[]string) error {
	data, err := f.readBytes()
	*dst = append(*dst, string(data))
	return err
}

// appendIntegers appends one varint, or packed varints.
func (f field) appendIntegers(dst *[]int64) error {
	if !f.isDelimited {
		*dst = append(*dst, int64(f.scalar))
		return nil
	}
	data, err := f.readBytes()
	for err == nil && len(data) > 0 {
		value, size := protowire.ConsumeVarint(data)
		if size < 0 {
			return protowire.ParseError(size)
		}
		*dst = append(*dst, int64(value))
		data = data[size:]
	}
	return err
}

func (f field) getFloat() float32 { return math.Float32frombits(uint32(f.scalar)) }

package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/twmb/avro"
)

// A writerSchema decodes binary Avro to values that appendValue writes as plain JSON. Avro's standard JSON encoding is unsuitable:
// it wraps each union in an object, so that a nullable text would not be a string. It is safe for concurrent use.
type writerSchema struct {
	// isRawBytes is set for the schema "bytes", whose values Confluent's serializers write without a length.
	isRawBytes bool
	decoders   sync.Pool // of *valueDecoder
}

func newWriterSchema(document *schemaDocument) (*writerSchema, error) {
	text, err := json.Marshal(document.root)
	if cause, ok := errors.AsType[undefinedTypeError](err); ok {
		return nil, cause
	}
	if err != nil {
		return nil, err
	}
	decoder, err := newValueDecoder(string(text))
	if err != nil {
		return nil, err
	}
	schema := &writerSchema{isRawBytes: string(text) == `{"type":"bytes"}`}
	schema.decoders.Put(decoder)
	schema.decoders.New = func() any {
		decoder, _ := newValueDecoder(string(text)) // the same text was parsed above
		return decoder
	}
	return schema, nil
}

func (s *writerSchema) decodeValue(data []byte) (any, error) {
	if s.isRawBytes {
		return data, nil
	}
	decoder := s.decoders.Get().(*valueDecoder)
	defer s.decoders.Put(decoder)
	return decoder.decodeValue(data)
}

// A valueDecoder decodes one value at a time. The library's callback is bound to a parsed schema, and counts values
// while they are decoded, so each decoder has a separate parsed schema.
type valueDecoder struct {
	schema                    *avro.Schema
	valueCount, maxValueCount int
	conversionErr             error
}

func newValueDecoder(schemaText string) (decoder *valueDecoder, err error) {
	decoder = &valueDecoder{}
	decoder.schema, err = avro.Parse(schemaText, avro.WithLaxNames(nil), avro.WithCustomType(avro.CustomType{
		AvroType: "null,int,long,float,double,string,bytes,fixed,record", Decode: decoder.countAndConvertValue,
	}))
	return decoder, err
}

func (d *valueDecoder) decodeValue(data []byte) (value any, err error) {
	// A null or an empty record is encoded in zero bytes, so the size of data is insufficient to bound the size of the JSON.
	d.valueCount, d.maxValueCount, d.conversionErr = 0, 1024+16*len(data), nil
	trailingBytes, err := d.schema.Decode(data, &value)
	switch {
	case d.conversionErr != nil:
		return nil, d.conversionErr
	case err != nil: // the library's message is omitted, since it may contain record data
		return nil, errors.New("the data is truncated or corrupt")
	case len(trailingBytes) > 0:
		return nil, fmt.Errorf("the record is followed by %d trailing bytes", len(trailingBytes))
	}
	return value, nil
}

func (d *valueDecoder) countAndConvertValue(value any, node *avro.SchemaNode) (any, error) {
	d.valueCount++
	if d.valueCount > d.maxValueCount {
		d.conversionErr = fmt.Errorf("the record exceeds the limit of %d values", d.maxValueCount)
	} else {
		value, d.conversionErr = convertValue(value, node)
	}
	return value, d.conversionErr
}

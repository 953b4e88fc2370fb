package registry

import (
	"encoding/binary"
	"slices"
	"strconv"
	"uuid"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/stages"
)

const (
	schemaIDHeader = "__value_schema_id"
	// The first byte of a schema id selects its form.
	integerMagic, integerIDBytes = 0, 1 + 4
	guidMagic, guidBytes         = 1, 1 + 16

	unsupportedFramings = "Apicurio's 8-byte ids and headers, AWS Glue's framing, single-object encoding and container files are not supported"
)

// A schemaKey identifies a schema in the registry.
type schemaKey struct {
	id   uint32
	guid uuid.UUID
	// topic selects the context of an integer id. GUIDs are global.
	topic  string
	isGUID bool
}

// formatID returns the decimal integer or the GUID.
func (k schemaKey) formatID() string {
	if k.isGUID {
		return k.guid.String()
	}
	return strconv.FormatUint(uint64(k.id), 10)
}

// A Payload is a value without its schema id.
type Payload struct {
	Data []byte
	// HeaderSuffix has the bytes after a schema id that is in a header. It is nil if the id is a prefix of the value.
	HeaderSuffix []byte
}

// splitFraming returns the schema key and the payload of a record. As in Confluent's deserializers, a header has
// precedence over the prefix of the value.
func splitFraming(record *stages.Record, formatName string) (key schemaKey, payload Payload, err error) {
	for _, header := range slices.Backward(record.Headers) {
		if header.Key != schemaIDHeader || header.Value == nil {
			continue
		}
		key, suffix, ok := parseSchemaID(header.Value, record.Origin.Name)
		if !ok {
			return key, payload, stages.NewFault(stages.ReasonUndecodable,
				"the header %s is invalid: expected the byte 1 and a 16-byte GUID, or a zero byte and a 4-byte schema id", schemaIDHeader)
		}
		return key, Payload{Data: record.Value, HeaderSuffix: suffix}, nil
	}
	key, data, ok := parseSchemaID(record.Value, record.Origin.Name)
	if !ok {
		return key, payload, stages.NewFault(stages.ReasonUndecodable,
			"the value is not registry-framed %s: expected a zero byte and a 4-byte schema id, or the header %s (%s)",
			formatName, schemaIDHeader, unsupportedFramings).SetHint(hint.InputFormat)
	}
	return key, Payload{Data: data}, nil
}

func parseSchemaID(data []byte, topic string) (key schemaKey, remainder []byte, ok bool) {
	switch {
	case len(data) >= integerIDBytes && data[0] == integerMagic:
		return schemaKey{id: binary.BigEndian.Uint32(data[1:]), topic: topic}, data[integerIDBytes:], true
	case len(data) >= guidBytes && data[0] == guidMagic:
		return schemaKey{guid: uuid.UUID(data[1:guidBytes]), isGUID: true}, data[guidBytes:], true
	}
	return key, nil, false
}

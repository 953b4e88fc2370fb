package avro

import (
	"encoding/binary"
	"errors"
	"strconv"
	"strings"
	"time"
	"uuid"

	"github.com/twmb/avro"

	"github.com/weakstream/weakstream/internal/codec/jsonform"
)

// The attributes that schemaRewriter sets. The prefix disables the library's validation and conversion of logical types.
const (
	logicalTypePrefix  = "json-"
	booleanLogicalType = "boolean"
	scaleProperty      = "decimalScale"
	fieldNamesProperty = "fieldNames" // the node that the library passes to a callback has no fields
)

const (
	timeLayout           = "15:04:05.999999999"
	localTimestampLayout = time.DateOnly + "T" + timeLayout
)

// A timeFormat converts a count of units since the Unix epoch.
type timeFormat struct {
	avroType string
	unit     time.Duration
	layout   string
}

var timeFormats = map[string]timeFormat{
	"date":                   {"int", 24 * time.Hour, time.DateOnly},
	"time-millis":            {"int", time.Millisecond, timeLayout},
	"time-micros":            {"long", time.Microsecond, timeLayout},
	"timestamp-millis":       {"long", time.Millisecond, time.RFC3339Nano},
	"timestamp-micros":       {"long", time.Microsecond, time.RFC3339Nano},
	"timestamp-nanos":        {"long", time.Nanosecond, time.RFC3339Nano},
	"local-timestamp-millis": {"long", time.Millisecond, localTimestampLayout},
	"local-timestamp-micros": {"long", time.Microsecond, localTimestampLayout},
	"local-timestamp-nanos":  {"long", time.Nanosecond, localTimestampLayout},
}

// convertValue returns a value that appendValue accepts. A logical type that is unknown or invalid for its underlying
// type is ignored, as the specification requires.
func convertValue(value any, node *avro.SchemaNode) (any, error) {
	logicalType := strings.TrimPrefix(node.LogicalType, logicalTypePrefix)
	switch typed := value.(type) {
	case map[string]any:
		return record{node.Props[fieldNamesProperty].([]any), typed}, nil
	case int32:
		return convertInteger(int64(typed), node.Type, logicalType), nil
	case int64:
		return convertInteger(typed, node.Type, logicalType), nil
	case []byte:
		return convertBinary(typed, node, logicalType)
	}
	return value, nil
}

func convertInteger(count int64, avroType, logicalType string) any {
	format := timeFormats[logicalType]
	switch {
	case format.avroType != avroType:
		return count
	case format.unit > time.Second:
		return time.Unix(count*int64(format.unit/time.Second), 0).UTC().Format(format.layout)
	}
	countPerSecond := int64(time.Second / format.unit)
	return time.Unix(count/countPerSecond, count%countPerSecond*int64(format.unit)).UTC().Format(format.layout)
}

func convertBinary(data []byte, node *avro.SchemaNode, logicalType string) (any, error) {
	scaleText, hasScale := node.Props[scaleProperty].(string)
	switch {
	case node.LogicalType == booleanLogicalType:
		if data[0] > 1 {
			return nil, errors.New("a boolean is neither 0 nor 1")
		}
		return data[0] == 1, nil
	case logicalType == "decimal" && hasScale:
		scale, _ := strconv.Atoi(scaleText)
		return jsonform.FormatDecimal(data, scale)
	case logicalType == "big-decimal" && node.Type == "bytes":
		return convertBigDecimal(data)
	case node.Type == "bytes":
		return data, nil
	case logicalType == "uuid" && len(data) == len(uuid.UUID{}):
		return uuid.UUID(data).String(), nil
	case logicalType == "duration" && len(data) == 12:
		getPart := func(index int) uint32 { return binary.LittleEndian.Uint32(data[4*index:]) }
		return map[string]uint32{"months": getPart(0), "days": getPart(1), "milliseconds": getPart(2)}, nil
	}
	byteValues := make([]uint16, len(data)) // encoding/json would write []uint8 in Base64
	for i, byteValue := range data {
		byteValues[i] = uint16(byteValue)
	}
	return byteValues, nil
}

// bigDecimalSchema describes the content of a big-decimal's bytes.
var bigDecimalSchema = avro.MustParse(`{"type":"record","name":"BigDecimal","fields":[{"name":"Unscaled","type":"bytes"},{"name":"Scale","type":"int"}]}`)

func convertBigDecimal(data []byte) (any, error) {
	var decimal struct {
		Unscaled []byte
		Scale    int
	}
	if _, err := bigDecimalSchema.Decode(data, &decimal); err != nil {
		return nil, errors.New("a big-decimal is truncated or corrupt")
	}
	return jsonform.FormatDecimal(decimal.Unscaled, decimal.Scale)
}

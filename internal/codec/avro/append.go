package avro

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/weakstream/weakstream/internal/codec/jsonform"
)

// A record is a decoded record with its field names in the schema's order.
type record struct {
	fieldNames []any
	values     map[string]any
}

// appendValue appends the JSON of a value that convertValue returned. The frequent types avoid the reflection of json.Marshal.
func appendValue(dst []byte, value any) ([]byte, error) {
	switch typed := value.(type) {
	case nil:
		return append(dst, "null"...), nil
	case bool:
		return strconv.AppendBool(dst, typed), nil
	case string:
		return jsonform.AppendString(dst, typed)
	case []byte:
		return jsonform.AppendBytes(dst, typed)
	case int64:
		return strconv.AppendInt(dst, typed, 10), nil
	case float32:
		return jsonform.AppendFloat(dst, float64(typed), 32), nil
	case float64:
		return jsonform.AppendFloat(dst, typed, 64), nil
	case []any:
		return appendList(dst, typed)
	case record:
		return appendObject(dst, typed.values, func(index int) string { return typed.fieldNames[index].(string) })
	case map[string]any:
		keys := slices.Sorted(maps.Keys(typed))
		return appendObject(dst, typed, func(index int) string { return keys[index] })
	}
	text, err := json.Marshal(value)
	return append(dst, text...), err
}

func appendList(dst []byte, elements []any) (_ []byte, err error) {
	dst = append(dst, '[')
	for _, element := range elements {
		if dst, err = appendValue(jsonform.AppendSeparator(dst), element); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

func appendObject(dst []byte, values map[string]any, getKey func(index int) string) (_ []byte, err error) {
	dst = append(dst, '{')
	for i := range len(values) {
		key := getKey(i)
		if dst, err = jsonform.AppendKey(dst, key); err != nil {
			return nil, err
		}
		if dst, err = appendValue(dst, values[key]); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

// Package jsonform defines the JSON form of the values that binary formats have and JSON lacks, so that Avro and
// Protobuf records look alike to a task. docs/operations.md lists the forms.
package jsonform

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"sync"
	"unicode/utf8"

	"github.com/twmb/avro"

	"github.com/weakstream/weakstream/stages"
)

// These limits bound the time of formatting a decimal, which is superlinear.
const maxDecimalBytes, maxDecimalScale = 1024, 2048

var bufferPool = sync.Pool{New: func() any { return new([]byte) }}

// BuildContent returns the JSON object that appendObject appends to an empty buffer.
func BuildContent(ctx context.Context, appendObject func(dst []byte) ([]byte, error)) (stages.Content, error) {
	buffer := bufferPool.Get().(*[]byte)
	defer bufferPool.Put(buffer)
	object, err := appendObject((*buffer)[:0])
	if err != nil {
		return stages.Content{}, err
	}
	*buffer = object
	return stages.JSONDecoder{}.DecodeValue(ctx, object)
}

// AppendSeparator appends a comma, unless dst ends with the start of an object or a list.
func AppendSeparator(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}

// AppendKey appends the separator, the name and the colon of an object's member.
func AppendKey(dst []byte, name string) ([]byte, error) {
	dst, err := AppendString(AppendSeparator(dst), name)
	return append(dst, ':'), err
}

// AppendString appends a quoted string, or returns an error if text is not UTF-8.
func AppendString[T string | []byte](dst []byte, text T) ([]byte, error) {
	dst, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return dst, errors.New("a string is not UTF-8")
	}
	return dst, nil
}

// AppendBytes appends UTF-8 as a string. Other data becomes an object, so that its Base64 is never labeled as text.
func AppendBytes(dst, data []byte) ([]byte, error) {
	if utf8.Valid(data) {
		return AppendString(dst, data)
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, `{"base64":"`...), data), `"}`...), nil
}

// AppendFloat appends a number of 32 or 64 bits, or null for NaN and the infinities.
func AppendFloat(dst []byte, value float64, bitCount int) []byte {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return append(dst, "null"...)
	}
	return jsontext.AppendFloat(dst, value, bitCount)
}

// FormatDecimal returns the big-endian two's complement unscaledValue, divided by 10 to the power of scale.
func FormatDecimal(unscaledValue []byte, scale int) (json.Number, error) {
	if len(unscaledValue) > maxDecimalBytes || scale > maxDecimalScale || scale < -maxDecimalScale {
		return "", fmt.Errorf("a decimal exceeds the limit of %d bytes or a scale of %d", maxDecimalBytes, maxDecimalScale)
	}
	number := avro.RatFromBytes(unscaledValue, scale)
	decimalCount, _ := number.FloatPrec()
	return json.Number(number.FloatString(decimalCount)), nil
}

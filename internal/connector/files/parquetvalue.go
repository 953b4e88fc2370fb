package files

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json/jsontext"
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"
	"uuid"

	"github.com/parquet-go/parquet-go"
	parquetformat "github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"
)

// A leafAppender appends a non-null value of one column as JSON.
type leafAppender func(dst []byte, value parquet.Value) []byte

const localTimestampLayout = "2006-01-02T15:04:05.999999999"

func getLogicalType(columnType parquet.Type) parquetformat.LogicalTypeValue {
	if columnType.LogicalType() == nil {
		return nil
	}
	return columnType.LogicalType().Value
}

// newLeafAppender converts by logical type. isText is set for a text column, whose bytes are always a string.
func newLeafAppender(columnType parquet.Type, isText bool) leafAppender {
	switch logicalType := getLogicalType(columnType).(type) {
	case *parquetformat.StringType:
		return appendBytesAsString
	case *parquetformat.IntType:
		if !logicalType.IsSigned {
			return appendUnsigned
		}
	case *parquetformat.DecimalType:
		return func(dst []byte, value parquet.Value) []byte { return appendDecimal(dst, value, int(logicalType.Scale)) }
	case *parquetformat.Float16Type:
		return func(dst []byte, value parquet.Value) []byte {
			return appendFloat(dst, float64(float16.Frombits(binary.LittleEndian.Uint16(value.ByteArray())).Float32()), 32)
		}
	case *parquetformat.DateType:
		return newTimeAppender(24*time.Hour, time.DateOnly)
	case *parquetformat.TimeType:
		return newTimeAppender(logicalType.Unit.Value.Duration(), "15:04:05.999999999")
	case *parquetformat.TimestampType:
		if logicalType.IsAdjustedToUTC {
			return newTimeAppender(logicalType.Unit.Value.Duration(), time.RFC3339Nano)
		}
		return newTimeAppender(logicalType.Unit.Value.Duration(), localTimestampLayout)
	case *parquetformat.UUIDType:
		return func(dst []byte, value parquet.Value) []byte {
			return appendString(dst, uuid.UUID(value.ByteArray()).String())
		}
	case *parquetformat.JsonType:
		if !isText {
			return appendEmbeddedJSON
		}
	}
	if isText && columnType.Kind() == parquet.ByteArray {
		return appendBytesAsString
	}
	return appendPhysicalValue
}

func appendPhysicalValue(dst []byte, value parquet.Value) []byte {
	switch value.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, value.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(dst, getSignedInteger(value), 10)
	case parquet.Int96: // the timestamp of Spark, Hive and Impala: nanoseconds of a Julian day
		const unixEpochJulianDay = 2440588
		words := value.Int96()
		timestamp := time.Unix(0, int64(words[1])<<32|int64(words[0])).UTC().AddDate(0, 0, int(words[2])-unixEpochJulianDay)
		return appendString(dst, timestamp.Format(localTimestampLayout))
	case parquet.Float:
		return appendFloat(dst, float64(value.Float()), 32)
	case parquet.Double:
		return appendFloat(dst, value.Double(), 64)
	}
	if utf8.Valid(value.ByteArray()) { // Hive and Impala do not annotate strings
		return appendBytesAsString(dst, value)
	}
	return appendString(dst, base64.StdEncoding.EncodeToString(value.ByteArray()))
}

func getSignedInteger(value parquet.Value) int64 {
	if value.Kind() == parquet.Int32 {
		return int64(value.Int32())
	}
	return value.Int64()
}

func appendUnsigned(dst []byte, value parquet.Value) []byte {
	if value.Kind() == parquet.Int32 {
		return strconv.AppendUint(dst, uint64(value.Uint32()), 10)
	}
	return strconv.AppendUint(dst, value.Uint64(), 10)
}

func appendBytesAsString(dst []byte, value parquet.Value) []byte {
	return appendString(dst, string(value.ByteArray()))
}

func appendEmbeddedJSON(dst []byte, value parquet.Value) []byte {
	if jsontext.Value(value.ByteArray()).IsValid() {
		return append(dst, value.ByteArray()...)
	}
	return appendBytesAsString(dst, value)
}

// appendFloat writes null for infinity, and for NaN, which pandas writes for a missing value.
func appendFloat(dst []byte, value float64, bitSize int) []byte {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return append(dst, "null"...)
	}
	return jsontext.AppendFloat(dst, value, bitSize)
}

// appendDecimal writes every digit of an integer, or of big-endian two's complement bytes, divided by 10^scale.
func appendDecimal(dst []byte, value parquet.Value, scale int) []byte {
	const maxScale = 1000 // bounds the work for a corrupt schema; decimal256 has 76 digits
	if scale < 0 || scale > maxScale {
		return append(dst, "null"...)
	}
	unscaled := new(big.Int)
	if value.Kind() == parquet.Int32 || value.Kind() == parquet.Int64 {
		unscaled.SetInt64(getSignedInteger(value))
	} else if encoded := value.ByteArray(); len(encoded) > 0 {
		unscaled.SetBytes(encoded)
		if encoded[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), 8*uint(len(encoded))))
		}
	}
	divisor := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return append(dst, new(big.Rat).SetFrac(unscaled, divisor).FloatString(scale)...)
}

// newTimeAppender formats a count of units since the Unix epoch, or since midnight.
func newTimeAppender(unit time.Duration, layout string) leafAppender {
	return func(dst []byte, value parquet.Value) []byte {
		count := getSignedInteger(value)
		instant := time.Unix(count*int64(unit/time.Second), 0)
		if unitsPerSecond := int64(time.Second / unit); unitsPerSecond > 0 {
			instant = time.Unix(count/unitsPerSecond, count%unitsPerSecond*int64(unit))
		}
		return appendString(dst, instant.UTC().Format(layout))
	}
}

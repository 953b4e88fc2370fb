package testutil

import (
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf16"
)

// CompressGzip returns text in the gzip format.
func CompressGzip(t testing.TB, text string) string {
	t.Helper()
	var compressed strings.Builder
	compressor := gzip.NewWriter(&compressed)
	_, err := io.WriteString(compressor, text)
	RequireNoError(t, errors.Join(err, compressor.Close()))
	return compressed.String()
}

// EncodeUTF16 returns text in little-endian UTF-16 with a byte-order mark.
func EncodeUTF16(text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

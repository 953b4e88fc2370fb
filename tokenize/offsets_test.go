package tokenize_test

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/tokenize"
)

func TestOffsetConverter_ConvertsAllUnits(t *testing.T) {
	// The expected offsets are Python's len(s), len(s.encode("utf-16-le")) // 2 and len(s.encode()) for the text before Reno.
	const text = "👩\u200d🚒🎉 in Reno"
	for unit, expected := range map[tokenize.OffsetUnit]int{tokenize.Chars: 8, tokenize.UTF16: 11, tokenize.Bytes: 19} {
		converter := tokenize.OffsetConverter{Text: text, Unit: unit}
		testutil.AssertEqual(t, "end in "+string(unit), converter.ConvertFromBytes(23), expected+4)
		testutil.AssertEqual(t, "start in "+string(unit), converter.ConvertFromBytes(19), expected)
		if actual, ok := converter.ConvertToBytes(expected); actual != 19 || !ok {
			t.Errorf("%s: offset %d is byte %d, expected 19", unit, expected, actual)
		}
		if _, ok := converter.ConvertToBytes(expected + 5); ok {
			t.Errorf("%s: an offset after the end of the text was accepted", unit)
		}
		if _, ok := converter.ConvertToBytes(1); ok != (unit == tokenize.Chars) {
			t.Errorf("%s: validity of offset 1 is %v, expected %v", unit, ok, !ok)
		}
	}
}

func TestOffsetConverter_ConvertsInAnyOrder(t *testing.T) {
	const unitBytes, unitLength = 7, 4 // of "aé🎉" in UTF-8 and UTF-16
	converter := tokenize.OffsetConverter{Text: strings.Repeat("aé🎉", 1000), Unit: tokenize.UTF16}
	for _, count := range []int{500, 3, 1000, 147, 146, 999, 0, 600} {
		testutil.AssertEqual(t, "UTF-16 offset", converter.ConvertFromBytes(count*unitBytes), count*unitLength)
		byteOffset, _ := converter.ConvertToBytes((1000 - count) * unitLength)
		testutil.AssertEqual(t, "byte offset", byteOffset, (1000-count)*unitBytes)
	}
}

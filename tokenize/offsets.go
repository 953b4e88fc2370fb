package tokenize

import (
	"sort"
	"unicode/utf16"
	"unicode/utf8"
)

// A Range is the byte range [Start, End) of a text.
type Range struct{ Start, End int }

// An OffsetUnit is the unit of the text offsets in input and output records.
type OffsetUnit string

// The offset units.
const (
	Chars OffsetUnit = "chars" // code points, as in Python
	Bytes OffsetUnit = "bytes" // UTF-8 bytes, as in Go
	UTF16 OffsetUnit = "utf16" // UTF-16 code units, as in Java and JavaScript
)

// An OffsetConverter converts between byte offsets into Text and offsets in Unit. It caches its position and
// regular checkpoints, so converting offsets in any order requires linear time in total.
type OffsetConverter struct {
	Text string
	Unit OffsetUnit

	textPosition
	checkpoints []textPosition // one for each checkpointBytes that have been scanned
}

type textPosition struct{ byteOffset, unitOffset int }

const checkpointBytes = 1024

// ConvertFromBytes converts a byte offset, which must be on a character boundary, to an offset in Unit.
func (c *OffsetConverter) ConvertFromBytes(byteOffset int) int {
	c.seekCheckpoint(func(p textPosition) bool { return p.byteOffset > byteOffset })
	for c.byteOffset < min(byteOffset, len(c.Text)) {
		c.consumeRune()
	}
	return c.unitOffset
}

// ConvertToBytes converts an offset in Unit to a byte offset. ok is false if unitOffset is outside the text or inside a character.
func (c *OffsetConverter) ConvertToBytes(unitOffset int) (byteOffset int, ok bool) {
	c.seekCheckpoint(func(p textPosition) bool { return p.unitOffset > unitOffset })
	for c.unitOffset < unitOffset && c.byteOffset < len(c.Text) {
		c.consumeRune()
	}
	return c.byteOffset, c.unitOffset == unitOffset
}

// seekCheckpoint moves to the last known position that is not after the target.
func (c *OffsetConverter) seekCheckpoint(isAfterTarget func(textPosition) bool) {
	var checkpoint textPosition
	if count := sort.Search(len(c.checkpoints), func(i int) bool { return isAfterTarget(c.checkpoints[i]) }); count > 0 {
		checkpoint = c.checkpoints[count-1]
	}
	if isAfterTarget(c.textPosition) || checkpoint.byteOffset > c.byteOffset {
		c.textPosition = checkpoint
	}
}

func (c *OffsetConverter) consumeRune() {
	if c.byteOffset >= (len(c.checkpoints)+1)*checkpointBytes {
		c.checkpoints = append(c.checkpoints, c.textPosition)
	}
	r, size := utf8.DecodeRuneInString(c.Text[c.byteOffset:])
	c.byteOffset += size
	switch c.Unit {
	case Bytes:
		c.unitOffset += size
	case UTF16:
		c.unitOffset += utf16.RuneLen(r)
	default:
		c.unitOffset++
	}
}

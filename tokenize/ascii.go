package tokenize

import (
	"encoding/binary"
	"unicode/utf8"
)

// The functions in this file process eight bytes at a time in a uint64. These masks select one bit of each byte.
const lowBits, highBits = 0x0101010101010101, 0x8080808080808080

// IsASCII reports whether text contains only ASCII characters.
func IsASCII(text string) bool { return MeasureASCIIPrefix(text) == len(text) }

// MeasureASCIIPrefix returns the length of the ASCII characters at the start of text. It excludes an ASCII rune that
// may be the base of a longer Character.
func MeasureASCIIPrefix(text string) int {
	length := 0
	for length+8 <= len(text) && binary.LittleEndian.Uint64([]byte(text[length:length+8]))&highBits == 0 {
		length += 8
	}
	for length < len(text) && text[length] < utf8.RuneSelf {
		length++
	}
	if length > 0 && length < len(text) && text[length-1] != ' ' {
		if next, _ := lookUpFirstRune(text[length:]); next.isCombining || next.isVariationSelector || next.continuesEmoji {
			length--
		}
	}
	return length
}

// getNormalASCIILength returns the length of the ASCII prefix that is already in normal form. It excludes the
// character before a non-ASCII character, which may be a combining mark.
func getNormalASCIILength(text string) int {
	start := 0
	// Skip blocks of printable bytes without adjacent spaces. Blocks overlap by one byte to detect spaces across their boundary.
	for ; start+8 <= len(text); start += 7 {
		block := binary.LittleEndian.Uint64([]byte(text[start : start+8]))
		spaceMask := ^(block + lowBits*(0x80-'!')) & highBits
		if (block|(block+lowBits)|^(block+lowBits*(0x80-' ')))&highBits != 0 || spaceMask&(spaceMask<<8) != 0 {
			break
		}
	}
	for i := start; i < len(text); i++ {
		switch c := text[i]; {
		case c-'!' <= '~'-'!':
		case c == ' ' && (i == 0 || text[i-1] != ' '):
		case i > 0 && (c >= utf8.RuneSelf || text[i-1] == ' '):
			return i - 1
		default:
			return i
		}
	}
	return len(text)
}

// lowercaseASCII converts text to lowercase in place. text must contain only ASCII characters.
func lowercaseASCII(text []byte) {
	for ; len(text) >= 8; text = text[8:] {
		block := binary.LittleEndian.Uint64(text)
		uppercaseMask := (block + lowBits*(0x80-'A')) &^ (block + lowBits*(0x7f-'Z')) & highBits
		binary.LittleEndian.PutUint64(text, block|uppercaseMask>>2)
	}
	for i, c := range text {
		if c-'A' < 26 {
			text[i] = c + ('a' - 'A')
		}
	}
}

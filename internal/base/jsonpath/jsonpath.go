// Package jsonpath reads single fields from a JSON record without decoding the other fields.
//
// Records must be valid JSON (see IsValidJSON), and values refer to the record's text without copying it.
// Compile a path once with NewPath, then call GetValue for each record.
package jsonpath

import (
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/tidwall/gjson"
)

// A Path names a field, as in "user.tags.0". Dots are its only special characters.
type Path struct {
	name string
	// Both are in gjson's syntax. nestedPath treats dots as separators, and literalPath as part of one key.
	nestedPath, literalPath string
}

// NewPath returns the path with this name.
func NewPath(name string) Path {
	keys := strings.Split(name, ".")
	for i, key := range keys {
		keys[i] = gjson.Escape(key)
	}
	return Path{name: name, nestedPath: strings.Join(keys, "."), literalPath: gjson.Escape(name)}
}

func (p Path) String() string { return p.name }

// GetRootKey returns the path's first key.
func (p Path) GetRootKey() string {
	root, _, _ := strings.Cut(p.name, ".")
	return root
}

// GetValue returns the field of a valid JSON record. It also finds a key that contains the dots literally,
// as the columns of a flattened table do.
func (p Path) GetValue(record string) Value { return Value{p.findResult(record)} }

func (p Path) findResult(record string) gjson.Result {
	if p.name == "" {
		return gjson.Result{}
	}
	if value, ok := p.findLeadingString(record); ok {
		return value
	}
	value := gjson.Get(record, p.nestedPath)
	if !value.Exists() && p.literalPath != p.nestedPath {
		return gjson.Get(record, p.literalPath)
	}
	return value
}

// findLeadingString is a fast path for records whose members up to the field are all strings without escapes,
// as most ids and texts are. It reports whether it determined the result, which may be an absent field.
// gjson scans such strings byte by byte, which accounts for 10% of the run time of labeling by votes.
func (p Path) findLeadingString(record string) (gjson.Result, bool) {
	for p.literalPath == p.nestedPath {
		key, remainder, ok := cutNextString(record)
		if !ok {
			break
		}
		raw, remainder, ok := cutNextString(remainder)
		if !ok {
			break
		}
		record = remainder
		if key[1:len(key)-1] == p.name {
			return gjson.Result{Type: gjson.String, Raw: raw, Str: raw[1 : len(raw)-1]}, true
		}
		if record == "}" {
			return gjson.Result{}, true
		}
	}
	return gjson.Result{}, false
}

// cutNextString skips one brace, colon or comma and an optional space, and splits text after the string that follows.
// ok is false if that string has an escape or is invalid.
func cutNextString(text string) (quoted, remainder string, ok bool) {
	if len(text) < 2 || text[0] != '{' && text[0] != ':' && text[0] != ',' {
		return "", "", false
	}
	text = strings.TrimPrefix(text[1:], " ")
	if !strings.HasPrefix(text, `"`) {
		return "", "", false
	}
	last := 1 + measurePlainPrefix(text[1:])
	if last == len(text) || text[last] != '"' {
		return "", "", false
	}
	return text[:last+1], text[last+1:], true
}

// isPlainStringObject is a fast path of IsValidJSON for an object whose members are all strings without escapes.
func isPlainStringObject(text string) bool {
	remainder := text
	for delimiter := "{"; strings.HasPrefix(remainder, delimiter); delimiter = "," {
		_, afterKey, ok := cutNextString(remainder)
		if !ok || !strings.HasPrefix(afterKey, ":") {
			return false
		}
		if _, remainder, ok = cutNextString(afterKey); !ok {
			return false
		}
		if remainder == "}" {
			return true
		}
	}
	return false
}

// measurePlainPrefix returns the index of the first quote, backslash or control character, or len(text).
// It tests eight bytes at a time.
func measurePlainPrefix(text string) (length int) {
	const lowBitMask = 0x0101010101010101
	for ; length+8 <= len(text); length += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[length : length+8]))
		// The lowest set bit of mask is the high bit of the first such byte.
		if mask := ((word - lowBitMask*' ') | ((word ^ lowBitMask*'"') - lowBitMask) | ((word ^ lowBitMask*'\\') - lowBitMask)) &^ word & (lowBitMask * 0x80); mask != 0 {
			return length + bits.TrailingZeros64(mask)/8
		}
	}
	for length < len(text) && text[length] >= ' ' && text[length] != '"' && text[length] != '\\' {
		length++
	}
	return length
}

package tokenize

import (
	"sort"
	"unicode/utf8"
)

// Normalized is text in the normal form that phrases and token tests match against: Character.Normal or
// Character.Folded of each character, one space for each run of whitespace, and no leading or trailing whitespace.
type Normalized struct {
	Text       string
	baseOffset int    // source offset of Text[0]
	edits      []edit // sorted replacements that change the offsets of runes
}

// An edit records that Text[start:end] replaces source[sourceStart:sourceEnd].
type edit struct{ start, end, sourceStart, sourceEnd int32 }

// NormalizeText returns the normal form of text, with its case preserved.
func NormalizeText(text string) Normalized { return buildNormalized(text, 0, false) }

// FoldText returns the normal form of text, with full case folding.
func FoldText(text string) Normalized { return buildNormalized(text, 0, true) }

// Source maps a byte range of Text to the corresponding range of the source text. A bound inside a replaced
// character is extended to include the whole character.
func (n *Normalized) Source(r Range) Range {
	source := Range{n.baseOffset + r.Start, n.baseOffset + r.End}
	if n.edits == nil {
		return source
	}
	if previous := n.findLastEditBefore(r.Start + 1); previous != nil {
		source.Start = int(previous.sourceEnd) + r.Start - int(previous.end)
		if r.Start < int(previous.end) {
			source.Start = int(previous.sourceStart)
		}
	}
	if previous := n.findLastEditBefore(r.End); previous != nil {
		source.End = int(previous.sourceEnd) + max(0, r.End-int(previous.end))
	}
	return source
}

func (n *Normalized) findLastEditBefore(offset int) *edit {
	i := sort.Search(len(n.edits), func(i int) bool { return int(n.edits[i].start) >= offset })
	if i == 0 {
		return nil
	}
	return &n.edits[i-1]
}

// buildNormalized normalizes text, which starts at baseOffset in its source.
func buildNormalized(text string, baseOffset int, foldsCase bool) Normalized {
	leadingSize, _ := measureBlankPrefix(text)
	normalized := Normalized{baseOffset: baseOffset + leadingSize}
	text = trimBlankSuffix(text[leadingSize:])

	var buffer [512]byte
	output := buffer[:0]
	for i := 0; i < len(text); {
		asciiEnd := i + getNormalASCIILength(text[i:])
		outputStart := len(output)
		output = append(output, text[i:asciiEnd]...)
		if foldsCase {
			lowercaseASCII(output[outputStart:])
		}
		i = asciiEnd
		if i == len(text) {
			break
		}

		replacement, size, preservesOffsets := normalizePrefix(text[i:], foldsCase)
		if !preservesOffsets {
			sourceStart := normalized.baseOffset + i
			normalized.edits = append(normalized.edits, edit{
				start: int32(len(output)), end: int32(len(output) + len(replacement)),
				sourceStart: int32(sourceStart), sourceEnd: int32(sourceStart + size),
			})
		}
		output = append(output, replacement...)
		i += size
	}
	normalized.Text = text
	if string(output) != text { // allocate only if the text changed
		normalized.Text = string(output)
	}
	return normalized
}

// normalizePrefix returns the normal form of the first character or blank run of text, and its byte length in text.
func normalizePrefix(text string, foldsCase bool) (replacement string, size int, preservesOffsets bool) {
	first, size := lookUpFirstRune(text)
	if !first.isBlank && (size == len(text) || text[size] < utf8.RuneSelf) { // fast path for an isolated rune
		replacement = first.getForm(foldsCase)
		return replacement, size, first.IsPlain && len(replacement) == size
	}
	size, hasSpace := measureBlankPrefix(text)
	if hasSpace {
		return " ", size, size == 1
	}
	if size > 0 {
		return "", size, false
	}
	character := ReadCharacter(text)
	replacement = character.getForm(foldsCase)
	return replacement, len(character.Source), character.IsPlain && len(replacement) == len(character.Source)
}

// CutFoldedPrefix removes a nonempty prefix from text, and returns it as FoldText would, except that the case and
// whitespace of ASCII text may be unchanged. It does not allocate for an ASCII prefix.
func CutFoldedPrefix(text string) (folded, remainder string) {
	size := MeasureASCIIPrefix(text)
	if size > 0 {
		return text[:size], text[size:]
	}
	folded, size, _ = normalizePrefix(text, true)
	return folded, text[size:]
}

// measureBlankPrefix returns the byte length of the whitespace and invisible runes at the start of text.
func measureBlankPrefix(text string) (size int, hasSpace bool) {
	for i, r := range text {
		properties := lookUpRune(r)
		if !properties.isBlank {
			return i, hasSpace
		}
		hasSpace = hasSpace || properties.isSpace
	}
	return len(text), hasSpace
}

// trimBlankSuffix removes the trailing blank runes from the first whitespace rune on. Invisible runes before that
// may be part of the last character.
func trimBlankSuffix(text string) string {
	trimmed := text
	for text != "" {
		r, size := utf8.DecodeLastRuneInString(text)
		properties := lookUpRune(r)
		if !properties.isBlank {
			break
		}
		text = text[:len(text)-size]
		if properties.isSpace {
			trimmed = text
		}
	}
	return trimmed
}

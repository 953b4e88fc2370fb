package regex

import (
	"sort"
	"unicode/utf8"

	"github.com/weakstream/weakstream/tokenize"
)

// noRune represents the start or the end of the text.
const noRune rune = -1

// A Text is the input of a Pattern: a text as it was received, and its characters that have several spellings.
// It can be shared by any number of patterns.
type Text struct {
	source   string
	variants []variant
}

// A variant is a character that is not plain. A pattern consumes it entirely or not at all, in any of its spellings.
type variant struct {
	tokenize.Character
	tokenize.Range
	// leftRune and rightRune are the input of assertions from the variant's end and start, respectively: its first
	// rune, or for an invisible character the nearest visible one in that direction.
	leftRune, rightRune rune
}

// SetSource replaces the text, and reuses the buffers of the previous one.
func (t *Text) SetSource(source string) {
	if source == t.source {
		return
	}
	t.source = source
	clear(t.variants)
	t.variants = t.variants[:0]
	for offset := 0; offset < len(source); {
		offset += tokenize.MeasureASCIIPrefix(source[offset:])
		if offset == len(source) {
			break
		}
		character := tokenize.ReadCharacter(source[offset:])
		end := offset + len(character.Source)
		if !character.IsPlain {
			leftRune, size := utf8.DecodeRuneInString(character.Normal)
			if size == 0 {
				leftRune = t.getRuneBefore(offset, len(t.variants))
			}
			t.variants = append(t.variants, variant{character, tokenize.Range{Start: offset, End: end}, leftRune, leftRune})
		}
		offset = end
	}
	for i := len(t.variants) - 1; i >= 0; i-- {
		switch current := &t.variants[i]; {
		case current.Normal != "":
		case current.End == len(source):
			current.rightRune = noRune
		case i+1 < len(t.variants) && t.variants[i+1].Start == current.End:
			current.rightRune = t.variants[i+1].rightRune
		default:
			current.rightRune, _ = utf8.DecodeRuneInString(source[current.End:])
		}
	}
}

func (t *Text) countVariantsBefore(offset int) int {
	return sort.Search(len(t.variants), func(i int) bool { return t.variants[i].Start >= offset })
}

// getRuneBefore returns the rune that assertions read before offset. variantCount is countVariantsBefore(offset).
func (t *Text) getRuneBefore(offset, variantCount int) rune {
	switch {
	case offset == 0:
		return noRune
	case variantCount > 0 && t.variants[variantCount-1].End == offset:
		return t.variants[variantCount-1].leftRune
	}
	r, _ := utf8.DecodeLastRuneInString(t.source[:offset])
	return r
}

package label

import (
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weakstream/weakstream/tokenize"
)

const (
	fnvOffsetBasis   = 0xcbf29ce484222325
	fnvPrime         = 0x100000001b3
	goldenRatioMixer = 0x9e3779b97f4a7c15
)

// A segmentKind classifies a segment, the unit in which phrases are compared with normalized text.
type segmentKind uint8

const (
	symbolSegment segmentKind = iota // one non-word rune
	wordSegment
	emojiSequenceSegment
)

// A prefixHasher hashes normalized text incrementally by segment.
type prefixHasher struct {
	text             string
	offset           int
	hash             uint64
	ignoresSkinTones bool
	isAfterWord      bool // the previous segment is a word
	hasEmojiSequence bool // some hashed segment is an emoji sequence
}

// hashNextSegment adds one segment to the hash. It returns false at the end of the text.
func (h *prefixHasher) hashNextSegment(ignoresPunctuationSpacing bool) bool {
	hashStart := h.offset
	if hashStart < len(h.text) && h.text[hashStart] == ' ' {
		h.offset++
	}
	if h.offset == len(h.text) {
		return false
	}
	segmentStart := h.offset
	end, kind := findSegmentEnd(h.text, segmentStart)
	if ignoresPunctuationSpacing && (kind != wordSegment || !h.isAfterWord) {
		hashStart = segmentStart
	}
	segment := h.text[hashStart:end]
	if kind == emojiSequenceSegment {
		h.hasEmojiSequence = true
		if h.ignoresSkinTones {
			segment = tokenize.RemoveSkinTones(segment)
		}
	}
	hash := h.hash
	for _, c := range []byte(segment) {
		hash = (hash ^ uint64(c)) * fnvPrime
	}
	high, low := bits.Mul64(hash, goldenRatioMixer)
	h.offset = end
	h.hash = high ^ low
	h.isAfterWord = kind == wordSegment
	return true
}

// findSegmentEnd returns the end of the segment at start. Underscores are part of a word only between its other
// runes, as in snake_case; at its edges they are Markdown emphasis.
func findSegmentEnd(text string, start int) (end int, kind segmentKind) {
	end = start
	for offset := start; offset < len(text); {
		if text[offset]|0x20-'a' < 26 { // ASCII letter
			offset++
			end = offset
			continue
		}
		r, size := rune(text[offset]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRuneInString(text[offset:])
		}
		if !tokenize.IsWordRune(r) || r == '_' && offset == start {
			if offset > start {
				break
			}
			if size > 1 && start+size < len(text) && text[start+size] >= utf8.RuneSelf { // a sequence has no ASCII continuation
				character := tokenize.ReadCharacter(text[start:])
				if character.IsEmojiSequence {
					return start + len(character.Source), emojiSequenceSegment
				}
			}
			return start + size, symbolSegment
		}
		offset += size
		if r != '_' {
			end = offset
		}
	}
	return end, wordSegment
}

// clitics are the English word endings that follow an apostrophe.
var clitics = []string{"s", "t", "d", "m", "re", "ve", "ll"}

// splitsWord reports whether text[start:end], a sequence of segments, starts or ends inside a contraction or
// before a combining mark. The host of a clitic is a word, as in "Anna's" and "you're", but the "won" of "won't" is not.
func splitsWord(text string, start, end int) bool {
	nextRune, size := utf8.DecodeRuneInString(text[end:])
	if unicode.IsMark(nextRune) {
		return true
	}
	if isApostrophe(nextRune) && text[end-1]|0x20 == 'n' && strings.EqualFold(getLeadingWord(text[end+size:]), "t") {
		return true
	}
	previousRune, size := utf8.DecodeLastRuneInString(text[:start])
	if !isApostrophe(previousRune) {
		return false
	}
	hostRune, hostSize := utf8.DecodeLastRuneInString(text[:start-size])
	runeBeforeHost, _ := utf8.DecodeLastRuneInString(text[:start-size-hostSize])
	isAfterPrefixO := hostRune|0x20 == 'o' && !tokenize.IsWordRune(runeBeforeHost) && !isApostrophe(runeBeforeHost) // O'Neil, o'clock
	firstWord := strings.ToLower(getLeadingWord(text[start:]))
	return isAfterPrefixO && firstWord != "" || tokenize.IsWordRune(hostRune) && slices.Contains(clitics, firstWord)
}

// isApostrophe includes the accents that are typed as substitutes for it. Normalized text has no curly quotes.
func isApostrophe(r rune) bool { return r == '\'' || r == '`' || r == '´' }

// getLeadingWord returns the word at the start of text, or an empty string.
func getLeadingWord(text string) string {
	end, kind := findSegmentEnd(text, 0)
	if kind != wordSegment {
		return ""
	}
	return text[:end]
}

package tokenize

import (
	"strings"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// A Character is the unit of normalization: a rune with its combining marks and variation selectors, or an emoji sequence.
type Character struct {
	Source string
	// Normal is Source in NFC, with straight quotes and without compatibility forms or invisible runes. It may be empty.
	Normal string
	// Folded is Normal after full case folding.
	Folded string
	// IsPlain means that Normal equals Source, that Folded is FoldRune of each rune, and that IsEmojiSequence is not set.
	IsPlain bool
	// IsEmojiSequence is set for a flag, a keycap, an emoji with a skin tone, and a zero-width-joiner sequence.
	IsEmojiSequence bool
}

func (c *Character) getForm(foldsCase bool) string {
	if foldsCase {
		return c.Folded
	}
	return c.Normal
}

const (
	zeroWidthJoinerRune = '\u200d'
	keycapRune          = '\u20e3'
	// maxCombiningBytes bounds a Character with combining marks. Package norm inserts U+034F into longer sequences.
	maxCombiningBytes = 48
)

// ReadCharacter returns the first character of text, which must not be empty.
func ReadCharacter(text string) Character {
	base, baseSize := lookUpFirstRune(text)
	size := baseSize
	hasMarks := false
	for size < min(len(text), maxCombiningBytes) && text[size] >= utf8.RuneSelf && !base.isBlank {
		next, nextSize := lookUpFirstRune(text[size:])
		if next.continuesEmoji && base.startsEmoji {
			if sequence, ok := readEmojiSequence(text); ok {
				return sequence
			}
		}
		if !next.isCombining && !next.isVariationSelector {
			break
		}
		hasMarks = hasMarks || next.isCombining
		size += nextSize
	}
	if hasMarks {
		return newCharacter(text[:size])
	}
	character := base.Character
	character.Source = text[:size]
	character.IsPlain = character.IsPlain && size == baseSize
	return character
}

// readEmojiSequence returns the first grapheme cluster of text, if that is an emoji sequence.
func readEmojiSequence(text string) (Character, bool) {
	cluster, _, _, _ := uniseg.FirstGraphemeClusterInString(text, -1)
	cluster = strings.TrimRight(cluster, "\u200c\u200d") // these join nothing
	normal := RemoveVariationSelectors(cluster)
	if text[0] < utf8.RuneSelf && !strings.ContainsRune(normal, keycapRune) {
		return Character{}, false
	}
	return Character{Source: cluster, Normal: normal, Folded: normal, IsEmojiSequence: true}, utf8.RuneCountInString(normal) > 1
}

func newCharacter(source string) Character {
	var replaced strings.Builder
	for _, r := range source {
		replaced.WriteString(replaceRune(r))
	}
	normal := norm.NFC.String(replaced.String())
	simpleFolded := strings.Map(FoldRune, normal)
	folded := norm.NFC.String(strings.Map(FoldRune, cases.Fold().String(simpleFolded)))
	folded = strings.Replace(folded, "i\u0307", "i", 1) // the lowercase form of İ, which FoldRune maps to i
	return Character{Source: source, Normal: normal, Folded: folded, IsPlain: normal == source && folded == simpleFolded}
}

// replaceRune returns the normal form of one rune, before composition.
func replaceRune(r rune) string {
	const informationEmoji = 'ℹ' // Unicode classifies it as a form of the letter i
	switch {
	case isInvisibleRune(r):
		return ""
	case unicode.Is(unicode.Zs, r):
		return " "
	case r == '\u2010' || r == '\u2011': // hyphen and non-breaking hyphen
		return "-"
	case unicode.IsSpace(r) || r == informationEmoji || unicode.Is(unicode.Hangul, r): // NFKC would merge isolated jamo into syllables
		return string(r)
	}
	compatible := norm.NFKC.String(string(r))
	if !isSpellingVariant(r, compatible) {
		return string(r)
	}
	return strings.Map(NormalizeRune, compatible)
}

// isSpellingVariant reports whether the NFKC form of r can replace it. It cannot if it would change the adjacent
// word or number, as in Acme™, 10² and 1½.
func isSpellingVariant(r rune, compatible string) bool {
	first, size := utf8.DecodeRuneInString(compatible)
	switch {
	case strings.Contains(compatible, " "):
		return false
	case unicode.IsMark(first):
		return unicode.Is(unicode.Lm, r) // the half-width kana voicing marks
	case unicode.In(r, unicode.L, unicode.Nd, unicode.Nl):
		return true
	case unicode.IsLetter(first) && size == len(compatible): // enclosed letters and radicals
		return true
	}
	return !strings.ContainsFunc(compatible, func(r rune) bool { return unicode.In(r, unicode.L, unicode.N) })
}

// isInvisibleRune implements the Unicode property Default_Ignorable_Code_Point.
func isInvisibleRune(r rune) bool {
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) &&
		!unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

// IsSkinTone reports whether r is one of the five emoji skin tone modifiers.
func IsSkinTone(r rune) bool { return 0x1F3FB <= r && r <= 0x1F3FF }

// RemoveSkinTones returns text without emoji skin tone modifiers.
func RemoveSkinTones(text string) string { return removeRunes(text, IsSkinTone) }

// RemoveVariationSelectors returns text without the runes that only select a glyph for the preceding rune.
func RemoveVariationSelectors(text string) string {
	return removeRunes(text, func(r rune) bool { return lookUpRune(r).isVariationSelector })
}

func removeRunes(text string, isRemoved func(rune) bool) string {
	return strings.Map(func(r rune) rune {
		if isRemoved(r) {
			return -1
		}
		return r
	}, text)
}

// runeProperties has the results of the Unicode table searches for one rune.
type runeProperties struct {
	Character                             // the rune in isolation
	isSpace, isBlank                 bool // a blank rune is whitespace or invisible
	isCombining, isVariationSelector bool
	startsEmoji, continuesEmoji      bool // necessary conditions for the first two runes of an emoji sequence
}

const runePageSize = 64

// runePages caches runeProperties. Each page is computed on first use.
var runePages [(unicode.MaxRune + 1) / runePageSize]atomic.Pointer[[runePageSize]runeProperties]

func lookUpFirstRune(text string) (properties *runeProperties, size int) {
	r, size := utf8.DecodeRuneInString(text)
	return lookUpRune(r), size
}

func lookUpRune(r rune) *runeProperties {
	page := runePages[r/runePageSize].Load()
	if page == nil {
		page = computeRunePage(r - r%runePageSize)
		runePages[r/runePageSize].Store(page)
	}
	return &page[r%runePageSize]
}

func computeRunePage(first rune) *[runePageSize]runeProperties {
	const firstTag, lastTag = 0xE0020, 0xE007F
	var page [runePageSize]runeProperties
	for i := range page {
		r := first + rune(i)
		character := newCharacter(string(r))
		isSpace := unicode.IsSpace(r) || '\x1c' <= r && r <= '\x1f' // as str.isspace in Python
		page[i] = runeProperties{
			Character:           character,
			isSpace:             isSpace,
			isBlank:             isSpace || character.Normal == "",
			isCombining:         character.Normal != "" && !norm.NFC.PropertiesString(character.Normal).BoundaryBefore(),
			isVariationSelector: unicode.Is(unicode.Variation_Selector, r),
			startsEmoji:         r >= utf8.RuneSelf && unicode.IsSymbol(r) || strings.ContainsRune("#*0123456789", r),
			continuesEmoji: r == zeroWidthJoinerRune || r == keycapRune || IsSkinTone(r) || firstTag <= r && r <= lastTag ||
				unicode.Is(unicode.Regional_Indicator, r),
		}
	}
	return &page
}

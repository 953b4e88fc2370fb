package regex

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/weakstream/weakstream/tokenize"
)

// minRangeLength distinguishes a range of emoji, such as the five skin tones, from listed emoji that are adjacent by chance.
const minRangeLength = 5

// A spelling is a sequence of runes that represents a variant.
type spelling struct {
	text string
	// isAvailableTo reports whether an instruction may consume a rune of this spelling.
	isAvailableTo func(index uint32) bool
}

// advanceThreadsOverVariant returns the successors of consumers after any spelling of character.
func (d *dfa) advanceThreadsOverVariant(consumers []uint32, character *tokenize.Character) (threads []uint32) {
	composed := norm.NFC.String(character.Source)
	firstRune, _ := utf8.DecodeRuneInString(composed)
	isPositive := func(index uint32) bool {
		return !isNegatedClass(d.acceptedRanges[index]) && !isASCIITest(d.acceptedRanges[index])
	}
	// A negated class excludes a variant if it excludes either spelling, so [^"] stops at a curly quote.
	acceptsNormalForm := func(index uint32) bool {
		return isPositive(index) || !isASCIITest(d.acceptedRanges[index]) && isInRanges(d.acceptedRanges[index], firstRune)
	}
	// Only literals use full case folding: ss matches ß, but [a-z] does not.
	isCaseInsensitiveLiteral := func(index uint32) bool {
		instruction := &d.program.Inst[index]
		return len(instruction.Rune) == 1 && (syntax.Flags(instruction.Arg)&syntax.FoldCase != 0 || unicode.IsMark(instruction.Rune[0]))
	}
	spellings := []spelling{
		{composed, isPositive},
		{tokenize.RemoveVariationSelectors(composed), isPositive},
		{character.Normal, acceptsNormalForm},
		{tokenize.RemoveSkinTones(character.Normal), isPositive},
		{character.Folded, isCaseInsensitiveLiteral},
	}
	for _, index := range consumers {
		previousCount := len(threads)
		if acceptsWholeCharacter(d.acceptedRanges[index], character, firstRune) {
			threads = append(threads, d.program.Inst[index].Out)
		}
		for _, spelling := range spellings {
			threads = append(threads, d.advanceThreadOverSpelling(index, spelling)...)
		}
		if character.Normal == "" && len(threads) == previousCount && !isASCIITest(d.acceptedRanges[index]) { // skip it
			threads = append(threads, index)
		}
	}
	return threads
}

func (d *dfa) advanceThreadOverSpelling(consumer uint32, spelling spelling) (threads []uint32) {
	runes := []rune(spelling.text)
	if d.mode == reverseSearch {
		slices.Reverse(runes)
	}
	consumers := []uint32{consumer}
	for i, r := range runes {
		if i > 0 {
			consumers, _ = d.computeClosure(threads, getAssertions(d.getCategory(runes[i-1]), d.getCategory(r)))
		}
		threads = d.advanceThreads(slices.DeleteFunc(consumers, func(index uint32) bool { return !spelling.isAvailableTo(index) }), r)
		if threads == nil {
			break
		}
	}
	return threads
}

// acceptsWholeCharacter reports whether a class consumes character in one step, regardless of its number of runes.
// firstRune is the first rune of its composed form.
func acceptsWholeCharacter(ranges []rune, character *tokenize.Character, firstRune rune) bool {
	normalRune, normalSize := utf8.DecodeRuneInString(character.Normal)
	switch {
	case isASCIITest(ranges):
		return isInRanges(ranges, firstRune)
	case isNegatedClass(ranges):
		return normalSize > 0 && isInRanges(ranges, firstRune) && isInRanges(ranges, normalRune)
	case !character.IsEmojiSequence:
		return false
	}
	// A range such as \p{So} means any such emoji, whereas a listed emoji does not match a sequence that contains it.
	for bounds := range slices.Chunk(ranges, 2) {
		if bounds[1]-bounds[0]+1 >= minRangeLength && slices.ContainsFunc([]rune(character.Normal), func(r rune) bool { return isInRanges(bounds, r) }) {
			return true
		}
	}
	return false
}

func isNegatedClass(ranges []rune) bool {
	return len(ranges) > 0 && ranges[len(ranges)-1] == unicode.MaxRune
}

// isASCIITest reports whether a class separates printable ASCII from other text, as [^\x00-\x7f] and [ -~] do. Such
// a class tests the runes as they were received.
func isASCIITest(ranges []rune) bool {
	if isNegatedClass(ranges) {
		return !hasCommonRune(ranges, []rune{'!', '~'})
	}
	return isSubset([]rune{'!', '~'}, ranges)
}

package tokenize

import (
	"unicode"
	"unicode/utf8"
)

// IsWordRune reports whether consecutive runes of r's category form one word. It returns false for scripts
// that are written without spaces, in which every character may be a word boundary.
func IsWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return uint32(r|0x20-'a') < 26 || uint32(r-'0') < 10 || r == '_'
	}
	if unicode.IsLetter(r) || unicode.IsNumber(r) {
		return !isUnsegmentedScript(r)
	}
	return unicode.IsMark(r) && !isEmojiModifier(r)
}

func isNonWordRune(r rune) bool { return !IsWordRune(r) }

// isUnsegmentedScript reports whether r belongs to a script that has no spaces between words.
func isUnsegmentedScript(r rune) bool {
	const firstThai, katakanaLongVowel = 0x0E00, 'ー'
	return r >= firstThai && (r == katakanaLongVowel ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

// isEmojiModifier reports whether r only changes the rendering of the preceding symbol.
func isEmojiModifier(r rune) bool {
	return r >= utf8.RuneSelf && (unicode.Is(unicode.Variation_Selector, r) || r == keycapRune || IsSkinTone(r))
}

// isSeparatorRune reports whether r separates tokens and is part of none.
func isSeparatorRune(r rune) bool { return r <= ' ' || r >= 0x7F && unicode.IsSpace(r) }

// FoldRune maps all case variants of a letter to one rune, such as S, s and ſ to s.
func FoldRune(r rune) rune {
	const firstPunctuation, lastSymbolMark, firstEmoji = 0x2000, 0x20FF, 0x1F000
	if firstPunctuation <= r && r <= lastSymbolMark || r >= firstEmoji || r == '\uFE0F' { // fast path for frequent caseless runes
		return r
	}
	upper := unicode.ToUpper(r)
	if upper == r && unicode.IsLower(r) {
		// Some letters without an uppercase mapping are still equivalent under folding, such as U+FB05 and U+FB06.
		for equivalent := unicode.SimpleFold(r); equivalent != r; equivalent = unicode.SimpleFold(equivalent) {
			upper = min(upper, equivalent)
		}
	}
	return unicode.ToLower(upper)
}

// NormalizeRune maps curly quotes to straight quotes, and whitespace to a space.
func NormalizeRune(r rune) rune {
	switch r {
	case '‘', '’', '‚', '‛':
		return '\''
	case '“', '”', '„', '‟':
		return '"'
	}
	if unicode.IsSpace(r) {
		return ' '
	}
	return r
}

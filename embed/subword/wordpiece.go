// Package subword implements the subword tokenizers of sentence encoders. They return the same IDs as
// Hugging Face's tokenizers library for the same tokenizer.json.
//
//	tokenizer, err := subword.NewTokenizer(tokenizerJSON)
//	encoding := tokenizer.EncodeText("Refund please", 256)
package subword

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/weakstream/weakstream/embed"
)

// WordPiece is BERT's tokenizer. It implements embed.Tokenizer and is safe for concurrent use.
type WordPiece struct {
	vocabulary      map[string]int64
	continuationIDs map[string]int64 // keyed without the continuation prefix

	rawTokens, normalizedTokens addedTokenSet

	startID, endID, unknownID int64

	maxTokenBytes    int
	maxWordRuneCount int

	isLowercasing, isStrippingAccents, isSplittingCJK bool
}

// GetSpecialIDs returns the IDs of the start, end and unknown tokens.
func (w *WordPiece) GetSpecialIDs() embed.SpecialIDs {
	return embed.SpecialIDs{Start: w.startID, End: w.endID, Unknown: w.unknownID}
}

// ListWords returns the vocabulary entries that consist of two or more letters, ordered by ID.
func (w *WordPiece) ListWords() []string {
	var words []string
	for token := range w.vocabulary {
		if isAlphabeticWord(token) {
			words = append(words, token)
		}
	}
	slices.SortFunc(words, func(a, b string) int { return cmp.Compare(w.vocabulary[a], w.vocabulary[b]) })
	return words
}

func isAlphabeticWord(token string) bool {
	return utf8.RuneCountInString(token) > 1 && !strings.ContainsFunc(token, func(r rune) bool { return !unicode.IsLetter(r) })
}

// EncodeText returns the IDs of text between the start and end tokens, at most maxLength in total.
func (w *WordPiece) EncodeText(text string, maxLength int) embed.Encoding {
	return encodeTruncated(text, maxLength, w.encodeAll)
}

func (w *WordPiece) encodeAll(text string) []int64 {
	ids := append(make([]int64, 0, len(text)/3+8), w.startID)
	return append(w.rawTokens.appendTokens(ids, text, func(ids []int64, gap string) []int64 {
		return w.normalizedTokens.appendTokens(ids, w.normalizeText(gap), w.appendWords)
	}), w.endID)
}

// normalizeText implements BertNormalizer. The result has no whitespace but spaces.
func (w *WordPiece) normalizeText(text string) string {
	var normalized strings.Builder
	normalized.Grow(len(text))
	appendRune := func(r rune) {
		if w.isLowercasing {
			r = unicode.ToLower(r)
		}
		if w.isSplittingCJK && isCJKIdeograph(r) {
			normalized.WriteString(" " + string(r) + " ")
		} else {
			normalized.WriteRune(r)
		}
	}
	for _, r := range text {
		switch {
		case r >= ' ' && r <= '~':
			appendRune(r)
		case r == '\t' || r == '\n' || r == '\r' || unicode.IsSpace(r) && !unicode.IsControl(r):
			normalized.WriteByte(' ')
		case r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co):
			// These characters are removed.
		case w.isStrippingAccents:
			for _, decomposed := range norm.NFD.String(string(r)) {
				if !unicode.Is(unicode.Mn, decomposed) {
					appendRune(decomposed)
				}
			}
		default:
			appendRune(r)
		}
	}
	return normalized.String()
}

// appendWords splits normalized text at spaces and around punctuation.
func (w *WordPiece) appendWords(ids []int64, text string) []int64 {
	wordStart := 0
	for offset, r := range text {
		if r != ' ' && !isPunctuation(r) {
			continue
		}
		ids = w.appendWord(ids, text[wordStart:offset])
		wordStart = offset + utf8.RuneLen(r)
		if r != ' ' {
			ids = w.appendWord(ids, text[offset:wordStart])
		}
	}
	return w.appendWord(ids, text[wordStart:])
}

// appendWord splits word by greedy longest match. If any remainder has no match, the entire word
// becomes the unknown token.
func (w *WordPiece) appendWord(ids []int64, word string) []int64 {
	if len(word) > w.maxWordRuneCount && utf8.RuneCountInString(word) > w.maxWordRuneCount {
		return append(ids, w.unknownID)
	}
	initialLength := len(ids)
	candidates := w.vocabulary
	for len(word) > 0 {
		end := min(len(word), w.maxTokenBytes)
		for ; end > 0; end-- {
			if id, ok := candidates[word[:end]]; ok {
				ids = append(ids, id)
				break
			}
		}
		if end == 0 {
			return append(ids[:initialLength], w.unknownID)
		}
		word = word[end:]
		candidates = w.continuationIDs
	}
	return ids
}

// isPunctuation includes all ASCII symbols, as BERT does.
func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r)
}

// cjkIdeographs are the Unicode ranges that the tokenizers library splits into single-character words.
var cjkIdeographs = &unicode.RangeTable{
	R16: []unicode.Range16{{Lo: 0x3400, Hi: 0x4DBF, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}, {Lo: 0xF900, Hi: 0xFAFF, Stride: 1}},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1}, {Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1}, {Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

func isCJKIdeograph(r rune) bool { return r >= 0x3400 && unicode.Is(cjkIdeographs, r) }

package tokenize

import (
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Token is a word, number or symbol, with its byte range in the original text.
type Token struct {
	Range
	Text  string // normalized, with its case preserved
	Lower string // normalized and case-folded
	Tag   string // Penn Treebank POS tag; empty until the document is tagged
}

func newToken(text string, r Range) Token {
	word := text[r.Start:r.End]
	token := Token{Range: r, Text: word, Lower: word}
	hasUppercase := false
	for i := range len(word) {
		if word[i]-'!' > '~'-'!' { // not printable ASCII
			token.Text = NormalizeText(word).Text
			token.Lower = FoldText(word).Text
			return token
		}
		hasUppercase = hasUppercase || word[i]-'A' < 26
	}
	if hasUppercase {
		token.Lower = strings.ToLower(word)
	}
	return token
}

// ComputeShape maps uppercase letters to X, other letters to x and digits to d, preserves all other characters, and
// truncates each run of equal characters to maxRunLength. With a limit of 4, the shape of "Apple-12" is "Xxxxx-dd".
func ComputeShape(word string, maxRunLength int) string {
	var buffer [32]byte
	shape := buffer[:0]
	previous := rune(-1)
	runLength := 0
	for _, r := range word {
		switch {
		case unicode.IsUpper(r):
			r = 'X'
		case unicode.IsLetter(r):
			r = 'x'
		case unicode.IsDigit(r):
			r = 'd'
		}
		if r != previous {
			previous = r
			runLength = 0
		}
		runLength++
		if runLength <= maxRunLength {
			shape = utf8.AppendRune(shape, r)
		}
	}
	return string(shape)
}

// FindCoveringTokens returns the index range [first, end) of the tokens that overlap r. It is empty if no token does.
func FindCoveringTokens(tokens []Token, r Range) (first, end int) {
	first = sort.Search(len(tokens), func(i int) bool { return tokens[i].End > r.Start })
	end = first + sort.Search(len(tokens)-first, func(i int) bool { return tokens[first+i].Start >= r.End })
	return first, end
}

// SplitTokensAt splits the tokens of text at each of the byte offsets, which it sorts in place. The parts of a token
// inherit its tag. If no offset is inside a token, it returns tokens without copying.
func SplitTokensAt(text string, tokens []Token, offsets []int) []Token {
	slices.Sort(offsets)
	var result []Token
	copiedCount := 0 // tokens[:copiedCount] are already in result
	for _, offset := range offsets {
		i, end := FindCoveringTokens(tokens, Range{offset, offset})
		if i == end {
			continue
		}
		if i >= copiedCount {
			result = append(result, tokens[copiedCount:i+1]...)
			copiedCount = i + 1
		}
		last := result[len(result)-1]
		if offset == last.Start {
			continue
		}
		// The right part has no text yet, because a later offset may split it again.
		left := newToken(text, Range{last.Start, offset})
		left.Tag = last.Tag
		result = append(result[:len(result)-1], left, Token{Range: Range{offset, last.End}, Tag: last.Tag})
	}
	if result == nil {
		return tokens
	}
	for i, token := range result {
		if token.Text == "" {
			result[i] = newToken(text, token.Range)
			result[i].Tag = token.Tag
		}
	}
	return append(result, tokens[copiedCount:]...)
}

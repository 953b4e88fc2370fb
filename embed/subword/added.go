package subword

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An addedToken is a string that is one token wherever it occurs, such as [MASK] or a word added by fine-tuning.
type addedToken struct {
	ID      int64  `json:"id"`
	Content string `json:"content"`
	// IsNormalized is set if the token is matched in the normalized text.
	IsNormalized bool `json:"normalized"`
	// IsSingleWord is set if the token does not match next to a word character.
	IsSingleWord bool `json:"single_word"`
}

// An addedTokenSet has added tokens by their first byte, longest first.
type addedTokenSet [256][]addedToken

func (s *addedTokenSet) addToken(token addedToken) {
	if token.Content == "" {
		return
	}
	tokens := append(s[token.Content[0]], token)
	slices.SortStableFunc(tokens, func(a, b addedToken) int { return len(b.Content) - len(a.Content) })
	s[token.Content[0]] = tokens
}

// findToken returns the leftmost-longest token in text[start:] and its offset in text, or nil and len(text).
func (s *addedTokenSet) findToken(text string, start int) (token *addedToken, offset int) {
	for offset = start; offset < len(text); offset++ {
		candidates := s[text[offset]]
		for i := range candidates {
			if token = &candidates[i]; !strings.HasPrefix(text[offset:], token.Content) {
				continue
			}
			previous, _ := utf8.DecodeLastRuneInString(text[:offset])
			next, _ := utf8.DecodeRuneInString(text[offset+len(token.Content):])
			if !token.IsSingleWord || !isWordCharacter(previous) && !isWordCharacter(next) {
				return token, offset
			}
			offset += len(token.Content) - 1
			break
		}
	}
	return nil, len(text)
}

// appendTokens appends the ID of each added token in text, and calls appendGap for the text around them.
func (s *addedTokenSet) appendTokens(ids []int64, text string, appendGap func(ids []int64, gap string) []int64) []int64 {
	for start := 0; ; {
		token, offset := s.findToken(text, start)
		ids = appendGap(ids, text[start:offset])
		if token == nil {
			return ids
		}
		ids = append(ids, token.ID)
		start = offset + len(token.Content)
	}
}

// isWordCharacter implements the Unicode definition of \w.
func isWordCharacter(r rune) bool {
	return unicode.In(r, unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.M, unicode.Nd, unicode.Pc, unicode.Join_Control)
}

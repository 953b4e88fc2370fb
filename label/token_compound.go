package label

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weakstream/weakstream/label/internal/regex"
	"github.com/weakstream/weakstream/tokenize"
)

// A tokenRange is the tokens [start, end) of a document.
type tokenRange struct{ start, end int }

// A compoundFinder finds the values of a token test that the tokenizer splits, such as "can't" and "10%". Such a value
// matches the adjacent tokens whose concatenation equals it.
type compoundFinder struct {
	maxTokenCount int
	// mayContinue reports whether token can be the start of a longer value. It is nil for a regex.
	mayContinue func(token *tokenize.Token) bool
}

// maxRegexTokenCount is the maximum number of tokens in a match of a token test's regex.
const maxRegexTokenCount = 8

// isSplittableRune reports whether a token can start or end at r without whitespace.
func isSplittableRune(r rune) bool { return r == '_' || !tokenize.IsWordRune(r) }

// newValueCompoundFinder returns nil if each of the normalized values is a plain word or a single character.
func newValueCompoundFinder(values []string, getValue func(*tokenize.Token) string) *compoundFinder {
	prefixes := &wordSet{words: map[string]bool{}}
	maxTokenCount := 0
	for _, value := range values {
		if strings.ContainsFunc(value, isSplittableRune) {
			maxTokenCount = max(maxTokenCount, utf8.RuneCountInString(value))
			for end := range value {
				prefixes.addWord(value[:end])
			}
		}
	}
	if maxTokenCount < 2 {
		return nil
	}
	return &compoundFinder{maxTokenCount, func(token *tokenize.Token) bool { return prefixes.hasWord(getValue(token)) }}
}

// newRegexCompoundFinder returns nil unless the tokenizer splits a shortest match of pattern. A final period does not
// count, because a pattern such as ^\w+\.$ is intended to select abbreviations.
func newRegexCompoundFinder(pattern *regex.Pattern) *compoundFinder {
	analyzer := tokenize.NewAnalyzer()
	isSplit := func(sample string) bool {
		doc := analyzer.NewDoc(strings.TrimSuffix(sample, "."))
		return len(doc.Tokens()) > 1
	}
	if !slices.ContainsFunc(pattern.ListSamples(), isSplit) {
		return nil
	}
	return &compoundFinder{maxTokenCount: maxRegexTokenCount}
}

// findCompounds returns the ranges of two or more tokens of doc that satisfy predicate's conditions when they are
// concatenated. Each of their tokens must be set in isEligible.
func (f *compoundFinder) findCompounds(predicate *tokenPredicate, doc *tokenize.Doc, isEligible []bool) (compounds []tokenRange) {
	tokens, hasGivenTokens := doc.Tokens(), doc.HasGivenTokens()
	// The text of a pretokenized record does not indicate which tokens were adjacent.
	canJoin := func(left, right *tokenize.Token) bool {
		return left.End == right.Start || hasGivenTokens &&
			(strings.ContainsFunc(left.Text, isSplittableRune) || strings.ContainsFunc(right.Text, isSplittableRune))
	}
	for start := range len(tokens) - 1 {
		if !hasGivenTokens && tokens[start].End != tokens[start+1].Start || !isEligible[start] ||
			f.mayContinue != nil && !f.mayContinue(&tokens[start]) {
			continue
		}
		for end := start + 2; end <= min(len(tokens), start+f.maxTokenCount); end++ {
			if !f.canExtend(predicate, tokens[start:end-1]) || !isEligible[end-1] || !canJoin(&tokens[end-2], &tokens[end-1]) {
				break
			}
			// An unanchored regex also matches every longer range, so only the shortest one counts.
			if predicate.acceptsTokens(tokens[start:end]) && (f.mayContinue != nil || !predicate.acceptsTokens(tokens[start+1:end])) {
				compounds = append(compounds, tokenRange{start, end})
			}
		}
	}
	return compounds
}

func (f *compoundFinder) canExtend(predicate *tokenPredicate, tokens []tokenize.Token) bool {
	if f.mayContinue == nil {
		return !predicate.acceptsTokens(tokens)
	}
	return len(tokens) == 1 || f.mayContinue(concatenateTokens(tokens))
}

// acceptsTokens reports whether the concatenation of tokens satisfies the conditions, with the tag of any one of them.
func (p *tokenPredicate) acceptsTokens(tokens []tokenize.Token) bool {
	concatenated := concatenateTokens(tokens)
	if !p.readsPOSTags {
		return p.acceptsToken(concatenated)
	}
	return slices.ContainsFunc(tokens, func(token tokenize.Token) bool {
		concatenated.Tag = token.Tag
		return p.acceptsToken(concatenated)
	})
}

func concatenateTokens(tokens []tokenize.Token) *tokenize.Token {
	concatenated := &tokenize.Token{Range: getByteRange(tokens)}
	for i := range tokens {
		concatenated.Text += tokens[i].Text
		concatenated.Lower += tokens[i].Lower
	}
	return concatenated
}

// Package regex matches RE2 patterns with Python's Unicode semantics for \b, \w, \d and \s.
//
// Patterns run on the text as it was received, so every escape, class and quantifier has its usual meaning. In addition,
// a literal space matches any run of whitespace, ^ and $ skip the whitespace around the text, and a character that is
// not plain (see tokenize.Character) matches in any of its spellings.
//
// The standard library parses and compiles the patterns. Its matcher supports only an ASCII \b, so this
// package uses a lazily constructed DFA, which runs in time linear in the text length. Start with [CompilePattern].
package regex

import (
	"regexp/syntax"
	"slices"
	"sync"

	"github.com/weakstream/weakstream/tokenize"
)

// A Pattern is a compiled regular expression. It is safe for concurrent use.
type Pattern struct {
	tree *syntax.Regexp
	// In a large task the prefilter rarely selects a given pattern, so each DFA is constructed on first use.
	getSearchDFA, getReverseDFA, getAnchoredDFA func() *dfa
}

// CompilePattern parses an expression. Its errors are suitable for display to the task's author.
func CompilePattern(expression string, isCaseSensitive bool) (*Pattern, error) {
	tree, err := parseExpression(expression, isCaseSensitive)
	if err != nil {
		return nil, err
	}
	anchoredMode := anchoredLongest
	if hasLazyQuantifier(tree) {
		anchoredMode = anchoredFirst
	}
	return &Pattern{
		tree:           tree,
		getSearchDFA:   sync.OnceValue(func() *dfa { return newDFA(tree, forwardSearch) }),
		getReverseDFA:  sync.OnceValue(func() *dfa { return newDFA(tree, reverseSearch) }),
		getAnchoredDFA: sync.OnceValue(func() *dfa { return newDFA(tree, anchoredMode) }),
	}, nil
}

// CanMatch reports whether any text contains a match. With requiresNonSpace set, a match that is empty or consists of
// whitespace does not count.
func (p *Pattern) CanMatch(requiresNonSpace bool) bool {
	automaton := newNFA(p.tree, hasLazyQuantifier(p.tree))
	return automaton.canMatch(requiresNonSpace)
}

// MatchText reports whether source contains a match.
func (p *Pattern) MatchText(source string) bool {
	var text Text
	text.SetSource(source)
	return p.HasMatch(&text)
}

// HasMatch is MatchText for a text that several patterns share.
func (p *Pattern) HasMatch(text *Text) bool { return p.getSearchDFA().hasMatch(text) }

// FindAllMatches returns the nonempty, nonoverlapping matches. They are leftmost-longest, unless the pattern has
// a lazy quantifier, which is meaningful only with Perl's leftmost-first semantics.
func (p *Pattern) FindAllMatches(text *Text) []tokenize.Range {
	var matches []tokenize.Range
	scanner := matchScanner{automaton: p.getAnchoredDFA(), text: text}
	end := 0
	for _, start := range slices.Backward(p.getReverseDFA().scanTextBackward(text)) {
		if start < end {
			continue
		}
		end = scanner.findMatchEnd(start)
		if end > start {
			matches = append(matches, tokenize.Range{Start: start, End: end})
		}
	}
	return matches
}

func hasLazyQuantifier(tree *syntax.Regexp) bool {
	isQuantifier := tree.Op == syntax.OpStar || tree.Op == syntax.OpPlus || tree.Op == syntax.OpQuest
	return isQuantifier && tree.Flags&syntax.NonGreedy != 0 || slices.ContainsFunc(tree.Sub, hasLazyQuantifier)
}

// reverseTree returns the syntax tree that matches the reversal of every text that tree matches.
func reverseTree(tree *syntax.Regexp) *syntax.Regexp {
	reversed := *tree
	reversed.Sub = nil
	for _, child := range tree.Sub {
		reversed.Sub = append(reversed.Sub, reverseTree(child))
	}
	switch tree.Op {
	case syntax.OpConcat:
		slices.Reverse(reversed.Sub)
	case syntax.OpLiteral:
		reversed.Rune = slices.Clone(tree.Rune)
		slices.Reverse(reversed.Rune)
	case syntax.OpBeginText:
		reversed.Op = syntax.OpEndText
	case syntax.OpEndText:
		reversed.Op = syntax.OpBeginText
	case syntax.OpBeginLine:
		reversed.Op = syntax.OpEndLine
	case syntax.OpEndLine:
		reversed.Op = syntax.OpBeginLine
	}
	return &reversed
}

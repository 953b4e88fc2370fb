package label

import (
	"errors"
	"strings"

	"github.com/weakstream/weakstream/label/internal/regex"
	"github.com/weakstream/weakstream/tokenize"
)

type regexMatcher struct {
	pattern         *regex.Pattern
	context         *contextRules     // nil if there are none
	groupNumber     int               // 0 for the entire match
	isValidChecksum func(string) bool // nil without a checksum
}

func compileRegex(c *CompileContext, spec *Spec) (Matcher, error) {
	pattern, err := c.compilePattern(spec.Regex, spec.CaseSensitive)
	if err != nil {
		return nil, newSpecError("regex", "%w", err)
	}
	if !c.AllowsUnmatchableLFs && c.findSpanLabel(spec.Label) >= 0 && !pattern.CanMatch(true) {
		return nil, newSpecError("regex", "the pattern matches only whitespace or the empty string, but a span requires a token; "+
			"include the text of the span, and do not end the pattern with an optional lazy quantifier")
	}
	if spec.Group < 0 || spec.Group > pattern.GetGroupCount() {
		return nil, newSpecError("group", "group is %d, but the pattern has %d capturing groups; they are numbered from 1, in the order of their opening parentheses",
			spec.Group, pattern.GetGroupCount())
	}
	matcher := &regexMatcher{pattern: pattern, groupNumber: spec.Group}
	if matcher.isValidChecksum, err = findChecksumValidator(spec.Checksum); err != nil {
		return nil, err
	}
	matcher.context, err = c.compileContextRules(spec)
	return matcher, err
}

// compilePattern compiles the expression of a regex LF, a token test or the operator `matches`.
func (c *CompileContext) compilePattern(expression string, isCaseSensitive bool) (*regex.Pattern, error) {
	pattern, err := regex.CompilePattern(expression, isCaseSensitive)
	switch {
	case err != nil && c.AllowsUnmatchableLFs: // a fitted model may have a {,n} that is valid only as literal text, as in RE2
		return regex.CompilePattern(strings.ReplaceAll(expression, "{,", `{\,`), isCaseSensitive)
	case err == nil && !c.AllowsUnmatchableLFs && !pattern.CanMatch(false):
		return nil, errors.New(`the pattern can never match; write \^ and \$ for those characters, and check the positions of \b and \B`)
	}
	return pattern, err
}

func (m *regexMatcher) GetRequiredFeatures() Features { return m.context.getRequiredFeatures() }

func (m *regexMatcher) ListRequiredLiterals(isPadded bool) [][]string {
	return m.pattern.ListRequiredLiterals(isPadded)
}

func (m *regexMatcher) AppendMatches(dst []Match, state *MatchState, doc *tokenize.Doc, firstOnly bool) ([]Match, error) {
	state.regexText.SetSource(doc.Text())
	if !m.pattern.HasMatch(&state.regexText) {
		return dst, nil
	}
	if firstOnly && m.context == nil && m.groupNumber == 0 && m.isValidChecksum == nil {
		return append(dst, Match{Range: doc.Range}), nil
	}
	context := m.context.buildIndex(&state.tokenCache, doc)
	for _, match := range m.pattern.FindAllMatches(&state.regexText) {
		if m.groupNumber > 0 {
			match = m.pattern.FindGroup(&state.regexText, match, m.groupNumber)
		}
		if match.Start == match.End || m.isValidChecksum != nil && !m.isValidChecksum(doc.Text()[match.Start:match.End]) {
			continue
		}
		sourceRange := tokenize.Range{Start: doc.Start + match.Start, End: doc.Start + match.End}
		if context.acceptsByteRange(sourceRange) {
			dst = append(dst, Match{Range: sourceRange})
		}
	}
	return dst, nil
}

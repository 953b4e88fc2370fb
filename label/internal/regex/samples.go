package regex

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

const maxSampleCount = 256

// ListSamples returns a shortest match without whitespace for each alternative of the pattern, ignoring its assertions.
// The result is empty only if every match contains whitespace.
func (p *Pattern) ListSamples() []string { return listSamples(p.tree.Simplify()) }

func listSamples(tree *syntax.Regexp) (samples []string) {
	switch tree.Op {
	case syntax.OpNoMatch:
	case syntax.OpLiteral:
		if !slices.ContainsFunc(tree.Rune, unicode.IsSpace) {
			samples = []string{string(tree.Rune)}
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		samples = []string{"a"}
	case syntax.OpCharClass:
		samples = listClassSample(tree.Rune)
	case syntax.OpCapture, syntax.OpPlus:
		samples = listSamples(tree.Sub[0])
	case syntax.OpAlternate:
		for _, child := range tree.Sub {
			samples = append(samples, listSamples(child)...)
		}
	case syntax.OpConcat:
		samples = []string{""}
		for _, child := range tree.Sub {
			prefixes := samples
			samples = nil
			for _, suffix := range listSamples(child) {
				for _, prefix := range prefixes {
					samples = append(samples, prefix+suffix)
				}
			}
			samples = samples[:min(len(samples), maxSampleCount)]
		}
	default: // an assertion, or a repetition that may be empty
		samples = []string{""}
	}
	return samples[:min(len(samples), maxSampleCount)]
}

// listClassSample returns one character of a class, preferably a letter or digit, or nothing if it has only whitespace.
func listClassSample(ranges []rune) []string {
	const preferredRunes = "aA0"
	if i := strings.IndexFunc(preferredRunes, func(r rune) bool { return isInRanges(ranges, r) }); i >= 0 {
		return []string{preferredRunes[i : i+1]}
	}
	for bounds := range slices.Chunk(ranges, 2) {
		for r := max(bounds[0], '!'); r <= bounds[1]; r++ {
			if !unicode.IsSpace(r) {
				return []string{string(r)}
			}
		}
	}
	return nil
}

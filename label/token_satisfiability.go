package label

import (
	"cmp"
	"slices"
	"unicode"

	"github.com/weakstream/weakstream/tokenize"
)

// maxCaseVariantCount limits the spellings of a `lower` value that are tested. A value with more is assumed to match.
const maxCaseVariantCount = 1 << 10

// canSatisfyAll returns false only if no token can satisfy all of predicates. Tags are compared with each other, but
// not with words.
func canSatisfyAll(predicates ...*tokenPredicate) bool {
	for _, p := range predicates {
		for _, otherPredicate := range predicates {
			if areDisjoint(p.test.Tag, otherPredicate.test.Tag) || areDisjoint(p.test.Shape, otherPredicate.test.Shape) ||
				otherPredicate.negated != nil && impliesTest(&p.test, &otherPredicate.negated.test) {
				return false
			}
		}
	}
	candidates, ok := listCandidateTexts(predicates)
	return !ok || slices.ContainsFunc(candidates, func(text string) bool {
		token := &tokenize.Token{Text: tokenize.NormalizeText(text).Text, Lower: tokenize.FoldText(text).Text}
		return !slices.ContainsFunc(predicates, func(p *tokenPredicate) bool { return p.rejectsText(token) })
	})
}

// rejectsText reports whether the predicate fails on token regardless of its tag and context.
func (p *tokenPredicate) rejectsText(token *tokenize.Token) bool {
	if p.readsPOSTags {
		token.Tag = p.test.Tag[0]
	}
	negated := p.negated
	return !p.acceptsToken(token) ||
		negated != nil && !negated.readsPOSTags && negated.gazetteer == nil && negated.negated == nil && negated.acceptsToken(token)
}

func areDisjoint(a, b []string) bool {
	return a != nil && b != nil && !slices.ContainsFunc(a, func(value string) bool { return slices.Contains(b, value) })
}

// impliesTest reports whether each key of consequence has all the values of the same key in test.
func impliesTest(test, consequence *TokenTest) bool {
	implies := func(values, allowed []string) bool {
		return allowed == nil || values != nil && !slices.ContainsFunc(values, func(value string) bool { return !slices.Contains(allowed, value) })
	}
	return implies(test.Text, consequence.Text) && implies(test.Lower, consequence.Lower) && implies(test.Tag, consequence.Tag) &&
		implies(test.Shape, consequence.Shape) && implies(test.In, consequence.In) &&
		(consequence.Regex == "" || consequence.Regex == test.Regex) && consequence.Not == nil
}

// listCandidateTexts returns all the texts that one of predicates allows. ok is false if none of them has a finite list.
func listCandidateTexts(predicates []*tokenPredicate) (texts []string, ok bool) {
	if i := slices.IndexFunc(predicates, func(p *tokenPredicate) bool { return p.test.Text != nil }); i >= 0 {
		return predicates[i].test.Text, true
	}
	i := slices.IndexFunc(predicates, func(p *tokenPredicate) bool { return p.test.Lower != nil })
	if i < 0 {
		return nil, false
	}
	for _, value := range predicates[i].test.Lower {
		variants := []string{""}
		for _, r := range value {
			prefixes := variants
			variants = nil
			for _, prefix := range prefixes {
				for _, cased := range slices.Compact([]rune{unicode.ToLower(r), unicode.ToUpper(r)}) {
					variants = append(variants, prefix+string(cased))
				}
			}
			if len(variants)+len(texts) > maxCaseVariantCount {
				return nil, false
			}
		}
		texts = append(texts, variants...)
	}
	return texts, true
}

// rejectUnmatchablePattern returns an error if the other keys of a tokens LF contradict its pattern.
func rejectUnmatchablePattern(spec *Spec, pattern tokenSequence, rules *contextRules) error {
	isMandatory := func(step sequenceStep) bool { return !step.isOptional }
	mandatoryCount := len(slices.DeleteFunc(slices.Clone(pattern), func(step sequenceStep) bool { return step.isOptional }))
	if windowSize := cmp.Or(spec.Window, defaultWindowSize); (spec.Scope == "left" || spec.Scope == "right") && mandatoryCount > windowSize {
		return newSpecError("tokens", "the LF can never match, because tokens requires %d tokens and window is %d; increase window", mandatoryCount, windowSize)
	}
	if rules == nil {
		return nil
	}
	leadingSteps := pattern
	if i := slices.IndexFunc(pattern, isMandatory); i >= 0 {
		leadingSteps = pattern[:i+1]
	}
	for _, rule := range []struct {
		key       string
		predicate *tokenPredicate
		steps     tokenSequence
	}{{"starts", rules.starts, leadingSteps}, {"contains", rules.contains, pattern}} {
		if rule.predicate != nil && !slices.ContainsFunc(rule.steps, func(step sequenceStep) bool {
			// The tokens of a compound value may satisfy tests that the value itself does not.
			return step.predicate.hasCompounds() || rule.predicate.hasCompounds() || canSatisfyAll(step.predicate, rule.predicate)
		}) {
			return newSpecError(rule.key, "the LF can never match, because %s contradicts tokens; change one of them", rule.key)
		}
	}
	return nil
}

package label

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/tokenize"
)

// maxShapeRunLength is the maximum run of one character class in a token's shape, as in spaCy.
const maxShapeRunLength = 4

// A tokenPredicate is a compiled TokenTest without its Op and Within.
type tokenPredicate struct {
	id             int // index into tokenCache.masks
	test           TokenTest
	conditions     []func(*tokenize.Token) bool
	compoundFinder *compoundFinder // nil if the tokenizer splits none of the values
	readsPOSTags   bool
	gazetteer      *phraseSet      // from `in`, or nil
	negated        *tokenPredicate // from `not`, or nil
}

// isPureNegation reports whether the test consists only of `not`.
func (p *tokenPredicate) isPureNegation() bool {
	return p.negated != nil && p.gazetteer == nil && len(p.conditions) == 0
}

func (p *tokenPredicate) hasCompounds() bool { return p.compoundFinder != nil }

// acceptsToken evaluates the conditions, without `in` and `not`.
func (p *tokenPredicate) acceptsToken(token *tokenize.Token) bool {
	for _, condition := range p.conditions {
		if !condition(token) {
			return false
		}
	}
	return true
}

// getRequiredFeatures returns no features for a nil predicate.
func (p *tokenPredicate) getRequiredFeatures() (features Features) {
	for ; p != nil; p = p.negated {
		features |= TokensFeature
		if p.readsPOSTags {
			features |= POSTagsFeature
		}
	}
	return features
}

// compilePredicate compiles the test at keyPath. It returns nil if test is nil.
func (c *CompileContext) compilePredicate(keyPath string, test *TokenTest, isCaseSensitive bool) (*tokenPredicate, error) {
	switch {
	case test == nil:
		return nil, nil
	case test.Op != "":
		return nil, newSpecError(keyPath+".op", "op is valid only in the elements of tokens, before and after; remove it")
	case test.Within != 0:
		return nil, newSpecError(keyPath+".within", "within is valid only in near; remove it")
	}
	cacheKey, err := json.Marshal([]any{test, isCaseSensitive})
	if err != nil {
		return nil, err
	}
	if cached := c.predicates[string(cacheKey)]; cached != nil {
		return cached, nil
	}
	predicate := &tokenPredicate{test: *test, readsPOSTags: test.Tag != nil}
	if err = c.compileConditions(keyPath, predicate, isCaseSensitive); err != nil {
		return nil, err
	}
	if test.In != nil {
		if predicate.gazetteer, err = c.loadGazetteer(test.In, isCaseSensitive, 0); err != nil {
			return nil, newSpecError(keyPath+".in", "%w", err)
		}
	}
	if predicate.negated, err = c.compilePredicate(keyPath+".not", test.Not, isCaseSensitive); err != nil {
		return nil, err
	}
	if !c.AllowsUnmatchableLFs && !canSatisfyAll(predicate) {
		return nil, newSpecError(keyPath, "the token test can never match, because its keys contradict each other; "+
			"all keys apply to the same token, so write a test for each token")
	}
	predicate.id = len(c.predicates)
	c.predicates[string(cacheKey)] = predicate
	return predicate, nil
}

// compileConditions compiles the keys of the predicate's test that depend on a single token.
func (c *CompileContext) compileConditions(keyPath string, predicate *tokenPredicate, isCaseSensitive bool) error {
	test := &predicate.test
	for _, attribute := range []struct {
		key        string
		values     []string
		parseValue func(string) (string, error)
		getValue   func(*tokenize.Token) string
	}{
		{key: "tag", values: test.Tag, parseValue: c.parsePOSTag, getValue: func(t *tokenize.Token) string { return t.Tag }},
		{key: "lower", values: test.Lower, parseValue: c.newTokenParser(tokenize.FoldText), getValue: func(t *tokenize.Token) string { return t.Lower }},
		{key: "text", values: test.Text, parseValue: c.newTokenParser(tokenize.NormalizeText), getValue: func(t *tokenize.Token) string { return t.Text }},
		{key: "shape", values: test.Shape, parseValue: parseShape, getValue: computeTokenShape},
	} {
		if attribute.values == nil {
			continue
		}
		if len(attribute.values) == 0 {
			return newSpecError(keyPath+"."+attribute.key, "%s is an empty list, which matches no token; add a value or remove the key", attribute.key)
		}
		allowedWords := &wordSet{words: map[string]bool{}}
		for _, value := range attribute.values {
			parsed, err := attribute.parseValue(value)
			if err != nil {
				return newSpecError(keyPath+"."+attribute.key, "%w", err)
			}
			if !c.AllowsUnmatchableLFs && (parsed == "" || !c.HasGivenTokens && strings.Contains(parsed, " ")) {
				return newSpecError(keyPath+"."+attribute.key, "value %q can never match, because it is empty or contains whitespace; "+
					"write a test for each token", value)
			}
			allowedWords.addWord(parsed)
		}
		if attribute.key != "tag" && predicate.compoundFinder == nil {
			predicate.compoundFinder = newValueCompoundFinder(slices.Collect(maps.Keys(allowedWords.words)), attribute.getValue)
		}
		predicate.conditions = append(predicate.conditions, func(token *tokenize.Token) bool { return allowedWords.hasWord(attribute.getValue(token)) })
	}
	if test.Regex != "" {
		pattern, err := c.compilePattern(test.Regex, isCaseSensitive)
		if err != nil {
			return newSpecError(keyPath+".regex", "%w", err)
		}
		predicate.conditions = append(predicate.conditions, func(token *tokenize.Token) bool { return pattern.MatchText(token.Text) })
		if !c.AllowsUnmatchableLFs && !c.HasGivenTokens && len(pattern.ListSamples()) == 0 {
			return newSpecError(keyPath+".regex", "the pattern can never match, because it applies to one token and requires whitespace; "+
				"write a test for each token, or a regex LF")
		}
		if test.Text == nil && test.Lower == nil && test.Shape == nil {
			predicate.compoundFinder = newRegexCompoundFinder(pattern)
		}
	}
	return nil
}

func computeTokenShape(token *tokenize.Token) string {
	return tokenize.ComputeShape(token.Text, maxShapeRunLength)
}

func (c *CompileContext) parsePOSTag(tag string) (string, error) {
	if !c.HasGivenPOSTags && !slices.Contains(tokenize.ListPOSTags(), tag) {
		return "", fmt.Errorf("tag %q is not a Penn Treebank tag, such as NN, NNP or VBD; %s", tag, spelling.SuggestName(tag, tokenize.ListPOSTags()))
	}
	return tag, nil
}

func parseShape(shape string) (string, error) {
	// With d replaced by a digit, a valid shape is a fixed point of ComputeShape.
	if canonical := tokenize.ComputeShape(strings.ReplaceAll(shape, "d", "0"), maxShapeRunLength); canonical != shape {
		return "", fmt.Errorf("invalid shape %q: expected X for uppercase letters, x for other letters and d for digits, in runs of at most %d; write %q",
			shape, maxShapeRunLength, canonical)
	}
	return shape, nil
}

// newTokenParser returns a function that normalizes a value, and rejects a value that cannot be a single token.
func (c *CompileContext) newTokenParser(normalizeText func(string) tokenize.Normalized) func(string) (string, error) {
	return func(value string) (string, error) {
		if !c.HasGivenTokens && strings.ContainsFunc(strings.TrimSpace(value), unicode.IsSpace) {
			return "", fmt.Errorf("value %q contains whitespace, expected a single token; write a test for each token", value)
		}
		return normalizeText(value).Text, nil
	}
}

// A wordSet is a set of strings with a fingerprint filter, which rejects nearly all nonmembers without hashing them.
type wordSet struct {
	words        map[string]bool
	fingerprints [256]bool
}

// computeFingerprint combines the length, first byte and last byte of word.
func computeFingerprint(word string) uint8 {
	if word == "" {
		return 0
	}
	return uint8(len(word))*59 + word[0]*7 + word[len(word)-1]
}

func (s *wordSet) addWord(word string) {
	s.words[word] = true
	s.fingerprints[computeFingerprint(word)] = true
}

func (s *wordSet) hasWord(word string) bool {
	return s.fingerprints[computeFingerprint(word)] && s.words[word]
}

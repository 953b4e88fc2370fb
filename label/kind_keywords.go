package label

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weakstream/weakstream/label/internal/regex"
	"github.com/weakstream/weakstream/tokenize"
)

// maxPrefilterKeywordCount is the maximum length of a keyword list that is added to the prefilter. A longer
// list matches too many texts to benefit from it, and would enlarge the automaton.
const maxPrefilterKeywordCount = 300

// A keywordMatcher is a phraseMatcher that supports the prefilter.
type keywordMatcher struct {
	phraseMatcher
	prefilterLiterals []string // the case-folded keywords; nil above maxPrefilterKeywordCount
}

func compileKeywords(c *CompileContext, spec *Spec) (Matcher, error) {
	base, err := c.newPhraseMatcher(spec)
	if err != nil {
		return nil, err
	}
	m := &keywordMatcher{phraseMatcher: base}
	m.phrases = c.newPhraseSet(spec.CaseSensitive)
	for i, keyword := range spec.Keywords {
		if strings.TrimSpace(keyword) == "" {
			return nil, newSpecError(fmt.Sprint("keywords.", i), "keyword at index %d is empty; remove it", i)
		}
		folded := tokenize.FoldText(keyword).Text
		if folded == "" && !c.AllowsUnmatchableLFs {
			return nil, newSpecError(fmt.Sprint("keywords.", i),
				"keyword at index %d is %+q, which has only invisible characters; remove it, or search for them with a regex", i, keyword)
		}
		isAdded := m.phrases.addPhrase(keyword, spec.MinTokens)
		if isAdded && len(spec.Keywords) <= maxPrefilterKeywordCount {
			m.prefilterLiterals = append(m.prefilterLiterals, folded)
		}
	}
	m.phrases.flushPending()
	if m.phrases.entryCount == 0 && !c.AllowsUnmatchableLFs {
		return nil, newSpecError("keywords", "keywords has no phrase of %d or more words (min_tokens); add at least one", max(1, spec.MinTokens))
	}
	return m, nil
}

func (m *keywordMatcher) ListRequiredLiterals(isPadded bool) [][]string {
	if m.prefilterLiterals == nil {
		return nil
	}
	padding := ""
	if isPadded {
		padding = " "
	}
	var clause []string
	for _, keyword := range m.prefilterLiterals {
		// In the text a skin tone may follow an emoji, so the literal ends after the first one.
		if i := strings.IndexFunc(keyword, isNonASCIISymbol); i >= 0 {
			_, size := utf8.DecodeRuneInString(keyword[i:])
			keyword = keyword[:i+size]
		}
		clause = append(clause, string(regex.AppendSpacedText(nil, padding+keyword+padding)))
	}
	return [][]string{clause}
}

func isNonASCIISymbol(r rune) bool { return r >= utf8.RuneSelf && unicode.IsSymbol(r) }

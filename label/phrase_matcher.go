package label

import "github.com/weakstream/weakstream/tokenize"

// A phraseMatcher implements matching for the kinds keywords and gazetteer.
type phraseMatcher struct {
	phrases *phraseSet
	context *contextRules // nil if there are none
	// requiresTokenAlignment rejects a match that starts or ends inside a token from the input record,
	// because such tokens cannot be split at a span boundary.
	requiresTokenAlignment bool
}

// newPhraseMatcher compiles the options of a phrase LF. The caller sets phrases.
func (c *CompileContext) newPhraseMatcher(spec *Spec) (phraseMatcher, error) {
	if spec.MinTokens < 0 {
		return phraseMatcher{}, newSpecError("min_tokens", "min_tokens is %d, expected a word count of 1 or more", spec.MinTokens)
	}
	context, err := c.compileContextRules(spec)
	return phraseMatcher{context: context, requiresTokenAlignment: c.HasGivenTokens && c.findSpanLabel(spec.Label) >= 0}, err
}

func (c *CompileContext) newPhraseSet(isCaseSensitive bool) *phraseSet {
	return &phraseSet{isCaseSensitive: isCaseSensitive, ignoresPunctuationSpacing: c.HasGivenTokens}
}

func (m *phraseMatcher) GetRequiredFeatures() Features { return m.context.getRequiredFeatures() }

func (m *phraseMatcher) AppendMatches(dst []Match, state *MatchState, doc *tokenize.Doc, firstOnly bool) ([]Match, error) {
	context := m.context.buildIndex(&state.tokenCache, doc)
	return m.phrases.appendMatches(dst, doc, firstOnly, m.requiresTokenAlignment, &context), nil
}

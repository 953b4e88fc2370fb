package label

import "github.com/weakstream/weakstream/tokenize"

type tokensMatcher struct {
	pattern tokenSequence
	context *contextRules // nil if there are none
}

func listPatternTests(spec *Spec) []*TokenTest { return listElementPointers(spec.Tokens) }

func compileTokens(c *CompileContext, spec *Spec) (Matcher, error) {
	pattern, err := c.compileSequence("tokens", spec.Tokens, spec.CaseSensitive)
	if err != nil {
		return nil, err
	}
	context, err := c.compileContextRules(spec)
	if err == nil && !c.AllowsUnmatchableLFs {
		err = rejectUnmatchablePattern(spec, pattern, context)
	}
	return &tokensMatcher{pattern, context}, err
}

func (m *tokensMatcher) GetRequiredFeatures() Features {
	return m.pattern.getRequiredFeatures() | m.context.getRequiredFeatures()
}

func (m *tokensMatcher) AppendMatches(dst []Match, state *MatchState, doc *tokenize.Doc, firstOnly bool) ([]Match, error) {
	cache := &state.tokenCache
	cache.selectDoc(doc)
	if !m.pattern.mayMatch(cache, false) || !m.context.mayMatch(cache) {
		return dst, nil
	}
	tokens := doc.Tokens()
	context := m.context.buildIndex(cache, doc)
	// computeLongestEnds returns the end of the longest match from each start position.
	computeLongestEnds := func(requiresNearAfter bool) []int {
		ends := cache.intArena.allocateSlice(len(tokens) + 1)
		for position := range ends {
			ends[position] = noMatch
			if context.acceptsEnd(position) && (!requiresNearAfter || context.isNearSatisfiedAfter(position)) {
				ends[position] = position
			}
		}
		m.pattern.propagateScores(cache, ends, false, false)
		return ends
	}
	// If no token before a match satisfies `near`, a token after it must.
	longestEnds := computeLongestEnds(false)
	endsWithNearAfter := longestEnds
	if context.nearPrefixCounts != nil {
		endsWithNearAfter = computeLongestEnds(true)
	}

	for start := 0; start < len(tokens); start++ {
		if longestEnds[start] <= start {
			continue
		}
		end := endsWithNearAfter[start]
		if context.isNearSatisfiedBefore(start) {
			end = longestEnds[start]
		}
		if end > start && context.acceptsTokenRange(start, end) {
			dst = append(dst, Match{Range: getByteRange(tokens[start:end])})
			if firstOnly {
				break
			}
			start = end - 1
		}
	}
	return dst, nil
}

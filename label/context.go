package label

import (
	"cmp"
	"slices"

	"github.com/weakstream/weakstream/tokenize"
)

// contextRules are an LF's conditions on the tokens around and inside a match. A nil *contextRules has no conditions.
type contextRules struct {
	before, after          tokenSequence // both start with the step adjacent to the match
	near, starts, contains *tokenPredicate
	maxNearDistance        int // in tokens
}

func (c *CompileContext) compileContextRules(spec *Spec) (*contextRules, error) {
	if spec.Before == nil && spec.After == nil && spec.Near == nil && spec.Starts == nil && spec.Contains == nil {
		return nil, nil
	}
	rules := &contextRules{}
	var err error
	if rules.before, err = c.compileSequence("before", spec.Before, spec.CaseSensitive); err != nil {
		return nil, err
	}
	slices.Reverse(rules.before)
	if rules.after, err = c.compileSequence("after", spec.After, spec.CaseSensitive); err != nil {
		return nil, err
	}
	if spec.Near != nil {
		near := *spec.Near
		if near.Within < 0 {
			return nil, newSpecError("near.within", "within is %d, expected a token count of 1 or more", near.Within)
		}
		rules.maxNearDistance = cmp.Or(near.Within, defaultWindowSize)
		near.Within = 0
		if rules.near, err = c.compilePredicate("near", &near, spec.CaseSensitive); err != nil {
			return nil, err
		}
	}
	if rules.starts, err = c.compilePredicate("starts", spec.Starts, spec.CaseSensitive); err != nil {
		return nil, err
	}
	rules.contains, err = c.compilePredicate("contains", spec.Contains, spec.CaseSensitive)
	return rules, err
}

func (r *contextRules) getRequiredFeatures() Features {
	if r == nil {
		return 0
	}
	return r.before.getRequiredFeatures() | r.after.getRequiredFeatures() |
		r.near.getRequiredFeatures() | r.starts.getRequiredFeatures() | r.contains.getRequiredFeatures()
}

// mayMatch is a fast necessary condition: it returns false if no token satisfies some mandatory test.
func (r *contextRules) mayMatch(cache *tokenCache) bool {
	if r == nil {
		return true
	}
	for _, predicate := range [...]*tokenPredicate{r.near, r.starts, r.contains} {
		if predicate != nil && !slices.Contains(cache.getMask(predicate), true) {
			return false
		}
	}
	return r.before.mayMatch(cache, true) && r.after.mayMatch(cache, true)
}

// A contextIndex has the results of contextRules for every position of one document, so that a match
// is checked in constant time. A slice is nil if the LF does not have that condition.
type contextIndex struct {
	tokens                    []tokenize.Token
	beforeScores, afterScores []int // noMatch at the positions where the sequence fails
	startMask                 []bool
	// The prefix counts are the number of tokens before each position that satisfy near and contains.
	nearPrefixCounts, containsPrefixCounts []int
	maxNearDistance                        int
}

func (r *contextRules) buildIndex(cache *tokenCache, doc *tokenize.Doc) contextIndex {
	if r == nil {
		return contextIndex{}
	}
	cache.selectDoc(doc)
	index := contextIndex{tokens: doc.Tokens(), maxNearDistance: r.maxNearDistance}
	computeScores := func(sequence tokenSequence, isBackward bool) []int {
		if sequence == nil {
			return nil
		}
		scores := cache.intArena.allocateSlice(len(index.tokens) + 1)
		sequence.propagateScores(cache, scores, isBackward, true)
		return scores
	}
	computePrefixCounts := func(predicate *tokenPredicate) []int {
		if predicate == nil {
			return nil
		}
		counts := cache.intArena.allocateSlice(len(index.tokens) + 1)
		for i, isMatch := range cache.getMask(predicate) {
			counts[i+1] = counts[i]
			if isMatch {
				counts[i+1]++
			}
		}
		return counts
	}
	index.beforeScores = computeScores(r.before, true)
	index.afterScores = computeScores(r.after, false)
	index.nearPrefixCounts = computePrefixCounts(r.near)
	index.containsPrefixCounts = computePrefixCounts(r.contains)
	if r.starts != nil {
		index.startMask = cache.getMask(r.starts)
	}
	return index
}

func (c *contextIndex) acceptsEnd(position int) bool {
	return c.afterScores == nil || c.afterScores[position] != noMatch
}

// isNearSatisfiedBefore also returns true if the LF has no near condition.
func (c *contextIndex) isNearSatisfiedBefore(position int) bool {
	return c.nearPrefixCounts == nil || c.nearPrefixCounts[position] > c.nearPrefixCounts[max(0, position-c.maxNearDistance)]
}

// isNearSatisfiedAfter requires that the LF has a near condition.
func (c *contextIndex) isNearSatisfiedAfter(position int) bool {
	return c.nearPrefixCounts[position+min(len(c.tokens)-position, c.maxNearDistance)] > c.nearPrefixCounts[position]
}

// acceptsTokenRange reports whether the nonempty token range [start, end) satisfies all conditions.
func (c *contextIndex) acceptsTokenRange(start, end int) bool {
	return (c.beforeScores == nil || c.beforeScores[start] != noMatch) && c.acceptsEnd(end) &&
		(c.startMask == nil || c.startMask[start]) &&
		(c.containsPrefixCounts == nil || c.containsPrefixCounts[end] > c.containsPrefixCounts[start]) &&
		(c.isNearSatisfiedBefore(start) || c.isNearSatisfiedAfter(end))
}

func (c *contextIndex) acceptsByteRange(r tokenize.Range) bool {
	if c.beforeScores == nil && c.afterScores == nil && c.startMask == nil && c.nearPrefixCounts == nil && c.containsPrefixCounts == nil {
		return true
	}
	start, end := tokenize.FindCoveringTokens(c.tokens, r)
	return start < end && c.acceptsTokenRange(start, end)
}

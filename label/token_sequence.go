package label

import (
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/tokenize"
)

// A tokenSequence is a compiled list of token tests with quantifiers. It matches between positions:
// position i is the boundary before token i.
type tokenSequence []sequenceStep

type sequenceStep struct {
	predicate    *tokenPredicate
	isOptional   bool
	isRepeatable bool
}

// noMatch is the score of a position at which a sequence does not match.
const noMatch = -1

// compileSequence compiles the tests under key. It returns nil if tests is nil.
func (c *CompileContext) compileSequence(key string, tests []TokenTest, isCaseSensitive bool) (tokenSequence, error) {
	if tests != nil && len(tests) == 0 {
		return nil, newSpecError(key, "%s is an empty list; add a token test, such as {tag: NNP}", key)
	}
	var sequence tokenSequence
	for i, test := range tests {
		keyPath := fmt.Sprint(key, ".", i)
		quantifier := test.Op
		if !slices.Contains([]string{"", "?", "*", "+"}, quantifier) {
			return nil, newSpecError(keyPath+".op", `op is %q, expected "?", "*" or "+"`, quantifier)
		}
		test.Op = ""
		predicate, err := c.compilePredicate(keyPath, &test, isCaseSensitive)
		if err != nil {
			return nil, err
		}
		sequence = append(sequence, sequenceStep{
			predicate:    predicate,
			isOptional:   quantifier == "?" || quantifier == "*",
			isRepeatable: quantifier == "*" || quantifier == "+",
		})
	}
	return sequence, nil
}

func (s tokenSequence) getRequiredFeatures() (features Features) {
	for _, step := range s {
		features |= step.predicate.getRequiredFeatures()
	}
	return features
}

// requiresToken reports whether the step fails at the text boundary. With allowsTextBoundary set,
// the boundary satisfies a test that consists only of `not`.
func (s sequenceStep) requiresToken(allowsTextBoundary bool) bool {
	return !s.isOptional && (!allowsTextBoundary || !s.predicate.isPureNegation())
}

// mayMatch is a fast necessary condition: it returns false if no token satisfies some mandatory step.
func (s tokenSequence) mayMatch(cache *tokenCache, allowsTextBoundary bool) bool {
	return !slices.ContainsFunc(s, func(step sequenceStep) bool {
		return step.requiresToken(allowsTextBoundary) && !slices.Contains(cache.getMask(step.predicate), true)
	})
}

// propagateScores matches the sequence from all positions by dynamic programming, in time linear in the token count.
// On entry, scores[i] is the score of a match that ends at position i, or noMatch. On return, it is the maximum
// score of a match that starts at position i. With isBackward set, the steps consume tokens from right to left.
func (s tokenSequence) propagateScores(cache *tokenCache, scores []int, isBackward, allowsTextBoundary bool) {
	tokenCount := len(scores) - 1
	// Iterate against the matching direction, so that the next position is already updated.
	firstPosition, stride, tokenOffset := tokenCount, -1, 0
	if isBackward {
		firstPosition, stride, tokenOffset = 0, 1, -1
	}
	for _, step := range slices.Backward(s) {
		result := cache.getResult(step.predicate)
		mask := result.singleMask
		var oldScores []int
		compoundEndsByStart := indexCompounds(result.compounds, isBackward)
		if compoundEndsByStart != nil {
			oldScores = slices.Clone(scores)
		}
		position := firstPosition
		nextOldScore := scores[position]
		if step.requiresToken(allowsTextBoundary) {
			scores[position] = noMatch
		}
		for range tokenCount {
			nextNewScore := scores[position]
			position += stride
			oldScore := scores[position]
			newScore := noMatch
			if mask[position+tokenOffset] {
				newScore = nextOldScore
				if step.isRepeatable {
					newScore = max(newScore, nextNewScore)
				}
			}
			if compoundEndsByStart != nil {
				for _, target := range compoundEndsByStart[position] {
					newScore = max(newScore, oldScores[target])
					if step.isRepeatable {
						newScore = max(newScore, scores[target])
					}
				}
			}
			if step.isOptional {
				newScore = max(newScore, oldScore)
			}
			scores[position] = newScore
			nextOldScore = oldScore
		}
	}
}

// indexCompounds maps the position before each compound, in the matching direction, to the positions after it.
func indexCompounds(compounds []tokenRange, isBackward bool) map[int][]int {
	if compounds == nil {
		return nil
	}
	compoundEndsByStart := map[int][]int{}
	for _, compound := range compounds {
		if isBackward {
			compoundEndsByStart[compound.end] = append(compoundEndsByStart[compound.end], compound.start)
		} else {
			compoundEndsByStart[compound.start] = append(compoundEndsByStart[compound.start], compound.end)
		}
	}
	return compoundEndsByStart
}

// getByteRange returns the range from the first to the last of tokens, which must not be empty.
func getByteRange(tokens []tokenize.Token) tokenize.Range {
	return tokenize.Range{Start: tokens[0].Start, End: tokens[len(tokens)-1].End}
}

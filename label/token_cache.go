package label

import (
	"slices"

	"github.com/weakstream/weakstream/tokenize"
)

// A tokenCache memoizes the results of token predicates on one document.
type tokenCache struct {
	doc       *tokenize.Doc
	results   []predicateResult // indexed by predicate id
	maskArena arena[bool]
	intArena  arena[int]
}

// A predicateResult has the matches of a predicate. Its masks are indexed by token, and are nil until computed.
type predicateResult struct {
	singleMask   []bool // the token matches by itself
	compounds    []tokenRange
	coveringMask []bool // the token matches by itself or is in one of compounds
}

// selectDoc prepares the cache for one LF's run on doc. It frees the slices of intArena, and the masks if doc has changed.
func (c *tokenCache) selectDoc(doc *tokenize.Doc) {
	c.intArena.resetArena()
	if c.doc != doc {
		c.doc = doc
		c.maskArena.resetArena()
		clear(c.results)
	}
}

// getMask returns, for each token of the selected document, whether it is part of a match of predicate.
func (c *tokenCache) getMask(predicate *tokenPredicate) []bool {
	return c.getResult(predicate).coveringMask
}

func (c *tokenCache) getResult(predicate *tokenPredicate) *predicateResult {
	result := &c.results[predicate.id]
	if result.singleMask != nil {
		return result
	}
	if predicate.readsPOSTags {
		c.doc.Tagged()
	}
	tokens := c.doc.Tokens()
	mask := c.maskArena.allocateSlice(len(tokens))
	if predicate.gazetteer == nil {
		for i := range mask {
			mask[i] = true
		}
	} else {
		for _, match := range predicate.gazetteer.appendMatches(nil, c.doc, false, false, &contextIndex{}) {
			for i, end := tokenize.FindCoveringTokens(tokens, match.Range); i < end; i++ {
				mask[i] = tokens[i].Start >= match.Start && tokens[i].End <= match.End
			}
		}
	}
	if predicate.negated != nil {
		for i, isExcluded := range c.getMask(predicate.negated) {
			mask[i] = mask[i] && !isExcluded
		}
	}
	if predicate.hasCompounds() {
		result.compounds = predicate.compoundFinder.findCompounds(predicate, c.doc, mask)
	}
	for _, condition := range predicate.conditions {
		for i := range mask {
			mask[i] = mask[i] && condition(&tokens[i])
		}
	}
	result.singleMask, result.coveringMask = mask, mask
	if result.compounds != nil {
		result.coveringMask = slices.Clone(mask)
		for _, compound := range result.compounds {
			for i := compound.start; i < compound.end; i++ {
				result.coveringMask[i] = true
			}
		}
	}
	return result
}

// An arena allocates zeroed slices from a reusable buffer, and frees them all at once.
type arena[T any] struct{ buffer []T }

// allocateSlice never returns nil, because callers use nil to mean absent.
func (a *arena[T]) allocateSlice(length int) []T {
	start := len(a.buffer)
	if start+length >= cap(a.buffer) {
		a.buffer = make([]T, 0, 2*cap(a.buffer)+length+1)
		start = 0
	}
	a.buffer = a.buffer[:start+length]
	slice := a.buffer[start : start+length : start+length]
	clear(slice)
	return slice
}

func (a *arena[T]) resetArena() { a.buffer = a.buffer[:0] }

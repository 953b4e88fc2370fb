package suggest

import (
	"cmp"
	"container/heap"
	"slices"
)

// A candidate is a phrase for a label, with the indexes of the items (units or mentions) that it matches.
type candidate struct {
	phrase    string
	items     []int
	precision float64
	// gain is gainPerItem times the number of uncovered items at the last updateGain.
	gainPerItem, gain float64
}

// updateGain recomputes the gain, and returns the uncovered items.
func (c *candidate) updateGain(isCovered []bool) (newItems []int) {
	newItems = slices.DeleteFunc(slices.Clone(c.items), func(item int) bool { return isCovered[item] })
	c.gain = c.gainPerItem * float64(len(newItems))
	return newItems
}

// A candidateHeap is a max-heap by gain. Ties are ordered by descending phrase length, and then lexicographically.
type candidateHeap []*candidate

func (h candidateHeap) Len() int { return len(h) }
func (h candidateHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[j].gain, h[i].gain), len(h[j].phrase)-len(h[i].phrase), cmp.Compare(h[i].phrase, h[j].phrase)) < 0
}
func (h candidateHeap) Swap(i, j int)  { h[i], h[j] = h[j], h[i] }
func (h *candidateHeap) Push(item any) { *h = append(*h, item.(*candidate)) }
func (h *candidateHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// popBestCandidate returns the candidate with the highest current gain and its uncovered items, or nil. It is the lazy
// greedy algorithm: gains only decrease, so a candidate that still ranks first after an update is the maximum.
func (h *candidateHeap) popBestCandidate(isCovered []bool) (best *candidate, newItems []int) {
	const minNewItemCount = 2
	for h.Len() > 0 {
		best = heap.Pop(h).(*candidate)
		newItems = best.updateGain(isCovered)
		if len(newItems) < minNewItemCount {
			continue
		}
		if h.Len() == 0 || best.gain >= (*h)[0].gain {
			return best, newItems
		}
		heap.Push(h, best)
	}
	return nil, nil
}

// A selection is a selected candidate, with the items that it was the first to cover.
type selection struct {
	*candidate
	labelIndex int
	newItems   []int
}

// selectRoundRobin selects each label's best candidate in each of roundCount rounds, and sets isCovered for its items.
func selectRoundRobin(heaps []candidateHeap, isCovered []bool, roundCount int) (selections []selection) {
	for i := range heaps {
		for _, c := range heaps[i] {
			c.updateGain(isCovered)
		}
		heap.Init(&heaps[i])
	}
	for round := 0; round < roundCount && slices.ContainsFunc(heaps, func(h candidateHeap) bool { return len(h) > 0 }); round++ {
		for i := range heaps {
			best, newItems := heaps[i].popBestCandidate(isCovered)
			if best == nil {
				continue
			}
			for _, item := range newItems {
				isCovered[item] = true
			}
			selections = append(selections, selection{candidate: best, labelIndex: i, newItems: newItems})
		}
	}
	return selections
}

// newSuggestion returns the suggestion for a selection, without its examples.
func (s selection) newSuggestion(kind string, labels []string, newCoverage float64) Suggestion {
	return Suggestion{
		Label: labels[s.labelIndex], Kind: kind, Keyword: s.phrase, MatchCount: len(s.items), NewMatchCount: len(s.newItems),
		NewCoverage: newCoverage, EstimatedPrecision: s.precision,
	}
}

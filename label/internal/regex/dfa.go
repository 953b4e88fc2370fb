package regex

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// maxCacheBytes limits the state cache of one DFA. A full cache is cleared and its states are rebuilt on
// demand, so a pattern with many states increases the run time but not the memory use.
const maxCacheBytes = 1 << 20

// A searchMode selects where the matches of a DFA start, and which of them it reports.
type searchMode uint8

const (
	forwardSearch searchMode = iota
	reverseSearch
	anchoredLongest
	anchoredFirst // Perl's semantics, for patterns with lazy quantifiers
)

// A state is a list of NFA threads. Matches are reported with a delay of one character, because \b
// and $ depend on the next character.
type state struct {
	transitions      []atomic.Pointer[state] // indexed by class; nil until computed
	isMatch          bool                    // a match ended before the last consumed character
	previousCategory runeCategory
	threads          []uint32
}

// A dfa executes a program by lazy subset construction. Cached transitions on plain runes are lock-free.
type dfa struct {
	alphabet
	nfa
	categories  []runeCategory // indexed by class
	mode        searchMode
	startStates [runeCategoryCount]atomic.Pointer[state]

	mu                 sync.RWMutex
	states             map[string]*state
	variantTransitions map[variantTransitionKey]*state
	cacheBytes         int
}

type variantTransitionKey struct {
	current      *state
	source       string
	nextCategory runeCategory
}

func newDFA(tree *syntax.Regexp, mode searchMode) *dfa {
	if mode == reverseSearch {
		tree = reverseTree(tree)
	}
	d := &dfa{nfa: newNFA(tree, mode == anchoredFirst), mode: mode}
	d.clearCache()
	var wordRanges, lineFeedRanges []rune // only required for the assertions that read them
	for _, instruction := range d.program.Inst {
		switch {
		case instruction.Op != syntax.InstEmptyWidth:
		case syntax.EmptyOp(instruction.Arg)&(syntax.EmptyWordBoundary|syntax.EmptyNoWordBoundary) != 0:
			wordRanges = getWordRanges()
		case syntax.EmptyOp(instruction.Arg)&(syntax.EmptyBeginLine|syntax.EmptyEndLine) != 0:
			lineFeedRanges = []rune{'\n', '\n'}
		}
	}
	d.alphabet = newAlphabet(append(slices.Clip(d.acceptedRanges), wordRanges, lineFeedRanges))
	d.categories = make([]runeCategory, len(d.representatives))
	for class, r := range d.representatives {
		switch {
		case class == endOfTextClass:
			d.categories[class] = textBoundary
		case isInRanges(wordRanges, r):
			d.categories[class] = wordRune
		case isInRanges(lineFeedRanges, r):
			d.categories[class] = lineFeed
		default:
			d.categories[class] = otherRune
		}
	}
	return d
}

func (d *dfa) getCategory(r rune) runeCategory {
	if r == noRune {
		return textBoundary
	}
	return d.categories[d.getClass(r)]
}

func (d *dfa) getStartState(previousCategory runeCategory) *state {
	if start := d.startStates[previousCategory].Load(); start != nil {
		return start
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	start := d.internState([]uint32{uint32(d.program.Start)}, previousCategory, false)
	d.startStates[previousCategory].Store(start)
	return start
}

func (d *dfa) getNextState(current *state, class int32) *state {
	if next := current.transitions[class].Load(); next != nil {
		return next
	}
	return d.computeTransition(current, class)
}

func (d *dfa) computeTransition(current *state, class int32) *state {
	nextCategory := d.categories[class]
	consumers, isMatch := d.computeClosure(current.threads, getAssertions(current.previousCategory, nextCategory))
	threads := d.advanceThreads(consumers, d.representatives[class])

	d.mu.Lock()
	defer d.mu.Unlock()
	next := d.internState(threads, nextCategory, isMatch)
	current.transitions[class].Store(next)
	return next
}

func (d *dfa) getStateAfterVariant(current *state, v *variant) *state {
	nextRune := v.rightRune
	if d.mode == reverseSearch {
		nextRune = v.leftRune
	}
	key := variantTransitionKey{current, v.Source, d.getCategory(nextRune)}
	d.mu.RLock()
	next := d.variantTransitions[key]
	d.mu.RUnlock()
	if next != nil {
		return next
	}

	consumers, isMatch := d.computeClosure(current.threads, getAssertions(current.previousCategory, key.nextCategory))
	threads := d.advanceThreadsOverVariant(consumers, &v.Character)
	category := key.nextCategory
	if v.Normal == "" {
		category = current.previousCategory
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	next = d.internState(threads, category, isMatch)
	d.variantTransitions[variantTransitionKey{current, strings.Clone(v.Source), key.nextCategory}] = next
	d.cacheBytes += 64 + len(v.Source)
	return next
}

// internState returns the cached state with these fields, and creates it if necessary. The caller must hold mu.
func (d *dfa) internState(threads []uint32, previousCategory runeCategory, isMatch bool) *state {
	if d.cacheBytes > maxCacheBytes {
		d.clearCache()
	}
	if d.mode == forwardSearch || d.mode == reverseSearch {
		threads = append(threads, uint32(d.program.Start))
	}
	if !d.isLeftmostFirst { // priority is irrelevant, so equal sets share a state
		slices.Sort(threads)
	}
	threads = slices.Compact(threads)
	key := []byte{byte(previousCategory), 0}
	if isMatch {
		key[1] = 1
	}
	for _, index := range threads {
		key = binary.AppendUvarint(key, uint64(index))
	}
	if cached := d.states[string(key)]; cached != nil {
		return cached
	}
	created := &state{
		transitions:      make([]atomic.Pointer[state], len(d.representatives)),
		isMatch:          isMatch,
		previousCategory: previousCategory,
		threads:          threads,
	}
	d.states[string(key)] = created
	d.cacheBytes += 128 + 8*len(created.transitions) + 6*cap(threads) // estimate, including the map entry
	return created
}

func (d *dfa) clearCache() {
	d.states = map[string]*state{}
	d.variantTransitions = map[variantTransitionKey]*state{}
	d.cacheBytes = 0
	for i := range d.startStates {
		d.startStates[i].Store(nil)
	}
}

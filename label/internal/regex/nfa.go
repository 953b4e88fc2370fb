package regex

import (
	"regexp/syntax"
	"slices"
)

// A runeCategory classifies the input on one side of a position, for the assertions \b, \B, ^ and $.
type runeCategory uint8

const (
	textBoundary runeCategory = iota
	wordRune
	lineFeed
	otherRune
	runeCategoryCount
)

// getAssertions returns the assertions that hold between input of two categories.
func getAssertions(previous, next runeCategory) syntax.EmptyOp {
	examples := [runeCategoryCount]rune{textBoundary: noRune, wordRune: 'a', lineFeed: '\n', otherRune: ' '}
	return syntax.EmptyOpContext(examples[previous], examples[next])
}

// An nfa is a compiled program. A thread is the index of an instruction, and lists of threads are in order of priority.
type nfa struct {
	program        *syntax.Prog
	acceptedRanges [][]rune // indexed by instruction
	// isLeftmostFirst selects Perl's semantics, in which a match discards the threads of lower priority.
	isLeftmostFirst bool
}

func newNFA(tree *syntax.Regexp, isLeftmostFirst bool) nfa {
	program, _ := syntax.Compile(tree) // never returns an error
	n := nfa{program: program, acceptedRanges: make([][]rune, len(program.Inst)), isLeftmostFirst: isLeftmostFirst}
	for i := range program.Inst {
		n.acceptedRanges[i] = listAcceptedRanges(&program.Inst[i])
	}
	return n
}

// computeClosure follows the empty transitions from threads, and returns the instructions that consume a rune.
func (n *nfa) computeClosure(threads []uint32, assertions syntax.EmptyOp) (consumers []uint32, isMatch bool) {
	visited := make([]bool, len(n.program.Inst))
	stack := slices.Clone(threads)
	slices.Reverse(stack)
	for len(stack) > 0 {
		index := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if visited[index] {
			continue
		}
		visited[index] = true
		switch instruction := &n.program.Inst[index]; instruction.Op {
		case syntax.InstFail:
		case syntax.InstMatch:
			if n.isLeftmostFirst {
				return consumers, true
			}
			isMatch = true
		case syntax.InstAlt, syntax.InstAltMatch:
			stack = append(stack, instruction.Arg, instruction.Out)
		case syntax.InstCapture, syntax.InstNop:
			stack = append(stack, instruction.Out)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(instruction.Arg)&^assertions == 0 {
				stack = append(stack, instruction.Out)
			}
		default:
			consumers = append(consumers, index)
		}
	}
	return consumers, isMatch
}

// advanceThreads returns the successors of the consumers that accept r.
func (n *nfa) advanceThreads(consumers []uint32, r rune) (threads []uint32) {
	for _, index := range consumers {
		if isInRanges(n.acceptedRanges[index], r) {
			threads = append(threads, n.program.Inst[index].Out)
		}
	}
	return threads
}

// canMatch reports whether some text has a match. With requiresNonSpace set, the match must contain more than whitespace.
func (n *nfa) canMatch(requiresNonSpace bool) bool {
	type node struct {
		thread      uint32
		previous    runeCategory
		isSatisfied bool // requiresNonSpace is satisfied
	}
	inputs := []struct {
		category runeCategory
		isSpace  bool
		ranges   []rune
	}{
		{category: textBoundary},
		{category: lineFeed, isSpace: true, ranges: []rune{'\n', '\n'}},
		{category: otherRune, isSpace: true, ranges: setMembership(getSpaceRanges(), '\n', false)},
		{category: otherRune, ranges: getSymbolRanges()},
		{category: wordRune, ranges: getWordRanges()},
	}
	var stack []node
	for previous := range runeCategoryCount {
		stack = append(stack, node{uint32(n.program.Start), previous, !requiresNonSpace})
	}
	visited := map[node]bool{}
	for len(stack) > 0 {
		current := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if visited[current] {
			continue
		}
		visited[current] = true
		for _, input := range inputs {
			consumers, isMatch := n.computeClosure([]uint32{current.thread}, getAssertions(current.previous, input.category))
			if isMatch && current.isSatisfied {
				return true
			}
			for _, index := range consumers {
				if hasCommonRune(n.acceptedRanges[index], input.ranges) {
					stack = append(stack, node{n.program.Inst[index].Out, input.category, current.isSatisfied || !input.isSpace})
				}
			}
		}
	}
	return false
}

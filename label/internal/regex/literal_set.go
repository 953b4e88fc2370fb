package regex

import (
	"slices"

	"github.com/weakstream/weakstream/tokenize"
)

// A LiteralSet is an Aho-Corasick automaton for literals in the form of AppendSpacedText. It folds and spaces the text
// as it reads it. A library's automaton requires a converted copy of each text, which doubles the cost of the search.
type LiteralSet struct {
	// classes maps a byte to its column in transitions. A symbol that no literal contains is read as a space.
	classes    [256]uint8
	classCount uint32
	// transitions has a row for each state. A state is the index of its row's first element, with hasOutputFlag.
	transitions []uint32
	outputs     [][]int // for each row, the indexes of the literals that end there
}

const (
	spaceClass = iota
	firstLetterClass
	// firstSymbolClass starts the classes of the bytes that AppendSpacedText surrounds with spaces.
	firstSymbolClass = firstLetterClass + 26 + 10

	hasOutputFlag           = 1 << 31
	transitionsPerCacheLine = 16
)

// NewLiteralSet returns the automaton for literals, which must not be empty strings.
func NewLiteralSet(literals []string) *LiteralSet {
	s := &LiteralSet{classCount: firstSymbolClass}
	// The letters are in order of frequency, so that the most used transitions of a state share a cache line.
	for i, c := range []byte("etaoinsrhldcumygfpwbvkjxzq0123456789") {
		s.classes[c] = uint8(firstLetterClass + i)
	}
	copy(s.classes['A':'Z'+1], s.classes['a':])
	for _, literal := range literals {
		for _, c := range []byte(literal) {
			if c != ' ' && s.classes[c] == spaceClass {
				s.classes[c] = uint8(s.classCount)
				s.classCount++
			}
		}
	}
	s.classCount += -s.classCount % transitionsPerCacheLine
	s.buildTrie(literals)
	s.completeTransitions()
	return s
}

// buildTrie stores 0, the root, in the missing transitions.
func (s *LiteralSet) buildTrie(literals []string) {
	addState := func() uint32 {
		s.transitions = append(s.transitions, make([]uint32, s.classCount)...)
		s.outputs = append(s.outputs, nil)
		return uint32(len(s.transitions)) - s.classCount
	}
	addState()
	for i, literal := range literals {
		state := uint32(0)
		for _, c := range []byte(literal) {
			index := state + uint32(s.classes[c])
			if s.transitions[index] == 0 {
				child := addState()
				s.transitions[index] = child
			}
			state = s.transitions[index]
		}
		s.outputs[state/s.classCount] = append(s.outputs[state/s.classCount], i)
	}
}

// completeTransitions converts the trie to a DFA, in breadth-first order.
func (s *LiteralSet) completeTransitions() {
	type node struct {
		state, fallback uint32 // fallback is the state of the longest proper suffix
		isAfterSpace    bool
	}
	for queue := []node{{}}; len(queue) > 0; queue = queue[1:] {
		current := queue[0]
		row := s.transitions[current.state:][:s.classCount]
		for class, child := range row {
			fallback := uint32(0)
			if current.state != 0 {
				fallback = s.transitions[int(current.fallback)+class] &^ hasOutputFlag
			}
			switch {
			case class == spaceClass && current.isAfterSpace: // adjacent spaces are merged
				row[class] = current.state
				continue
			case child == 0:
				row[class] = fallback
			default:
				s.outputs[child/s.classCount] = slices.Concat(s.outputs[child/s.classCount], s.outputs[fallback/s.classCount])
				queue = append(queue, node{child, fallback, class == spaceClass})
			}
			if s.outputs[row[class]/s.classCount] != nil {
				row[class] |= hasOutputFlag
			}
		}
	}
}

// AppendOccurrences appends the index of each literal that occurs in the folded and spaced form of text, with a space
// added at each end. An index may be repeated, and a literal may be reported although a symbol interrupts it.
func (s *LiteralSet) AppendOccurrences(dst []int, text string) []int {
	dst, state := s.followTransition(dst, 0, spaceClass)
	for text != "" {
		var foldedPrefix string
		foldedPrefix, text = tokenize.CutFoldedPrefix(text)
		dst, state = s.scanFoldedPrefix(dst, state, foldedPrefix)
	}
	dst, _ = s.followTransition(dst, state, spaceClass)
	return dst
}

func (s *LiteralSet) scanFoldedPrefix(dst []int, state uint32, foldedPrefix string) ([]int, uint32) {
	for i := range len(foldedPrefix) {
		class := s.classes[foldedPrefix[i]]
		if class >= firstSymbolClass {
			dst, state = s.followTransition(dst, state, spaceClass)
			dst, state = s.followTransition(dst, state, class)
			class = spaceClass
		}
		dst, state = s.followTransition(dst, state, class)
	}
	return dst, state
}

func (s *LiteralSet) followTransition(dst []int, state uint32, class uint8) ([]int, uint32) {
	state = s.transitions[state+uint32(class)]
	if state < hasOutputFlag {
		return dst, state
	}
	state -= hasOutputFlag
	return append(dst, s.outputs[state/s.classCount]...), state
}

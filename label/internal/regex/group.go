package regex

import (
	"regexp/syntax"
	"unicode/utf8"

	"github.com/weakstream/weakstream/tokenize"
)

// GetGroupCount returns the number of capturing groups.
func (p *Pattern) GetGroupCount() int { return p.tree.MaxCap() }

// A groupThread is an NFA thread with the range that one group has captured on its path.
type groupThread struct {
	index uint32
	group tokenize.Range
}

// A groupFinder simulates the NFA over one match, because a DFA state does not record the paths to it.
type groupFinder struct {
	automaton   *dfa
	groupNumber int
	isVisited   []bool // indexed by instruction
	consumers   []groupThread
}

// FindGroup returns the range that a capturing group has in a result of FindAllMatches. It is empty if the group
// takes no part in the match. Of several ways to match that range it selects Perl's.
func (p *Pattern) FindGroup(text *Text, match tokenize.Range, groupNumber int) tokenize.Range {
	automaton := p.getAnchoredDFA()
	finder := groupFinder{automaton: automaton, groupNumber: groupNumber, isVisited: make([]bool, len(automaton.program.Inst))}
	precedingCount := text.countVariantsBefore(match.Start)
	variants := text.variants[precedingCount:]
	previousCategory := automaton.getCategory(text.getRuneBefore(match.Start, precedingCount))
	threads := []groupThread{{index: uint32(automaton.program.Start)}}
	for offset := match.Start; ; {
		r, size := utf8.DecodeRuneInString(text.source[offset:])
		var character *tokenize.Character
		if size == 0 {
			r = noRune
		} else if len(variants) > 0 && variants[0].Start == offset {
			character, r, size = &variants[0].Character, variants[0].rightRune, len(variants[0].Source)
			variants = variants[1:]
		}
		category := automaton.getCategory(r)
		clear(finder.isVisited)
		finder.consumers = finder.consumers[:0]
		for _, thread := range threads {
			finder.followEmptyTransitions(thread, offset, getAssertions(previousCategory, category))
		}
		if offset == match.End {
			return finder.getMatchedGroup()
		}
		threads = finder.advanceConsumers(threads[:0], r, character)
		if character == nil || character.Normal != "" {
			previousCategory = category
		}
		offset += size
	}
}

// followEmptyTransitions appends the threads that are reachable without input to consumers, in order of priority.
func (f *groupFinder) followEmptyTransitions(thread groupThread, offset int, assertions syntax.EmptyOp) {
	for !f.isVisited[thread.index] {
		f.isVisited[thread.index] = true
		instruction := &f.automaton.program.Inst[thread.index]
		switch instruction.Op {
		case syntax.InstNop:
		case syntax.InstAlt, syntax.InstAltMatch:
			f.followEmptyTransitions(groupThread{instruction.Out, thread.group}, offset, assertions)
			thread.index = instruction.Arg
			continue
		case syntax.InstCapture:
			switch int(instruction.Arg) {
			case 2 * f.groupNumber:
				thread.group = tokenize.Range{Start: offset, End: offset}
			case 2*f.groupNumber + 1:
				thread.group.End = offset
			}
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(instruction.Arg)&^assertions != 0 {
				return
			}
		default:
			f.consumers = append(f.consumers, thread)
			return
		}
		thread.index = instruction.Out
	}
}

// advanceConsumers appends the successors of the consumers after r, or after character if it is not nil.
func (f *groupFinder) advanceConsumers(dst []groupThread, r rune, character *tokenize.Character) []groupThread {
	for _, thread := range f.consumers {
		instruction := &f.automaton.program.Inst[thread.index]
		switch {
		case instruction.Op == syntax.InstMatch:
		case character != nil:
			for _, index := range f.automaton.advanceThreadsOverVariant([]uint32{thread.index}, character) {
				dst = append(dst, groupThread{index, thread.group})
			}
		case isInRanges(f.automaton.acceptedRanges[thread.index], r):
			dst = append(dst, groupThread{instruction.Out, thread.group})
		}
	}
	return dst
}

func (f *groupFinder) getMatchedGroup() tokenize.Range {
	for _, thread := range f.consumers {
		if f.automaton.program.Inst[thread.index].Op == syntax.InstMatch {
			return thread.group
		}
	}
	return tokenize.Range{}
}

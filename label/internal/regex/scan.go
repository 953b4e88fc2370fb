package regex

import "unicode/utf8"

// hasMatch runs the DFA from the start of text, and stops at the first match.
func (d *dfa) hasMatch(text *Text) bool {
	current := d.getStartState(textBoundary)
	plainStart := 0
	for i := range text.variants {
		v := &text.variants[i]
		current = d.scanTextUntilMatch(current, text.source[plainStart:v.Start])
		if !current.isMatch {
			current = d.getStateAfterVariant(current, v)
		}
		if current.isMatch {
			return true
		}
		plainStart = v.End
	}
	current = d.scanTextUntilMatch(current, text.source[plainStart:])
	return current.isMatch || d.getNextState(current, endOfTextClass).isMatch
}

// scanTextUntilMatch returns the first matching state in plainText, or else the state at its end.
func (d *dfa) scanTextUntilMatch(current *state, plainText string) *state {
	for _, r := range plainText {
		current = d.getNextState(current, d.getClass(r))
		if current.isMatch {
			break
		}
	}
	return current
}

// scanTextBackward runs the DFA from the end of text to its start, and returns the offsets at which a match ends,
// in descending order. For a reversed pattern these are the start offsets of the original pattern's matches.
func (d *dfa) scanTextBackward(text *Text) []int {
	var offsets []int
	current := d.getStartState(textBoundary)
	variants := text.variants
	for end := len(text.source); end > 0; {
		r, size := utf8.DecodeLastRuneInString(text.source[:end])
		if last := len(variants) - 1; last >= 0 && variants[last].End == end {
			current = d.getStateAfterVariant(current, &variants[last])
			size = len(variants[last].Source)
			variants = variants[:last]
		} else {
			current = d.getNextState(current, d.getClass(r))
		}
		if current.isMatch {
			offsets = append(offsets, end)
		}
		end -= size
	}
	if d.getNextState(current, endOfTextClass).isMatch {
		offsets = append(offsets, 0)
	}
	return offsets
}

// A matchScanner finds the end offsets of successive matches in one text.
type matchScanner struct {
	automaton *dfa
	text      *Text
	// visitedStates has, for each offset, the state of an earlier scan that was more than maxUnmemoizedBytes past its
	// last match. A later scan in the same state cannot match either; stopping it makes `a(.*b)?` linear.
	visitedStates []*state
}

// maxUnmemoizedBytes avoids allocating visitedStates for scans that terminate shortly after their last match.
const maxUnmemoizedBytes = 64

// findMatchEnd returns the end offset of the match at start, or start if there is no match.
func (s *matchScanner) findMatchEnd(start int) int {
	automaton, source := s.automaton, s.text.source
	precedingCount := s.text.countVariantsBefore(start)
	variants := s.text.variants[precedingCount:]
	current := automaton.getStartState(automaton.getCategory(s.text.getRuneBefore(start, precedingCount)))
	end := start
	for offset := start; offset < len(source); {
		r, size := utf8.DecodeRuneInString(source[offset:])
		if len(variants) > 0 && variants[0].Start == offset {
			current = automaton.getStateAfterVariant(current, &variants[0])
			size = len(variants[0].Source)
			variants = variants[1:]
		} else {
			current = automaton.getNextState(current, automaton.getClass(r))
		}
		if current.isMatch {
			end = offset
		}
		if len(current.threads) == 0 {
			return end
		}
		if offset-end > maxUnmemoizedBytes {
			if s.visitedStates == nil {
				s.visitedStates = make([]*state, len(source))
			}
			if s.visitedStates[offset] == current {
				return end
			}
			s.visitedStates[offset] = current
		}
		offset += size
	}
	if automaton.getNextState(current, endOfTextClass).isMatch {
		return len(source)
	}
	return end
}

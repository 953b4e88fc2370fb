package regex

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// endOfTextClass is the input symbol after the last character.
const endOfTextClass = 0

// An alphabet partitions all runes into the equivalence classes that a program can distinguish.
type alphabet struct {
	asciiClasses    [utf8.RuneSelf]int32
	intervalStarts  []rune  // first rune of each interval of equivalent runes
	intervalClasses []int32 // indexed by interval
	representatives []rune  // one rune of each class
}

func (a *alphabet) getClass(r rune) int32 {
	if r < utf8.RuneSelf {
		return a.asciiClasses[r]
	}
	return a.searchClass(r)
}

func (a *alphabet) searchClass(r rune) int32 {
	i, found := slices.BinarySearch(a.intervalStarts, r)
	if !found {
		i--
	}
	return a.intervalClasses[i]
}

// newAlphabet returns the coarsest partition that distinguishes runeSets. Each set is a sorted list of inclusive bounds.
func newAlphabet(runeSets [][]rune) alphabet {
	runeSets = slices.Clone(runeSets)
	slices.SortFunc(runeSets, slices.Compare)
	runeSets = slices.CompactFunc(runeSets, slices.Equal)

	a := alphabet{intervalStarts: []rune{0}}
	for _, ranges := range runeSets {
		for bounds := range slices.Chunk(ranges, 2) {
			a.intervalStarts = append(a.intervalStarts, bounds[0], bounds[1]+1)
		}
	}
	slices.Sort(a.intervalStarts)
	a.intervalStarts = slices.Clone(slices.Compact(a.intervalStarts))

	// Partition refinement: each set splits every class in two, and the nonempty subclasses are renumbered.
	a.intervalClasses = make([]int32, len(a.intervalStarts))
	a.representatives = []rune{-1}
	for _, ranges := range append(runeSets, nil) {
		newClasses := make([]int32, 2*len(a.representatives))
		a.representatives = a.representatives[:1]
		for i, r := range a.intervalStarts {
			for len(ranges) > 0 && ranges[1] < r {
				ranges = ranges[2:]
			}
			subclass := 2 * a.intervalClasses[i]
			if len(ranges) > 0 && ranges[0] <= r {
				subclass++
			}
			if newClasses[subclass] == 0 {
				newClasses[subclass] = int32(len(a.representatives))
				a.representatives = append(a.representatives, r)
			}
			a.intervalClasses[i] = newClasses[subclass]
		}
	}
	for r := range a.asciiClasses {
		a.asciiClasses[r] = a.searchClass(rune(r))
	}
	return a
}

// listAcceptedRanges returns the runes that an instruction consumes, as a sorted list of inclusive bounds.
func listAcceptedRanges(instruction *syntax.Inst) []rune {
	if len(instruction.Rune) != 1 {
		return instruction.Rune
	}
	r := instruction.Rune[0]
	ranges := []rune{r, r}
	if instruction.Op == syntax.InstRune && syntax.Flags(instruction.Arg)&syntax.FoldCase != 0 {
		for equivalent := unicode.SimpleFold(r); equivalent != r; equivalent = unicode.SimpleFold(equivalent) {
			ranges = append(ranges, equivalent, equivalent)
		}
		if r == 'I' || r == 'i' {
			ranges = append(ranges, 'İ', 'İ', 'ı', 'ı') // tokenize.FoldRune maps both to i
		}
		slices.Sort(ranges)
	}
	return ranges
}

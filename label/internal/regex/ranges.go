package regex

import (
	"regexp/syntax"
	"slices"
	"sync"
)

// A set of runes is represented as in package syntax: a sorted list of inclusive bounds.

// The bodies of \w and \s for use inside brackets. Their last elements cannot become range bounds.
const (
	wordClassBody  = `\pL_\pN`
	spaceClassBody = `\t-\r\x1c-\x1f\x85\pZ`
)

var (
	getWordRanges   = parseClassOnce(`[` + wordClassBody + `]`)
	getSpaceRanges  = parseClassOnce(`[` + spaceClassBody + `]`)
	getSymbolRanges = parseClassOnce(`[^` + wordClassBody + spaceClassBody + `]`)
)

func parseClassOnce(expression string) func() []rune {
	return sync.OnceValue(func() []rune {
		tree, err := syntax.Parse(expression, syntax.Perl)
		if err != nil {
			panic(err)
		}
		return tree.Rune
	})
}

func isInRanges(ranges []rune, r rune) bool {
	i, found := slices.BinarySearch(ranges, r)
	return found || i%2 == 1
}

func hasCommonRune(a, b []rune) bool {
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[1] < b[0]:
			a = a[2:]
		case b[1] < a[0]:
			b = b[2:]
		default:
			return true
		}
	}
	return false
}

// isSubset requires that superset has no adjacent ranges.
func isSubset(subset, superset []rune) bool {
	for bounds := range slices.Chunk(subset, 2) {
		for len(superset) > 0 && superset[1] < bounds[1] {
			superset = superset[2:]
		}
		if len(superset) == 0 || superset[0] > bounds[0] {
			return false
		}
	}
	return true
}

// setMembership returns ranges with or without r. It does not modify ranges.
func setMembership(ranges []rune, r rune, isMember bool) []rune {
	if isInRanges(ranges, r) == isMember {
		return ranges
	}
	i := 0
	for i < len(ranges) && ranges[i+1] < r {
		i += 2
	}
	if isMember {
		return slices.Concat(ranges[:i], []rune{r, r}, ranges[i:])
	}
	var remainder []rune
	if low := ranges[i]; low < r {
		remainder = append(remainder, low, r-1)
	}
	if high := ranges[i+1]; high > r {
		remainder = append(remainder, r+1, high)
	}
	return slices.Concat(ranges[:i], remainder, ranges[i+2:])
}

package regex

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weakstream/weakstream/tokenize"
)

// maxExactCount limits the number of strings that are enumerated for one subexpression.
const maxExactCount = 24

// ListRequiredLiterals returns clauses in conjunctive normal form, the most selective first: every text that the pattern
// matches contains at least one literal of each clause. Literals are case-folded and in the form of AppendSpacedText.
// isPadded means that the text has a space added at each end, so that ^, $ and \b imply a space.
func (p *Pattern) ListRequiredLiterals(isPadded bool) [][]string {
	clauses := analyzeTree(p.tree, isPadded).listClauses()
	slices.SortStableFunc(clauses, func(a, b []string) int { return compareSelectivity(b, a) })
	return clauses
}

// literalInfo describes the set of strings that a subexpression matches.
type literalInfo struct {
	exact   []string   // the complete set; nil if it is too large
	clauses [][]string // required literals; used if exact is nil
	// isSpaceDelimited means that every nonempty string starts and ends with a space.
	isSpaceDelimited bool
	// matchesEmpty means that the set contains the empty string. It is significant only with isSpaceDelimited.
	matchesEmpty bool
}

func (l literalInfo) listClauses() [][]string {
	if l.exact == nil {
		return l.clauses
	}
	// A literal that contains another literal of the clause is redundant.
	clause := slices.DeleteFunc(slices.Clone(l.exact), func(literal string) bool {
		return slices.ContainsFunc(l.exact, func(other string) bool { return other != literal && strings.Contains(literal, other) })
	})
	if slices.Contains(clause, "") || slices.Contains(clause, " ") {
		return nil
	}
	return [][]string{clause}
}

// hasSpaceAffix reports whether the set is exact and all of its strings have a space as their prefix or suffix.
// hasAffix is strings.HasPrefix or strings.HasSuffix.
func (l literalInfo) hasSpaceAffix(hasAffix func(text, affix string) bool) bool {
	return l.exact != nil && !slices.ContainsFunc(l.exact, func(literal string) bool { return !hasAffix(literal, " ") })
}

// compareSelectivity orders clauses by the length of their shortest literal.
func compareSelectivity(a, b []string) int { return cmp.Compare(getMinLength(a), getMinLength(b)) }

func getMinLength(clause []string) int {
	return len(slices.MinFunc(clause, func(a, b string) int { return cmp.Compare(len(a), len(b)) }))
}

func newExactInfo(literals ...string) literalInfo {
	slices.Sort(literals)
	info := literalInfo{exact: slices.Compact(literals), matchesEmpty: literals[0] == ""}
	info.isSpaceDelimited = !slices.ContainsFunc(info.exact, func(literal string) bool {
		return literal != "" && (literal[0] != ' ' || literal[len(literal)-1] != ' ')
	})
	return info
}

func analyzeTree(tree *syntax.Regexp, isPadded bool) literalInfo {
	switch tree.Op {
	case syntax.OpLiteral:
		return analyzeLiteral(tree.Rune)
	case syntax.OpBeginText, syntax.OpEndText, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpWordBoundary:
		if isPadded {
			return newExactInfo(" ")
		}
		return newExactInfo("")
	case syntax.OpEmptyMatch, syntax.OpNoWordBoundary:
		return newExactInfo("")
	case syntax.OpCharClass:
		return analyzeCharClass(tree.Rune)
	case syntax.OpCapture:
		return analyzeTree(tree.Sub[0], isPadded)
	case syntax.OpPlus:
		operand := analyzeTree(tree.Sub[0], isPadded)
		if slices.Equal(operand.exact, []string{" "}) { // adjacent spaces are merged
			return operand
		}
		return literalInfo{clauses: operand.listClauses(), isSpaceDelimited: operand.isSpaceDelimited, matchesEmpty: operand.matchesEmpty}
	case syntax.OpStar:
		operand := analyzeTree(tree.Sub[0], isPadded)
		if slices.Equal(operand.exact, []string{" "}) {
			return newExactInfo("", " ")
		}
		return literalInfo{isSpaceDelimited: operand.isSpaceDelimited, matchesEmpty: true}
	case syntax.OpQuest:
		return analyzeAlternation([]literalInfo{newExactInfo(""), analyzeTree(tree.Sub[0], isPadded)})
	case syntax.OpConcat, syntax.OpAlternate:
		var operands []literalInfo
		for _, child := range tree.Sub {
			operands = append(operands, analyzeTree(child, isPadded))
		}
		if tree.Op == syntax.OpConcat {
			return analyzeConcatenation(operands)
		}
		return analyzeAlternation(operands)
	}
	return literalInfo{}
}

func analyzeLiteral(runes []rune) literalInfo {
	if tokenize.IsASCII(string(runes)) {
		return newExactInfo(string(AppendSpacedText(nil, string(runes))))
	}
	operands := make([]literalInfo, len(runes))
	for i, r := range runes {
		character := tokenize.ReadCharacter(string(r))
		literal := string(AppendSpacedText(nil, character.Folded))
		switch {
		case unicode.IsSpace(r):
			operands[i] = newExactInfo(" ")
		case unicode.IsMark(r) || character.Normal == "": // its folded form depends on the adjacent runes
		case r >= utf8.RuneSelf && unicode.IsSymbol(r): // a skin tone may follow it in the text
			operands[i] = literalInfo{clauses: [][]string{{literal}}}
		default:
			operands[i] = newExactInfo(literal)
		}
	}
	return analyzeConcatenation(operands)
}

func analyzeCharClass(ranges []rune) literalInfo {
	if len(ranges) == 0 {
		return literalInfo{}
	}
	if isSubset(ranges, getSpaceRanges()) {
		return newExactInfo(" ")
	}
	var operands []literalInfo
	for bounds := range slices.Chunk(ranges, 2) {
		length := int(bounds[1]-bounds[0]) + 1
		// A long range also matches emoji sequences, such as the keycap of a digit.
		if len(operands)+length > maxExactCount/2 || length >= minRangeLength && !unicode.IsLetter(bounds[0]) {
			// In other classes a rune may be invisible, or a variant of an ASCII letter.
			matchesNormalForm := isNegatedClass(ranges) && !isASCIITest(ranges) || ranges[len(ranges)-1] < utf8.RuneSelf
			return literalInfo{isSpaceDelimited: matchesNormalForm && !hasCommonRune(ranges, getWordRanges())}
		}
		for r := bounds[0]; r <= bounds[1]; r++ {
			operands = append(operands, analyzeLiteral([]rune{r}))
		}
	}
	return analyzeAlternation(operands)
}

// computeCrossProduct concatenates two exact sets.
func computeCrossProduct(left, right literalInfo) literalInfo {
	var literals []string
	for _, prefix := range left.exact {
		for _, suffix := range right.exact {
			literals = append(literals, strings.ReplaceAll(prefix+suffix, "  ", " "))
		}
	}
	return newExactInfo(literals...)
}

func analyzeConcatenation(operands []literalInfo) literalInfo {
	var clauses [][]string
	currentRun := newExactInfo("") // cross product of consecutive exact operands
	isExact := true
	for i, operand := range operands {
		if operand.exact != nil && len(currentRun.exact)*len(operand.exact) <= maxExactCount {
			currentRun = computeCrossProduct(currentRun, operand)
			continue
		}
		// A space-delimited operand adds a space to the runs on both sides. If it can be empty,
		// a run has that space only if the run on the opposite side guarantees one.
		nextRun := operand
		if operand.exact == nil {
			nextRun = newExactInfo("")
			if operand.isSpaceDelimited && (!operand.matchesEmpty || currentRun.hasSpaceAffix(strings.HasSuffix)) {
				nextRun = newExactInfo(" ")
			}
		}
		if operand.isSpaceDelimited && (!operand.matchesEmpty || i+1 < len(operands) && operands[i+1].hasSpaceAffix(strings.HasPrefix)) {
			currentRun = computeCrossProduct(currentRun, newExactInfo(" "))
		}
		clauses = slices.Concat(clauses, currentRun.listClauses(), operand.clauses)
		currentRun = nextRun
		isExact = false
	}
	if isExact {
		return currentRun
	}
	return literalInfo{clauses: append(clauses, currentRun.listClauses()...)}
}

func analyzeAlternation(operands []literalInfo) literalInfo {
	if !slices.ContainsFunc(operands, func(operand literalInfo) bool { return operand.exact == nil }) {
		var literals []string
		for _, operand := range operands {
			literals = append(literals, operand.exact...)
		}
		if len(literals) <= maxExactCount {
			return newExactInfo(literals...)
		}
	}
	var union []string
	for _, operand := range operands {
		clauses := operand.listClauses()
		if len(clauses) == 0 {
			return literalInfo{}
		}
		union = append(union, slices.MaxFunc(clauses, compareSelectivity)...)
	}
	return literalInfo{clauses: [][]string{union}}
}

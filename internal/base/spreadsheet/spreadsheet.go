// Package spreadsheet prevents CSV formula injection. Call EscapeFormula on each text cell before writing it;
// UnescapeFormula restores every cell exactly.
package spreadsheet

import (
	"strings"
	"unicode/utf8"
)

// isFormula reports whether a spreadsheet could evaluate cell as a formula after removing leading
// apostrophes and spaces.
func isFormula(cell string) bool {
	remainder := strings.TrimLeft(cell, "' ")
	return strings.IndexAny(remainder[:min(len(remainder), utf8.UTFMax)], "=+-@\t\r\n＝＋－＠") == 0
}

// EscapeFormula prefixes an apostrophe to a cell that a spreadsheet could evaluate.
func EscapeFormula(cell string) string {
	if isFormula(cell) {
		return "'" + cell
	}
	return cell
}

// UnescapeFormula reverses EscapeFormula.
func UnescapeFormula(cell string) string {
	if isFormula(cell) {
		return strings.TrimPrefix(cell, "'")
	}
	return cell
}

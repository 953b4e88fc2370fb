package files

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weakstream/weakstream/internal/base/spelling"
)

// maxHeaderLine is the last line or row that is searched for the header, which may follow title lines.
const maxHeaderLine = 30

// A headerFinder receives the first rows of a table in order, and distinguishes the header from the title
// above it and from a data row in which one cell coincidentally equals the text column's name.
type headerFinder struct {
	*Options
	// maxWidths has the largest count of non-blank cells in an earlier row, for each row-splitting method.
	maxWidths       []int
	isAfterBlankRow bool
	// probableHeader and ambiguousRowNumber are for the error message.
	probableHeader     []string
	ambiguousRowNumber int64
}

var columnNameNormalizer = strings.NewReplacer(" ", "_", "-", "_", "\u00a0", "_", "\r\n", "_", "\n", "_")

// isSameColumnName ignores case, and treats whitespace, hyphens and underscores as equal.
func isSameColumnName(name, field string) bool {
	return strings.EqualFold(columnNameNormalizer.Replace(strings.TrimSpace(name)), columnNameNormalizer.Replace(field))
}

func countMatchingCells(cells []string, isMatch func(cell string) bool) (matchCount int) {
	for _, cell := range cells {
		if isMatch(cell) {
			matchCount++
		}
	}
	return matchCount
}

// countFields returns the count of distinct fields that a cell names.
func countFields(cells, fields []string) int {
	return countMatchingCells(slices.Compact(slices.Sorted(slices.Values(fields))), func(field string) bool {
		return field != "" && slices.ContainsFunc(cells, func(cell string) bool { return isSameColumnName(cell, field) })
	})
}

func isNonBlank(cell string) bool { return strings.TrimSpace(cell) != "" }

func isNumeric(cell string) bool {
	_, err := strconv.ParseFloat(strings.TrimSpace(cell), 64)
	return err == nil
}

// findHeader returns the index of the split that is the header, or -1. splits has the cells of one row for
// each possible delimiter.
func (f *headerFinder) findHeader(rowNumber int64, splits ...[]string) int {
	if f.maxWidths == nil {
		f.maxWidths = make([]int, len(splits))
	}
	nonBlankCellCounts := make([]int, len(splits))
	for i, cells := range splits {
		nonBlankCellCounts[i] = countMatchingCells(cells, isNonBlank)
	}
	textFields := append(slices.Clone(f.FieldPaths.Text), f.FieldPaths.Tokens)
	for i, cells := range splits {
		if countFields(cells, textFields) == 0 {
			continue
		}
		if !f.isDataRow(cells, i, nonBlankCellCounts) || f.ambiguousRowNumber == 0 && countFields(cells, f.Fields) > 1 {
			return i
		}
		f.ambiguousRowNumber = cmp.Or(f.ambiguousRowNumber, rowNumber)
		break
	}
	for i, cells := range splits {
		f.maxWidths[i] = max(f.maxWidths[i], nonBlankCellCounts[i])
		if nonBlankCellCounts[i] > 0 && len(cells) > len(f.probableHeader) && (len(f.probableHeader) < 2 || rowNumber == 1) {
			f.probableHeader = cells
		}
	}
	f.isAfterBlankRow = slices.Contains(nonBlankCellCounts, 0)
	return -1
}

// isDataRow reports whether a row continues a table that began above it. A title is narrower than the header,
// or as wide and followed by a blank row.
func (f *headerFinder) isDataRow(cells []string, splitIndex int, nonBlankCellCounts []int) bool {
	for i, width := range nonBlankCellCounts {
		isAfterTitle := width == f.maxWidths[i] && f.isAfterBlankRow && !slices.ContainsFunc(cells, isNumeric)
		if (i == splitIndex || width > 1) && width <= f.maxWidths[i] && !isAfterTitle {
			return true
		}
	}
	return false
}

// newMissingHeaderError returns nil if all rows were blank.
func (f *headerFinder) newMissingHeaderError() error {
	if f.probableHeader == nil {
		return nil
	}
	var names []string
	for _, name := range f.probableHeader {
		names = append(names, fmt.Sprintf("%.30q", strings.TrimSpace(name)))
	}
	alternativeFix := "add a header row"
	if f.ambiguousRowNumber > 0 {
		alternativeFix = fmt.Sprintf("if row %d is the header, delete the rows above it", f.ambiguousRowNumber)
	}
	return fmt.Errorf("no column is named %q; the probable header has %s; set the task's input.text to the text column, or %s",
		f.FieldPaths.Text[0], spelling.FormatList(names), alternativeFix)
}

package files

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/stages"
)

// A table converts the rows of a CSV file, a TSV file or a worksheet to JSON records.
type table struct {
	*fileReader
	header  []string // as in the file
	columns []string // a column with an empty name is omitted
	// isSemicolonDelimited indicates a decimal comma, which is why spreadsheets select that delimiter.
	isSemicolonDelimited bool
	// hasDecimalComma is set for each column in which a cell had one.
	hasDecimalComma []bool
}

// newTable names each column as the task's field that it matches.
func newTable(reader *fileReader, headerNumber int64, header []string) (*table, error) {
	t := &table{fileReader: reader, header: header, hasDecimalComma: make([]bool, len(header))}
	names := make([]string, len(header))
	for i, name := range header {
		names[i] = strings.TrimSpace(name)
	}
	for _, name := range names {
		fieldIndex := slices.IndexFunc(t.Fields, func(field string) bool { return isSameColumnName(name, field) })
		if fieldIndex >= 0 && !slices.Contains(names, t.Fields[fieldIndex]) {
			name = t.Fields[fieldIndex]
		}
		if slices.Contains(t.Fields, name) && slices.Contains(t.columns, name) {
			return nil, fmt.Errorf("the header in row %d has two columns named %q; rename one", headerNumber, name)
		}
		t.columns = append(t.columns, name)
	}
	return t, nil
}

// emitRow skips a blank row, and a repetition of the header, which results from concatenating files.
func (t *table) emitRow(rowNumber int64, cells []string) {
	isHeaderCell := func(cell, name string) bool { return strings.TrimPrefix(cell, "\ufeff") == name }
	if !slices.ContainsFunc(cells, isNonBlank) || len(cells) > 1 && slices.EqualFunc(cells, t.header, isHeaderCell) {
		return
	}
	var record []byte
	for i, cell := range cells[:min(len(cells), len(t.columns))] {
		if name := t.columns[i]; name != "" {
			record = t.appendCell(appendKey(record, name), i, cell)
		}
		if len(record) > t.MaxRecordBytes {
			t.emitFault(sourceLine{number: rowNumber}, stages.NewTooLargeFault(t.MaxRecordBytes))
			return
		}
	}
	if record == nil {
		record = []byte("{")
	}
	t.emitRecord(rowNumber, append(record, '}'))
}

// nullCells are what pandas, spreadsheets and databases write for a missing value. NA is also a country code.
var nullCells = []string{"NaN", "nan", "<NA>", "#N/A", "NULL", "null", `\N`}

// appendCell appends a cell as a JSON value, whose type it infers unless the cell is a text, a mention, an id
// or a class name.
func (t *table) appendCell(record []byte, columnIndex int, cell string) []byte {
	columnName := t.columns[columnIndex]
	const maxJSONCellBytes = 1 << 16 // bounds the validator's recursion
	switch trimmed := strings.TrimSpace(cell); {
	case slices.Contains(t.FieldPaths.Text, columnName):
		return appendString(record, cell)
	case trimmed == "":
		return append(record, "null"...)
	case columnName == t.FieldPaths.ID || slices.Contains(t.ClassNames, trimmed),
		slices.Contains(t.FieldPaths.Pair, columnName) && !rangePattern.MatchString(trimmed):
		return appendString(record, trimmed)
	case slices.Contains(nullCells, trimmed):
		return append(record, "null"...)
	case strings.EqualFold(trimmed, "true") || strings.EqualFold(trimmed, "false"):
		return append(record, strings.ToLower(trimmed)...)
	case strings.IndexByte("-0123456789", trimmed[0]) >= 0:
		return t.appendNumber(record, columnIndex, trimmed)
	case (trimmed[0] == '[' || trimmed[0] == '{') && len(trimmed) < maxJSONCellBytes && jsonpath.IsValidJSON(trimmed):
		return append(record, trimmed...)
	default:
		return appendString(record, trimmed)
	}
}

var (
	// groupedPattern matches the numbers whose one separator could be a decimal or a thousands separator.
	groupedPattern       = regexp.MustCompile(`^-?[1-9]\d{0,2}[.,]\d{3}$`)
	decimalCommaPattern  = regexp.MustCompile(`^-?(0|[1-9]\d*|[1-9]\d{0,2}(\.\d{3})+),\d+$`)
	decimalCommaReplacer = strings.NewReplacer(".", "", ",", ".")
)

// appendNumber appends a cell that starts with a numeric prefix. One that is not a number, or is ambiguous, remains a
// string, so that an LF which compares it reports it instead of reading an incorrect value.
func (t *table) appendNumber(record []byte, columnIndex int, cell string) []byte {
	switch {
	case (t.isSemicolonDelimited || t.hasDecimalComma[columnIndex]) && groupedPattern.MatchString(cell):
	case jsonpath.IsValidJSON(cell):
		return append(record, cell...)
	case decimalCommaPattern.MatchString(cell) && !groupedPattern.MatchString(cell):
		t.hasDecimalComma[columnIndex] = true
		if t.isSemicolonDelimited {
			return append(record, decimalCommaReplacer.Replace(cell)...)
		}
	}
	return appendString(record, cell)
}

// rangePattern matches a mention that is given as [start, end).
var rangePattern = regexp.MustCompile(`^\[\s*\d+(\.0)?\s*,\s*\d+(\.0)?\s*\]$`)

package files

import (
	"encoding/json"
	"slices"

	"github.com/weakstream/weakstream/internal/base/spreadsheet"
)

// isExportHeader reports whether package export wrote a table, which then has escaped formulas.
func isExportHeader(columns []string) bool {
	return columns[0] == "id" && slices.Contains(columns, "model") && (slices.Contains(columns, "status") || slices.Contains(columns, "spans"))
}

// unescapeExportedRow restores the cells, and makes the offsets of the spans index the restored text.
func unescapeExportedRow(header, cells []string) {
	textPrefixLength := 0
	for i, cell := range cells[:min(len(cells), len(header))] {
		cells[i] = spreadsheet.UnescapeFormula(cell)
		switch {
		case header[i] == "text":
			textPrefixLength = len(cell) - len(cells[i])
		case header[i] == "spans" && textPrefixLength > 0:
			cells[i] = shiftSpans(cell, -textPrefixLength)
		}
	}
}

// shiftSpans returns cell unchanged if it is not a list of spans, which the reader of that field then reports.
func shiftSpans(cell string, shift int) string {
	var spans []map[string]any
	if json.Unmarshal([]byte(cell), &spans) != nil {
		return cell
	}
	for _, span := range spans {
		for _, key := range []string{"start", "end"} {
			if offset, ok := span[key].(float64); ok {
				span[key] = offset + float64(shift)
			}
		}
	}
	shifted, _ := json.Marshal(spans) // cannot fail for decoded JSON
	return string(shifted)
}

package export

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"

	"github.com/weakstream/weakstream/internal/base/spreadsheet"
	"github.com/weakstream/weakstream/stages"
)

// A delimitedWriter writes CSV or TSV with a header, and escapes formulas.
type delimitedWriter struct {
	output          *csv.Writer
	columns         []column
	isSentenceLevel bool
}

func newCSVWriter(output io.Writer, schema stages.OutputSchema) (Writer, error) {
	return newDelimitedWriter(output, schema, ',')
}

func newTSVWriter(output io.Writer, schema stages.OutputSchema) (Writer, error) {
	return newDelimitedWriter(output, schema, '\t')
}

func newDelimitedWriter(output io.Writer, schema stages.OutputSchema, delimiter rune) (Writer, error) {
	writer := &delimitedWriter{output: csv.NewWriter(output), columns: listColumns(schema), isSentenceLevel: schema.IsSentenceLevel}
	writer.output.Comma = delimiter
	var header []string
	for _, column := range writer.columns {
		header = append(header, spreadsheet.EscapeFormula(column.name))
	}
	return writer, writeCells(writer.output, header)
}

func (w *delimitedWriter) WriteRecord(record *stages.Record) error {
	for _, row := range listRows(record, w.isSentenceLevel) {
		row.textPrefixLength = len(spreadsheet.EscapeFormula(row.Text)) - len(row.Text)
		cells := make([]string, len(w.columns))
		for i, column := range w.columns {
			switch value := column.getValue(&row).(type) {
			case nil:
			case string:
				cells[i] = spreadsheet.EscapeFormula(value)
			case float64:
				cells[i] = strconv.FormatFloat(value, 'f', -1, 64)
			default:
				cells[i] = fmt.Sprint(value)
			}
		}
		if err := writeCells(w.output, cells); err != nil {
			return err
		}
	}
	return nil
}

func (w *delimitedWriter) Close() error { return w.output.Error() }

// writeCells writes one row and flushes it, so that each batch ends with a complete row.
func writeCells(output *csv.Writer, cells []string) error {
	err := output.Write(cells)
	output.Flush()
	return err
}

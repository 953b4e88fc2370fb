package files

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/stages"
)

// A delimitedReader splits the lines of a CSV or TSV file into rows of cells.
type delimitedReader struct {
	*fileReader
	delimiter rune
	// isPadded is set if the header has a space after each delimiter, so that such spaces are not part of a cell.
	isPadded bool
	buffer   *bufio.Reader // reused, since csv.NewReader would allocate one for each row
}

func readCSV(reader *fileReader) error { return readDelimited(reader, ',', ';', '\t', '|') }

func readTSV(reader *fileReader) error { return readDelimited(reader, '\t') }

func readDelimited(file *fileReader, delimiters ...rune) error {
	reader := &delimitedReader{fileReader: file, buffer: bufio.NewReader(nil)}
	table, err := reader.readHeader(delimiters)
	if table == nil {
		return err
	}
	table.isSemicolonDelimited = reader.delimiter == ';'
	isExport := isExportHeader(table.columns)
	return file.processLines(func(firstLine sourceLine) error {
		cells, err := reader.readDataRow(firstLine, len(table.columns))
		switch {
		case err != nil:
			return err
		case cells == nil:
			file.emitFault(firstLine, stages.NewFault(stages.ReasonUndecodable,
				`a quoted cell has no closing quote at its end within the record size limit; write each quote inside a quoted cell as ""`))
		case slices.ContainsFunc(cells[min(len(cells), len(table.columns)):], isNonBlank):
			file.emitFault(firstLine, stages.NewFault(stages.ReasonUndecodable,
				"the row has %d cells and the header %d; quote each cell that contains the delimiter %q", len(cells), len(table.columns), reader.delimiter))
		default:
			if isExport {
				unescapeExportedRow(table.header, cells)
			}
			table.emitRow(firstLine.number, cells)
		}
		return nil
	})
}

// readHeader reads up to the end of the header, and selects the delimiter. It returns nil for a blank file.
func (r *delimitedReader) readHeader(delimiters []rune) (*table, error) {
	finder := headerFinder{Options: &r.Options}
	for range maxHeaderLine {
		line, err := r.readLine()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		splits := make([][]string, len(delimiters))
		for i, delimiter := range delimiters {
			r.delimiter = delimiter
			var continuationLines []sourceLine
			if splits[i], continuationLines, err = r.readRow(line); err != nil {
				return nil, err
			}
			r.unreadLines(continuationLines)
		}
		if index := finder.findHeader(line.number, splits...); index >= 0 {
			r.delimiter = delimiters[index]
			if _, _, err := r.readRow(line); err != nil {
				return nil, err
			}
			r.isPadded = r.delimiter != '\t' && bytes.Count(line.text, []byte{byte(r.delimiter), ' '}) >= max(1, len(splits[index])-1)
			return newTable(r.fileReader, line.number, splits[index])
		}
	}
	return nil, finder.newMissingHeaderError()
}

// readDataRow is readRow that also accepts unquoted TSV, in which a quote is an ordinary character. A row is
// unquoted if its quotes are invalid, or if they would merge cells or lines that match the header as they are.
func (r *delimitedReader) readDataRow(firstLine sourceLine, columnCount int) ([]string, error) {
	cells, continuationLines, err := r.readRow(firstLine)
	if r.delimiter != '\t' || err != nil || bytes.Count(firstLine.text, []byte{'\t'}) != columnCount-1 {
		return cells, err
	}
	isQuotedText := func(line sourceLine) bool {
		return !line.isBlank() && (columnCount == 1 || line.text[0] == '\t' || bytes.Count(line.text, []byte{'\t'}) != columnCount-1)
	}
	if len(cells) == columnCount && continuationLines == nil || slices.ContainsFunc(continuationLines, isQuotedText) {
		return cells, nil
	}
	r.unreadLines(continuationLines)
	return strings.Split(string(firstLine.text), "\t"), nil
}

// readRow reads the lines of one row. It returns nil cells after an unterminated quote, and the other lines are
// then read again; a csv.Reader over the entire file would discard them.
func (r *delimitedReader) readRow(firstLine sourceLine) (cells []string, continuationLines []sourceLine, err error) {
	row := slices.Clip(firstLine.text)
	lastLine := firstLine
	for len(row) <= r.MaxRecordBytes && !lastLine.isTooLong {
		if continuationLines == nil || bytes.ContainsRune(lastLine.text, '"') {
			if cells = r.parseCells(row); cells != nil {
				restoreLineEndings(cells, continuationLines)
				return cells, continuationLines, nil
			}
			if r.parseCells(append(slices.Clip(row), '"')) == nil {
				break // the error is not a quoted cell that continues on the next line
			}
		}
		if lastLine, err = r.readLine(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, err
		}
		row = append(append(row, '\n'), lastLine.text...)
		continuationLines = append(continuationLines, lastLine)
	}
	r.unreadLines(continuationLines)
	return nil, nil, nil
}

// parseCells returns nil if row is empty or has an invalid quoted cell.
func (r *delimitedReader) parseCells(row []byte) []string {
	parseRow := func(row []byte, trimsSpaces, allowsBareQuotes bool) ([]string, error) {
		r.buffer.Reset(bytes.NewReader(row))
		reader := csv.NewReader(r.buffer)
		reader.Comma = r.delimiter
		reader.TrimLeadingSpace = trimsSpaces && r.delimiter != '\t'
		reader.LazyQuotes = allowsBareQuotes
		return reader.Read()
	}
	cells, err := parseRow(row, r.isPadded, false)
	if errors.Is(err, csv.ErrBareQuote) { // possibly a space before a quoted cell
		cells, err = parseRow(row, true, false)
	}
	if errors.Is(err, csv.ErrBareQuote) { // a quote inside an unquoted cell, as in 5" nails, is unambiguous
		// LazyQuotes also accepts an unterminated last cell, which then includes the line feed.
		cells, err = parseRow(append(slices.Clip(row), '\n'), r.isPadded, true)
		if err == nil && strings.HasSuffix(cells[len(cells)-1], "\n") {
			return nil
		}
	}
	if err != nil {
		return nil
	}
	return cells
}

// restoreLineEndings replaces each line feed in cells with the ending in the file, which offsets must count.
func restoreLineEndings(cells []string, continuationLines []sourceLine) {
	if !slices.ContainsFunc(continuationLines, func(line sourceLine) bool { return line.previousEnding != "\n" }) {
		return
	}
	for i := 0; i < len(cells) && len(continuationLines) > 0; i++ {
		var restored strings.Builder
		for j, part := range strings.Split(cells[i], "\n") {
			if j > 0 {
				restored.WriteString(continuationLines[0].previousEnding)
				continuationLines = continuationLines[1:]
			}
			restored.WriteString(part)
		}
		cells[i] = restored.String()
	}
}

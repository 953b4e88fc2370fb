package cli

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/base/terminal"
)

// A reportWriter renders a human-readable report.
type reportWriter struct {
	output   *bufio.Writer
	useColor bool
}

func newReportWriter(output io.Writer) *reportWriter {
	return &reportWriter{bufio.NewWriter(output), isTerminal(output) && os.Getenv("NO_COLOR") == ""}
}

func (w *reportWriter) flushOutput() error { return w.output.Flush() }

// writeLine writes one line, with control characters escaped.
func (w *reportWriter) writeLine(format string, args ...any) {
	fmt.Fprintln(w.output, terminal.EscapeControlCharacters(fmt.Sprintf(format, args...)))
}

// writeHeading prints an empty line and a title.
func (w *reportWriter) writeHeading(format string, args ...any) {
	fmt.Fprintf(w.output, "\n%s\n", w.applyStyle(boldStyle, fmt.Sprintf(format, args...)))
}

// ANSI SGR parameters.
const (
	boldStyle = "1"
	dimStyle  = "2"
)

func (w *reportWriter) applyStyle(style, text string) string {
	text = terminal.EscapeControlCharacters(text)
	if !w.useColor {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// writeTable prints rows under a header. Columns from firstNumericColumn on are right-aligned.
func (w *reportWriter) writeTable(firstNumericColumn int, header []string, rows [][]string) {
	rows = append([][]string{header}, rows...)
	widths := make([]int, len(header))
	for _, row := range rows {
		for i := range row {
			row[i] = strings.ReplaceAll(terminal.EscapeControlCharacters(row[i]), "\n", " ")
			widths[i] = max(widths[i], uniseg.StringWidth(row[i]))
		}
	}
	for rowIndex, row := range rows {
		line := ""
		for i, cell := range row {
			if padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell)); i >= firstNumericColumn {
				line += "  " + padding + cell
			} else {
				line += "  " + cell + padding
			}
		}
		line = strings.TrimRight(line, " ")
		if rowIndex == 0 {
			line = w.applyStyle(dimStyle, line)
		}
		fmt.Fprintln(w.output, line)
	}
}

// writeExcerpt prints a line of text with its match in bold and brackets, between prefix and suffix.
func (w *reportWriter) writeExcerpt(prefix string, excerpt corpus.Excerpt, suffix string) {
	flattenLines := strings.NewReplacer("\n", " ", "\r", " ", "\t", " ", "\u2028", " ", "\u2029", " ").Replace
	match := ""
	if excerpt.Match != "" {
		match = w.applyStyle(boldStyle, "["+truncateLine(excerpt.Match, 80)+"]")
	}
	if suffix != "" {
		suffix = "  " + w.applyStyle(dimStyle, flattenLines(suffix))
	}
	_, _ = w.output.WriteString(terminal.EscapeControlCharacters(flattenLines(prefix+excerpt.Before)) + match + terminal.EscapeControlCharacters(flattenLines(excerpt.After)) + suffix + "\n") // flushOutput reports errors
}

func renderNotes(w *reportWriter, notes []string) {
	if len(notes) > 0 {
		w.writeHeading("Notes")
	}
	for _, note := range notes {
		w.writeLine("  - %s", note)
	}
}

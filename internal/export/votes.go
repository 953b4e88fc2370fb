package export

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/weakstream/weakstream/internal/base/spreadsheet"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// A voteMatrixWriter writes Snorkel's label matrix as CSV, after a column of ids. Each class LF has a
// column with the index of the class that it voted for, or -1 if it abstained. A vote against
// all classes but one is written as a vote for that class. The matrix cannot represent other negative votes,
// nor a vote for a parent or for several classes.
type voteMatrixWriter struct {
	output         *csv.Writer
	lfs            []label.LF
	columnIndexes  []int // by LF
	impliedClasses []int // by LF; -1 unless the LF is negative
	columnCount    int
}

func newVoteMatrixWriter(output io.Writer, schema stages.OutputSchema) (Writer, error) {
	writer := &voteMatrixWriter{output: csv.NewWriter(output), lfs: schema.LFs}
	header := []string{"id"}
	for _, lf := range schema.LFs {
		writer.columnIndexes = append(writer.columnIndexes, len(header))
		if !lf.IsNegative() && len(lf.ListClasses()) > 1 {
			return nil, newVoteMatrixError("a parent or several classes", &lf)
		}
		impliedClass := -1
		if lf.IsNegative() {
			impliedClass = schema.FindImpliedClass(lf.ListClasses())
		}
		if lf.IsNegative() && impliedClass < 0 {
			return nil, fmt.Errorf("a label matrix cannot represent not_label (LF %q) with more than two classes; choose a format with a votes column, such as CSV", lf.Name)
		}
		writer.impliedClasses = append(writer.impliedClasses, impliedClass)
		if !lf.IsSpanLevel {
			header = append(header, spreadsheet.EscapeFormula(lf.Name))
		}
	}
	writer.columnCount = len(header)
	return writer, writeCells(writer.output, header)
}

func newVoteMatrixError(target string, lf *label.LF) error {
	return fmt.Errorf("a label matrix cannot represent a vote for %s (LF %q); choose a format with a votes column, such as CSV", target, lf.Name)
}

func (w *voteMatrixWriter) WriteRecord(record *stages.Record) error {
	for _, example := range record.ListClassExamples() {
		cells := slices.Repeat([]string{"-1"}, w.columnCount)
		cells[0] = spreadsheet.EscapeFormula(record.Result.ID)
		for _, vote := range example.Votes {
			if cells[w.columnIndexes[vote.LF]] != "-1" {
				return newVoteMatrixError("several classes", &w.lfs[vote.LF])
			}
			cells[w.columnIndexes[vote.LF]] = strconv.Itoa(vote.Class)
		}
		if example.ParentVotes != nil {
			return newVoteMatrixError("a parent", &w.lfs[example.ParentVotes[0].LF])
		}
		for _, vote := range example.NegativeVotes {
			cells[w.columnIndexes[vote.LF]] = strconv.Itoa(w.impliedClasses[vote.LF])
		}
		if err := writeCells(w.output, cells); err != nil {
			return err
		}
	}
	return nil
}

func (w *voteMatrixWriter) Close() error { return w.output.Error() }

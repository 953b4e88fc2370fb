package export_test

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

func TestVoteMatrixWriter_WritesANegativeVoteAsTheOtherClass(t *testing.T) {
	writeMatrix := func(classes ...string) (string, error) {
		lfSet, err := label.CompileSet(label.Config{Classes: classes}, []label.Spec{{Name: "not_a", NotLabel: "a", Regex: "x"}})
		testutil.RequireNoError(t, err)
		format, err := export.FindFormat("votes", "")
		testutil.RequireNoError(t, err)
		var output strings.Builder
		writer, err := format.NewWriter(&output, stages.OutputSchema{Schema: infer.Schema{Classes: classes, LFs: lfSet.ListLFs()}})
		if err != nil {
			return "", err
		}
		record := &stages.Record{State: &stages.State{Result: stages.Result{ID: "r"}}}
		record.GetDocumentExample().NegativeVotes = []label.Vote{{LF: 0, Class: 0}}
		testutil.RequireNoError(t, writer.WriteRecord(record))
		err = writer.Close()
		return output.String(), err
	}
	actual, err := writeMatrix("a", "b")
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "matrix", actual, "id,not_a\nr,1\n")
	_, err = writeMatrix("a", "b", "c")
	testutil.AssertErrorContains(t, err, `not_label (LF "not_a")`)
}

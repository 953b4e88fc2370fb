package files_test

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestReadCSV_InfersCellTypes(t *testing.T) {
	options := newOptions()
	options.ClassNames = []string{"1"}
	const contents = "id,text,class,number,zip,flag,list,blank,\n7, 42,1,-2.50,007,TRUE,\"[1,2]\", ,omitted\n"
	records, err := readPaths(t, options, testutil.WriteFile(t, t.TempDir(), "types.csv", contents))
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "records", formatRecords(records), []string{
		`2 {"id":"7","text":" 42","class":"1","number":-2.50,"zip":"007","flag":true,"list":[1,2],"blank":null}`,
	})
}

func TestReadCoNLL_SkipsDocumentMarkersAndComments(t *testing.T) {
	records, err := readContents(t, "gold.conll", "-DOCSTART- -X- O\n\n# id = 1\nReno NNP I-NP I-PLACE\nto\tTO\tO\tO\n\n\nZürich B-PLACE")
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "records", formatRecords(records), []string{
		`4 {"text":"Reno to","tokens":["Reno","to"],"pos":["NNP","TO"],"tags":["I-PLACE","O"]}`,
		`8 {"text":"Zürich","tokens":["Zürich"],"tags":["B-PLACE"]}`,
	})
}

// pyarrow wrote both files, types.parquet from the values below.
func TestReadParquet_ConvertsLogicalTypes(t *testing.T) {
	records, err := readPaths(t, newOptions(), "testdata/empty.parquet", "testdata/types.parquet")
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "origin", records[0].Origin.String(), "testdata/types.parquet, row 1")
	testutil.AssertContains(t, string(records[0].Value),
		`"id":9223372036854775809`, `"at":"2027-01-02T09:30:00.25Z"`, `"local":"1969-12-31T23:59:59.5"`, `"day":"2020-02-29"`, `"score":0.1,`,
		`"events":[{"by":18446744073709551615,"on":"2027-01-02"}]`)
}

func TestReadParquet_RejectsPipe(t *testing.T) {
	_, err := readPaths(t, files.Options{Format: "parquet", Stdin: strings.NewReader("PAR1")}, files.StandardStream)
	testutil.AssertErrorContains(t, err, "standard input", "pipe")
}

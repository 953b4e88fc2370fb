package files_test

import (
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/klauspost/compress/zstd"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/stages"
)

const (
	canonicalJSONLines = `{"id":"007","text":"late, again\nso \"refund\"","stars":5}
{"id":"b","text":"café in Reno; 5\" nails","stars":1}
`
	canonicalCSV = "id,text,stars\n007,\"late, again\nso \"\"refund\"\"\",5\nb,\"café in Reno; 5\"\" nails\",1\n"
)

func newOptions() files.Options {
	return files.Options{FieldPaths: stages.FieldPaths{ID: "id", Text: []string{"text"}}, Fields: []string{"id", "text", "stars"}, MaxRecordBytes: 1000}
}

// readAllRecords returns the records up to the end of the input or the first error.
func readAllRecords(t *testing.T, source *files.Source) (records []*stages.Record, err error) {
	for err == nil {
		var batch []*stages.Record
		batch, err = source.Read(t.Context())
		records = append(records, batch...)
	}
	if errors.Is(err, io.EOF) {
		return records, nil
	}
	return records, err
}

func readPaths(t *testing.T, options files.Options, paths ...string) ([]*stages.Record, error) {
	t.Helper()
	source, err := files.OpenSource(paths, options)
	testutil.RequireNoError(t, err)
	defer source.Close()
	return readAllRecords(t, source)
}

func readContents(t *testing.T, name, contents string) ([]*stages.Record, error) {
	t.Helper()
	return readPaths(t, newOptions(), testutil.WriteFile(t, t.TempDir(), name, contents))
}

// formatRecords returns each record as its line number followed by its fault, if any, or its value.
func formatRecords(records []*stages.Record) (lines []string) {
	for _, record := range records {
		if record.Fault != nil {
			lines = append(lines, fmt.Sprintf("%d %s: %s", record.Origin.Offset, record.Fault.Reason, record.Fault.Message))
		} else {
			lines = append(lines, fmt.Sprintf("%d %s", record.Origin.Offset, record.Value))
		}
	}
	return lines
}

func assertCanonicalRecords(t *testing.T, name string, records []*stages.Record) {
	t.Helper()
	var actual strings.Builder
	for _, record := range records {
		var fields struct {
			ID    string `json:"id"`
			Text  string `json:"text"`
			Stars int    `json:"stars"`
		}
		// Unlike version 1, json/v2 matches keys case-sensitively.
		testutil.RequireNoError(t, jsonv2.Unmarshal(record.Value, &fields))
		testutil.RequireNoError(t, jsonv2.MarshalWrite(&actual, fields))
		actual.WriteByte('\n')
	}
	testutil.AssertEqual(t, name, actual.String(), canonicalJSONLines)
}

func TestSource_ReadsSameRecordsFromEveryDialect(t *testing.T) {
	convertToCRLF := strings.NewReplacer("\n", "\r\n").Replace
	replaceRowEndings := func(ending string) string {
		return strings.NewReplacer("again\n", "again\n", "\n", ending).Replace(canonicalCSV)
	}
	replaceDelimiter := func(delimiter string) string {
		return strings.NewReplacer(`,"`, delimiter+`"`, `",`, `"`+delimiter, "id,text,", "id"+delimiter+"text"+delimiter).Replace(canonicalCSV)
	}
	for name, contents := range map[string]string{
		"bom.jsonl":      "\ufeff" + convertToCRLF("\n"+canonicalJSONLines+" \n"),
		"utf16.jsonl":    testutil.EncodeUTF16(convertToCRLF(canonicalJSONLines)),
		"cr.unknown":     strings.ReplaceAll(strings.TrimSpace(canonicalJSONLines), "\n", "\r"),
		"gzip.jsonl.gz":  testutil.CompressGzip(t, strings.TrimSpace(canonicalJSONLines)),
		"zstd.csv.zst":   string(zstd.EncodeTo(nil, []byte(canonicalCSV))),
		"lines.json":     canonicalJSONLines,
		"array.json":     "\ufeff[\n  " + strings.Replace(canonicalJSONLines, "\n", ",\n  ", 1) + "]",
		"indented.json":  strings.ReplaceAll(canonicalJSONLines, `{"id"`, "{\n  \"id\""),
		"blank.json":     "\n \n[" + strings.Replace(canonicalJSONLines, "\n", ",", 1) + "]",
		"canonical.csv":  canonicalCSV,
		"excel.CSV":      "\ufeff" + replaceRowEndings("\r\n"),
		"cr.csv":         replaceRowEndings("\r"),
		"semicolon.csv":  "sep=;\n" + replaceDelimiter(";"),
		"title.csv":      "Tickets, May\n,,\n" + strings.Replace(canonicalCSV, "id,text,stars", ` ID ,"Text", Stars,`, 1) + ",,\n\n",
		"unquoted.csv":   strings.Replace(canonicalCSV, `"café in Reno; 5"" nails"`, `café in Reno; 5" nails`, 1),
		"utf16.tsv":      testutil.EncodeUTF16(replaceDelimiter("\t")),
		"pandas.parquet": testutil.ReadFile(t, "testdata/pandas.parquet"),
	} {
		records, err := readContents(t, name, contents)
		testutil.RequireNoError(t, err)
		assertCanonicalRecords(t, name, records)
	}
}

func TestSource_AppliesFormatOptionToStdinAndFiles(t *testing.T) {
	options := newOptions()
	options.Format = "csv"
	options.Stdin = iotest.OneByteReader(strings.NewReader(strings.Replace(canonicalCSV, "\n", "\r\n", 1)))
	records, err := readPaths(t, options, files.StandardStream, testutil.WriteFile(t, t.TempDir(), "csv.jsonl", canonicalCSV))
	testutil.RequireNoError(t, err)
	assertCanonicalRecords(t, "standard input", records[:2])
	assertCanonicalRecords(t, "file", records[2:])
	testutil.AssertEqual(t, "origin", records[1].Origin.String(), "standard input, line 4")
}

func TestSource_YieldsRecordsBeforePipeCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stdin, producer := io.Pipe()
		defer producer.Close()
		source, err := files.OpenSource([]string{files.StandardStream}, files.Options{Format: "text", Stdin: stdin})
		testutil.RequireNoError(t, err)
		defer source.Close()
		fmt.Fprint(producer, "first line\nsecond")
		records, err := source.Read(t.Context())
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, "records", formatRecords(records), []string{"1 first line"})
		testutil.AssertEqual(t, "IsPlainText", records[0].IsPlainText, true)
	})
}

func TestSource_ReportsInvalidRowAndContinues(t *testing.T) {
	for _, testCase := range []struct {
		name, contents   string
		expectedPrefixes []string
	}{
		{name: "unterminated.csv", contents: "text,n\n\"refund,1\ndown,2\n\"a, b\",3\n",
			expectedPrefixes: []string{"2 undecodable: a quoted cell", `3 {"text":"down","n":2}`, `4 {"text":"a, b","n":3}`}},
		{name: "comma.csv", contents: "text,n\nrefund, please,1\ndown,2\n",
			expectedPrefixes: []string{"2 undecodable: the row has 3 cells and the header 2", `3 {"text":"down"`}},
		{name: "latin1.csv", contents: "text\ncaf\xe9\ndown\n",
			expectedPrefixes: []string{"2 {\"text\":\"caf\xe9\"}", `3 {"text":"down"}`}},
		{name: "unquoted.tsv", contents: "text\tn\n\"a\" b\t1\n",
			expectedPrefixes: []string{`2 {"text":"\"a\" b","n":1}`}},
		{name: "array.json", contents: "[\n{\"text\":\"a\"},\n{\"txet\":\n\"b\"},\n{\"text\":\"c\"}]",
			expectedPrefixes: []string{`2 {"text":"a"}`, `3 {"txet"`, `5 {"text":"c"}`}},
		{name: "columns.conll", contents: "Reno NNP B-PLACE\nis O\n\ndown RB O\n",
			expectedPrefixes: []string{"1 undecodable: line 2 has 2 columns, expected 3", `4 {"text":"down"`}},
		{name: "large.conll", contents: strings.Repeat("a O\n", 300) + "\nb\n",
			expectedPrefixes: []string{"1 too_large", `302 {"text":"b","tokens":["b"]}`}},
		{name: "large.jsonl", contents: strings.Repeat("a", 1001) + "\n" + strings.Repeat("b", 1000),
			expectedPrefixes: []string{"1 too_large", "2 bbb"}},
	} {
		records, err := readContents(t, testCase.name, testCase.contents)
		if actual := formatRecords(records); err != nil || !slices.EqualFunc(actual, testCase.expectedPrefixes, strings.HasPrefix) {
			t.Errorf("%s: records are %q with error %v, expected the prefixes %q", testCase.name, actual, err, testCase.expectedPrefixes)
		}
	}
}

func TestSource_FailsOnInvalidFileAfterItsValidRecords(t *testing.T) {
	for _, testCase := range []struct {
		name, contents, message string
		recordCount             int
		hintCode                hint.Code
	}{
		{name: "header.csv", contents: "body;n\nrefund;1\n", message: `no column is named "text"; the probable header has "body", "n"; set the task's input.text`},
		{name: "duplicate.csv", contents: "text,text\na,b\n", message: "two columns"},
		{name: "syntax.json", contents: "[\n{\"text\":\"a\"},\n{\"text\" \"b\"}]", message: "line 3 is not valid JSON", recordCount: 1},
		{name: "large.json", contents: `["` + strings.Repeat("a", 200_000), message: "limit of 1000 bytes", hintCode: hint.MaxRecordBytes},
		{name: "partial.jsonl.gz", contents: testutil.CompressGzip(t, canonicalJSONLines)[:20], message: "truncated"},
		{name: "plain.jsonl.gz", contents: canonicalJSONLines, message: "not compressed"},
		{name: "empty.jsonl.gz", message: "not compressed"},
		{name: "empty.parquet", message: "not a complete Parquet file"},
		{name: "text.parquet", contents: canonicalJSONLines, message: "not a complete Parquet file"},
	} {
		records, err := readContents(t, testCase.name, testCase.contents)
		testutil.AssertErrorContains(t, err, testCase.name, testCase.message)
		testutil.AssertEqual(t, "record count of "+testCase.name, len(records), testCase.recordCount)
		testutil.AssertEqual(t, "hint of "+testCase.name, hint.FindCode(err), testCase.hintCode)
	}
}

func TestOpenSource_ValidatesFormatAndPaths(t *testing.T) {
	_, err := files.OpenSource(nil, files.Options{Format: "parqet"})
	testutil.AssertErrorContains(t, err, `did you mean "parquet"?`)
	_, err = files.OpenSource([]string{"testdata/empty.parquet", "testdata/missing"}, files.Options{})
	testutil.AssertErrorContains(t, err, "cannot read testdata/missing")
}

package files_test

import (
	"archive/zip"
	"io"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

func createArchive(t *testing.T, entryName, contents string) string {
	t.Helper()
	var archive strings.Builder
	writer := zip.NewWriter(&archive)
	entry, err := writer.Create(entryName)
	testutil.RequireNoError(t, err)
	_, err = io.WriteString(entry, contents)
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, writer.Close())
	return archive.String()
}

func TestSource_NamesTypeOfBinaryFile(t *testing.T) {
	workbook := testutil.ReadFile(t, "testdata/openpyxl.xlsx")
	archive := createArchive(t, "tickets.csv", canonicalCSV)
	for _, testCase := range []struct{ name, contents, message string }{
		{"workbook.csv", workbook, "type is xlsx"},
		{"table.jsonl", testutil.ReadFile(t, "testdata/pandas.parquet"), "type is parquet"},
		{"tickets.zip", archive, "type is zip"},
		{"archive.xlsx", archive, "type is zip"},
		{"compressed.txt", testutil.CompressGzip(t, "late"), "add .gz to its name"},
		{"report.txt", "%PDF-1.7\n", "type is pdf"},
		{"old.xls", "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + strings.Repeat("\x00", 600), "save the spreadsheet as CSV"},
		{"utf16.txt", testutil.EncodeUTF16("late again")[2:], "UTF-16 without a byte-order mark"},
		{"truncated.xlsx", workbook[:3000], "workbook is corrupt"},
		{"bomb.xlsx", createArchive(t, "xl/worksheets/sheet1.xml", strings.Repeat(" ", 17<<20)), "too large"},
	} {
		records, err := readContents(t, testCase.name, testCase.contents)
		testutil.AssertErrorContains(t, err, testCase.name, testCase.message)
		testutil.AssertEqual(t, "record count of "+testCase.name, len(records), 0)
	}
}

func TestSource_ReadsTextThatStartsWithSignature(t *testing.T) {
	for _, text := range []string{"MZ is late", "GIF89a is late", "ID3 tags are é"} {
		assertRecords(t, newOptions(), "in.txt", text, "1 "+text)
	}
}

// openpyxl wrote the file. Its sheets are one without the text column, a hidden one, the table, and another table.
// In the table's first row, the formats are "T-"00000, mm-dd-yy, d/m/yy h:mm AM/PM, h:mm, a currency and 0%.
func TestReadWorkbook_ReadsFirstVisibleSheetWithTextColumn(t *testing.T) {
	records, err := readPaths(t, newOptions(), "testdata/openpyxl.xlsx")
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "records", formatRecords(records), []string{
		`4 {"id":"T-00042","day":"2020-02-29","at":"2027-01-02T09:30:05","clock":"17:05:00","price":-1234.567,"share":0.125,"flag":true,"text":"late\nrefund"}`,
		`6 {"id":"123456789012345","day":null,"at":null,"clock":null,"price":0.3,"share":null,"flag":null,"text":"1999"}`,
		`7 {"id":"c","day":null,"at":null,"clock":null,"price":null,"share":null,"flag":null,"text":""}`,
	})
	testutil.AssertEqual(t, "origin", records[0].Origin.String(), "testdata/openpyxl.xlsx, row 4")

	options := newOptions()
	options.FieldPaths.Text = []string{"body"}
	_, err = readPaths(t, options, "testdata/openpyxl.xlsx")
	testutil.AssertErrorContains(t, err, `in sheet "Notes" no column is named "body"`)
}

// pyarrow wrote the file from these values. text is unannotated binary, price an INT32 decimal, wide a 128-bit
// decimal, half a FLOAT16, at an INT96, meta and days are maps, and box is a struct.
func TestReadParquet_ConvertsNestedAndLegacyTypes(t *testing.T) {
	records, err := readPaths(t, newOptions(), "testdata/nested.parquet")
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "records", formatRecords(records), []string{
		`1 {"text":"café","price":-12.50,"wide":123456789012345678901234.5,"half":1.5,"at":"1969-03-04T05:06:07.25","clock":"09:30:01.5",` +
			`"key":"00112233-4455-6677-8899-aabbccddeeff","count":4294967295,"blob":"//4=","doc":{"a":1},"meta":{"channel":"chat","os":null},` +
			`"days":{"7":["2020-02-29"],"8":[]},"box":{"list":5},"grid":[[1,null],[],null,[2]]}`,
		`2 {"text":"b","price":null,"wide":null,"half":null,"at":null,"clock":null,"key":null,"count":null,"blob":null,"doc":null,"meta":{},` +
			`"days":null,"box":{"list":null},"grid":[]}`,
	})
}

// The ClassLabel names are [Outage, billing] for label, [O, B-PLACE] for tags, [NAME, PLACE] in spans, [x, y] in
// columns, which is a Sequence of a dict, and [LABEL_0, LABEL_1] for other.
func TestReadParquet_ReplacesClassLabelIndexesWithNames(t *testing.T) {
	options := newOptions()
	options.ClassNames = []string{"billing", "outage"}
	records, err := readPaths(t, options, "testdata/classlabel.parquet")
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "records", formatRecords(records), []string{
		`1 {"label":"outage","tags":["B-PLACE","O"],"spans":[{"start":0,"label":"PLACE"}],"columns":{"kind":["y"]},"other":1}`,
		`2 {"label":-1,"tags":[],"spans":[],"columns":null,"other":0}`,
	})
}

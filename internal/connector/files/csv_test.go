package files_test

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/testutil"
)

// assertRecords reads contents as the file name, and compares its records as formatRecords formats them.
func assertRecords(t *testing.T, options files.Options, name, contents string, expected ...string) {
	t.Helper()
	records, err := readPaths(t, options, testutil.WriteFile(t, t.TempDir(), name, contents))
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, name, formatRecords(records), expected)
}

func TestReadCSV_DoesNotParseDataRowAsHeader(t *testing.T) {
	for _, contents := range []string{
		"key,kind,body\na,photo,late\nb,text,slow\nc,text,lost\n",
		"key,kind,body\r\r\n7,photo,late\r\r\n8,TEXT,slow\r\r\n",
		"key;body\n7;send a fax, text, or letter\n",
		"key,body\n7,\"dear team\n\ntext\nme\"\n",
		"body\nlate\ntext\nslow\n",
		"a,photo,late\nb,text,\n",
		"kind,column\ntext,name\ntext,id\n",
	} {
		records, err := readContents(t, "in.csv", contents)
		testutil.AssertErrorContains(t, err, `no column is named "text"`)
		testutil.AssertEqual(t, "record count of "+contents, len(records), 0)
	}
}

func TestReadCSV_FindsHeader(t *testing.T) {
	options := newOptions()
	assertRecords(t, options, "title.csv", "Tickets\n\ntext\nlate\n", `4 {"text":"late"}`)
	assertRecords(t, options, "metadata.csv", "Month,May\n\nkey,text\na,late\n", `4 {"key":"a","text":"late"}`)
	assertRecords(t, options, "comma.csv", "Tickets, May, 2027\nid,text\na,late\n", `3 {"id":"a","text":"late"}`)
	assertRecords(t, options, "wrapped.csv", "\"due\nday\",text,\"a\nb\"\n1,late,2\n", `4 {"due\nday":1,"text":"late","a\nb":2}`)
	assertRecords(t, options, "concatenated.csv", "id,text\na,late\n\ufeffid,text\nb,text\n", `2 {"id":"a","text":"late"}`, `4 {"id":"b","text":"text"}`)
}

func TestReadCSV_TrimsTextOnlyIfDelimitersArePadded(t *testing.T) {
	assertRecords(t, newOptions(), "plain.csv", "id,text\na,  late\nb, \"x, y\"\n", `2 {"id":"a","text":"  late"}`, `3 {"id":"b","text":"x, y"}`)
	assertRecords(t, newOptions(), "padded.csv", "id, text\na, late\n", `2 {"id":"a","text":"late"}`)
}

func TestReadCSV_PreservesEveryWrittenText(t *testing.T) {
	fragmentGenerator := rapid.SampledFrom([]string{"a", "é", " ", ",", ";", `"`, "\n", "\r", "\r\n", "text"})
	testutil.CheckProperty(t, func(rt *rapid.T) {
		options := newOptions()
		options.Format = rapid.SampledFrom([]string{"csv", "tsv"}).Draw(rt, "format")
		var contents strings.Builder
		writer := csv.NewWriter(&contents)
		writer.Comma = map[string]rune{"csv": ',', "tsv": '\t'}[options.Format]
		rows := [][]string{{"id", "text"}}
		for _, fragments := range rapid.SliceOfN(rapid.SliceOfN(fragmentGenerator, 0, 6), 1, 4).Draw(rt, "texts") {
			rows = append(rows, []string{"a", strings.Join(fragments, "")})
		}
		testutil.RequireNoError(t, writer.WriteAll(rows))
		options.Stdin = strings.NewReader(contents.String())
		records, err := readPaths(t, options, files.StandardStream)
		if err != nil || len(records) != len(rows)-1 {
			rt.Fatalf("read %q with error %v, expected %q", formatRecords(records), err, rows[1:])
		}
		for i, record := range records {
			var actual struct{ Text string }
			if err := json.Unmarshal(record.Value, &actual); err != nil || actual.Text != rows[i+1][1] {
				rt.Fatalf("record is %s, expected the text %q", record.Value, rows[i+1][1])
			}
		}
	})
}

func TestReadCSV_ReadsMentionsAsTextOrRange(t *testing.T) {
	options := newOptions()
	options.FieldPaths.Pair = []string{"a", "b"}
	assertRecords(t, options, "pair.csv", "text,a,b\nx,1999,True\nx,\"[0, 1]\",[12]\nx,NaN,\n",
		`2 {"text":"x","a":"1999","b":"True"}`, `3 {"text":"x","a":[0, 1],"b":"[12]"}`, `4 {"text":"x","a":"NaN","b":null}`)
}

func TestReadCSV_ReadsMissingValuesAndDecimalCommas(t *testing.T) {
	options := newOptions()
	assertRecords(t, options, "null.csv", "text,a,b,c\nNaN,NaN,#N/A,NA\n", `2 {"text":"NaN","a":null,"b":null,"c":"NA"}`)
	assertRecords(t, options, "semicolon.csv", "text;a;b;c;d;e\nx;-1,5;1.234,50;3.000;3,000;0.125\n",
		`2 {"text":"x","a":-1.5,"b":1234.50,"c":"3.000","d":"3,000","e":0.125}`)
	assertRecords(t, options, "tab.tsv", "text\ta\tb\nx\t1,5\t1\nx\t3.000\t3.000\n", `2 {"text":"x","a":"1,5","b":1}`, `3 {"text":"x","a":"3.000","b":3.000}`)
}

func TestReadTSV_DistinguishesLiteralQuotesFromQuoting(t *testing.T) {
	options := newOptions()
	assertRecords(t, options, "lines.tsv", "id\ttext\na\t\"late\n\nb\tslow\nc\t9\"\n",
		`2 {"id":"a","text":"\"late"}`, `4 {"id":"b","text":"slow"}`, `5 {"id":"c","text":"9\""}`)
	assertRecords(t, options, "first.tsv", "text\tid\n\"late\ta\n9\"\tb\n", `2 {"text":"\"late","id":"a"}`, `3 {"text":"9\"","id":"b"}`)
	assertRecords(t, options, "cells.tsv", "text\tsize\n\"late\t9\"\n", `2 {"text":"\"late","size":"9\""}`)
	assertRecords(t, options, "quoted.tsv", "id\ttext\na\t\"x\ty\"\nb\t\"x\n\ty\"\n", `2 {"id":"a","text":"x\ty"}`, `3 {"id":"b","text":"x\n\ty"}`)
}

package export_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/pipeline"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// Expected outputs follow docs/output.md.

// A smoothedMajority maps the vote fractions 0, 0.5 and 1 to 0.25, 0.5 and 0.75, so that the confidence of a
// class differs from that of a span.
type smoothedMajority struct{ votes.Majority }

func (m *smoothedMajority) PredictClass(example *infer.Example) infer.Prediction {
	prediction := m.Majority.PredictClass(example)
	for class, fraction := range prediction.Probabilities {
		prediction.Probabilities[class] = 0.25 + fraction/2
	}
	return prediction
}

const emojiRecord = `{"id":"a","text":"🎉 down in New York"}`

// exportRecords labels JSON records by majority vote, with UTF-16 offsets, and returns the output in formatName.
// It copies IsSentenceLevel and Fields from schema.
func exportRecords(t *testing.T, formatName string, schema stages.OutputSchema, values ...string) string {
	t.Helper()
	schema.Classes = []string{"billing", "outage"}
	schema.Entities = []string{"PLACE"}
	schema.ModelID = "m"
	schema.IncludeText = true
	schema.OffsetUnit = "utf16"
	lfSet, err := label.CompileSet(label.Config{Classes: schema.Classes, Entities: schema.Entities, IsSentenceLevel: schema.IsSentenceLevel}, []label.Spec{
		{Name: "down", Label: "outage", Keywords: []string{"down"}},
		{Name: "places", Label: "PLACE", Keywords: []string{"New York"}},
		{Name: "refund", Label: "billing", Keywords: []string{"refund"}},
	})
	testutil.RequireNoError(t, err)
	schema.LFs = lfSet.ListLFs()
	scorer := &stages.Scorer{Schema: schema.Schema, Classifier: &smoothedMajority{}, SpanModel: &votes.SpanMajority{}, OffsetUnit: schema.OffsetUnit}
	format, err := export.FindFormat(formatName, "")
	testutil.RequireNoError(t, errors.Join(err, scorer.Classifier.InitModel(schema.Schema), scorer.SpanModel.InitModel(schema.Schema)))

	config := stages.ChainConfig{Analyzer: tokenize.NewAnalyzer(), FieldPaths: stages.FieldPaths{ID: "id", Text: []string{"text"}}, LFSet: lfSet, Scorer: scorer}
	if format.IsSerialized {
		config.Serializer = stages.NewResultSerializer(schema)
	}
	records := []*stages.Record{{Kind: stages.Tombstone}, {Value: []byte("invalid")}} // every format must skip these
	for _, value := range values {
		records = append(records, &stages.Record{Value: []byte(value)})
	}
	testutil.RequireNoError(t, stages.ApplyChain(t.Context(), stages.BuildChain(config), records...))
	var output strings.Builder
	sink, err := format.NewSink(&output, schema)
	testutil.RequireNoError(t, err)
	_, err = sink.Write(t.Context(), records)
	testutil.RequireNoError(t, errors.Join(err, sink.Close(t.Context())))
	return output.String()
}

func TestSink_WritesTextFormats(t *testing.T) {
	for formatName, expected := range map[string]string{
		"votes": "id,down,refund\na,1,-1\n",
		"conll": "🎉 O\ndown O\nin O\nNew B-PLACE\nYork I-PLACE\n\n",
		"bio":   `{"id":"a","text":"🎉 down in New York","tokens":["🎉","down","in","New","York"],"tags":["O","O","O","B-PLACE","I-PLACE"]}` + "\n",
		"jsonl": `{"id":"a","text":"🎉 down in New York","label":"outage","confidence":0.75,"status":"labeled","probs":{"billing":0.25,"outage":0.75},` +
			`"votes":{"down":"outage"},"spans":[{"start":11,"end":19,"text":"New York","label":"PLACE","confidence":1,"votes":["places"]}],"model":"m"}` + "\n",
	} {
		testutil.AssertEqual(t, formatName, exportRecords(t, formatName, stages.OutputSchema{}, emojiRecord), expected)
	}
}

func TestLabelStudioWriter_UsesCodePointOffsetsAndMinimumScore(t *testing.T) {
	var actual, expected any
	output := exportRecords(t, "label-studio", stages.OutputSchema{}, emojiRecord, `{"id":"b","text":"hello"}`)
	testutil.RequireNoError(t, json.Unmarshal([]byte(output), &actual))
	testutil.RequireNoError(t, json.Unmarshal([]byte(`[
		{"data":{"id":"a","text":"🎉 down in New York"},"predictions":[{"model_version":"m","score":0.75,"result":[
			{"id":"r0","from_name":"label","to_name":"text","type":"choices","score":0.75,"value":{"choices":["outage"]}},
			{"id":"r1","from_name":"spans","to_name":"text","type":"labels","score":1,"value":{"start":10,"end":18,"text":"New York","labels":["PLACE"]}}]}]},
		{"data":{"id":"b","text":"hello"},"predictions":[{"model_version":"m","score":0,"result":[]}]}]`), &expected))
	testutil.AssertEqual(t, "tasks", actual, expected)
}

func TestDelimitedWriter_EscapesFormulasButNotNumbers(t *testing.T) {
	for formatName, delimiter := range map[string]rune{"csv": ',', "tsv": '\t'} {
		reader := csv.NewReader(strings.NewReader(exportRecords(t, formatName, stages.OutputSchema{Fields: []string{"label", "delta"}},
			`{"id":"=1","text":"=HYPERLINK(\"x\") refund","label":"@a","delta":-1.50}`, `{"id":"-2","text":"'@a","delta":[1]}`)))
		reader.Comma = delimiter
		rows, err := reader.ReadAll()
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, formatName, rows, [][]string{
			{"id", "text", "label", "confidence", "status", "prob_billing", "prob_outage", "votes", "spans", "model", "fields.label", "delta"},
			{"'=1", `'=HYPERLINK("x") refund`, "billing", "0.75", "labeled", "0.75", "0.25", `{"refund":"billing"}`, "[]", "m", "'@a", "-1.50"},
			{"'-2", "''@a", "", "0.5", "no_votes", "0.5", "0.5", "{}", "[]", "m", "", "[1]"},
		})
	}
}

func TestParquetWriter_WritesOneRowPerSentenceInColumnOrder(t *testing.T) {
	output := exportRecords(t, "parquet", stages.OutputSchema{IsSentenceLevel: true}, `{"id":"a","text":"It is down. We are in New York."}`)
	reader := parquet.NewReader(strings.NewReader(output))
	testutil.AssertEqual(t, "columns", strings.Join(slices.Concat(reader.Schema().Columns()...), " "),
		"id start end text label confidence status prob_billing prob_outage votes spans model")
	testutil.AssertEqual(t, "row count", reader.NumRows(), 2)
	testutil.RequireNoError(t, reader.SeekToRow(1))
	actual := map[string]any{}
	testutil.RequireNoError(t, reader.Read(&actual))
	testutil.AssertEqual(t, "second row", actual, map[string]any{
		"id": "a", "start": int64(12), "end": int64(31), "text": "We are in New York.", "label": nil, "confidence": 0.5, "status": "no_votes",
		"prob_billing": 0.5, "prob_outage": 0.5, "votes": "{}", "model": "m",
		"spans": `[{"start":10,"end":18,"text":"New York","label":"PLACE","confidence":1}]`,
	})
}

func TestSink_OutputIsReadableAsInput(t *testing.T) {
	expected := [][2]string{{"007", "late, again\nso \"refund\""}, {"=1", `=HYPERLINK("x") refund`}, {"-2", "'@🎉 down in New York"}}
	var values []string
	for _, fields := range expected {
		values = append(values, fmt.Sprintf(`{"id":%q,"text":%q}`, fields[0], fields[1]))
	}
	for formatName, fileName := range map[string]string{"jsonl": "out.jsonl", "bio": "out.jsonl", "csv": "out.csv", "tsv": "out.tsv", "parquet": "out.parquet"} {
		path := testutil.WriteFile(t, t.TempDir(), fileName, exportRecords(t, formatName, stages.OutputSchema{}, values...))
		source, err := files.OpenSource([]string{path}, files.Options{FieldPaths: stages.FieldPaths{ID: "id", Text: []string{"text"}}})
		testutil.RequireNoError(t, err)
		var sink stages.MemorySink
		testutil.RequireNoError(t, errors.Join(pipeline.Pipeline[*stages.Record]{Source: source, Sink: &sink}.RunStages(t.Context()), source.Close()))
		var actual [][2]string
		for _, record := range sink.Records {
			var fields struct{ ID, Text string }
			testutil.RequireNoError(t, json.Unmarshal(record.Value, &fields))
			actual = append(actual, [2]string{fields.ID, fields.Text})
		}
		testutil.AssertEqual(t, formatName, actual, expected)
	}
}

func TestSink_WrapsOutputErrorInErrWrite(t *testing.T) {
	format, err := export.FindFormat("", "")
	testutil.RequireNoError(t, err)
	_, closedPipe := io.Pipe()
	testutil.RequireNoError(t, closedPipe.Close())
	sink, err := format.NewSink(closedPipe, stages.OutputSchema{})
	testutil.RequireNoError(t, err)
	if writtenCount, err := sink.Write(t.Context(), []*stages.Record{{Output: []byte("{}")}}); writtenCount != 0 || !errors.Is(err, fileio.ErrWrite) {
		t.Errorf("Write returned count %d and error %v; expected 0, ErrWrite", writtenCount, err)
	}
}

func TestFindFormat_PrefersNameToExtension(t *testing.T) {
	for _, testCase := range [][3]string{{"", "a.TSV.gz", "tsv"}, {"", "a.unknown", "jsonl"}, {"", "-", "jsonl"}, {"bio", "a.csv", "bio"},
		{"", "a.tab", "tsv"}, {"", "a.iob", "conll"}, {"csv", "a.xls", "csv"}} {
		format, err := export.FindFormat(testCase[0], testCase[1])
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, "format of "+testCase[1], format.Name, testCase[2])
	}
	_, err := export.FindFormat("parqet", "")
	testutil.AssertErrorContains(t, err, `did you mean "parquet"?`)
}

func TestFormat_RejectsSchemaWithoutRequiredLabels(t *testing.T) {
	for formatName, expected := range map[string]string{"votes": "requires classes", "bio": "requires entities", "conll": "requires entities"} {
		format, err := export.FindFormat(formatName, "")
		testutil.RequireNoError(t, err)
		_, err = format.NewSink(io.Discard, stages.OutputSchema{})
		testutil.AssertErrorContains(t, err, expected)
	}
}

func TestFindFormat_RejectsExtensionOfUnsupportedFormat(t *testing.T) {
	for _, path := range []string{"a.XLSX", "a.ods", "a.feather.gz", "a.csv.bz2", "a.zip"} {
		_, err := export.FindFormat("", path)
		testutil.AssertErrorContains(t, err, path, "not an output format")
	}
}

func TestDelimitedWriter_OffsetsIndexEscapedCell(t *testing.T) {
	type span struct{ Start, End int }
	output := exportRecords(t, "csv", stages.OutputSchema{}, `{"text":"@al is in New York"}`)
	rows, err := csv.NewReader(strings.NewReader(output)).ReadAll()
	testutil.RequireNoError(t, err)
	var written []span
	testutil.RequireNoError(t, json.Unmarshal([]byte(rows[1][slices.Index(rows[0], "spans")]), &written))
	testutil.AssertEqual(t, "span of the cell", rows[1][1][written[0].Start:written[0].End], "New York")

	source, err := files.OpenSource([]string{testutil.WriteFile(t, t.TempDir(), "out.csv", output)}, files.Options{FieldPaths: stages.FieldPaths{Text: []string{"text"}}})
	testutil.RequireNoError(t, err)
	defer source.Close()
	records, err := source.Read(t.Context())
	testutil.RequireNoError(t, err)
	var actual struct {
		Text  string
		Spans []span
	}
	testutil.RequireNoError(t, json.Unmarshal(records[0].Value, &actual))
	testutil.AssertEqual(t, "record that is read back", fmt.Sprint(actual), "{@al is in New York [{10 18}]}")
}

func TestLabelStudioWriter_WritesSentencesAsLabelsRegions(t *testing.T) {
	output := exportRecords(t, "label-studio", stages.OutputSchema{IsSentenceLevel: true}, `{"text":"Hello 🎉. It is down."}`)
	testutil.AssertContains(t, output, `"from_name":"label"`, `"type":"labels","value":{"end":20,"labels":["outage"],"start":9,"text":"It is down."}`)
}

func TestCoNLLWriter_RejectsEntitiesWithEqualTags(t *testing.T) {
	format, err := export.FindFormat("conll", "")
	testutil.RequireNoError(t, err)
	_, err = format.NewSink(io.Discard, stages.OutputSchema{Schema: infer.Schema{Entities: []string{"Due Date", "Due_Date"}}, IncludeText: true})
	testutil.AssertErrorContains(t, err, `"Due Date" and "Due_Date"`)
}

func TestSink_StopsBlockedWriteWhenContextEnds(t *testing.T) {
	format, err := export.FindFormat("", "")
	testutil.RequireNoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		output := &blockedWriter{t.Context().Done()}
		resultSink, err := format.NewSink(output, stages.OutputSchema{})
		testutil.RequireNoError(t, err)
		for _, sink := range []stages.Sink{resultSink, files.RejectSink{Output: output}} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			writtenCount, err := sink.Write(ctx, []*stages.Record{{Output: []byte("{}")}, {Fault: stages.NewTooLargeFault(1)}})
			cancel()
			if writtenCount != 0 || !errors.Is(err, fileio.ErrWrite) || !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%T.Write returned count %d and error %v; expected 0, ErrWrite and DeadlineExceeded", sink, writtenCount, err)
			}
		}
	})
}

// A blockedWriter blocks each write until done is closed.
type blockedWriter struct{ done <-chan struct{} }

func (w *blockedWriter) Write([]byte) (int, error) {
	<-w.done
	return 0, io.ErrClosedPipe
}

package export_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"strings"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/stages"
)

// fastTextWriter writes fastText's training format.
type fastTextWriter struct{ output io.Writer }

func (w fastTextWriter) WriteRecord(record *stages.Record) error {
	if record.Result.Status != stages.Labeled {
		return nil
	}
	_, err := fmt.Fprintf(w.output, "__label__%s %s\n", record.Result.Label, strings.Join(strings.Fields(record.Result.Text), " "))
	return err
}

func (fastTextWriter) Close() error { return nil }

// A new output format is a Writer and one such row in the table of format.go.
func ExampleFormat() {
	format := export.Format{Name: "fasttext", RequiresClasses: true, NewWriter: func(output io.Writer, _ stages.OutputSchema) (export.Writer, error) {
		return fastTextWriter{output}, nil
	}}

	sink, err := format.NewSink(os.Stdout, stages.OutputSchema{Schema: infer.Schema{Classes: []string{"billing", "outage"}}})
	if err != nil {
		log.Fatal(err)
	}
	result := stages.Result{Text: "charged\ntwice", Classification: stages.Classification{Status: stages.Labeled, Label: "billing"}}
	_, err = sink.Write(context.Background(), []*stages.Record{{State: &stages.State{Result: result}}})
	if err := errors.Join(err, sink.Close(context.Background())); err != nil {
		log.Fatal(err)
	}
	// Output: __label__billing charged twice
}

package export

import (
	"io"

	"github.com/weakstream/weakstream/stages"
)

// A jsonLinesWriter writes each record's serialized output on a line.
type jsonLinesWriter struct{ output io.Writer }

var lineFeed = []byte{'\n'}

func newJSONLinesWriter(output io.Writer, _ stages.OutputSchema) (Writer, error) {
	return jsonLinesWriter{output}, nil
}

func (w jsonLinesWriter) WriteRecord(record *stages.Record) error {
	if _, err := w.output.Write(record.Output); err != nil {
		return err
	}
	_, err := w.output.Write(lineFeed)
	return err
}

func (jsonLinesWriter) Close() error { return nil }

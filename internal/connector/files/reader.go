package files

import (
	"bufio"
	"fmt"
	"io"

	"github.com/weakstream/weakstream/stages"
)

// A fileReader is the state of reading one file, which every format uses.
type fileReader struct {
	*Source
	name string
	// contents are the raw bytes. text is the same contents, decompressed and as UTF-8.
	contents   io.Reader
	text       *bufio.Reader
	isRowBased bool

	lineCount    int64        // of the lines read from text
	pendingLines []sourceLine // returned by readLine before any further line of text
	// isAfterCarriageReturn is set if the last line ended with \r, so that a following \n belongs to that ending.
	isAfterCarriageReturn bool
}

func (r *fileReader) newOrigin(lineNumber int64) stages.Origin {
	return stages.Origin{Name: r.name, IsRowBased: r.isRowBased, Offset: lineNumber}
}

// emitRecord adds a JSON record, and takes ownership of it.
func (r *fileReader) emitRecord(lineNumber int64, record []byte) {
	r.addRecord(&stages.Record{Value: record, Origin: r.newOrigin(lineNumber)})
}

// emitFault adds a faulty record whose value is the text of line.
func (r *fileReader) emitFault(line sourceLine, fault *stages.Fault) {
	fault.Stage = "decode"
	r.addRecord(&stages.Record{Value: line.text, Origin: r.newOrigin(line.number), Fault: fault})
}

// rowsPerBatch is the interval at which a format that does not read text flushes its records.
const rowsPerBatch = 1024

// recoverCorruptFile, when deferred, converts a panic to an error. The libraries of the binary formats do not
// validate every count and index in a file.
func recoverCorruptFile(err *error) {
	if panicValue := recover(); panicValue != nil {
		*err = fmt.Errorf("the file is corrupt or has an unsupported column type (%v); export only the required columns", panicValue)
	}
}

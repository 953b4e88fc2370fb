package files

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/jsonpath"
)

// readJSON reads an array of records, or concatenated records that may each span several lines.
func readJSON(reader *fileReader) error {
	if isJSONLines(reader.text) {
		return readJSONLines(reader)
	}
	counter := &lineCountingReader{contents: reader.text, maxRecordBytes: reader.MaxRecordBytes + reader.text.Size()}
	decoder := jsontext.NewDecoder(counter, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	getLineNumber := func() int64 { return 1 + counter.lineFeedCount - countLineFeeds(decoder.UnreadBuffer()) }
	for {
		var err error
		if kind := decoder.PeekKind(); kind == ']' || kind == '[' && decoder.StackDepth() == 0 {
			_, err = decoder.ReadToken()
		} else {
			var value jsontext.Value
			if value, err = decoder.ReadValue(); err == nil {
				reader.emitRecord(getLineNumber()-countLineFeeds(value), slices.Clone(value))
			}
		}
		counter.recordBytes = 0
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			unreadBytes := decoder.UnreadBuffer()
			errorOffset := max(0, min(int64(len(unreadBytes)), syntaxErr.ByteOffset-decoder.InputOffset()))
			return fmt.Errorf("line %d is not valid JSON, and parsing cannot resume inside an array; fix that line, or convert the file to JSON Lines",
				getLineNumber()+countLineFeeds(unreadBytes[:errorOffset]))
		}
		if errors.Is(err, errRecordTooLarge) {
			return hint.Errorf(hint.MaxRecordBytes, "the record after line %d exceeds the limit of %d bytes; if it is an object that wraps the records, extract them",
				getLineNumber(), reader.MaxRecordBytes)
		}
		if err != nil {
			return err
		}
	}
}

// isJSONLines inspects the first line without consuming it. Files named .json often contain JSON Lines,
// in which reading can resume after an invalid record.
func isJSONLines(text *bufio.Reader) bool {
	var prefix []byte
	for blankCount := 0; len(prefix) == 0; blankCount = text.Buffered() {
		if _, err := text.Peek(blankCount + 1); err != nil {
			return true
		}
		prefix, _ = text.Peek(text.Buffered())
		prefix = bytes.TrimLeft(prefix, " \t\r\n")
	}
	firstLine, _, hasLineFeed := bytes.Cut(prefix, []byte("\n"))
	return prefix[0] != '[' && (!hasLineFeed || jsonpath.IsValidJSON(string(firstLine)) || prefix[0] != '{')
}

func countLineFeeds(text []byte) int64 { return int64(bytes.Count(text, []byte("\n"))) }

var errRecordTooLarge = errors.New("the record is too large")

// A lineCountingReader counts line feeds, and limits the bytes that the decoder buffers for one record.
type lineCountingReader struct {
	contents                    io.Reader
	lineFeedCount               int64
	recordBytes, maxRecordBytes int
}

func (r *lineCountingReader) Read(buffer []byte) (int, error) {
	const maxReadBytes = 4096
	if r.recordBytes > r.maxRecordBytes {
		return 0, errRecordTooLarge
	}
	byteCount, err := r.contents.Read(buffer[:min(len(buffer), maxReadBytes)])
	r.lineFeedCount += countLineFeeds(buffer[:byteCount])
	r.recordBytes += byteCount
	return byteCount, err
}

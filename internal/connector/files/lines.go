package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weakstream/weakstream/stages"
)

// A sourceLine is one line without its ending. A line longer than MaxRecordBytes has no text.
type sourceLine struct {
	text      []byte
	number    int64
	isTooLong bool
	// previousEnding ended the previous line. It is stored here since \r\n is detected only by the next read.
	previousEnding string
}

func (l sourceLine) isBlank() bool { return !l.isTooLong && len(bytes.TrimSpace(l.text)) == 0 }

// readLine returns the next line, which the caller may retain, or io.EOF.
func (r *fileReader) readLine() (sourceLine, error) {
	if len(r.pendingLines) > 0 {
		line := r.pendingLines[0]
		r.pendingLines = r.pendingLines[1:]
		return line, nil
	}
	line := sourceLine{number: r.lineCount + 1, previousEnding: "\n"}
	if r.isAfterCarriageReturn {
		line.previousEnding = "\r"
	}
	for {
		if _, err := r.text.Peek(1); err != nil {
			if !errors.Is(err, io.EOF) {
				return line, fmt.Errorf("after line %d: %w; the file is corrupt or truncated", r.lineCount, err)
			}
			if line.text == nil && !line.isTooLong {
				return line, io.EOF
			}
			break
		}
		buffered, _ := r.text.Peek(r.text.Buffered())
		if r.isAfterCarriageReturn && buffered[0] == '\n' {
			_, _ = r.text.Discard(1)
			r.isAfterCarriageReturn = false
			line.previousEnding = "\r\n"
			continue
		}
		end := findLineEnd(buffered)
		if line.isTooLong || len(line.text)+end > r.MaxRecordBytes {
			line.isTooLong = true
			line.text = nil
		} else {
			line.text = append(line.text, buffered[:end]...)
		}
		r.isAfterCarriageReturn = end < len(buffered) && buffered[end] == '\r'
		_, _ = r.text.Discard(min(end+1, len(buffered)))
		if end < len(buffered) {
			break
		}
	}
	r.lineCount++
	return line, nil
}

// findLineEnd returns the index of the first \n or \r, or len(text). Spreadsheets on macOS end lines with only \r.
func findLineEnd(text []byte) int {
	const windowBytes = 1024 // bounds the search for the line ending that the file does not use
	for start := 0; start < len(text); start += windowBytes {
		window := text[start:min(len(text), start+windowBytes)]
		lineFeedIndex := bytes.IndexByte(window, '\n')
		if lineFeedIndex >= 0 {
			window = window[:lineFeedIndex]
		}
		if carriageReturnIndex := bytes.IndexByte(window, '\r'); carriageReturnIndex >= 0 {
			return start + carriageReturnIndex
		}
		if lineFeedIndex >= 0 {
			return start + lineFeedIndex
		}
	}
	return len(text)
}

// unreadLines makes readLine return lines again, in order.
func (r *fileReader) unreadLines(lines []sourceLine) {
	r.pendingLines = slices.Concat(lines, r.pendingLines)
}

// processLines calls processLine for each non-blank line, and emits a fault for each line that is too long.
func (r *fileReader) processLines(processLine func(sourceLine) error) error {
	for {
		line, err := r.readLine()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case line.isTooLong:
			r.emitFault(line, stages.NewTooLargeFault(r.MaxRecordBytes))
		case !line.isBlank():
			if err := processLine(line); err != nil {
				return err
			}
		}
	}
}

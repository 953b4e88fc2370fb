// Package files reads records from files and pipes, and writes results to them.
//
// Every input format is converted to JSON records or plain texts, so the stages are independent of it. An
// invalid row becomes a record with a fault, and reading continues. Read with OpenSource, and write with
// NewOutputSet.
package files

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/base/progress"
	"github.com/weakstream/weakstream/stages"
)

// StandardStream is the path that denotes standard input or output.
const StandardStream = "-"

// Options are the settings of a Source.
type Options struct {
	// Format is one of ListFormats. If empty, each file's extension selects the format, with JSON Lines as the default.
	Format         string
	MaxRecordBytes int
	// FieldPaths identifies the text and id columns of a table, and names the fields of CoNLL records.
	FieldPaths stages.FieldPaths
	// Fields are all the field names that the task reads. Column names are matched to them case-insensitively.
	Fields []string
	// ClassNames are cell values that remain strings even if they parse as numbers, such as the class "1".
	ClassNames []string
	// EntityNames restore the spaces that a CoNLL tag has as underscores.
	EntityNames []string
	Stdin       io.Reader
	// Progress, if set, shows a bar with ProgressTitle, which Source.AckRecords advances.
	Progress      *progress.Display
	ProgressTitle string
}

const (
	readBufferBytes = 128 << 10
	// Batches are limited because one read of a compressed file can expand to any size.
	maxBatchRecords = 2048
	maxBatchBytes   = 1 << 20
)

// A Source reads files sequentially. It implements pipeline.Source.
type Source struct {
	Options
	batches        chan []*stages.Record
	err            error // set before batches closes
	closed         chan struct{}
	pendingRecords []*stages.Record
	pendingBytes   int
	tracker        progressTracker
}

// OpenSource checks that the files can be read, and starts reading the first. The caller must close the source.
func OpenSource(paths []string, options Options) (*Source, error) {
	if err := CheckFormat(options.Format); err != nil {
		return nil, err
	}
	options.MaxRecordBytes = cmp.Or(options.MaxRecordBytes, stages.DefaultMaxRecordBytes)
	totalBytes, err := measureFiles(paths)
	if err != nil {
		return nil, err
	}
	source := &Source{Options: options, batches: make(chan []*stages.Record), closed: make(chan struct{})}
	source.tracker.bar = options.Progress.StartByteBar(options.ProgressTitle, totalBytes)
	go source.readFiles(paths)
	return source, nil
}

// measureFiles checks that the regular files can be opened. It returns their total size, or
// progress.UnknownTotal if a path is a pipe or device.
func measureFiles(paths []string) (totalBytes int64, err error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if path == StandardStream || err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			totalBytes = progress.UnknownTotal
			continue
		}
		file, err := fileio.OpenFile(path)
		if err != nil {
			return 0, err
		}
		_ = file.Close()
		if totalBytes != progress.UnknownTotal {
			totalBytes += info.Size()
		}
	}
	return totalBytes, nil
}

// Read implements pipeline.Source.
func (s *Source) Read(ctx context.Context) ([]*stages.Record, error) {
	select {
	case batch, ok := <-s.batches:
		if !ok {
			return nil, cmp.Or(s.err, io.EOF)
		}
		return batch, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// AckRecords advances the progress bar. Records must be acknowledged in input order.
func (s *Source) AckRecords(records []*stages.Record) { s.tracker.ackRecords(len(records)) }

// Close stops reading. It does not wait for the reading goroutine, since a read from an idle pipe cannot be interrupted.
func (s *Source) Close() error {
	close(s.closed)
	s.tracker.bar.FinishBar()
	return nil
}

var errClosed = errors.New("the source is closed")

func (s *Source) readFiles(paths []string) {
	defer close(s.batches)
	for _, path := range paths {
		if s.err = s.readFile(path); s.err != nil {
			break
		}
	}
	if errors.Is(s.err, io.EOF) { // from a library, for a truncated file; the pipeline would interpret it as the end of the input
		s.err = errors.New(s.err.Error())
	}
	s.flushBatch()
}

func (s *Source) readFile(path string) error {
	name := "standard input"
	contents := s.Stdin
	if path != StandardStream {
		file, err := fileio.OpenFile(path)
		if err != nil {
			return err
		}
		defer file.Close()
		name, contents = path, file
	}
	text, err := fileio.NewTextReader(byteCountingReader{&s.tracker, bufio.NewReaderSize(&flushingReader{s, contents}, readBufferBytes)}, name)
	if err != nil {
		return err
	}
	reader := &fileReader{Source: s, name: name, contents: contents, text: bufio.NewReaderSize(text, readBufferBytes)}
	format := findFormat(s.Format, path)
	if !format.isBinary {
		err = checkIsText(reader.text, format.name)
	}
	if err == nil {
		err = format.readRecords(reader)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// A flushingReader sends the pending records before each read, which might block.
type flushingReader struct {
	source   *Source
	contents io.Reader
}

func (r *flushingReader) Read(buffer []byte) (int, error) {
	if !r.source.flushBatch() {
		return 0, errClosed
	}
	return r.contents.Read(buffer)
}

// flushBatch sends the pending records as one batch. It returns false if the source is closed.
func (s *Source) flushBatch() bool {
	if len(s.pendingRecords) == 0 {
		select {
		case <-s.closed:
			return false
		default:
			return true
		}
	}
	s.tracker.addBatch(len(s.pendingRecords))
	select {
	case s.batches <- s.pendingRecords:
		s.pendingRecords = make([]*stages.Record, 0, len(s.pendingRecords))
		s.pendingBytes = 0
		return true
	case <-s.closed:
		s.pendingRecords = nil
		return false
	}
}

func (s *Source) addRecord(record *stages.Record) {
	s.pendingRecords = append(s.pendingRecords, record)
	s.pendingBytes += len(record.Value)
	if len(s.pendingRecords) >= maxBatchRecords || s.pendingBytes >= maxBatchBytes {
		s.flushBatch()
	}
}

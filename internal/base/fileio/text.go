package fileio

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// OpenFile opens a file for reading. Its error is a complete message for the user.
func OpenFile(path string) (*os.File, error) {
	file, err := os.Open(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read %s: %w", path, pathErr.Err)
	}
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return nil, errors.Join(fmt.Errorf("%s is a directory, expected a file", path), file.Close())
	}
	return file, err
}

// NewTextReader converts a file's contents to UTF-8. It decompresses them according to the extension of name,
// and decodes UTF-16 if they start with its byte-order mark.
func NewTextReader(contents io.Reader, name string) (io.Reader, error) {
	contents, err := newDecompressor(contents, name)
	if err != nil {
		return nil, fmt.Errorf("%s is not compressed in the format of its extension (%w); rename it or download it again", name, err)
	}
	return transform.NewReader(contents, unicode.BOMOverride(transform.Nop)), nil
}

// ReadText returns the text of a file, with line endings normalized to \n. maxBytes limits the decompressed size.
func ReadText(path string, maxBytes int) (string, error) {
	file, err := OpenFile(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	reader, err := NewTextReader(file, path)
	if err != nil {
		return "", err
	}
	var contents strings.Builder
	if _, err := io.Copy(&contents, io.LimitReader(reader, int64(maxBytes)+1)); err != nil {
		return "", fmt.Errorf("cannot read %s: %w", path, err)
	}
	if contents.Len() > maxBytes {
		return "", fmt.Errorf("%s exceeds the limit of %d MiB", path, maxBytes>>20)
	}
	text := strings.ReplaceAll(strings.ReplaceAll(contents.String(), "\r\n", "\n"), "\r", "\n")
	lineNumber := 0
	for line := range strings.Lines(text) {
		lineNumber++
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("line %d of %s is not UTF-8 text; save the file as UTF-8", lineNumber, path)
		}
	}
	return text, nil
}

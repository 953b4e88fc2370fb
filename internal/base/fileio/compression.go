package fileio

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// IsCompressed reports whether name ends with a compression suffix.
func IsCompressed(name string) bool { return GetExtension(name) != strings.ToLower(filepath.Ext(name)) }

// NewCompressor returns a writer for the compression suffix of name. Closing it does not close output.
func NewCompressor(output io.Writer, name string) (io.WriteCloser, error) {
	if strings.EqualFold(filepath.Ext(name), ".gz") {
		return gzip.NewWriter(output), nil
	}
	return zstd.NewWriter(output, zstd.WithEncoderConcurrency(1))
}

// newDecompressor returns contents itself if name has no compression suffix.
func newDecompressor(contents io.Reader, name string) (io.Reader, error) {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".gz":
		return gzip.NewReader(contents)
	case ".zst":
		// A concurrency of 1 starts no goroutine, so the reader requires no Close.
		return zstd.NewReader(contents, zstd.WithDecoderConcurrency(1))
	}
	return contents, nil
}

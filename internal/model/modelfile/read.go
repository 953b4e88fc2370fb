package modelfile

import (
	"archive/zip"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/compress/flate"
	"golang.org/x/sync/errgroup"

	"github.com/weakstream/weakstream/internal/base/fileio"
)

// ReadFile loads and verifies the model at path.
func ReadFile(path string) (*File, error) {
	file, err := fileio.OpenFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; `weakstream fit` creates a model file", err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return DecodeFile(path, file, info.Size())
}

// DecodeFile loads and verifies the contents of the model file at path.
func DecodeFile(path string, contents io.ReaderAt, size int64) (*File, error) {
	file := &File{Path: path, blobs: map[string]string{}}
	archive, err := zip.NewReader(contents, size)
	if err != nil {
		return nil, file.NewCorruptionError(err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader) // faster than compress/flate
	// archive/zip rejects an entry that exceeds its declared size, so the declared sizes are upper bounds.
	totalBytes := uint64(0)
	for _, entry := range archive.File {
		totalBytes += min(entry.UncompressedSize64, MaxUncompressedBytes+1)
		if totalBytes > MaxUncompressedBytes {
			return nil, fmt.Errorf("%s exceeds the uncompressed size limit of %d MiB; fit it with smaller gazetteers", path, MaxUncompressedBytes>>20)
		}
	}
	manifest, err := readEntry(archive, manifestName)
	if err != nil {
		return nil, file.NewCorruptionError(err)
	}
	// The format field is decoded even if other fields of a newer manifest are not.
	err = json.Unmarshal([]byte(manifest), &file.Manifest)
	if file.Manifest.Format > FormatVersion {
		return nil, fmt.Errorf("%s has model format %d, and this weakstream reads up to format %d; upgrade weakstream", path, file.Manifest.Format, FormatVersion)
	}
	if id, _ := file.Manifest.computeID(); err != nil || id != file.Manifest.ID {
		return nil, file.NewCorruptionError(cmp.Or(err, errors.New("the manifest does not match its id")))
	}
	if err := file.readBlobs(archive); err != nil {
		return nil, file.NewCorruptionError(err)
	}
	return file, nil
}

// readBlobs decompresses and verifies the manifest's blobs in parallel. It returns the first error in name order.
func (f *File) readBlobs(archive *zip.Reader) error {
	names := slices.Sorted(maps.Keys(f.Manifest.Checksums))
	blobs := make([]string, len(names))
	errs := make([]error, len(names))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		readers.Go(func() error {
			blobs[i], errs[i] = readEntry(archive, name)
			if errs[i] == nil && computeChecksum(blobs[i]) != f.Manifest.Checksums[name] {
				errs[i] = fmt.Errorf("%s does not match its checksum", name)
			}
			return errs[i]
		})
	}
	if err := readers.Wait(); err != nil {
		return cmp.Or(errs...)
	}
	for i, name := range names {
		f.blobs[name] = blobs[i]
	}
	return nil
}

func readEntry(archive *zip.Reader, name string) (string, error) {
	entry, err := archive.Open(name)
	if err != nil {
		return "", err
	}
	defer entry.Close()
	var blob strings.Builder
	if info, err := entry.Stat(); err == nil {
		blob.Grow(int(min(info.Size(), 16<<20))) // a corrupt entry may declare an excessive size
	}
	if _, err := io.Copy(&blob, entry); err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return blob.String(), nil
}

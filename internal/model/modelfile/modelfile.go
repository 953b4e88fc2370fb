// Package modelfile stores a frozen model as a zip archive of a manifest and named blobs, which it treats as opaque.
//
// The model id hashes the manifest, and the manifest has the checksum of each blob, so ReadFile detects any corruption.
//
//	file, err := modelfile.NewFile(manifest, blobs)
//	err = file.Save("support.model")
//	file, err = modelfile.ReadFile("support.model")
package modelfile

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/base/fileio"
)

// FormatVersion is the version of the layout that this program writes, and the newest that it reads.
// Formats 2 and 3 add optional fields, which have their zero values in earlier formats.
const FormatVersion = 3

// MaxUncompressedBytes limits the total uncompressed size of a model file.
const MaxUncompressedBytes = 1 << 30

const manifestName = "manifest.json"

// A Manifest describes a model. ID depends on its encoding/json v1 form, so a new field must be omitted when zero.
type Manifest struct {
	Format int `json:"format"`
	// ID hashes the remainder of the manifest, and through Checksums the blobs. It excludes the
	// encoder's location, which may be a local path.
	ID string `json:"id"`
	// Classes and Spans are the family names of the label models.
	Classes string   `json:"classes,omitempty"`
	Spans   string   `json:"spans,omitempty"`
	Encoder *Encoder `json:"encoder,omitempty"`
	// SpanLayerCount is the number of layers of Encoder that the span model runs, or nil if it runs no encoder.
	SpanLayerCount *int   `json:"span_layers,omitempty"`
	Tokenizer      string `json:"tokenizer"`
	Tagger         string `json:"tagger,omitempty"`
	Seed           uint64 `json:"seed"`
	// RowCount is the size of the training sample, drawn from ReadRowCount records.
	RowCount     int               `json:"rows"`
	ReadRowCount int               `json:"rows_read"`
	GoldRowCount int               `json:"gold_rows,omitempty"`
	Checksums    map[string]string `json:"checksums"`
}

// An Encoder identifies the encoder that a model was fitted with.
type Encoder struct {
	Name string `json:"name"` // a hub name or a directory
	// Revision is the commit of a hub repository, and GraphFile the graph's relative path. Earlier versions stored neither.
	Revision  string `json:"revision,omitempty"`
	GraphFile string `json:"graph_file,omitempty"`
	embed.Identity
}

func (m Manifest) computeID() (string, error) {
	m.ID = ""
	if m.Encoder != nil {
		m.Encoder = &Encoder{Identity: m.Encoder.Identity}
	}
	data, err := json.Marshal(m)
	return fmt.Sprintf("%.6x", sha256.Sum256(data)), err
}

func computeChecksum(blob string) string {
	hash := sha256.New()
	_, _ = io.Copy(hash, struct{ io.Reader }{strings.NewReader(blob)}) // hides WriteTo, which would copy the entire blob
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// A File is a model in memory.
type File struct {
	// Path identifies the file in error messages.
	Path     string
	Manifest Manifest
	blobs    map[string]string
}

// NewFile returns the model with these blobs, and completes its manifest.
func NewFile(manifest Manifest, blobs map[string]string) (*File, error) {
	manifest.Format = FormatVersion
	manifest.Checksums = map[string]string{}
	for name, blob := range blobs {
		manifest.Checksums[name] = computeChecksum(blob)
	}
	var err error
	manifest.ID, err = manifest.computeID()
	return &File{Path: "the model", Manifest: manifest, blobs: blobs}, err
}

// GetBlob returns the blob with this name.
func (f *File) GetBlob(name string) (string, error) {
	blob, ok := f.blobs[name]
	if !ok {
		return "", fmt.Errorf("the entry %s is missing", name)
	}
	return blob, nil
}

// WriteTo writes the zip archive. The output is deterministic.
func (f *File) WriteTo(w io.Writer) (int64, error) {
	manifest, err := json.MarshalIndent(f.Manifest, "", "  ")
	if err != nil {
		return 0, err
	}
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, name := range append([]string{manifestName}, slices.Sorted(maps.Keys(f.blobs))...) {
		entry, err := archive.Create(name)
		if err != nil {
			return 0, err
		}
		content := f.blobs[name]
		if name == manifestName {
			content = string(manifest) + "\n"
		}
		if _, err := io.WriteString(entry, content); err != nil {
			return 0, err
		}
	}
	if err := archive.Close(); err != nil {
		return 0, err
	}
	return buffer.WriteTo(w)
}

// SaveFile writes the model to path atomically.
func (f *File) SaveFile(path string) error {
	file, err := fileio.CreateAtomicFile(path)
	if err != nil {
		return err
	}
	defer file.DiscardFile()
	if _, err := f.WriteTo(file); err != nil {
		return err
	}
	return file.CommitFile()
}

// NewCorruptionError returns the error for a model file with invalid contents.
func (f *File) NewCorruptionError(cause error) error {
	return fmt.Errorf("%s is corrupt or is not a model file (%w); copy it again, or recreate it with `weakstream fit`", f.Path, cause)
}

// Package export has the table of output formats, and writes results in them. docs/output.md describes each.
//
// A format is one file with a Writer, and one row in the table. Select one with FindFormat, and pass
// the result of its NewSink to a pipeline.
package export

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/stages"
)

// JSONLines is the name of the default format.
const JSONLines = "jsonl"

// A Format is one output file format.
type Format struct {
	Name string
	// Extensions select the format for the paths that end with one of them.
	Extensions []string
	// IsSerialized is set if the format writes Record.Output, so that the chain must end with the encode
	// stage. The other formats read Record.State, so the chain must end with the score stage.
	IsSerialized                                    bool
	RequiresClasses, RequiresEntities, RequiresText bool
	// NewWriter starts a file. It may write a header to output.
	NewWriter func(output io.Writer, schema stages.OutputSchema) (Writer, error)
}

// A Writer writes the records of one file. It is used by one goroutine.
type Writer interface {
	// WriteRecord is called in input order for each labeled record, which it must not retain.
	WriteRecord(*stages.Record) error
	// Close writes buffered data and the trailer. It does not close the output.
	Close() error
}

var formats = []Format{
	{Name: "bio", RequiresEntities: true, RequiresText: true, NewWriter: newBIOWriter},
	{Name: "conll", Extensions: []string{".conll", ".iob"}, RequiresEntities: true, RequiresText: true, NewWriter: newCoNLLWriter},
	{Name: "csv", Extensions: []string{".csv"}, NewWriter: newCSVWriter},
	{Name: JSONLines, Extensions: []string{".jsonl"}, IsSerialized: true, NewWriter: newJSONLinesWriter},
	{Name: "label-studio", RequiresText: true, NewWriter: newLabelStudioWriter},
	{Name: "parquet", Extensions: []string{".parquet", ".parq", ".pq"}, NewWriter: newParquetWriter},
	{Name: "tsv", Extensions: []string{".tsv", ".tab"}, NewWriter: newTSVWriter},
	{Name: "votes", RequiresClasses: true, NewWriter: newVoteMatrixWriter},
}

// unsupportedExtensions denote formats, archives and compressions that no Writer produces. Other programs
// could not open JSON Lines under such a name.
var unsupportedExtensions = strings.Fields(`.xlsx .xlsm .xlsb .xls .ods .numbers .doc .docx .pdf .htm .html .xml .yaml .yml .toml
	.arrow .feather .ipc .avro .orc .h5 .hdf5 .npy .npz .pkl .pickle .rds .sav .dta .db .duckdb .sqlite .sqlite3 .spacy .conllu .bio
	.zip .tar .tgz .7z .rar .bz2 .xz .lz4 .br .gzip .zstd .snappy`)

// ListFormats returns the names of the formats.
func ListFormats() (names []string) {
	for _, format := range formats {
		names = append(names, format.Name)
	}
	return names
}

// FindFormat returns the format with this name. For an empty name it returns the format of path's
// extension, or JSONLines unless the extension denotes an unsupported format.
func FindFormat(name, path string) (Format, error) {
	extension := fileio.GetExtension(path)
	if name == "" && slices.Contains(unsupportedExtensions, extension) {
		return Format{}, fmt.Errorf("cannot write %s: %s is not an output format; use .jsonl, .csv (which spreadsheets open), .tsv, .parquet or .conll, optionally with .gz or .zst",
			path, extension)
	}
	for _, format := range formats {
		if name == "" && slices.Contains(format.Extensions, extension) {
			return format, nil
		}
	}
	index := slices.Index(ListFormats(), cmp.Or(name, JSONLines))
	if index < 0 {
		return Format{}, fmt.Errorf("unknown output format %q; %s", name, spelling.SuggestName(name, ListFormats()))
	}
	return formats[index], nil
}

// CheckSchema returns an error if the format cannot represent results of this schema.
func (f Format) CheckSchema(schema stages.OutputSchema) error {
	switch {
	case f.RequiresClasses && len(schema.Classes) == 0:
		return fmt.Errorf("output format %q requires classes, and the model has none; choose another format", f.Name)
	case f.RequiresEntities && len(schema.Entities) == 0:
		return fmt.Errorf("output format %q requires entities, and the model has none; choose another format", f.Name)
	case !f.IsSerialized && schema.MergeKey != "":
		return fmt.Errorf("output format %q cannot contain the input record, which the model's output.merge_into requires; write JSON Lines, or remove that key and fit again", f.Name)
	case f.RequiresText && !schema.IncludeText:
		return fmt.Errorf("output format %q contains the text, and the model's task sets output.text to false; choose another format, or remove that key and fit again", f.Name)
	}
	return nil
}

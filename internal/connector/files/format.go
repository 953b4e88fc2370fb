package files

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/base/spelling"
)

// A format is one input file format. A new format is one file with its function, and one row in formats.
type format struct {
	name       string
	extensions []string
	isBinary   bool
	// readRecords reads the file to its end, and calls emitRecord or emitFault for each record. An error
	// ends the input.
	readRecords func(*fileReader) error
}

const defaultFormatName = "jsonl"

var formats = []format{
	{name: "conll", extensions: []string{".conll", ".conllu", ".conllx", ".iob", ".iob2", ".bio"}, readRecords: readCoNLL},
	{name: "csv", extensions: []string{".csv"}, readRecords: readCSV},
	{name: "json", extensions: []string{".json"}, readRecords: readJSON},
	{name: defaultFormatName, extensions: []string{".jsonl", ".ndjson"}, readRecords: readJSONLines},
	{name: "parquet", extensions: []string{".parquet", ".parq", ".pq"}, isBinary: true, readRecords: readParquet},
	{name: "text", extensions: []string{".txt", ".text"}, readRecords: readTextLines},
	{name: "tsv", extensions: []string{".tsv", ".tab"}, readRecords: readTSV},
	{name: "xlsx", extensions: []string{".xlsx", ".xlsm"}, isBinary: true, readRecords: readWorkbook},
}

// ListFormats returns the names of the formats.
func ListFormats() (names []string) {
	for _, format := range formats {
		names = append(names, format.name)
	}
	return names
}

// CheckFormat returns an error unless name is empty or one of ListFormats.
func CheckFormat(name string) error {
	if name != "" && !slices.Contains(ListFormats(), name) {
		return fmt.Errorf("unknown file format %q; %s", name, spelling.SuggestName(name, ListFormats()))
	}
	return nil
}

// findFormat returns the format with this valid name. For an empty name it returns the format of path's
// extension, or the default.
func findFormat(name, path string) format {
	for _, format := range formats {
		if name == "" && slices.Contains(format.extensions, fileio.GetExtension(path)) {
			return format
		}
	}
	return formats[slices.Index(ListFormats(), cmp.Or(name, defaultFormatName))]
}

package files

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gabriel-vasile/mimetype"

	"github.com/weakstream/weakstream/internal/base/hint"
)

// checkIsText returns an error that names the type of a binary file. It inspects only the bytes of the first
// read, so it does not delay the records of a pipe.
func checkIsText(contents *bufio.Reader, formatName string) error {
	const maxPrefixBytes = 4096
	if _, err := contents.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w; the file is corrupt or truncated", err)
	}
	prefix, _ := contents.Peek(min(contents.Buffered(), maxPrefixBytes))
	controlCount := 0
	for _, character := range prefix {
		if character < '\t' {
			controlCount++
		}
	}
	// Some signatures are ordinary words, so valid text is not classified.
	if controlCount == 0 && utf8.Valid(trimPartialRune(prefix)) && !bytes.HasPrefix(prefix, []byte("%PDF-")) {
		return nil
	}
	fileType := mimetype.Detect(prefix)
	for ancestor := fileType; ancestor != nil; ancestor = ancestor.Parent() {
		if ancestor.Is("text/plain") {
			return nil
		}
	}
	switch {
	case fileType.Parent() != nil:
		return newFileTypeError(fileType, formatName)
	case controlCount > len(prefix)/8:
		return errors.New("the file is binary, or UTF-16 without a byte-order mark, or UTF-32; save it as UTF-8")
	}
	return nil
}

// trimPartialRune removes the last character, which the end of a prefix may have split.
func trimPartialRune(prefix []byte) []byte {
	end := max(0, len(prefix)-1)
	for end > 0 && !utf8.RuneStart(prefix[end]) {
		end--
	}
	return prefix[:end]
}

func newFileTypeError(fileType *mimetype.MIME, formatName string) error {
	typeName := cmp.Or(strings.TrimPrefix(fileType.Extension(), "."), "binary")
	description := fmt.Sprintf("the file's type is %s (%s), expected %s", typeName, fileType, formatName)
	switch {
	case slices.Contains([]string{"xlsx", "parquet"}, typeName):
		return hint.Errorf(hint.InputFormat, "%s", description)
	case typeName == "gz" || typeName == "zst":
		return fmt.Errorf("%s; decompress it, or add .%s to its name", description, typeName)
	case typeName == "xls" || typeName == "ods" || fileType.Is("application/x-ole-storage"):
		return fmt.Errorf("%s; save the spreadsheet as CSV, or as .xlsx without a password", description)
	}
	return fmt.Errorf("%s; extract it if it is an archive, or convert it to JSON Lines, CSV, Parquet or an Excel workbook (.xlsx)", description)
}

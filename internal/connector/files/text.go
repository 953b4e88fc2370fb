package files

import (
	"slices"

	"github.com/weakstream/weakstream/stages"
)

// readTextLines reads each non-blank line as a plain text.
func readTextLines(reader *fileReader) error {
	return reader.processLines(func(line sourceLine) error {
		reader.addRecord(&stages.Record{Value: slices.Clone(line.text), IsPlainText: true, Origin: reader.newOrigin(line.number)})
		return nil
	})
}

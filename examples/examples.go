// Package examples embeds the support-ticket example in the binary, for the demo and init commands.
//
// The JSON Lines files are the output of `go generate` and must not be edited. Use [os.CopyFS] to write the example to a directory.
package examples

import (
	"embed"
	"io/fs"
)

//go:generate go run ./support/generate support
//go:generate go run ./pii/generate pii/messages.jsonl

//go:embed support/*.yaml support/*.txt support/*.jsonl
var embeddedFiles embed.FS

// GetSupportFiles returns the task file, the gazetteer and the records of the support-ticket example.
func GetSupportFiles() fs.FS {
	supportFiles, _ := fs.Sub(embeddedFiles, "support") // fs.Sub fails only for an invalid path
	return supportFiles
}

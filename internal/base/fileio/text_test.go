package fileio_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestReadText_NormalizesEncodingAndLineEndings(t *testing.T) {
	const text = "Zürich\nb\n"
	for name, contents := range map[string]string{
		"plain.txt":    text,
		"bom.txt":      "\ufeffZürich\r\nb\r",
		"utf16.txt":    testutil.EncodeUTF16("Zürich\r\nb\r\n"),
		"utf16.txt.GZ": testutil.CompressGzip(t, testutil.EncodeUTF16(text)),
	} {
		actual, err := fileio.ReadText(testutil.WriteFile(t, t.TempDir(), name, contents), 100)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, name, actual, text)
	}
}

func TestReadText_RejectsInvalidFiles(t *testing.T) {
	const maxBytes = 1 << 20
	directory := t.TempDir()
	for path, expected := range map[string]string{
		directory:                           "is a directory",
		filepath.Join(directory, "missing"): "cannot read",
		testutil.WriteFile(t, directory, "latin1.txt", "a\ncaf\xe9"):                                            "line 2 of",
		testutil.WriteFile(t, directory, "binary.txt", "a\x00"):                                                 "not UTF-8",
		testutil.WriteFile(t, directory, "plain.gz", "uncompressed text"):                                       "not compressed",
		testutil.WriteFile(t, directory, "large.gz", testutil.CompressGzip(t, strings.Repeat("a", maxBytes+1))): "limit of 1 MiB",
	} {
		_, err := fileio.ReadText(path, maxBytes)
		testutil.AssertErrorContains(t, err, path, expected)
	}
}

func TestGetExtension_IgnoresCaseAndCompressionSuffix(t *testing.T) {
	for path, expected := range map[string]string{"a.CSV": ".csv", "a.tsv.gz": ".tsv", "a.jsonl.ZST": ".jsonl", "a.gz": "", "a.b/c": ""} {
		testutil.AssertEqual(t, path, fileio.GetExtension(path), expected)
	}
}

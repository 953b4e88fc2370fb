package files_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/testutil"
)

func writeOutput(t *testing.T, outputs *files.OutputSet, path, text string) {
	t.Helper()
	writer, err := outputs.CreateWriter(path)
	testutil.RequireNoError(t, err)
	_, err = io.WriteString(writer, text)
	testutil.RequireNoError(t, err)
}

func TestOutputSet_PublishesCompressedFilesOnCommit(t *testing.T) {
	t.Chdir(t.TempDir())
	paths := []string{"out.jsonl", "out.jsonl.gz", "out.jsonl.zst"}
	outputs := files.NewOutputSet(nil)
	defer outputs.DiscardFiles()
	for _, path := range paths {
		writeOutput(t, outputs, path, canonicalJSONLines)
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s exists before CommitFiles", path)
		}
	}
	testutil.RequireNoError(t, outputs.CommitFiles())
	for _, path := range paths {
		records, err := readPaths(t, newOptions(), path)
		testutil.RequireNoError(t, err)
		assertCanonicalRecords(t, path, records)
	}
}

func TestOutputSet_RejectsInputAndDuplicatePaths(t *testing.T) {
	outputs := files.NewOutputSet(nil, "input")
	testutil.RequireNoError(t, outputs.ReservePath("output"))
	for _, path := range []string{"./input", "./output"} {
		_, isConflict := errors.AsType[files.PathConflictError](outputs.ReservePath(path))
		testutil.AssertEqual(t, "conflict of "+path, isConflict, true)
	}
}

func TestOutputSet_ResumesFromFlushedSizes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "out.jsonl")
	firstRun := files.NewOutputSet(nil)
	firstRun.ResumeSizes = map[string]int64{}
	writeOutput(t, firstRun, path, "a")
	testutil.RequireNoError(t, firstRun.FlushFiles())
	firstRun.DiscardFiles()

	secondRun := files.NewOutputSet(nil)
	secondRun.ResumeSizes = firstRun.ResumeSizes
	writeOutput(t, secondRun, path, "b")
	testutil.RequireNoError(t, secondRun.CommitFiles())
	testutil.AssertEqual(t, "contents", testutil.ReadFile(t, path), "ab")
}

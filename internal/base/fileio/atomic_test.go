package fileio_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/testutil"
)

func writeText(t *testing.T, file io.Writer, text string) {
	t.Helper()
	_, err := io.WriteString(file, text)
	testutil.RequireNoError(t, err)
}

func TestAtomicFile_CommitReplacesLinkTargetAndPreservesPermissions(t *testing.T) {
	path := testutil.WriteFile(t, t.TempDir(), "target", "old")
	testutil.RequireNoError(t, errors.Join(os.Chmod(path, 0o600), os.Symlink(path, path+".link")))
	file, err := fileio.CreateAtomicFile(path + ".link")
	testutil.RequireNoError(t, err)
	writeText(t, file, "new")
	testutil.AssertEqual(t, "contents before Commit", testutil.ReadFile(t, path), "old")
	testutil.RequireNoError(t, file.CommitFile())
	file.DiscardFile()
	testutil.AssertEqual(t, "contents after Commit", testutil.ReadFile(t, path), "new")
	info, err := os.Stat(path)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "permissions", info.Mode().Perm(), 0o600)
}

func TestAtomicFile_DiscardRemovesTemporaryFile(t *testing.T) {
	directory := t.TempDir()
	file, err := fileio.CreateAtomicFile(filepath.Join(directory, "output"))
	testutil.RequireNoError(t, err)
	file.DiscardFile()
	entries, err := os.ReadDir(directory)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "file count", len(entries), 0)
}

func TestCreateAtomic_RejectsMissingDirectory(t *testing.T) {
	_, err := fileio.CreateAtomicFile(filepath.Join(t.TempDir(), "missing", "output"))
	testutil.AssertErrorContains(t, err, "directory does not exist")
}

func TestResumeAtomic_TruncatesToFlushedSize(t *testing.T) {
	path := filepath.Join(t.TempDir(), "output")
	file, err := fileio.ResumeAtomicFile(path, 0)
	testutil.RequireNoError(t, err)
	writeText(t, file, "abc")
	size, err := file.FlushFile()
	testutil.RequireNoError(t, err)
	writeText(t, file, "123")
	file.DiscardFile()

	_, err = fileio.ResumeAtomicFile(path, 7)
	testutil.AssertErrorContains(t, err, "has 6 bytes, expected at least 7")
	file, err = fileio.ResumeAtomicFile(path, size)
	testutil.RequireNoError(t, err)
	writeText(t, file, "d")
	testutil.RequireNoError(t, file.CommitFile())
	testutil.AssertEqual(t, "contents", testutil.ReadFile(t, path), "abcd")
}

func TestCheckDistinctPath_DetectsAliases(t *testing.T) {
	t.Chdir(t.TempDir())
	testutil.RequireNoError(t, os.Symlink(testutil.WriteFile(t, ".", "input", ""), "link"))
	for path, isConflict := range map[string]bool{"./input": true, "link": true, "./missing": true, "other": false, os.DevNull: false} {
		err := fileio.CheckDistinctPath(path, []string{"input", "missing", os.DevNull})
		testutil.AssertEqual(t, "conflict of "+path, err != nil, isConflict)
	}
}

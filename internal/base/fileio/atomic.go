package fileio

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrWrite marks a failed write, after which the file may end with a partial record.
var ErrWrite = errors.New("cannot write")

// An AtomicFile is written under a temporary name until CommitFile.
type AtomicFile struct {
	*os.File
	isResumable bool   // DiscardFile retains the file
	path        string // the final path; empty for a device or pipe, which is written directly
}

// CreateAtomicFile creates a temporary file that CommitFile renames to path. An existing file at path is unchanged
// until then, and its permissions are preserved.
func CreateAtomicFile(path string) (*AtomicFile, error) {
	mode := fs.FileMode(0o666)
	if info, err := os.Stat(path); err == nil {
		if !info.Mode().IsRegular() {
			file, err := os.OpenFile(path, os.O_WRONLY, 0)
			return &AtomicFile{File: file}, wrapWriteError(path, err)
		}
		mode = info.Mode().Perm()
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return nil, err
		}
	}
	temporaryPath := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text()[:8])
	file, err := os.OpenFile(temporaryPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return &AtomicFile{File: file, path: path}, wrapWriteError(path, err)
}

// GetPartialPath returns the name that a resumable file has until CommitFile.
func GetPartialPath(path string) string { return path + ".partial" }

// ResumeAtomicFile is CreateAtomicFile for a file that DiscardFile retains. It truncates the partial file of an earlier
// run to size bytes, and appends from there.
func ResumeAtomicFile(path string, size int64) (*AtomicFile, error) {
	file, err := os.OpenFile(GetPartialPath(path), os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return nil, wrapWriteError(path, err)
	}
	if actualSize, _ := file.Seek(0, io.SeekEnd); actualSize < size {
		err := fmt.Errorf("%s has %d bytes, expected at least %d; remove the checkpoint to restart", file.Name(), actualSize, size)
		return nil, errors.Join(err, file.Close())
	}
	_, err = file.Seek(size, io.SeekStart)
	return &AtomicFile{File: file, path: path, isResumable: true}, errors.Join(err, file.Truncate(size))
}

// FlushFile syncs the file to disk, and returns its size.
func (f *AtomicFile) FlushFile() (int64, error) {
	size, err := f.Seek(0, io.SeekCurrent)
	return size, errors.Join(err, f.Sync())
}

func wrapWriteError(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: its directory does not exist; create %s", path, filepath.Dir(path))
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot write %s: %w", path, pathErr.Err)
	}
	return err
}

// CommitFile syncs and closes the file, and renames it to its final path.
func (f *AtomicFile) CommitFile() error {
	if f.path == "" {
		return f.Close()
	}
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return wrapWriteError(f.path, err)
	}
	return os.Rename(f.Name(), f.path)
}

// DiscardFile closes an uncommitted file, and removes it unless it is resumable. Defer it after CreateAtomicFile.
func (f *AtomicFile) DiscardFile() {
	_ = f.Close()
	if f.path != "" && !f.isResumable {
		_ = os.Remove(f.Name())
	}
}

package files

import (
	"io"
	"slices"

	"github.com/weakstream/weakstream/internal/base/fileio"
)

// A PathConflictError reports an output path that is also an input or another output.
type PathConflictError struct{ error }

// An OutputSet is the files that one job writes. None is visible at its path before CommitFiles.
type OutputSet struct {
	// ResumeSizes, if not nil, makes the files resumable. It has the sizes from an earlier FlushFiles, by partial path.
	ResumeSizes map[string]int64

	stdout        io.Writer
	reservedPaths []string
	files         []*fileio.AtomicFile
	compressors   []io.Closer
}

// NewOutputSet returns an empty set whose files may not replace any of inputPaths.
func NewOutputSet(stdout io.Writer, inputPaths ...string) *OutputSet {
	return &OutputSet{stdout: stdout, reservedPaths: slices.Clip(inputPaths)}
}

// ReservePath returns a PathConflictError if path is an input or was reserved before.
func (s *OutputSet) ReservePath(path string) error {
	if err := fileio.CheckDistinctPath(path, s.reservedPaths); err != nil {
		return PathConflictError{err}
	}
	s.reservedPaths = append(s.reservedPaths, path)
	return nil
}

// CreateFile adds a file whose contents are not compressed, regardless of its extension.
func (s *OutputSet) CreateFile(path string) (file *fileio.AtomicFile, err error) {
	if err := s.ReservePath(path); err != nil {
		return nil, err
	}
	if s.ResumeSizes == nil {
		file, err = fileio.CreateAtomicFile(path)
	} else {
		file, err = fileio.ResumeAtomicFile(path, s.ResumeSizes[fileio.GetPartialPath(path)])
	}
	if err == nil {
		s.files = append(s.files, file)
	}
	return file, err
}

// CreateWriter adds a file that is compressed according to its extension. It returns nil for an empty
// path, and standard output for StandardStream.
func (s *OutputSet) CreateWriter(path string) (io.Writer, error) {
	switch path {
	case "":
		return nil, nil
	case StandardStream:
		return s.stdout, nil
	}
	file, err := s.CreateFile(path)
	if err != nil {
		return nil, err
	}
	if !fileio.IsCompressed(path) {
		return file, nil
	}
	compressor, err := fileio.NewCompressor(file, path)
	if err == nil {
		s.compressors = append(s.compressors, compressor)
	}
	return compressor, err
}

// FlushFiles syncs the files of a resumable set to disk, and updates ResumeSizes.
func (s *OutputSet) FlushFiles() (err error) {
	for _, file := range s.files {
		if s.ResumeSizes[file.Name()], err = file.FlushFile(); err != nil {
			return err
		}
	}
	return nil
}

// CommitFiles renames every file to its path.
func (s *OutputSet) CommitFiles() error {
	for _, compressor := range s.compressors {
		if err := compressor.Close(); err != nil {
			return err
		}
	}
	for _, file := range s.files {
		if err := file.CommitFile(); err != nil {
			return err
		}
	}
	return nil
}

// DiscardFiles closes the files that were not committed, and removes them unless the set is resumable.
func (s *OutputSet) DiscardFiles() {
	for _, file := range s.files {
		file.DiscardFile()
	}
}

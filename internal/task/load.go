package task

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/weakstream/weakstream/internal/base/fileio"
)

// The size limits of a task file and of a gazetteer, after decompression.
const (
	MaxFileBytes      = 16 << 20
	MaxGazetteerBytes = 512 << 20
)

// LoadTask reads the task file at path, or path/task.yaml if path is a directory.
func LoadTask(path string) (*Task, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "task.yaml")
	}
	text, err := fileio.ReadText(path, MaxFileBytes)
	if errors.Is(err, os.ErrNotExist) {
		err = fmt.Errorf("%w; `weakstream init DIR` creates an example task", err)
	}
	if err != nil {
		return nil, &Error{Err: err}
	}
	return ParseTask(path, text)
}

// ParseTask parses and validates text as the task file at path. Gazetteer paths are relative to the directory of path.
func ParseTask(path, text string) (*Task, error) {
	cache := map[string]string{} // guarantees that CompileTask and SerializeTask read the same gazetteer contents
	t, err := parseTask(path, text, func(gazetteerPath string) (contents string, err error) {
		contents, isCached := cache[gazetteerPath]
		if !isCached {
			if contents, err = fileio.ReadText(resolvePath(path, gazetteerPath), MaxGazetteerBytes); err != nil {
				return "", fmt.Errorf("%w (paths are relative to the task file)", err)
			}
			cache[gazetteerPath] = contents
		}
		return contents, nil
	})
	if err != nil {
		return nil, cmp.Or(findSpaceError(path, text, err), err)
	}
	return t, nil
}

func parseTask(path, text string, readGazetteer func(string) (string, error)) (*Task, error) {
	root, err := DecodeDocument(path, text)
	if err != nil {
		return nil, err
	}
	t := &Task{path: path, readGazetteer: readGazetteer, root: root}
	if err := t.checkTypes(); err != nil {
		return nil, err
	}
	if err := t.root.Decode(t); err != nil {
		return nil, newSyntaxError(path, err)
	}
	t.flattenClasses()
	if err := t.resolveEntityGroups(); err != nil {
		return nil, err
	}
	return t, t.validateKeys()
}

func resolvePath(taskPath, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(taskPath), path)
}

// ListPaths returns the paths of the task file and of its gazetteers.
func (t *Task) ListPaths() []string {
	paths := []string{t.path}
	for i := range t.LFs {
		for _, gazetteerPath := range t.LFs[i].ListResources() {
			paths = append(paths, resolvePath(t.path, *gazetteerPath))
		}
	}
	return paths
}

// ResolveEncoderName returns model.encoder, as an absolute path if it is an existing directory.
func (t *Task) ResolveEncoderName() string {
	name := t.Model.Encoder
	directory, err := filepath.Abs(resolvePath(t.path, name))
	if err != nil || name == "" || name == NoEncoder {
		return name
	}
	if _, err := os.Stat(directory); err != nil {
		return name
	}
	return directory
}

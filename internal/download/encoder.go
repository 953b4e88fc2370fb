package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/hint"
)

const (
	// DefaultEncoder is the Hugging Face Hub name of the encoder of tasks that specify none.
	DefaultEncoder = "Xenova/all-MiniLM-L6-v2"
	// DefaultGraphSHA256 is the checksum of its FloatGraphFile.
	DefaultGraphSHA256 = "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"
	// DefaultQuantizedGraphSHA256 is the checksum of its QuantizedGraphFile, which models of formats 1 and 2 were fitted with.
	DefaultQuantizedGraphSHA256 = "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
	defaultRevision             = "751bff37182d3f1213fa05d7196b954e230abad9"
)

// The conventional relative paths of an encoder's files.
const (
	FloatGraphFile     = "onnx/model.onnx"
	QuantizedGraphFile = "onnx/model_quantized.onnx"
	TokenizerFile      = "tokenizer.json"
)

// MainBranch is the revision of an encoder whose commit is unknown.
const MainBranch = "main"

// defaultChecksums are the SHA-256 checksums of the default encoder's files. It has no configuration files.
var defaultChecksums = map[string]string{
	FloatGraphFile:     DefaultGraphSHA256,
	QuantizedGraphFile: DefaultQuantizedGraphSHA256,
	TokenizerFile:      "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}

var (
	hubNamePattern  = regexp.MustCompile(`^\w[\w.-]*/\w[\w.-]*$`)
	revisionPattern = regexp.MustCompile(`^([0-9a-f]{40}|` + MainBranch + `)$`)
)

// ErrMissingFile indicates that an encoder has no such file, or that it is not cached and downloads are disabled.
var ErrMissingFile = errors.New("missing file")

// A Snapshot is the files of an encoder: a directory, or one revision of a Hugging Face Hub repository.
type Snapshot struct {
	// Name is the absolute path of the directory, or the hub name.
	Name string
	// Revision is a commit or MainBranch. It is empty for a directory.
	Revision string
	// Checksums has the expected SHA-256 of downloaded files, by relative path. Callers may add entries.
	Checksums map[string]string
	// ValidateFile, if set, returns an error if the downloaded file at path must not be cached as relativePath.
	ValidateFile func(relativePath, path string) error

	client       Client
	directories  []string // in search order; downloads go to the first
	missingFiles []string // the relative paths for which the hub returned 404
	isPinned     bool     // the repository has no relevant file but those in defaultChecksums
	isNewCommit  bool     // Revision is the result of requestMainCommit, which the cache does not yet record
}

// OpenSnapshot returns the encoder with the given name, which is a directory or a hub name. For an empty revision it
// selects the cached commit of MainBranch, and otherwise requests the current one. DefaultEncoder has a pinned commit.
func (c Client) OpenSnapshot(ctx context.Context, name, revision string) (*Snapshot, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		directory, err := filepath.Abs(name)
		return &Snapshot{Name: directory, Checksums: map[string]string{}, directories: []string{directory}}, err
	}
	if !hubNamePattern.MatchString(name) {
		return nil, hint.Errorf(hint.Encoder, "encoder %s is neither a directory nor a hub name such as %s", name, DefaultEncoder)
	}
	if revision != "" && !revisionPattern.MatchString(revision) {
		return nil, fmt.Errorf("revision of encoder %s is %q, expected a commit hash", name, revision)
	}
	cacheDirectory, err := getRepositoryDirectory(name)
	if err != nil {
		return nil, err
	}
	pythonDirectory := getPythonRepositoryDirectory(name)
	pythonCommit := readMainRevision(pythonDirectory)
	s := &Snapshot{Name: name, Revision: revision, Checksums: map[string]string{}, client: c}
	s.isPinned = name == DefaultEncoder && slices.Contains([]string{"", MainBranch, defaultRevision}, revision)
	if s.isPinned {
		s.Revision = defaultRevision
	}
	s.Revision = cmp.Or(s.Revision, readMainRevision(cacheDirectory), pythonCommit)
	if s.Revision == "" && !s.IsOffline() {
		if s.Revision, err = s.requestMainCommit(ctx); err != nil {
			return nil, s.wrapDownloadError(TokenizerFile, err)
		}
		s.isNewCommit = true
	}
	s.Revision = cmp.Or(s.Revision, MainBranch)
	s.directories = []string{filepath.Join(cacheDirectory, s.Revision), filepath.Join(pythonDirectory, "snapshots", s.Revision)}
	if s.Revision == MainBranch && pythonCommit != "" {
		s.directories[1] = filepath.Join(pythonDirectory, "snapshots", pythonCommit)
	}
	return s, nil
}

// ResolveFile returns the local path of the file with the slash-separated relativePath, and downloads it if necessary.
func (s *Snapshot) ResolveFile(ctx context.Context, relativePath string) (string, error) {
	directory, err := s.ResolveFiles(ctx, relativePath)
	return filepath.Join(directory, relativePath), err
}

// ResolveFiles returns a directory that contains all of the files. It searches the cache of the Python huggingface_hub
// library before it downloads. The error wraps ErrMissingFile if a file is not available.
func (s *Snapshot) ResolveFiles(ctx context.Context, relativePaths ...string) (directory string, err error) {
	for _, relativePath := range relativePaths {
		if !filepath.IsLocal(relativePath) {
			return "", fmt.Errorf("encoder %s refers to the file %q, expected a path inside its directory", s.Name, relativePath)
		}
	}
	for _, directory := range s.directories {
		if !slices.ContainsFunc(relativePaths, func(relativePath string) bool { return !isFile(filepath.Join(directory, relativePath)) }) {
			return directory, nil
		}
	}
	for _, relativePath := range relativePaths {
		if err := s.ensureFile(ctx, relativePath); err != nil {
			return "", err
		}
	}
	return s.directories[0], nil
}

// ensureFile downloads a file into the first directory.
func (s *Snapshot) ensureFile(ctx context.Context, relativePath string) error {
	path := filepath.Join(s.directories[0], relativePath)
	switch {
	case isFile(path):
		return nil
	case s.Revision == "" || s.IsOffline() || isFile(s.getMarkerPath(relativePath)) || s.isPinned && defaultChecksums[relativePath] == "":
		return s.NewMissingError(relativePath)
	}
	err := s.downloadFile(ctx, relativePath, path)
	if errors.Is(err, ErrMissingFile) {
		s.missingFiles = append(s.missingFiles, relativePath)
	}
	return s.wrapDownloadError(relativePath, err)
}

// getMarkerPath returns the path of the empty file that records that the repository has no file at relativePath.
func (s *Snapshot) getMarkerPath(relativePath string) string {
	return filepath.Join(s.directories[0], ".missing", relativePath)
}

func (s *Snapshot) wrapDownloadError(relativePath string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, ErrMissingFile):
		return s.NewMissingError(relativePath)
	}
	return fmt.Errorf("downloading %s of encoder %s: %w", relativePath, s.Name, err)
}

// NewMissingError returns the error, which wraps ErrMissingFile, for an encoder that has none of the alternative files.
func (s *Snapshot) NewMissingError(relativePaths ...string) error {
	cause := fmt.Errorf("%w %s", ErrMissingFile, strings.Join(relativePaths, " or "))
	switch {
	case filepath.IsAbs(s.Name):
		return fmt.Errorf("directory %s contains no complete encoder (%w)", s.Name, cause)
	case s.client.Offline:
		return hint.Errorf(hint.EncoderSetup, "encoder %s is not installed (%w); run `weakstream setup` first", s.Name, cause)
	case s.IsOffline():
		return hint.Errorf(hint.EncoderSetup, "encoder %s is not installed (%w) and HF_HUB_OFFLINE is set; unset it and run `weakstream setup`", s.Name, cause)
	}
	return fmt.Errorf("the hub has no complete encoder %s (%w); check the name, and select a repository with an ONNX export", s.Name, cause)
}

// SaveLookups caches the commit and the names of the files that the repository does not have, so that resolving the same
// files again sends no request. Call it only after all required files are resolved.
func (s *Snapshot) SaveLookups() error {
	for _, relativePath := range s.missingFiles {
		if err := writeVerifiedFile(s.getMarkerPath(relativePath), strings.NewReader(""), ""); err != nil {
			return err
		}
	}
	if !s.isNewCommit {
		return nil
	}
	return writeVerifiedFile(getMainRefPath(filepath.Dir(s.directories[0])), strings.NewReader(s.Revision), "")
}

// IsOffline reports whether the snapshot is of a hub repository, and downloads are disabled.
func (s *Snapshot) IsOffline() bool {
	isHubOffline := slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv("HF_HUB_OFFLINE")))
	return !filepath.IsAbs(s.Name) && (s.client.Offline || isHubOffline)
}

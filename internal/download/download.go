// Package download resolves the paths of the ONNX Runtime library and of encoder files, and downloads
// them on first use. It loads nothing.
//
// A file is added to the cache atomically, and only after its verification.
//
//	snapshot, err := download.Client{}.OpenSnapshot(ctx, download.DefaultEncoder, "")
//	path, err := snapshot.ResolveFile(ctx, download.TokenizerFile)
package download

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/base/progress"
)

// A Client resolves paths and downloads missing files. The zero Client downloads without reporting progress.
type Client struct {
	// Offline disables downloads, so that a missing file is an error.
	Offline  bool
	Progress *progress.Display
}

// GetCachePath joins elements to the weakstream subdirectory of the user's cache directory.
func GetCachePath(elements ...string) (string, error) {
	cacheDirectory, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("cannot determine the user cache directory (%w); set XDG_CACHE_HOME", err)
	}
	return filepath.Join(cacheDirectory, "weakstream", filepath.Join(elements...)), nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// writeVerifiedFile atomically copies content to path. An empty expectedSHA256 disables verification.
func writeVerifiedFile(path string, content io.Reader, expectedSHA256 string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := fileio.CreateAtomicFile(path)
	if err != nil {
		return err
	}
	defer file.DiscardFile()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(file, hash), content); err != nil {
		return err
	}
	if err := compareChecksums(hex.EncodeToString(hash.Sum(nil)), expectedSHA256); err != nil {
		return fmt.Errorf("%w; the file was discarded, check the proxy or mirror", err)
	}
	return file.CommitFile()
}

func compareChecksums(actual, expected string) error {
	if expected != "" && actual != expected {
		return fmt.Errorf("SHA-256 is %s, expected %s", actual, expected)
	}
	return nil
}

// HashFile returns the hexadecimal SHA-256 of the file at path, without reading it into memory.
func HashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

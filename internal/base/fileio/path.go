package fileio

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// GetExtension returns the extension of path in lower case, ignoring a compression suffix.
func GetExtension(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".zst"))
}

// CheckDistinctPath returns an error if outputPath refers to the same file as one of reservedPaths, even through a link.
func CheckDistinctPath(outputPath string, reservedPaths []string) error {
	for _, reservedPath := range reservedPaths {
		if isSameFile(outputPath, reservedPath) {
			return fmt.Errorf("writing %s would replace an input or another output; choose another path", outputPath)
		}
	}
	return nil
}

func isSameFile(firstPath, secondPath string) bool {
	firstInfo, firstErr := os.Stat(firstPath)
	secondInfo, secondErr := os.Stat(secondPath)
	if firstErr == nil && secondErr == nil {
		return firstInfo.Mode().IsRegular() && os.SameFile(firstInfo, secondInfo)
	}
	firstPath, firstErr = filepath.Abs(firstPath)
	secondPath, secondErr = filepath.Abs(secondPath)
	return firstErr == nil && secondErr == nil && firstPath == secondPath
}

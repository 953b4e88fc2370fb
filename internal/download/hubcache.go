package download

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// getRepositoryDirectory returns the directory that has one subdirectory per downloaded revision of a repository.
func getRepositoryDirectory(name string) (string, error) {
	relativePath := filepath.Join("encoders", strings.ReplaceAll(name, "/", "--"))
	if hubHome := os.Getenv("HF_HOME"); hubHome != "" {
		return filepath.Join(hubHome, "weakstream", relativePath), nil
	}
	return GetCachePath(relativePath)
}

// getHubHome returns the directory in which huggingface_hub stores its cache and its token.
func getHubHome() string {
	userHome, _ := os.UserHomeDir()
	return cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(userHome, ".cache")), "huggingface"))
}

func getPythonRepositoryDirectory(name string) string {
	return filepath.Join(cmp.Or(os.Getenv("HF_HUB_CACHE"), filepath.Join(getHubHome(), "hub")), "models--"+strings.ReplaceAll(name, "/", "--"))
}

func getMainRefPath(repositoryDirectory string) string {
	return filepath.Join(repositoryDirectory, "refs", MainBranch)
}

// readMainRevision returns the cached revision of MainBranch, or an empty string.
func readMainRevision(repositoryDirectory string) string {
	return revisionPattern.FindString(readOptionalValue(getMainRefPath(repositoryDirectory)))
}

// readToken returns HF_TOKEN, or the token that huggingface_hub saved at login.
func readToken() string {
	return cmp.Or(strings.TrimSpace(os.Getenv("HF_TOKEN")), readOptionalValue(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(getHubHome(), "token"))))
}

func readOptionalValue(path string) string {
	data, _ := os.ReadFile(path)
	return strings.TrimSpace(string(data))
}

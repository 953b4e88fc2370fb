package embedtest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"
)

// HubCommit is the initial head of a Hub's main branch.
const HubCommit = "1111111111111111111111111111111111111111"

// A Hub imitates the file downloads of the Hugging Face Hub, with the same files under every repository name.
type Hub struct {
	// Home is the empty directory that HF_HOME names.
	Home string
	// Intercept, if set, handles each request for which it returns true. Set it while no request is in progress.
	Intercept func(writer http.ResponseWriter, request *http.Request, relativePath string) bool

	mutex         sync.Mutex
	head          string
	filesByCommit map[string]map[string]string
	requests      []string
}

// StartHub starts a hub with these files, by relative path, and sets the environment of the test to use it.
func StartHub(t *testing.T, files map[string]string) *Hub {
	hub := &Hub{Home: t.TempDir(), head: HubCommit, filesByCommit: map[string]map[string]string{HubCommit: files}}
	server := httptest.NewServer(http.HandlerFunc(hub.serveFile))
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		"HF_ENDPOINT": server.URL, "HF_HOME": hub.Home, "HF_TOKEN": "", "HF_TOKEN_PATH": "", "HF_HUB_CACHE": "", "HF_HUB_OFFLINE": "",
	} {
		t.Setenv(name, value)
	}
	return hub
}

// PushCommit moves the main branch to a new commit with these files.
func (h *Hub) PushCommit(files map[string]string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.head = fmt.Sprintf("%040d", len(h.filesByCommit))
	h.filesByCommit[h.head] = files
}

// TakeRequests returns the relative path of each request since the previous call, followed by its Range header if it has one.
func (h *Hub) TakeRequests() []string {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	requests := h.requests
	h.requests = nil
	return requests
}

func (h *Hub) serveFile(writer http.ResponseWriter, request *http.Request) {
	_, location, _ := strings.Cut(request.URL.Path, "/resolve/")
	commit, relativePath, _ := strings.Cut(location, "/")
	h.mutex.Lock()
	h.requests = append(h.requests, strings.TrimSpace(relativePath+" "+request.Header.Get("Range")))
	if commit == "main" {
		commit = h.head
	}
	content, exists := h.filesByCommit[commit][relativePath]
	h.mutex.Unlock()
	writer.Header().Set("X-Repo-Commit", commit)
	if exists && !strings.HasSuffix(relativePath, ".json") {
		writer.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256([]byte(content))))
	}
	switch {
	case h.Intercept != nil && h.Intercept(writer, request, relativePath):
	case exists:
		http.ServeContent(writer, request, "", time.Time{}, strings.NewReader(content))
	default:
		http.NotFound(writer, request)
	}
}

package download_test

import (
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/weakstream/weakstream/internal/download"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/embedtest"
)

const (
	graphFile    = download.FloatGraphFile
	graphContent = "0123456789"
)

func startHub(t *testing.T) *embedtest.Hub {
	return embedtest.StartHub(t, map[string]string{"tokenizer.json": "{}", graphFile: graphContent})
}

func openSnapshot(t *testing.T, client download.Client, revision string) *download.Snapshot {
	t.Helper()
	snapshot, err := client.OpenSnapshot(t.Context(), "acme/tiny", revision)
	testutil.RequireNoError(t, err)
	return snapshot
}

func assertGraphContent(t *testing.T, snapshot *download.Snapshot, expected string) {
	t.Helper()
	path, err := snapshot.ResolveFile(t.Context(), graphFile)
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "graph content", testutil.ReadFile(t, path), expected)
}

func TestSnapshot_RequestsEachFileOnce(t *testing.T) {
	hub := startHub(t)
	_, err := openSnapshot(t, download.Client{Offline: true}, "").ResolveFile(t.Context(), graphFile)
	testutil.AssertErrorContains(t, err, "weakstream setup")
	t.Setenv("HF_HUB_OFFLINE", "1")
	_, err = openSnapshot(t, download.Client{}, "").ResolveFile(t.Context(), graphFile)
	testutil.AssertErrorContains(t, err, "HF_HUB_OFFLINE")
	t.Setenv("HF_HUB_OFFLINE", "")
	for range 2 {
		snapshot := openSnapshot(t, download.Client{}, "")
		testutil.AssertEqual(t, "revision", snapshot.Revision, embedtest.HubCommit)
		assertGraphContent(t, snapshot, graphContent)
		if _, err := snapshot.ResolveFile(t.Context(), "modules.json"); !errors.Is(err, download.ErrMissingFile) {
			t.Errorf("error is %v, expected ErrMissingFile", err)
		}
		testutil.RequireNoError(t, snapshot.SaveLookups())
	}
	testutil.AssertEqual(t, "requests", hub.TakeRequests(), []string{"tokenizer.json", graphFile, "modules.json"})
}

func TestSnapshot_CachesMainBranchOfMirrorWithoutCommits(t *testing.T) {
	hub := startHub(t)
	hub.Intercept = func(writer http.ResponseWriter, _ *http.Request, _ string) bool {
		writer.Header().Del("X-Repo-Commit")
		return false
	}
	for range 2 {
		snapshot := openSnapshot(t, download.Client{}, "")
		testutil.AssertEqual(t, "revision", snapshot.Revision, download.MainBranch)
		assertGraphContent(t, snapshot, graphContent)
		testutil.RequireNoError(t, snapshot.SaveLookups())
	}
	testutil.AssertEqual(t, "requests", hub.TakeRequests(), []string{"tokenizer.json", graphFile})
}

func TestSnapshot_NeverMixesCommits(t *testing.T) {
	hub := startHub(t)
	snapshot := openSnapshot(t, download.Client{}, "")
	hub.PushCommit(map[string]string{"tokenizer.json": "{}", graphFile: "new"})
	_, err := snapshot.ResolveFile(t.Context(), graphFile)
	testutil.AssertErrorContains(t, err, "changed from commit "+embedtest.HubCommit)
	assertGraphContent(t, openSnapshot(t, download.Client{}, embedtest.HubCommit), graphContent)
	assertGraphContent(t, openSnapshot(t, download.Client{}, ""), "new")
}

func TestSnapshot_RetriesAndResumes(t *testing.T) {
	hub := startHub(t)
	truncateAt := func(start, end int) func(http.ResponseWriter) {
		return func(writer http.ResponseWriter) {
			writer.Header().Set("Content-Length", "10")
			if start > 0 {
				writer.WriteHeader(http.StatusPartialContent)
			}
			_, _ = io.WriteString(writer, graphContent[start:end])
		}
	}
	failures := make(chan func(http.ResponseWriter), 5)
	failures <- func(writer http.ResponseWriter) {
		writer.Header().Set("Retry-After", "0")
		writer.WriteHeader(http.StatusTooManyRequests)
	}
	failures <- truncateAt(0, 3)
	failures <- truncateAt(0, 2) // ignores the range
	failures <- truncateAt(2, 7)
	failures <- func(writer http.ResponseWriter) { writer.WriteHeader(http.StatusBadGateway) }
	hub.Intercept = func(writer http.ResponseWriter, _ *http.Request, _ string) bool {
		if len(failures) == 0 {
			return false
		}
		(<-failures)(writer)
		return true
	}
	assertGraphContent(t, openSnapshot(t, download.Client{}, embedtest.HubCommit), graphContent)
	expected := []string{graphFile, graphFile, graphFile + " bytes=3-", graphFile + " bytes=2-", graphFile + " bytes=7-", graphFile + " bytes=7-"}
	testutil.AssertEqual(t, "requests", hub.TakeRequests(), expected)
}

func TestSnapshot_ResumesPartialFileOfEarlierRunOnce(t *testing.T) {
	for partialContent, expected := range map[string][]string{
		"0123":       {graphFile + " bytes=4-"},
		graphContent: {graphFile + " bytes=10-", graphFile},
	} {
		hub := startHub(t)
		testutil.WriteFile(t, hub.Home, "weakstream/encoders/acme--tiny/"+embedtest.HubCommit+"/"+graphFile+".partial", partialContent)
		var waitGroup sync.WaitGroup
		for range 2 {
			waitGroup.Go(func() { assertGraphContent(t, openSnapshot(t, download.Client{}, embedtest.HubCommit), graphContent) })
		}
		waitGroup.Wait()
		testutil.AssertEqual(t, "requests", hub.TakeRequests(), expected)
	}
}

func TestSnapshot_DiscardsInvalidDownload(t *testing.T) {
	hub := startHub(t)
	hub.Intercept = func(writer http.ResponseWriter, _ *http.Request, _ string) bool {
		_, _ = io.WriteString(writer, "damaged")
		return true
	}
	snapshot := openSnapshot(t, download.Client{}, embedtest.HubCommit)
	_, err := snapshot.ResolveFile(t.Context(), graphFile)
	testutil.AssertErrorContains(t, err, graphFile, "SHA-256", "discarded") // from the entity tag
	snapshot.Checksums["tokenizer.json"] = "abc"
	_, err = snapshot.ResolveFile(t.Context(), "tokenizer.json")
	testutil.AssertErrorContains(t, err, "expected abc")
	snapshot.ValidateFile = func(string, string) error { return errors.New("not JSON") }
	_, err = snapshot.ResolveFile(t.Context(), "modules.json")
	testutil.AssertErrorContains(t, err, "not JSON")
	pinned, err := download.Client{}.OpenSnapshot(t.Context(), download.DefaultEncoder, "")
	testutil.RequireNoError(t, err)
	_, err = pinned.ResolveFile(t.Context(), graphFile)
	testutil.AssertErrorContains(t, err, "expected "+download.DefaultGraphSHA256)

	hub.Intercept = nil
	snapshot.ValidateFile = nil
	assertGraphContent(t, snapshot, graphContent)
}

func TestSnapshot_IgnoresEntityTagOfStorageServer(t *testing.T) {
	hub := startHub(t)
	hub.Intercept = func(writer http.ResponseWriter, request *http.Request, relativePath string) bool {
		if relativePath == graphFile {
			http.Redirect(writer, request, "/storage", http.StatusFound)
		} else {
			writer.Header().Set("Etag", `"`+strings.Repeat("a", 64)+`"`)
			_, _ = io.WriteString(writer, graphContent)
		}
		return true
	}
	assertGraphContent(t, openSnapshot(t, download.Client{}, embedtest.HubCommit), graphContent)
}

func TestSnapshot_SendsTokenFromVariableOrFile(t *testing.T) {
	hub := startHub(t)
	hub.Intercept = func(writer http.ResponseWriter, request *http.Request, _ string) bool {
		isRejected := request.Header.Get("Authorization") != "Bearer secret"
		if isRejected {
			writer.WriteHeader(http.StatusUnauthorized)
		}
		return isRejected
	}
	testutil.WriteFile(t, hub.Home, "token", "secret\n")
	assertGraphContent(t, openSnapshot(t, download.Client{}, ""), graphContent)
	hub.TakeRequests()
	t.Setenv("HF_TOKEN", "expired")
	_, err := download.Client{}.OpenSnapshot(t.Context(), "acme/private", "")
	testutil.AssertErrorContains(t, err, "401", "HF_TOKEN")
	testutil.AssertEqual(t, "request count", len(hub.TakeRequests()), 1)
}

func TestSnapshot_StopsAfterFiveFailedAttempts(t *testing.T) {
	hub := startHub(t)
	hub.Intercept = func(writer http.ResponseWriter, _ *http.Request, _ string) bool {
		writer.WriteHeader(http.StatusTooManyRequests)
		return true
	}
	_, err := download.Client{}.OpenSnapshot(t.Context(), "acme/tiny", "")
	testutil.AssertErrorContains(t, err, "429", "try again later")
	testutil.AssertEqual(t, "request count", len(hub.TakeRequests()), 5)
}

func TestSnapshot_UsesPythonCacheIfItHasAllFiles(t *testing.T) {
	hub := startHub(t)
	testutil.WriteFile(t, hub.Home, "hub/models--acme--tiny/refs/main", embedtest.HubCommit)
	testutil.WriteFile(t, hub.Home, "hub/models--acme--tiny/snapshots/"+embedtest.HubCommit+"/"+graphFile, "cached")
	for _, revision := range []string{"", download.MainBranch, embedtest.HubCommit} {
		assertGraphContent(t, openSnapshot(t, download.Client{}, revision), "cached")
	}
	testutil.AssertEqual(t, "request count", len(hub.TakeRequests()), 0)
	directory, err := openSnapshot(t, download.Client{}, "").ResolveFiles(t.Context(), graphFile, "tokenizer.json")
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "graph content", testutil.ReadFile(t, filepath.Join(directory, graphFile)), graphContent)
}

func TestSnapshot_RejectsPathsOutsideCache(t *testing.T) {
	hub := startHub(t)
	_, err := download.Client{}.OpenSnapshot(t.Context(), "../up/x", "")
	testutil.AssertErrorContains(t, err, "neither a directory")
	_, err = download.Client{}.OpenSnapshot(t.Context(), "acme/tiny", "../x")
	testutil.AssertErrorContains(t, err, "expected a commit hash")
	snapshot, err := download.Client{}.OpenSnapshot(t.Context(), hub.Home, "")
	testutil.RequireNoError(t, err)
	_, err = snapshot.ResolveFile(t.Context(), "../model.onnx")
	testutil.AssertErrorContains(t, err, "inside its directory")
	_, err = snapshot.ResolveFile(t.Context(), "tokenizer.json")
	testutil.AssertErrorContains(t, err, hub.Home, "missing file tokenizer.json")
}

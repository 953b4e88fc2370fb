package studio

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestRequireSecretPath_RejectsOtherPaths(t *testing.T) {
	echoPath := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) })
	handler, basePath := RequireSecretPath(echoPath)
	_, otherBasePath := RequireSecretPath(echoPath)
	sendRequest := func(path string) *httptest.ResponseRecorder {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		return response
	}
	if response := sendRequest(basePath + "api/open"); response.Code != http.StatusOK || response.Body.String() != "/api/open" {
		t.Errorf("with the token: status %d and path %q, expected 200 and /api/open", response.Code, response.Body)
	}
	for _, path := range []string{"/", "/api/open", otherBasePath, basePath[:len(basePath)-2] + "/"} {
		if response := sendRequest(path); response.Code != http.StatusForbidden || strings.Contains(response.Body.String(), basePath) {
			t.Errorf("%s: status %d and body %q, expected 403 without the token", path, response.Code, response.Body)
		}
	}
}

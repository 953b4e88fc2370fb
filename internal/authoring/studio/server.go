// Package studio serves the web page on which a user edits a task, browses its results and annotates gold.
//
// Create a Studio, and serve its handler through RequireSecretPath on a loopback address. The page is static HTML,
// CSS and JavaScript embedded in the binary. All of its data is computed by the packages that the commands use:
// corpus, analyze, explain and suggest.
package studio

import (
	"context"
	"embed"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"

	"github.com/weakstream/weakstream/internal/authoring/analyze"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/task"
)

//go:embed page
var pageFiles embed.FS

// jsonOptions replace invalid Unicode with U+FFFD instead of failing. A JavaScript string can contain an
// unpaired surrogate, and a record or file name can contain invalid UTF-8.
var jsonOptions = jsontext.AllowInvalidUTF8(true)

// NewHandler returns the handler of the page and its API. Canceling shutdownCtx cancels the requests in progress, such as a fit.
func (s *Studio) NewHandler(shutdownCtx context.Context) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pageFiles, "page/index.html") })
	mux.Handle("GET /page/", http.FileServerFS(pageFiles))
	mux.HandleFunc("GET /report.css", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/css; charset=utf-8")
		_, _ = io.WriteString(w, analyze.StyleSheet)
	})
	// Read-only endpoints use POST too, because the cross-origin protection exempts GET.
	mux.Handle("POST /api/open", newJSONHandler(s, s.openTask))
	mux.Handle("POST /api/edit", newJSONHandler(s, s.editTask))
	mux.Handle("POST /api/save", newJSONHandler(s, s.saveTask))
	mux.Handle("POST /api/fit", newJSONHandler(s, s.fitModel))
	mux.Handle("POST /api/records", newJSONHandler(s, s.listRecords))
	mux.Handle("POST /api/explain", newJSONHandler(s, s.explainRecord))
	mux.Handle("POST /api/mark", newJSONHandler(s, s.annotateRecord))
	mux.Handle("POST /api/suggest", newJSONHandler(s, s.listSuggestions))
	mux.Handle("POST /api/accept", newJSONHandler(s, s.acceptSuggestion))
	protectedHandler := http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, 2*task.MaxFileBytes))

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !isLocalSameOrigin(r) {
			http.Error(w, "The studio accepts only same-origin requests to a loopback host.", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(shutdownCtx, cancel)()
		protectedHandler.ServeHTTP(w, r.WithContext(ctx))
	})
}

// A diagnostic is the JSON form of an error or warning.
type diagnostic struct {
	Message string `json:"message"`
	Line    int    `json:"line"` // in the task file, or 0
}

func (s *Studio) newDiagnostic(err error) diagnostic {
	if taskErr, ok := errors.AsType[*task.Error](err); ok && taskErr.Line > 0 {
		return diagnostic{s.Hints.AppendHint(taskErr.Err.Error(), hint.FindCode(err)), taskErr.Line}
	}
	return diagnostic{Message: s.Hints.FormatError(err)}
}

// newJSONHandler adapts a method of s to a handler with JSON bodies. Requests are serialized by s.mutex.
func newJSONHandler[Request, Response any](s *Studio, method func(context.Context, Request) (Response, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request Request
		var response any
		err := json.UnmarshalRead(r.Body, &request, jsonOptions)
		if err == nil {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			response, err = method(r.Context(), request)
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			w.WriteHeader(getErrorStatus(err))
			response = s.newDiagnostic(err)
		}
		_ = json.MarshalWrite(w, response, jsonOptions) // it fails only if the client has disconnected
	})
}

func getErrorStatus(err error) int {
	if errors.Is(err, errTaskModified) {
		return http.StatusConflict
	}
	return http.StatusBadRequest
}

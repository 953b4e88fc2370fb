package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/gofrs/flock"

	"github.com/weakstream/weakstream/internal/base/fileio"
)

const (
	// idleTimeout cancels a request that receives no data. The total duration is unlimited.
	idleTimeout = 2 * time.Minute
	// maxAttemptCount limits the attempts per file that add no data.
	maxAttemptCount = 5
	// maxRetryDelay is the longest Retry-After that is honored. The hub's rate limits have windows of five minutes.
	maxRetryDelay    = 5 * time.Minute
	lockPollInterval = 100 * time.Millisecond
)

// initialRetryDelay is a variable so that tests can shorten it.
var initialRetryDelay = 500 * time.Millisecond

// sha256TagPattern matches the entity tag of a large file, which is its SHA-256.
var sha256TagPattern = regexp.MustCompile(`^(?:W/)?"([0-9a-f]{64})"$`)

// retryOperation calls operation until it succeeds, returns a permanent error or has no attempts left.
func retryOperation(ctx context.Context, operation func() error) error {
	policy := backoff.NewExponentialBackOff()
	policy.InitialInterval = initialRetryDelay
	_, err := backoff.Retry(ctx, func() (any, error) { return nil, operation() },
		backoff.WithBackOff(policy), backoff.WithMaxTries(maxAttemptCount), backoff.WithMaxElapsedTime(0))
	if retryErr, ok := errors.AsType[*backoff.RetryError](err); ok {
		return cmp.Or(ctx.Err(), retryErr.LastErr)
	}
	return err
}

// requestMainCommit returns the head of MainBranch, or an empty string for a mirror that does not report it.
func (s *Snapshot) requestMainCommit(ctx context.Context) (commit string, err error) {
	err = retryOperation(ctx, func() error {
		return s.requestFile(ctx, MainBranch, TokenizerFile, 0, func(response *http.Response) error {
			commit = revisionPattern.FindString(getHubHeader(response).Get("X-Repo-Commit"))
			return nil
		})
	})
	return commit, err
}

// getHubHeader returns the header of the first response. A redirect leads to a storage server, whose tags are not checksums.
func getHubHeader(response *http.Response) http.Header {
	for response.Request.Response != nil {
		response = response.Request.Response
	}
	return response.Header
}

// downloadFile stores a verified file at path. It resumes the partial file of an interrupted download.
func (s *Snapshot) downloadFile(ctx context.Context, relativePath, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.directories[0], ".lock"), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, lockPollInterval); err != nil {
		return err
	}
	defer lock.Close()
	if isFile(path) { // another process held the lock
		return nil
	}
	current := transfer{snapshot: s, relativePath: relativePath, path: path, sha256: s.Checksums[relativePath]}
	if s.isPinned {
		current.sha256 = defaultChecksums[relativePath]
	}
	err := retryOperation(ctx, func() error {
		for {
			initialSize := current.getSize()
			if err := current.receiveRemainder(ctx); err == nil || current.getSize() <= initialSize {
				return err
			}
		}
	})
	if err != nil {
		return err
	}
	if err := current.verifyContent(); err != nil {
		return errors.Join(fmt.Errorf("%w; the file was discarded, check the proxy or mirror", err), os.Remove(current.getPartialPath()))
	}
	return os.Rename(current.getPartialPath(), path)
}

// A transfer is the download of one file into its partial file.
type transfer struct {
	snapshot           *Snapshot
	relativePath, path string
	sha256             string // empty if unknown
}

func (t *transfer) getPartialPath() string { return fileio.GetPartialPath(t.path) }

func (t *transfer) getSize() int64 {
	info, err := os.Stat(t.getPartialPath())
	if err != nil {
		return 0
	}
	return info.Size()
}

func (t *transfer) receiveRemainder(ctx context.Context) error {
	revision := t.snapshot.Revision
	if t.snapshot.isNewCommit {
		revision = MainBranch // a mirror need not serve commits
	}
	offset := t.getSize()
	return t.snapshot.requestFile(ctx, revision, t.relativePath, offset, func(response *http.Response) error {
		header := getHubHeader(response)
		commit := header.Get("X-Repo-Commit")
		if revision != t.snapshot.Revision && commit != "" && commit != t.snapshot.Revision {
			return backoff.Permanent(fmt.Errorf("the repository changed from commit %s to %s; run the command again", t.snapshot.Revision, commit))
		}
		if match := sha256TagPattern.FindStringSubmatch(cmp.Or(header.Get("X-Linked-Etag"), header.Get("Etag"))); match != nil {
			t.sha256 = cmp.Or(t.sha256, match[1])
		}
		if response.StatusCode == http.StatusRequestedRangeNotSatisfiable { // the partial file is complete or too long
			return cmp.Or(os.Remove(t.getPartialPath()), errors.New("the server rejected the byte range"))
		}
		if response.StatusCode != http.StatusPartialContent {
			offset = 0
		}
		file, err := fileio.ResumeAtomicFile(t.path, offset)
		if err != nil {
			return backoff.Permanent(err)
		}
		defer file.DiscardFile() // retains the partial file
		bar := t.snapshot.client.Progress.StartByteBar("downloading "+filepath.Base(t.relativePath), response.ContentLength)
		defer bar.FinishBar()
		if _, err := io.Copy(io.MultiWriter(file, bar), response.Body); err != nil {
			return err
		}
		return file.Sync()
	})
}

func (t *transfer) verifyContent() error {
	if t.sha256 != "" {
		actual, err := HashFile(t.getPartialPath())
		if err := cmp.Or(err, compareChecksums(actual, t.sha256)); err != nil {
			return err
		}
	}
	if t.snapshot.ValidateFile == nil {
		return nil
	}
	return t.snapshot.ValidateFile(t.relativePath, t.getPartialPath())
}

// requestFile requests a file from offset, and calls handleResponse unless the status is an error. The error is
// marked for backoff.Retry.
func (s *Snapshot) requestFile(ctx context.Context, revision, relativePath string, offset int64, handleResponse func(*http.Response) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idleTimer := time.AfterFunc(idleTimeout, func() { cancel(fmt.Errorf("no data received for %v", idleTimeout)) })
	defer idleTimer.Stop()

	endpoint := strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	location := url.URL{Path: "/" + s.Name + "/resolve/" + revision + "/" + relativePath}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+location.EscapedPath(), nil)
	if err != nil {
		return backoff.Permanent(fmt.Errorf("%w; check HF_ENDPOINT", err))
	}
	if token := readToken(); token != "" {
		request.Header.Set("Authorization", "Bearer "+token) // net/http removes this header on a cross-domain redirect
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("%w; check the network, or set HF_ENDPOINT to a mirror", err)
	}
	defer response.Body.Close()
	if err := checkStatus(response); err != nil {
		return err
	}
	response.Body = timedBody{ReadCloser: response.Body, idleTimer: idleTimer}
	return handleResponse(response)
}

func checkStatus(response *http.Response) error {
	switch status := response.StatusCode; {
	case status == http.StatusOK || status == http.StatusPartialContent || status == http.StatusRequestedRangeNotSatisfiable:
		return nil
	case status == http.StatusNotFound:
		return backoff.Permanent(ErrMissingFile)
	case status != http.StatusRequestTimeout && status != http.StatusTooManyRequests && status < http.StatusInternalServerError:
		return backoff.Permanent(fmt.Errorf("HTTP status is %s, expected 200; check the encoder name, and HF_TOKEN for a private repository", response.Status))
	}
	err := fmt.Errorf("HTTP status is %s, expected 200; try again later, or set HF_ENDPOINT to a mirror", response.Status)
	seconds, parseErr := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 32)
	switch delay := time.Duration(seconds) * time.Second; {
	case parseErr != nil:
		return err
	case delay > maxRetryDelay:
		return backoff.Permanent(err)
	default:
		return backoff.RetryAfter(delay, err)
	}
}

// A timedBody restarts the idle timer at each read.
type timedBody struct {
	io.ReadCloser
	idleTimer *time.Timer
}

func (b timedBody) Read(data []byte) (int, error) {
	b.idleTimer.Reset(idleTimeout)
	return b.ReadCloser.Read(data)
}

package cli_test

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weakstream/weakstream/internal/cli"
	"github.com/weakstream/weakstream/internal/testutil"
)

type lockedBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}

// A daemon is a command that runs in a background goroutine.
type daemon struct {
	t              *testing.T
	stdout, stderr lockedBuffer
	cancel         context.CancelFunc
	done           chan struct{}
	exitCode       int
}

func startDaemon(t *testing.T, args ...string) *daemon {
	ctx, signal := context.WithCancel(t.Context())
	d := &daemon{t: t, cancel: signal, done: make(chan struct{})}
	go func() {
		defer close(d.done)
		d.exitCode = cli.RunCommand(ctx, args, strings.NewReader(""), &d.stdout, &d.stderr)
	}()
	t.Cleanup(func() {
		result := d.stopDaemon()
		if t.Failed() {
			t.Logf("%s exited %d:\n%s", args[0], result.exitCode, result.stderr)
		}
	})
	return d
}

const waitTimeout = time.Minute

func (d *daemon) waitForExit() commandResult {
	d.t.Helper()
	select {
	case <-d.done:
	case <-time.After(waitTimeout):
		d.t.Fatalf("the command did not exit:\n%s", &d.stderr)
	}
	return commandResult{d.stdout.String(), d.stderr.String(), d.exitCode}
}

func (d *daemon) stopDaemon() commandResult {
	d.t.Helper()
	d.cancel()
	return d.waitForExit()
}

func (d *daemon) waitUntil(description string, isSatisfied func() bool) {
	d.t.Helper()
	for deadline := time.Now().Add(waitTimeout); !isSatisfied(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("timed out waiting for %s", description)
		}
	}
}

// waitForLog waits for a pattern in the log, and returns its last group.
func (d *daemon) waitForLog(pattern string) string {
	d.t.Helper()
	var groups []string
	d.waitUntil(pattern, func() bool {
		groups = regexp.MustCompile(pattern).FindStringSubmatch(d.stderr.String())
		return groups != nil
	})
	return groups[len(groups)-1]
}

func (d *daemon) sendRequest(method, path string, body io.Reader) (int, string) {
	d.t.Helper()
	request, err := http.NewRequestWithContext(d.t.Context(), method, "http://"+d.waitForLog(`"listen":"([^"]+)"`)+path, body)
	testutil.RequireNoError(d.t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	testutil.RequireNoError(d.t, err)
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	testutil.RequireNoError(d.t, err)
	return response.StatusCode, string(responseBody)
}

// waitForResponse waits until GET path returns status and a line that matches the pattern.
func (d *daemon) waitForResponse(path string, status int, pattern string) {
	d.t.Helper()
	d.waitUntil(path+" "+pattern, func() bool {
		actual, body := d.sendRequest(http.MethodGet, path, nil)
		return actual == status && regexp.MustCompile("(?m)"+pattern).MatchString(body)
	})
}

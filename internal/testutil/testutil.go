// Package testutil has the assertions and generators that the tests of several packages use. It must
// import no other package of this module, so that every package can use it.
package testutil

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// RequireNoError ends the test if err is not nil.
func RequireNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// AssertErrorContains fails the test unless err is non-nil and its message contains all parts.
func AssertErrorContains(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("error is nil, expected one that contains %q", parts)
	}
	AssertContains(t, err.Error(), parts...)
}

// AssertContains fails the test unless text contains all parts.
func AssertContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// WriteFile writes a file in directory, creating its parent directories, and returns its path.
func WriteFile(t testing.TB, directory, name, content string) string {
	t.Helper()
	path := filepath.Join(directory, name)
	RequireNoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	RequireNoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// ReadFile returns the contents of the file at path.
func ReadFile(t testing.TB, path string) string {
	t.Helper()
	contents, err := os.ReadFile(path)
	RequireNoError(t, err)
	return string(contents)
}

// AssertEqual fails the test unless actual and expected are deeply equal. name identifies the value.
func AssertEqual[T any](t testing.TB, name string, actual, expected T) {
	t.Helper()
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("%s is\n%+v\nexpected\n%+v", name, actual, expected)
	}
}

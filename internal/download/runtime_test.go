package download

import (
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/weakstream/weakstream/internal/testutil"
)

// isolateEnvironment selects an empty cache and a PATH without pip.
func isolateEnvironment(t *testing.T) {
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "PATH"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv(RuntimeVariable, "")
}

func TestResolveRuntime_ReportsMissingLibrary(t *testing.T) {
	isolateEnvironment(t)
	_, err := Client{Offline: true}.ResolveRuntime(t.Context())
	testutil.AssertErrorContains(t, err, "weakstream setup")
	_, err = Client{}.ResolveRuntime(t.Context())
	testutil.AssertErrorContains(t, err, "pip was not found", RuntimeVariable, MinRuntimeVersion+" or later")
	t.Setenv(RuntimeVariable, t.TempDir())
	_, err = Client{}.ResolveRuntime(t.Context())
	testutil.AssertErrorContains(t, err, RuntimeVariable, "not a file")
}

func TestResolveRuntime_PrefersVariableToCache(t *testing.T) {
	isolateEnvironment(t)
	cacheDirectory, err := GetCachePath("onnxruntime-" + RuntimeVersion)
	testutil.RequireNoError(t, err)
	cachedPath := testutil.WriteFile(t, cacheDirectory, getLibraryName(), "")
	overridePath := testutil.WriteFile(t, t.TempDir(), "custom.so", "")
	for variable, expected := range map[string]string{"": cachedPath, overridePath: overridePath} {
		t.Setenv(RuntimeVariable, variable)
		if actual, err := (Client{Offline: true}).ResolveRuntime(t.Context()); actual != expected {
			t.Errorf("%s=%q: path is %q (error %v), expected %q", RuntimeVariable, variable, actual, err, expected)
		}
	}
}

func TestWheel_ExtractsOnlyVerifiedLibrary(t *testing.T) {
	// The checksum is the FIPS 180 test vector for "abc".
	testWheel := wheel{libraryFile: "library", librarySHA256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"}
	for content, isValid := range map[string]bool{"abc": true, "abd": false} {
		var archive bytes.Buffer
		writer := zip.NewWriter(&archive)
		testutil.RequireNoError(t, writer.AddFS(fstest.MapFS{
			"onnxruntime/LICENSE": {}, "onnxruntime/ThirdPartyNotices.txt": {}, "onnxruntime/capi/library": {Data: []byte(content)},
		}))
		testutil.RequireNoError(t, writer.Close())
		directory := t.TempDir()
		err := testWheel.extractLibrary(testutil.WriteFile(t, directory, "test.whl", archive.String()), directory)
		actual, _ := os.ReadFile(filepath.Join(directory, getLibraryName()))
		if (err == nil) != isValid || (string(actual) == content) != isValid {
			t.Errorf("library %q: extracted %q with error %v, expected success to be %v", content, actual, err, isValid)
		}
	}
}

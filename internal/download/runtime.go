package download

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/weakstream/weakstream/internal/base/progress"
)

const (
	// RuntimeVersion is the ONNX Runtime release to download.
	RuntimeVersion = "1.32.0"
	// MinRuntimeVersion equals onnx.MinRuntimeVersion, which this package may not import. A test compares them.
	MinRuntimeVersion = "1.31"
	// RuntimeVariable is the environment variable that overrides the library path.
	RuntimeVariable = "WEAKSTREAM_ONNXRUNTIME"
)

// A wheel describes Microsoft's onnxruntime Python package for one platform.
type wheel struct{ platformTag, libraryFile, librarySHA256 string }

// wheels is keyed by GOOS/GOARCH.
var wheels = map[string]wheel{
	"linux/amd64": {
		platformTag:   "manylinux_2_28_x86_64",
		libraryFile:   "libonnxruntime.so." + RuntimeVersion,
		librarySHA256: "6c1585d1bbf45b0712ea4a21b705c5fcb4ba04ff2e30f1fbf81a49faf658638f",
	},
	"linux/arm64": {
		platformTag:   "manylinux_2_28_aarch64",
		libraryFile:   "libonnxruntime.so." + RuntimeVersion,
		librarySHA256: "49852228a93995158b2a813d4df487d47a1b76b0eaa894507ef49e91b6d7954a",
	},
	"darwin/arm64": {
		platformTag:   "macosx_14_0_arm64",
		libraryFile:   "libonnxruntime." + RuntimeVersion + ".dylib",
		librarySHA256: "fa585fabbea65b823b9a8f7e27d46aee3989d1be7e36b528203d3a1fd613aae7",
	},
	"windows/amd64": {
		platformTag:   "win_amd64",
		libraryFile:   "onnxruntime.dll",
		librarySHA256: "443c0065fcdba17618ddef05050308f4b471893c5c7da0337d6957c9073ad8a7",
	},
}

// getLibraryName returns the file name of the library in the cache and in the executable's directory.
func getLibraryName() string {
	switch runtime.GOOS {
	case "windows":
		return "onnxruntime.dll"
	case "darwin":
		return "libonnxruntime.dylib"
	}
	return "libonnxruntime.so"
}

// ResolveRuntime returns the path of the ONNX Runtime library. The search order is RuntimeVariable, the
// executable's directory, and the cache, into which a missing library is downloaded.
func (c Client) ResolveRuntime(ctx context.Context) (string, error) {
	if path := os.Getenv(RuntimeVariable); path != "" {
		if !isFile(path) {
			return "", fmt.Errorf("%s is %q, which is not a file; set it to the path of %s, or unset it", RuntimeVariable, path, getLibraryName())
		}
		return filepath.Abs(path)
	}
	if executable, err := os.Executable(); err == nil {
		if path := filepath.Join(filepath.Dir(executable), getLibraryName()); isFile(path) {
			return path, nil
		}
	}
	path, err := GetCachePath("onnxruntime-"+RuntimeVersion, getLibraryName())
	if err != nil || isFile(path) {
		return path, err
	}
	if c.Offline {
		return "", fmt.Errorf("ONNX Runtime is not installed; run `weakstream setup` first, or set %s to the library path", RuntimeVariable)
	}
	if err := c.downloadRuntime(ctx, filepath.Dir(path)); err != nil {
		return "", fmt.Errorf("downloading ONNX Runtime %s: %w; alternatively install version %s or later and set %s to the library path",
			RuntimeVersion, err, MinRuntimeVersion, RuntimeVariable)
	}
	return path, nil
}

func (c Client) downloadRuntime(ctx context.Context, outputDirectory string) error {
	platformWheel, ok := wheels[runtime.GOOS+"/"+runtime.GOARCH]
	if !ok {
		return fmt.Errorf("no prebuilt library for %s/%s", runtime.GOOS, runtime.GOARCH)
	}
	temporaryDirectory, err := os.MkdirTemp("", "weakstream-wheel")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(temporaryDirectory) }()

	bar := c.Progress.StartCountBar("downloading ONNX Runtime with pip", progress.UnknownTotal, "files")
	defer bar.FinishBar()
	bar.AddProgress(1)
	// The explicit Python version and platform make the selected wheel independent of the installed Python.
	if err := runPip(ctx, "download", "--quiet", "--no-deps", "--only-binary=:all:", "--python-version=3.12",
		"--platform="+platformWheel.platformTag, "--dest="+temporaryDirectory, "onnxruntime=="+RuntimeVersion); err != nil {
		return err
	}
	entries, err := os.ReadDir(temporaryDirectory)
	if err != nil || len(entries) != 1 {
		return errors.Join(fmt.Errorf("pip downloaded %d files, expected 1 wheel", len(entries)), err)
	}
	return platformWheel.extractLibrary(filepath.Join(temporaryDirectory, entries[0].Name()), outputDirectory)
}

// extractLibrary copies the library and its license files from the wheel archive at archivePath.
func (w wheel) extractLibrary(archivePath, outputDirectory string) error {
	archive, err := zip.OpenReader(archivePath)
	if err != nil {
		return err
	}
	defer archive.Close()
	// The library is written last, so that its existence implies a complete installation.
	for _, file := range []struct{ source, destination, sha256 string }{
		{source: "LICENSE", destination: "LICENSE"},
		{source: "ThirdPartyNotices.txt", destination: "ThirdPartyNotices.txt"},
		{source: "capi/" + w.libraryFile, destination: getLibraryName(), sha256: w.librarySHA256},
	} {
		content, err := archive.Open("onnxruntime/" + file.source)
		if err != nil {
			return err
		}
		if err := writeVerifiedFile(filepath.Join(outputDirectory, file.destination), content, file.sha256); err != nil {
			return err
		}
	}
	return nil
}

// runPip runs the first available pip command with args.
func runPip(ctx context.Context, args ...string) error {
	for _, command := range [][]string{{"python3", "-m", "pip"}, {"python", "-m", "pip"}, {"pip3"}, {"pip"}} {
		if exec.CommandContext(ctx, command[0], append(command[1:], "--version")...).Run() != nil {
			continue
		}
		if output, err := exec.CommandContext(ctx, command[0], append(command[1:], args...)...).CombinedOutput(); err != nil {
			lines := strings.Split(strings.TrimSpace(string(output)), "\n")
			return fmt.Errorf("pip failed (%s); check that its package index is reachable", lines[len(lines)-1])
		}
		return nil
	}
	return errors.New("pip was not found and is required to download the onnxruntime wheel; install Python 3 with pip")
}

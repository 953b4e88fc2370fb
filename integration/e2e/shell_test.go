package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

// TestMain builds the program and adds it to PATH, for the tests that run the documentation's commands in a shell.
func TestMain(m *testing.M) {
	binDirectory, err := os.MkdirTemp("", "weakstream-bin")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDirectory)
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", binDirectory, "../../cmd/weakstream").CombinedOutput(); err != nil {
		panic(string(output))
	}
	if err := os.Setenv("PATH", binDirectory+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		panic(err)
	}
	m.Run()
}

// runShell runs a script that must succeed, and returns its combined output. It changes the test's working directory to the script's last one.
func runShell(t *testing.T, script string) string {
	t.Helper()
	pwdFile := filepath.Join(t.TempDir(), "pwd")
	output, err := exec.CommandContext(t.Context(), "bash", "-ec", script+"\n"+`printf %s "$PWD" > "$0"`, pwdFile).CombinedOutput()
	if err != nil {
		t.Fatalf("script %s\nfailed with error %v and output:\n%s", script, err, output)
	}
	t.Chdir(testutil.ReadFile(t, pwdFile))
	return string(output)
}

func TestLabel_RemovesTemporaryFilesAfterBrokenPipe(t *testing.T) {
	chdirToSmallTask(t)
	runCommand(t, "fit", "task.yaml", "--input", "in.jsonl", "--out", "model")
	output := runShell(t, `yes pie | weakstream label --model model --format text --rejects rejects.jsonl | head -1 >/dev/null
echo "${PIPESTATUS[1]}"; ls -A`)
	testutil.AssertEqual(t, "exit code and files", output, "141\nin.jsonl\nmodel\ntask.yaml\n")
}

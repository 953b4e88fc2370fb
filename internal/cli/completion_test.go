package cli_test

import (
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

func TestCompletion_OffersCommandsFlagsAndChoices(t *testing.T) {
	for commandLine, expected := range map[string]string{
		"rep":                     "replay\tLabel a fixed range of a topic, and exit\n",
		"label --mod":             "--model\tmodel file, from weakstream fit\n",
		"label --format=":         "\nparquet\n",
		"label --output-format=":  "\nlabel-studio\n",
		"run --format=":           "json\ntext\navro\nprotobuf\n:",
		"replay --on-error=":      "stop\nskip\ndead-letter\n:",
		"run --compression=":      "none\ngzip\nsnappy\nlz4\nzstd\n:",
		"serve --log-level=":      "debug\ninfo\nwarn\nerror\n:",
		"fit --sasl-mechanism=sc": "\nscram-sha-512\n",
	} {
		testutil.AssertContains(t, runCommand(t, "", strings.Fields("__complete "+commandLine)...).requireExitCode(t, 0).stdout, expected)
	}
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		testutil.AssertContains(t, runCommand(t, "", "completion", shell).requireExitCode(t, 0).stdout, "__complete")
	}
	runCommand(t, "", "completion", "tcsh").requireExitCode(t, 2, "bash, zsh, fish or powershell")
}

func TestVersion_PrintsNameAndVersion(t *testing.T) {
	if actual := strings.Fields(runCommand(t, "", "--version").requireExitCode(t, 0).stdout); len(actual) != 3 || actual[0] != "weakstream" {
		t.Errorf("version output is %q, expected the name and a version", actual)
	}
}

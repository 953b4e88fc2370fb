package cli

import (
	"regexp"
	"testing"

	"github.com/spf13/pflag"

	"github.com/weakstream/weakstream/internal/base/hint"
)

func TestFlagHints_CoverEveryCodeAndNameExistingFlags(t *testing.T) {
	isFlag := map[string]bool{}
	for _, command := range new(app).newRootCommand().Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) { isFlag["--"+flag.Name] = true })
	}
	flagPattern := regexp.MustCompile(`--[a-z-]+`)
	for code := hint.None + 1; code < hint.CodeCount; code++ {
		flags := flagPattern.FindAllString(flagHints[code], -1)
		if len(flags) == 0 {
			t.Errorf("hint %d is %q, expected a text that names a flag", code, flagHints[code])
		}
		for _, flag := range flags {
			if !isFlag[flag] {
				t.Errorf("hint %d names the unknown flag %s", code, flag)
			}
		}
	}
}

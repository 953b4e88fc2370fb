package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weakstream/weakstream/internal/codec"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/connector/kafka"
	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/internal/model"
)

// listFlagChoices returns the completion candidates for a flag's value, or nil.
func listFlagChoices(command *cobra.Command, flag string) []string {
	if flag == "format" && command.Flags().Lookup("input") != nil {
		return slices.Compact(slices.Sorted(slices.Values(append(files.ListFormats(), codec.ListNames()...))))
	}
	return map[string][]string{
		"format":          codec.ListNames(),
		"encoder-backend": model.ListEncoderBackends(),
		"log-format":      {"auto", "console", "json"},
		"log-level":       {"debug", "info", "warn", "error"},
		"on-error":        {"stop", "skip", "dead-letter"},
		"compression":     kafka.CompressionNames,
		"on-lost-offset":  {"fail", "earliest", "latest"},
		"output-format":   export.ListFormats(),
		"sasl-mechanism":  {"plain", "scram-sha-256", "scram-sha-512", "oauthbearer"},
		"start":           {"earliest", "latest"},
	}[flag]
}

// addCompletionCommand adds cobra's completion command, and makes an unknown shell a usage error instead of exit code 0.
func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	completion, _, err := root.Find([]string{"completion"})
	cobra.CheckErr(err) // the previous call added the command
	completion.Short, completion.Example = "Print a shell's completion script", "  source <(weakstream completion bash)"
	completion.Args = cobra.ArbitraryArgs
	completion.RunE = func(*cobra.Command, []string) error {
		return newUsageError("expected a shell argument: bash, zsh, fish or powershell")
	}
}

// registerFlagCompletions registers the choices of every flag. Call it only for a completion request:
// it rewrites the usage strings, and cobra retains each registered flag in a global map.
func registerFlagCompletions(command *cobra.Command) {
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		flag.Usage = strings.ReplaceAll(flag.Usage, "`", "")
		if choices := listFlagChoices(command, flag.Name); choices != nil {
			cobra.CheckErr(command.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
		}
	})
	for _, child := range command.Commands() {
		registerFlagCompletions(child)
	}
}

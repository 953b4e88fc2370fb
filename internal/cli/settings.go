package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/base/spelling"
)

func getEnvironmentName(flag string) string {
	return "WEAKSTREAM_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// applyFlagDefaults sets each flag that is absent from the command line from the environment, or
// else from the config file.
func applyFlagDefaults(command *cobra.Command, configPath *string) (err error) {
	flags := command.Flags()
	flags.VisitAll(func(flag *pflag.Flag) {
		// WEAKSTREAM_VERSION is skipped because deployments commonly set it for other purposes.
		if value := os.Getenv(getEnvironmentName(flag.Name)); value != "" && !flag.Changed && flag.Name != "version" {
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = cmp.Or(err, fmt.Errorf("%s: %w", getEnvironmentName(flag.Name), setErr))
			}
		}
	})
	if err != nil || *configPath == "" {
		return err
	}
	return applyConfigFile(command, *configPath)
}

// applyConfigFile ignores the flags of other commands, so that all commands can share one file.
func applyConfigFile(command *cobra.Command, path string) error {
	text, err := fileio.ReadText(path, 1<<20)
	if err != nil {
		return err
	}
	var settings map[string]yaml.Node
	if err := yaml.Unmarshal([]byte(text), &settings); err != nil {
		return fmt.Errorf("%s must contain lines such as `brokers: localhost:9092` (%w)", path, err)
	}
	var flagNames []string
	for _, subcommand := range command.Root().Commands() {
		subcommand.LocalFlags().VisitAll(func(flag *pflag.Flag) { flagNames = append(flagNames, flag.Name) })
	}
	command.Root().PersistentFlags().VisitAll(func(flag *pflag.Flag) { flagNames = append(flagNames, flag.Name) })
	slices.Sort(flagNames)

	for _, key := range slices.Sorted(maps.Keys(settings)) {
		name, node := strings.ReplaceAll(key, "_", "-"), settings[key]
		if !slices.Contains(flagNames, name) {
			return fmt.Errorf("%s:%d: unknown flag %q; %s", path, node.Line, key, spelling.SuggestName(name, slices.Compact(flagNames)))
		}
		if flag := command.Flags().Lookup(name); flag == nil || flag.Changed {
			continue
		}
		values := node.Content
		if node.Kind != yaml.SequenceNode {
			values = []*yaml.Node{&node}
		}
		for _, value := range values {
			if value.Kind != yaml.ScalarNode {
				return fmt.Errorf("%s:%d: %s must be a scalar or a list of scalars", path, node.Line, key)
			}
			if err := command.Flags().Set(name, value.Value); err != nil {
				return fmt.Errorf("%s:%d: %w", path, node.Line, err)
			}
		}
	}
	return nil
}

func validateChoice(flag, value string, allowed ...string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return newUsageError("--%s cannot be %q; %s", flag, value, spelling.SuggestName(value, allowed))
}

func markFlagsRequired(command *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(command.MarkFlagRequired(flag)) // it fails only for a flag that does not exist
	}
}

// requireTaskArgument accepts a task file's path, and with allowsExtraPaths any number of paths after it.
func requireTaskArgument(allowsExtraPaths bool) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 || len(args) > 1 && !allowsExtraPaths {
			return fmt.Errorf("expected one task file, as in `%s task.yaml`", command.CommandPath())
		}
		return nil
	}
}

package cli

import (
	"errors"
	"io"

	"github.com/spf13/pflag"

	"github.com/weakstream/weakstream/internal/connector/files"
)

// createOutput adds the file that a flag names to outputs.
func createOutput(outputs *files.OutputSet, flag, path string) (io.Writer, error) {
	writer, err := outputs.CreateWriter(path)
	return writer, attributeConflict(flag, err)
}

// reserveOutput checks that the path that a flag names differs from all inputs and other outputs.
func reserveOutput(outputs *files.OutputSet, flag, path string) error {
	return attributeConflict(flag, outputs.ReservePath(path))
}

// attributeConflict prefixes a path conflict with the flag that caused it.
func attributeConflict(flag string, err error) error {
	if _, ok := errors.AsType[files.PathConflictError](err); ok {
		return newUsageError("--%s: %w", flag, err)
	}
	return err
}

// outputFlags are the paths of the results and rejects files.
type outputFlags struct{ outputPath, rejectsPath string }

func (s *outputFlags) addFlags(flags *pflag.FlagSet, outputUsage string) {
	flags.StringVarP(&s.outputPath, "output", "o", "", outputUsage)
	addRejectsFlag(flags, &s.rejectsPath)
}

func addRejectsFlag(flags *pflag.FlagSet, path *string) {
	flags.StringVar(path, "rejects", "", "`file` to write rejected records to, each with its position and reason")
}

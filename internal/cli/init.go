package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/examples"
)

func (a *app) newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init DIR",
		Short:   "Write a starter task, with generated sample records",
		Example: "  weakstream init my-task",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("expected one directory argument, as in `weakstream init my-task`, but there are %d", len(args))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error { return a.runInit(args[0]) },
	}
}

func (a *app) runInit(directory string) error {
	entries, err := fs.ReadDir(examples.GetSupportFiles(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, err := os.Lstat(filepath.Join(directory, entry.Name())); err == nil {
			return fmt.Errorf("%s already exists, and init never overwrites a file; choose another directory", filepath.Join(directory, entry.Name()))
		}
	}
	if err := os.CopyFS(directory, examples.GetSupportFiles()); err != nil {
		return err
	}
	w := newReportWriter(a.stdout)
	w.writeLine(`Wrote a task for support tickets, with a gazetteer and generated records. To run it:

  cd %s
  weakstream check task.yaml
  weakstream fit task.yaml --input tickets.jsonl --out support.model
  weakstream label --model support.model --input test.jsonl

phrases.yaml is the same class task with only a few phrases for each class, and no rules.`, directory)
	return w.flushOutput()
}

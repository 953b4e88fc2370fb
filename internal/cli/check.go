package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/model"
)

func (a *app) newCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "check TASK",
		Short:   "Validate a task file and run its labeling functions' examples",
		Example: "  weakstream check task.yaml",
		Args:    requireTaskArgument(false),
		RunE:    func(command *cobra.Command, args []string) error { return a.runCheck(command.Context(), args[0]) },
	}
	a.addJSONFlag(command)
	return command
}

type checkReport struct {
	Classes      []string          `json:"classes"`
	Entities     []string          `json:"entities"`
	LFCount      int               `json:"lfs"`
	ExampleCount int               `json:"examples"`
	Models       model.FamilyNames `json:"models"`
}

func (a *app) runCheck(ctx context.Context, path string) error {
	t, err := a.loadTask(path)
	if err != nil {
		return err
	}
	exampleCount, failures := t.RunExamples(ctx)
	if failures != nil {
		return errors.Join(failures...)
	}
	for _, warning := range t.ListUnvotedClassWarnings() {
		a.logWarning(warning.Error())
	}
	report := checkReport{append([]string{}, t.Classes...), append([]string{}, t.Entities...), len(t.LFs), exampleCount, model.GetFamilyNames(t.Task)}
	return a.writeReport(a.stdout, report, func(w *reportWriter) {
		w.writeLine("%s is valid: %s, %s and %s; %s passed.", path, formatCount(len(t.LFs), "labeling function"),
			formatCount(len(t.Classes), "class"), formatCount(len(t.Entities), "entity"), formatCount(exampleCount, "example"))
	})
}

package cli

import (
	"cmp"
	"context"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/authoring/explain"
	"github.com/weakstream/weakstream/internal/base/progress"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/export"
	"github.com/weakstream/weakstream/internal/service"
)

type labelOptions struct {
	modelPath           string
	input               inputFlags
	outputs             outputFlags
	outputFormat        string
	includeExplanations bool
}

func (a *app) newLabelCommand() *cobra.Command {
	var options labelOptions
	command := &cobra.Command{
		Use:   "label --model MODEL [--input FILE] [--output FILE]",
		Short: "Label files or a pipe with a frozen model",
		Long:  "Label writes one JSON object for each record, in order. It continues after a record that it cannot read, and then exits 3.",
		Example: `  weakstream label --model support.model --input tickets.jsonl --output labels.jsonl
  weakstream label --model support.model --input tickets.csv --output labels.parquet
  echo "I was charged twice" | weakstream label --model support.model --format text`,
		RunE: func(command *cobra.Command, args []string) error {
			return a.runLabel(command.Context(), &options, args)
		},
	}
	addModelFlag(command, &options.modelPath)
	command.Flags().BoolVar(&options.includeExplanations, "explain", false, "add the contributions of votes and words to each result")
	options.input.addFlags(a, command.Flags())
	options.outputs.addFlags(command.Flags(), "`file` to write the labels to (default: standard output)")
	command.Flags().StringVar(&options.outputFormat, "output-format", "", "`format` of the output, overriding the extension: "+strings.Join(export.ListFormats(), ", "))
	return command
}

func addModelFlag(command *cobra.Command, path *string) {
	command.Flags().StringVarP(path, "model", "m", "", "model `file`, from weakstream fit")
	markFlagsRequired(command, "model")
}

func (a *app) runLabel(ctx context.Context, options *labelOptions, extraPaths []string) error {
	if err := options.input.validateFlags(a, extraPaths); err != nil {
		return err
	}
	format, err := export.FindFormat(options.outputFormat, options.outputs.outputPath)
	if err != nil {
		return usageError{err}
	}
	if options.includeExplanations && !format.IsSerialized {
		return newUsageError("--explain requires JSON Lines output, not %s; omit it, or write a .jsonl file", format.Name)
	}
	outputs := files.NewOutputSet(a.stdout, append(options.input.paths, options.modelPath)...)
	defer outputs.DiscardFiles()
	options.outputs.outputPath = cmp.Or(options.outputs.outputPath, files.StandardStream)
	output := service.FileOutput{Format: format}
	if output.Results, err = createOutput(outputs, "output", options.outputs.outputPath); err != nil {
		return err
	}
	if output.Rejects, err = createOutput(outputs, "rejects", options.outputs.rejectsPath); err != nil {
		return err
	}
	labelModel, err := a.resources.LoadModel(ctx, options.modelPath)
	if err != nil {
		return err
	}
	if err := format.CheckSchema(labelModel.GetOutputSchema()); err != nil {
		return usageError{err}
	}
	if options.includeExplanations {
		output.Serializer = explain.NewSerializer(labelModel)
	}
	input, err := options.input.openInput(ctx, a, labelModel.Task, a.selectProgressDisplay(options.outputs.outputPath), "labeling")
	if err != nil {
		return err
	}
	start := time.Now()
	counts, err := service.LabelInput(ctx, labelModel, input, output)
	if err != nil {
		return err
	}
	a.rejectedCount = counts.Rejected
	if options.outputs.outputPath != files.StandardStream || counts.Rejected > 0 {
		service.LogCounts(a.log, counts, time.Since(start), "done")
	}
	return outputs.CommitFiles()
}

// selectProgressDisplay returns nil if results written to this path could interleave with the progress bars.
func (a *app) selectProgressDisplay(output string) *progress.Display {
	if file, ok := a.stdout.(*os.File); ok && output == files.StandardStream {
		if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
			return nil
		}
	}
	return a.progress
}

package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/train"
)

type fitOptions struct {
	sampleFlags
	modelPath, rejectsPath string
	targetPrecision        float64
}

func (a *app) newFitCommand() *cobra.Command {
	var options fitOptions
	command := &cobra.Command{
		Use:   "fit TASK --input FILE --out MODEL",
		Short: "Fit a label model on unlabeled records, and freeze it",
		Long: `Fit applies the task's labeling functions to a sample of the records, fits the label models without
gold labels, and writes one model file. The same task, records and seed produce the same model.`,
		Example: `  weakstream fit task.yaml --input tickets.jsonl --out support.model
  weakstream fit task.yaml --brokers localhost:9092 --topic tickets --out support.model`,
		Args: requireTaskArgument(true),
		RunE: func(command *cobra.Command, args []string) error {
			err := train.ValidateTargetPrecision(options.targetPrecision, options.goldPaths != nil)
			if err != nil && (options.targetPrecision != 0 || command.Flags().Changed("target-precision")) {
				return newUsageError("--target-precision: %w", err)
			}
			return a.runFit(command.Context(), &options, args[0], args[1:])
		},
	}
	command.Flags().StringVarP(&options.modelPath, "out", "o", "", "model `file` to write")
	markFlagsRequired(command, "out")
	options.addFlags(a, command.Flags())
	command.Flags().Float64Var(&options.targetPrecision, "target-precision", 0, "set the thresholds for this precision, a `fraction`, by cross-validation on --gold")
	addRejectsFlag(command.Flags(), &options.rejectsPath)
	a.addJSONFlag(command)
	return command
}

func (a *app) runFit(ctx context.Context, options *fitOptions, taskPath string, extraPaths []string) error {
	if options.modelPath == files.StandardStream {
		return newUsageError("--out is \"-\", expected a file path: the summary is written to standard output")
	}
	t, outputs, err := a.prepareTaskCommand(&options.sampleFlags, taskPath, extraPaths)
	if err != nil {
		return err
	}
	defer outputs.DiscardFiles()
	modelFile, err := outputs.CreateFile(options.modelPath)
	if err != nil {
		return attributeConflict("out", err)
	}
	rejects, err := createOutput(outputs, "rejects", options.rejectsPath)
	if err != nil {
		return err
	}
	job, err := options.newTrainJob(ctx, a, t)
	if err != nil {
		return err
	}
	defer job.GoldInput.Close()
	job.TargetPrecision = options.targetPrecision
	job.RejectSink = files.RejectSink{Output: rejects}
	if job.Input, err = options.input.openInput(ctx, a, t, a.progress, "voting"); err != nil {
		return err
	}
	result, err := train.FitModel(ctx, &a.resources, job)
	if err != nil {
		return err
	}
	if _, err := result.File.WriteTo(modelFile); err != nil {
		return err
	}
	if err := outputs.CommitFiles(); err != nil {
		return err
	}
	a.rejectedCount = result.Summary.Rejected
	return a.writeReport(a.stdout, result.Summary, func(w *reportWriter) {
		renderSummary(w, result.Summary)
		w.writeLine("\nWrote %s.", options.modelPath)
	})
}

func renderSummary(w *reportWriter, summary *train.Summary) {
	sampleDescription := describeSample(summary.Rows, summary.RowsRead)
	if summary.Rejected > 0 {
		sampleDescription += fmt.Sprintf(" (%s more could not be read)", formatInteger(summary.Rejected))
	}
	if summary.GoldRows > 0 {
		sampleDescription += ", and " + formatInteger(summary.GoldRows) + " with gold labels"
	}
	w.writeLine("Model %s, fitted on %s.", summary.Model, sampleDescription)
	formatRates := func(rates []model.LabelRate, format func(float64) string) string {
		var parts []string
		for _, rate := range rates {
			parts = append(parts, rate.Label+" "+format(rate.Value))
		}
		return strings.Join(parts, ", ")
	}
	hasMajorityVote := slices.ContainsFunc(summary.LFs, func(lf train.LFSummary) bool { return !lf.FitOnly })
	if classes := summary.Classes; classes != nil {
		if classes.FellBack {
			w.writeHeading("Classes, by %s, with fallback to majority vote", classes.Model)
		} else {
			w.writeHeading("Classes, by %s", classes.Model)
		}
		w.writeLine("  %s have a vote, and %s are labeled: %s", formatPercent(classes.Coverage), formatPercent(classes.Labeled), formatRates(classes.Shares, formatPercent))
		if classes.MajorityLabelCount > 0 {
			w.writeLine("  It agrees with %s of majority vote's labels, and overturns %s of unanimous votes.", formatPercent(classes.Agreement), formatPercent(classes.Overturned))
		}
		if classes.Checks != nil {
			w.writeLine("  Trust %.2f, from row agreement %.2f, LF agreement %.2f and clash %.2f.", classes.Trust, classes.Checks.Rows, classes.Checks.LFs, classes.Checks.Clash)
		}
		if classes.Triaged > 0 {
			w.writeLine("  %s are labeled without the encoder.", formatPercent(classes.Triaged))
		}
	}
	if spans := summary.Spans; spans != nil {
		w.writeHeading("Spans, by %s", spans.Model)
		w.writeLine("  %s have a vote. Spans per record: %s", formatPercent(spans.Coverage), formatRates(spans.PerRecord, func(n float64) string { return fmt.Sprintf("%.2f", n) }))
		if hasMajorityVote {
			w.writeLine("  It agrees with majority vote on %s of spans.", formatPercent(spans.Agreement))
		}
	}
	if summary.Thresholds != nil {
		renderThresholds(w, summary)
	}
	var table [][]string
	for _, lf := range summary.LFs {
		table = append(table, []string{formatLFName(lf.Name, lf.FitOnly), lf.Label, formatInteger(lf.Matches), formatPercent(lf.Coverage)})
	}
	if table != nil {
		w.writeHeading("Labeling functions")
		w.writeTable(2, []string{"name", "label", "matches", "coverage"}, table)
	}
	renderNotes(w, summary.Notes)
}

func renderThresholds(w *reportWriter, summary *train.Summary) {
	w.writeHeading("Thresholds for a precision of %s", formatPercent(summary.TargetPrecision))
	for _, level := range summary.CrossValidation {
		w.writeLine("  Cross-validated on the gold, the %s have precision %s and recall %s.", level.Level, formatPercent(level.Precision), formatPercent(level.Recall))
	}
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(summary.Thresholds)) {
		rows = append(rows, []string{name, fmt.Sprint(summary.Thresholds[name])})
	}
	w.writeLine("")
	w.writeTable(1, []string{"label", "threshold"}, rows)
}

func formatLFName(name string, isFitOnly bool) string {
	if isFitOnly {
		return name + " (fit only)"
	}
	return name
}

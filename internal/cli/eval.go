package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/authoring/evalreport"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/eval"
)

type evalOptions struct {
	sampleFlags
	modelPath, taskPath, htmlPath string
	candidateNames, trainPaths    []string
	minScores                     eval.MinScores
}

func (a *app) newEvalCommand() *cobra.Command {
	options := evalOptions{minScores: eval.MinScores{}}
	command := &cobra.Command{
		Use:   "eval --model MODEL --input FILE",
		Short: "Score a model against gold labels, or rank several",
		Long: `Eval scores a model on records that have gold labels: a class, a parent or a list of classes in
"label", and BIO tags in "tags" or a list in "spans". A record that is unlabeled, or cannot be read,
counts as incorrect. Gold spans of a type that the task does not define are ignored and counted.

With --compare it fits several models on one set of votes and vectors, without gold, and ranks them.`,
		Example: `  weakstream eval --model support.model --input test.jsonl
  weakstream eval --model support.model --input test.jsonl --min-score macro_f1=0.6
  weakstream eval --task task.yaml --train tickets.jsonl --input test.jsonl --compare all
  weakstream eval --task task.yaml --input test.jsonl --compare majority,weanf-n:union,hmm`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := options.input.validateFlags(a, args); err != nil {
				return err
			}
			if options.candidateNames != nil && options.htmlPath != "" {
				return newUsageError("--html describes one model, so it cannot be combined with --compare; remove one of them")
			}
			if options.candidateNames != nil && len(options.minScores) > 0 {
				return newUsageError("--min-score applies to one model, so it cannot be combined with --compare; remove one of them")
			}
			if options.candidateNames != nil {
				return a.runComparison(command.Context(), &options)
			}
			return a.runEval(command.Context(), &options)
		},
	}
	flags := command.Flags()
	flags.StringVarP(&options.modelPath, "model", "m", "", "model `file` to score, or to read the task from")
	flags.StringSliceVar(&options.candidateNames, "compare", nil, "`models` to fit and rank, comma-separated, or all")
	flags.StringVar(&options.taskPath, "task", "", "task `file` for --compare, instead of --model")
	flags.StringArrayVar(&options.trainPaths, "train", nil, "`file` that --compare fits on (default: the input, without its gold)")
	flags.StringVar(&options.htmlPath, "html", "", "`file` to write a report with precision-recall curves to")
	flags.Var(minScoreList(options.minScores), "min-score", "exit with status 1 if a score of the JSON report is below its `METRIC=VALUE` limit; repeat the flag for several")
	options.addFlags(a, flags)
	a.addJSONFlag(command)
	return command
}

func (a *app) runEval(ctx context.Context, options *evalOptions) error {
	if options.modelPath == "" || options.taskPath != "" || options.trainPaths != nil {
		return newUsageError("pass --model to score one model, or --task with --compare to rank several")
	}
	outputs := files.NewOutputSet(a.stdout, slices.Concat(options.input.paths, []string{options.modelPath})...)
	defer outputs.DiscardFiles()
	html, err := createOutput(outputs, "html", options.htmlPath)
	if err != nil {
		return err
	}
	labelModel, err := a.resources.LoadModel(ctx, options.modelPath)
	if err != nil {
		return err
	}
	if err := options.minScores.ValidateMetrics(labelModel.Scorer.Schema); err != nil {
		return newUsageError("--min-score: %w", err)
	}
	gold := options.goldFields.newGoldReader(labelModel.Task, &options.input.pipelineFlags)
	input, err := options.input.openInput(ctx, a, labelModel.Task, a.progress, "scoring")
	if err != nil {
		return err
	}
	report, err := eval.EvaluateModel(ctx, input, labelModel.GetUnredactedChainConfig(), gold)
	if err != nil {
		return err
	}
	a.rejectedCount = int64(report.RejectedCount)
	if html != nil {
		err = evalreport.WriteHTML(html, labelModel.Manifest.ID, report)
	}
	if err == nil {
		err = outputs.CommitFiles()
	}
	if err == nil && options.htmlPath != files.StandardStream {
		err = a.writeEvalReport(labelModel.Manifest.ID, report)
	}
	return cmp.Or(err, options.minScores.CheckReport(report))
}

func (a *app) writeEvalReport(modelID string, report *eval.Report) error {
	return a.writeReport(a.stdout, struct {
		Model string `json:"model"`
		*eval.Report
	}{modelID, report}, func(w *reportWriter) {
		w.writeLine("Model %s on %s. Scores are percentages, with 95%% intervals.", modelID, describeRows(report))
		renderScores(w, report)
	})
}

func describeRows(report *eval.Report) string {
	text := formatCount(report.RowCount-report.MissingGoldCount, "record")
	if report.RejectedCount > 0 {
		text += fmt.Sprintf(", of which %s could not be read and count as incorrect", formatInteger(report.RejectedCount))
	}
	if report.MissingGoldCount > 0 {
		text += fmt.Sprintf(" (%s more have no gold)", formatInteger(report.MissingGoldCount))
	}
	return text
}

func formatScoreRow(s eval.LabelScore) []string {
	return []string{s.Label, formatPoints(s.Precision), formatPoints(s.Recall), formatPoints(s.F1), formatPoints(s.AveragePrecision), formatInteger(s.Support)}
}

func listScoreColumns(labelKind string) []string {
	return []string{labelKind, "precision", "recall", "F1", "avg. precision", "support"}
}

// renderPrimaryScores writes the metrics of the classes or of the parents, whose names in report.Intervals start with prefix.
func renderPrimaryScores(w *reportWriter, report *eval.Report, prefix string, microF1, accuracy, macroF1 float64) {
	metrics := fmt.Sprintf("accuracy %s, macro F1 %s", formatInterval(accuracy, report.Intervals[prefix+"accuracy"]), formatInterval(macroF1, report.Intervals[prefix+"macro_f1"]))
	if interval, isMultiLabel := report.Intervals[prefix+"micro_f1"]; isMultiLabel {
		metrics = fmt.Sprintf("micro F1 %s, exact-match %s", formatInterval(microF1, interval), metrics)
	}
	w.writeLine("  %s", metrics)
}

func renderLabelScores(w *reportWriter, labelKind string, scores []eval.LabelScore) {
	var rows [][]string
	for _, score := range scores {
		rows = append(rows, formatScoreRow(score))
	}
	w.writeTable(1, listScoreColumns(labelKind), rows)
}

func renderConfusionMatrix(w *reportWriter, scores *eval.ClassScores) {
	var rows [][]string
	header := []string{"gold \\ predicted"}
	for class, score := range scores.Classes {
		header = append(header, score.Label)
		row := []string{score.Label}
		for _, count := range scores.Confusion[class] {
			row = append(row, formatInteger(count))
		}
		rows = append(rows, row)
	}
	w.writeLine("")
	w.writeTable(1, append(header, "(none)"), rows)
}

func renderScores(w *reportWriter, report *eval.Report) {
	if report.ClassScores != nil {
		w.writeHeading("Classes")
		renderPrimaryScores(w, report, "", report.MicroF1, report.Accuracy, report.MacroF1)
		w.writeLine("  coverage %s, calibration error %s, average precision %s\n",
			formatPoints(report.Coverage), formatPoints(report.CalibrationError), formatPoints(report.AveragePrecision))
		renderLabelScores(w, "class", report.Classes)
		if report.Confusion != nil {
			renderConfusionMatrix(w, report.ClassScores)
		}
	}
	if report.ParentScores != nil {
		w.writeHeading("Parents")
		renderPrimaryScores(w, report, "parent_", report.ParentMicroF1, report.ParentAccuracy, report.ParentMacroF1)
		w.writeLine("  coverage %s\n", formatPoints(report.ParentCoverage))
		renderLabelScores(w, "parent", report.Parents)
	}
	if report.SpanScores != nil {
		w.writeHeading("Spans")
		w.writeLine("  span F1 %s, token F1 %s", formatInterval(report.SpanF1, report.Intervals["span_f1"]), formatInterval(report.TokenF1, report.Intervals["token_f1"]))
		w.writeLine("  span precision %s, span recall %s\n", formatPoints(report.SpanPrecision), formatPoints(report.SpanRecall))
		var scores [][]string
		for _, score := range report.Entities {
			scores = append(scores, append(formatScoreRow(score.LabelScore), formatPoints(score.TokenF1)))
		}
		w.writeTable(1, append(listScoreColumns("entity"), "token F1"), scores)
		if len(report.IgnoredSpans) > 0 {
			w.writeLine("\n  Ignored, as the task does not define their types: gold spans of %s.", report.IgnoredSpans)
		}
	}
	var lfs [][]string
	for _, lf := range report.LFs {
		row := []string{lf.Name, lf.Label, formatInteger(lf.VoteCount), formatPoints(lf.Precision), formatPoints(lf.Recall)}
		if lf.VoteCount == 0 {
			row[3] = "-"
		}
		lfs = append(lfs, row)
	}
	if lfs == nil {
		return
	}
	w.writeHeading("Labeling functions (span LFs by token)")
	w.writeTable(2, []string{"name", "label", "votes", "precision", "recall"}, lfs)
}

package cli

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/authoring/diff"
	"github.com/weakstream/weakstream/internal/base/fileio"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/task"
)

type diffOptions struct {
	sampleFlags
	maxExampleCount positiveInteger
	maxChanged      fraction
}

func (a *app) newDiffCommand() *cobra.Command {
	options := diffOptions{maxExampleCount: 3}
	command := &cobra.Command{
		Use:   "diff OLD NEW --input FILE",
		Short: "Show which labels and spans change between two models or tasks",
		Long: `Diff labels the input twice, and counts the changes by transition and by the LFs whose votes differ there.
If records have gold, it reports the paired change in each score with its 95% interval.

OLD and NEW are each a model file, or a task (.yaml, .yml, .json or a directory), which is first fitted on the input.`,
		Example: `  weakstream diff deployed.model support.model --input test.jsonl --max-changed 0.05
  weakstream diff deployed.model task.yaml --input tickets.jsonl`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return newUsageError("expected two models or tasks, as in `weakstream diff old.model new.model`")
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			return a.runDiff(command.Context(), &options, args[:2], args[2:])
		},
	}
	command.Flags().Var(&options.maxExampleCount, "examples", "maximum number of examples of each transition")
	command.Flags().Var(&options.maxChanged, "max-changed", "exit with status 1 if a label or span changes in more than this fraction of the records")
	options.addFlags(a, command.Flags())
	a.addJSONFlag(command)
	return command
}

// A diffSide is one side of a diff. Its model is nil for a task that must be fitted first.
type diffSide struct {
	task  *task.Compiled
	model *model.Model
}

func (a *app) loadDiffSide(ctx context.Context, path string) (diffSide, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() || slices.Contains([]string{".yaml", ".yml", ".json"}, fileio.GetExtension(path)) {
		t, err := a.loadTask(path)
		return diffSide{task: t}, err
	}
	labelModel, err := a.resources.LoadModel(ctx, path)
	if err != nil {
		return diffSide{}, err
	}
	return diffSide{labelModel.Task, labelModel}, nil
}

func (a *app) labelDiffSide(ctx context.Context, side diffSide, sample *corpus.Corpus, s *sampleFlags) (*corpus.Corpus, error) {
	if side.model != nil {
		return sample.DeriveCorpusWithModel(ctx, side.model)
	}
	sample, err := sample.DeriveCorpusWithTask(ctx, side.task)
	if err != nil {
		return nil, err
	}
	gold, err := a.loadGold(ctx, sample, s)
	if err == nil {
		_, err = sample.FitModel(ctx, &a.resources, gold)
	}
	return sample, err
}

func (a *app) runDiff(ctx context.Context, options *diffOptions, paths, extraPaths []string) (err error) {
	if err := options.input.validateFlags(a, extraPaths); err != nil {
		return err
	}
	var sides [2]diffSide
	for i, path := range paths {
		if sides[i], err = a.loadDiffSide(ctx, path); err != nil {
			return err
		}
	}
	if options.goldPaths != nil && sides[0].model != nil && sides[1].model != nil {
		return newUsageError("--gold applies only to fitting a task, and both arguments are models; to score them, pass the gold records as --input")
	}
	sample, err := a.loadCorpus(ctx, sides[1].task, &options.sampleFlags)
	if err != nil {
		return err
	}
	var labeled [2]*corpus.Corpus
	var gold [2]*eval.GoldReader
	for i, side := range sides {
		gold[i] = options.goldFields.newGoldReader(side.task, &options.input.pipelineFlags)
		if labeled[i], err = a.labelDiffSide(ctx, side, sample, &options.sampleFlags); err != nil {
			return err
		}
	}
	report, err := diff.BuildReport(ctx, labeled[0], labeled[1], gold, int(options.maxExampleCount))
	if err != nil {
		return err
	}
	a.rejectedCount += int64(report.SkippedCount)
	err = a.writeReport(a.stdout, report, func(w *reportWriter) {
		w.writeLine("From model %s to %s, %s changed of %s.", report.OldModelID, report.NewModelID, formatInteger(report.ChangedCount), describeSample(report.RowCount, sample.ReadRowCount-report.SkippedCount))
		if report.SkippedCount > 0 {
			w.writeLine("One side rejects %s more; `weakstream label` lists them.", formatInteger(report.SkippedCount))
		}
		renderChanges(w, "label", report.Labels)
		renderChanges(w, "span", report.Spans)
		renderScoreChanges(w, report.Gold)
		if report.ExcludedGoldCount > 0 {
			w.writeLine("\nThe gold of %s is excluded, as one side cannot read it; `weakstream eval` reports the cause.", formatCount(report.ExcludedGoldCount, "record"))
		}
	})
	if err != nil || !options.maxChanged.isSet {
		return err
	}
	return report.CheckChangedFraction(options.maxChanged.value)
}

func renderChanges(w *reportWriter, noun string, changes diff.Changes) {
	if changes.Count == 0 {
		return
	}
	w.writeHeading("%s changed", formatCount(changes.Count, noun))
	for _, transition := range changes.Transitions {
		to := transition.To
		if transition.From == transition.To {
			to += ", with other boundaries"
		}
		w.writeLine("  %s -> %s: %s", transition.From, to, formatInteger(transition.Count))
		for _, example := range transition.Examples {
			w.writeExcerpt("      "+truncateLine(example.ID, 24)+"  ", example.Excerpt, "by "+strings.Join(example.LFs, ", "))
		}
	}
	var rows [][]string
	for _, lf := range changes.LFs {
		rows = append(rows, []string{lf.Name, formatInteger(lf.Count)})
	}
	w.writeLine("")
	w.writeTable(1, []string{"LF responsible", noun + "s"}, rows)
}

func renderScoreChanges(w *reportWriter, changes []eval.ScoreChange) {
	var rows [][]string
	for _, change := range changes {
		rows = append(rows, []string{change.Metric, formatPoints(change.Before), formatPoints(change.After), formatInterval(change.Difference, change.Interval)})
	}
	if rows != nil {
		w.writeHeading("Against gold")
		w.writeTable(1, []string{"score", "old", "new", "change (95% interval)"}, rows)
	}
}

package cli

import (
	"context"

	"github.com/weakstream/weakstream/internal/service"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/train"
)

func (a *app) loadComparisonTask(options *evalOptions) (*task.Compiled, error) {
	switch {
	case (options.taskPath == "") == (options.modelPath == ""):
		return nil, newUsageError("--compare requires exactly one of --task and --model")
	case options.taskPath != "":
		return a.loadTask(options.taskPath)
	}
	return a.resources.LoadModelTask(options.modelPath)
}

func (a *app) runComparison(ctx context.Context, options *evalOptions) error {
	t, err := a.loadComparisonTask(options)
	if err != nil {
		return err
	}
	candidates, err := train.SelectCandidates(t.Task, options.candidateNames)
	if err != nil {
		return newUsageError("--compare: %w", err)
	}
	job, err := options.newTrainJob(ctx, a, t)
	if err != nil {
		return err
	}
	defer job.GoldInput.Close()
	if options.trainPaths != nil {
		config := options.input.newFileConfig(a, options.trainPaths)
		config.Format = options.input.format
		if job.Input, err = service.OpenInput(ctx, t, config); err != nil {
			return err
		}
		defer job.Input.Close()
	}
	testInput, err := options.input.openInput(ctx, a, t, a.progress, "voting")
	if err != nil {
		return err
	}
	ranking, err := train.CompareModels(ctx, &a.resources, job, testInput, candidates)
	if err != nil {
		return err
	}
	a.rejectedCount = ranking.RejectedCount
	return a.writeReport(a.stdout, ranking, func(w *reportWriter) { renderRanking(w, ranking) })
}

func formatDifferenceFromBest(entry *train.RankedModel, metric string) string {
	for _, change := range entry.FromBest {
		if change.Metric == metric {
			return formatInterval(change.Difference, change.Interval)
		}
	}
	return ""
}

func renderRanking(w *reportWriter, ranking *train.Ranking) {
	w.writeLine("Scores are percentages. The last column is the paired difference, with its 95%% interval.")
	var notes []string
	renderTable := func(title string, entries []*train.RankedModel, header []string, formatCells func(*train.RankedModel) []string) {
		var rows [][]string
		for _, entry := range entries {
			if entry.Report == nil {
				notes = append(notes, entry.Model+": "+entry.Error)
			} else {
				rows = append(rows, append([]string{entry.Model}, formatCells(entry)...))
			}
		}
		if rows != nil {
			w.writeHeading("%s, on %s", title, describeRows(entries[0].Report))
			w.writeTable(1, header, rows)
		}
	}
	renderTable("Classes", ranking.Classes, []string{"model", "accuracy", "coverage", "calibration error", "micro F1", "macro F1", "from the best"}, func(entry *train.RankedModel) []string {
		return []string{formatPoints(entry.Accuracy), formatPoints(entry.Coverage), formatPoints(entry.CalibrationError), formatPoints(entry.MicroF1), formatPoints(entry.MacroF1), formatDifferenceFromBest(entry, "macro_f1")}
	})
	renderTable("Spans", ranking.Spans, []string{"model", "token F1", "precision", "recall", "span F1", "from the best"}, func(entry *train.RankedModel) []string {
		return []string{formatPoints(entry.TokenF1), formatPoints(entry.SpanPrecision), formatPoints(entry.SpanRecall), formatPoints(entry.SpanF1), formatDifferenceFromBest(entry, "span_f1")}
	})
	renderNotes(w, notes)
}

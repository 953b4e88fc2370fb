package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/authoring/analyze"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/connector/files"
	"github.com/weakstream/weakstream/internal/task"
)

type analyzeOptions struct {
	sampleFlags
	lfName, htmlPath string
	maxMatchCount    positiveInteger
}

func (a *app) newAnalyzeCommand() *cobra.Command {
	options := analyzeOptions{maxMatchCount: 20}
	command := &cobra.Command{
		Use:   "analyze TASK --input FILE",
		Short: "Report each labeling function's coverage, matches and conflicts",
		Long: `Analyze applies the task's labeling functions (LFs) and reports on each: polarity, coverage, overlaps,
conflicts, estimated precision, accuracy where records have gold, time, and its most frequent matches.
It flags the LFs that never match, nearly duplicate another, or match unusually many records.`,
		Example: `  weakstream analyze task.yaml --input tickets.jsonl
  weakstream analyze task.yaml --input tickets.jsonl --lf money_back
  weakstream analyze task.yaml --input tickets.jsonl --html report.html`,
		Args: requireTaskArgument(true),
		RunE: func(command *cobra.Command, args []string) error {
			return a.runAnalyze(command.Context(), &options, args[0], args[1:])
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.lfName, "lf", "", "show the matches of the LF with this `name` in context")
	flags.Var(&options.maxMatchCount, "limit", "maximum number of matches that --lf shows")
	flags.StringVar(&options.htmlPath, "html", "", "`file` to write a report with plots to; this fits the task's model")
	options.addFlags(a, flags)
	flags.Lookup("gold").Usage = "`file` of additional records with gold labels, to measure accuracy on"
	a.addJSONFlag(command)
	return command
}

func (a *app) runAnalyze(ctx context.Context, options *analyzeOptions, taskPath string, extraPaths []string) error {
	t, outputs, err := a.prepareTaskCommand(&options.sampleFlags, taskPath, extraPaths)
	if err != nil {
		return err
	}
	defer outputs.DiscardFiles()
	html, err := createOutput(outputs, "html", options.htmlPath)
	if err != nil {
		return err
	}
	sample, gold, err := a.loadCorpusAndGold(ctx, t, &options.sampleFlags)
	if err != nil {
		return err
	}
	lfIndex, err := analyze.FindLF(sample, options.lfName)
	if options.lfName != "" && err != nil {
		return newUsageError("--lf: %w", err)
	}
	if html != nil {
		// A task that cannot be fitted yet must still be analyzable, so the plots fall back to majority vote.
		if _, err := sample.FitModel(ctx, &a.resources, gold); errors.As(err, new(*task.Error)) {
			a.logWarning("the plots show majority vote: " + err.Error())
		} else if err != nil {
			return err
		}
	}
	if sample.ModelID == "" { // fitting has applied them otherwise
		if err := sample.ApplySampleLFs(ctx, &a.resources, gold); err != nil {
			return err
		}
	}
	report, err := analyze.BuildReport(ctx, sample, gold)
	if err == nil && html != nil {
		err = report.WriteHTML(html)
	}
	if err == nil {
		err = outputs.CommitFiles()
	}
	switch {
	case err != nil || options.htmlPath == files.StandardStream:
		return err
	case options.lfName != "":
		return a.writeLFReport(sample, report, lfIndex, int(options.maxMatchCount))
	}
	return a.writeReport(a.stdout, report, func(w *reportWriter) {
		vote := "a vote"
		if len(t.Classes) > 0 && len(t.Entities) > 0 {
			vote = "a vote for a class"
		}
		w.writeLine("%s: %s have %s, and %s a conflict.\n", describeSample(report.RowCount, report.ReadRowCount), formatPercent(report.Coverage), vote, formatPercent(report.Conflicts))
		renderAnalysis(w, report)
	})
}

func (a *app) writeLFReport(sample *corpus.Corpus, report *analyze.Report, lfIndex, maxMatchCount int) error {
	name, contexts := sample.Task.LFSet.ListAllLFs()[lfIndex].Name, analyze.ListMatchContexts(sample, lfIndex, maxMatchCount)
	report.LFs = slices.DeleteFunc(report.LFs, func(other analyze.LF) bool { return other.Name != name })
	report.Findings, report.Correlation = report.ListFindings(name), nil
	return a.writeReport(a.stdout, struct {
		*analyze.Report
		Matches []analyze.MatchContext `json:"matches"`
	}{report, contexts}, func(w *reportWriter) {
		renderAnalysis(w, report)
		w.writeHeading("In context, %d of %s", len(contexts), formatCount(len(analyze.ListRecordsWithVote(sample, lfIndex)), "record"))
		for _, context := range contexts {
			var details []string
			if len(report.LFs[0].Polarity) > 1 {
				details = append(details, context.Label)
			}
			if len(context.ConflictingLFs) > 0 {
				details = append(details, "conflicts with "+strings.Join(context.ConflictingLFs, ", "))
			}
			w.writeExcerpt("  "+truncateLine(context.ID, 24)+"  ", context.Excerpt, strings.Join(details, "; "))
		}
	})
}

func renderAnalysis(w *reportWriter, report *analyze.Report) {
	formatOptional := func(fraction *float64) string {
		if fraction == nil {
			return "-"
		}
		return formatPercent(*fraction)
	}
	header := []string{"name", "polarity", "coverage", "overlaps", "conflicts", "est. precision", "µs/record", "accuracy"}
	if !report.HasGold() {
		header = header[:len(header)-1]
	}
	for _, level := range []struct{ name, title string }{{"class", "class LF"}, {"span", "span LF, by token"}} {
		var rows [][]string
		for _, lf := range report.LFs {
			if lf.Level == level.name && !lf.IsPending {
				rows = append(rows, []string{
					formatLFName(lf.Name, lf.IsFitOnly), truncateLine(strings.Join(lf.Polarity, ","), 30), formatPercent(lf.Coverage), formatPercent(lf.Overlaps), formatPercent(lf.Conflicts),
					formatOptional(lf.EstimatedPrecision), fmt.Sprintf("%.2f", lf.Microseconds), formatOptional(lf.Accuracy),
				}[:len(header)])
			}
		}
		if rows != nil {
			header[0] = level.title
			w.writeTable(2, slices.Clone(header), rows)
			w.writeLine("")
		}
	}
	var matchRows [][]string
	for _, lf := range report.LFs {
		var phrases []string
		for _, phrase := range lf.TopPhrases {
			phrases = append(phrases, fmt.Sprintf("%s (%s)", truncateLine(phrase.Text, 30), formatInteger(phrase.Count)))
		}
		if phrases != nil {
			matchRows = append(matchRows, []string{lf.Name, truncateLine(strings.Join(phrases, ", "), 90)})
		}
	}
	if matchRows != nil {
		w.writeTable(2, []string{"LF", "most frequent matches"}, matchRows)
	}
	notes := slices.Clone(report.Notes)
	if slices.ContainsFunc(report.LFs, func(lf analyze.LF) bool { return lf.IsPending }) {
		notes = append(notes, "to evaluate a prompt LF, pass --llm-url and --llm-model")
	}
	for _, finding := range report.Findings {
		notes = append(notes, fmt.Sprintf("%s (%s): %s", finding.LF, finding.Kind, finding.Message))
	}
	renderNotes(w, notes)
}

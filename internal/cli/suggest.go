package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/authoring/suggest"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/internal/connector/files"
)

type suggestOptions struct {
	sampleFlags
	maxSuggestionsPerLabel, reviewCount positiveInteger
	outputPath                          string
}

func (a *app) newSuggestCommand() *cobra.Command {
	options := suggestOptions{maxSuggestionsPerLabel: suggest.DefaultMaxPerLabel}
	command := &cobra.Command{
		Use:   "suggest TASK --input FILE",
		Short: "Suggest labeling functions, or records to review",
		Long: `Suggest fits the task's model, and ranks keywords for each class and names for each entity by the records
that they would newly cover and by their estimated precision. It prints YAML to paste under lfs.

With --review it writes the most informative records to review instead, as JSON Lines. Fill in their label or
spans, and pass the file to fit --gold or to eval.`,
		Example: `  weakstream suggest task.yaml --input tickets.jsonl
  weakstream suggest task.yaml --input tickets.jsonl --review 50 --output review.jsonl`,
		Args: requireTaskArgument(true),
		RunE: func(command *cobra.Command, args []string) error {
			return a.runSuggest(command.Context(), &options, args[0], args[1:])
		},
	}
	flags := command.Flags()
	flags.Var(&options.maxSuggestionsPerLabel, "top", "maximum number of suggestions for each label")
	flags.Var(&options.reviewCount, "review", "select this many records to review, instead of suggesting LFs")
	flags.StringVarP(&options.outputPath, "output", "o", "", "`file` to write to (default: standard output)")
	options.addFlags(a, flags)
	a.addJSONFlag(command)
	return command
}

func (a *app) runSuggest(ctx context.Context, options *suggestOptions, taskPath string, extraPaths []string) error {
	t, outputs, err := a.prepareTaskCommand(&options.sampleFlags, taskPath, extraPaths)
	if err != nil {
		return err
	}
	defer outputs.DiscardFiles()
	output, err := createOutput(outputs, "output", cmp.Or(options.outputPath, files.StandardStream))
	if err != nil {
		return err
	}
	sample, gold, err := a.loadCorpusAndGold(ctx, t, &options.sampleFlags)
	if err != nil {
		return err
	}
	if _, err := sample.FitModel(ctx, &a.resources, gold); err != nil {
		return err
	}
	if options.reviewCount > 0 {
		err = a.writeReview(output, sample, int(options.reviewCount))
	} else {
		err = a.writeSuggestions(output, sample, int(options.maxSuggestionsPerLabel))
	}
	if err != nil {
		return err
	}
	return outputs.CommitFiles()
}

func (a *app) writeReview(output io.Writer, sample *corpus.Corpus, recordCount int) error {
	items, uncoveredLFs := suggest.SelectForReview(sample, recordCount)
	if uncoveredLFs != nil {
		a.logWarning("no selected record has a vote of " + spelling.FormatList(uncoveredLFs) + "; raise --review to cover every LF")
	}
	for _, item := range items {
		line, err := item.EncodeLine(sample)
		if err == nil {
			_, err = fmt.Fprintf(output, "%s\n", line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) writeSuggestions(output io.Writer, sample *corpus.Corpus, maxPerLabel int) error {
	suggestions := suggest.BuildSuggestions(sample, maxPerLabel)
	lfYAML, err := suggest.FormatYAML(sample.Task.Task, suggestions)
	if err != nil {
		return err
	}
	return a.writeReport(output, struct {
		Rows        int                  `json:"rows"`
		Suggestions []suggest.Suggestion `json:"suggestions"`
		YAML        string               `json:"yaml"`
	}{len(sample.Records), suggestions, lfYAML}, func(w *reportWriter) {
		if len(suggestions) == 0 {
			w.writeLine("# No phrase both adds coverage and predicts one label. Pass more records, or pass --review 20.")
			return
		}
		for _, suggestion := range suggestions {
			w.writeLine("# %s %q: %s new of %s, adds %s coverage, precision about %.0f%%",
				truncateLine(suggestion.Label, 40), suggestion.Keyword, formatInteger(suggestion.NewMatchCount), formatInteger(suggestion.MatchCount), formatPercent(suggestion.NewCoverage), 100*suggestion.EstimatedPrecision)
			for _, example := range suggestion.Examples {
				w.writeExcerpt("#     ", example, "")
			}
		}
		w.writeLine("\n# Paste the lines that you agree with under lfs:\n%s", lfYAML)
	})
}

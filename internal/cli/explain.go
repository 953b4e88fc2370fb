package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/authoring/explain"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/stages"
)

type explainOptions struct {
	modelPath string
	ids       []string
	input     inputFlags
}

func (a *app) newExplainCommand() *cobra.Command {
	var options explainOptions
	command := &cobra.Command{
		Use:   "explain --model MODEL TEXT",
		Short: "Show the contributions to the labels of a text",
		Long: `Explain shows each vote with its matched text and weight, the contributions of the words and the
embedding, and for spans a table of tokens. The weights sum to the score. Without a TEXT it
explains the records of the input.`,
		Example: `  weakstream explain --model support.model "Dr. Rao was charged twice"
  weakstream explain --model support.model --input tickets.jsonl --id T-81`,
		RunE: func(command *cobra.Command, args []string) error {
			return a.runExplain(command.Context(), &options, args)
		},
	}
	addModelFlag(command, &options.modelPath)
	command.Flags().StringArrayVar(&options.ids, "id", nil, "explain only the input's record with this `id`")
	options.input.addFlags(a, command.Flags())
	a.addJSONFlag(command)
	return command
}

func (a *app) runExplain(ctx context.Context, options *explainOptions, words []string) error {
	if len(words) == 0 {
		if err := options.input.validateFlags(a, nil); err != nil {
			return newUsageError("no text to explain, and %w", err)
		}
	} else if options.input.paths != nil || options.input.isTopicInput() || options.ids != nil {
		return newUsageError("a text argument cannot be combined with --input, --topic or --id; pass one or the other")
	}
	labelModel, err := a.resources.LoadModel(ctx, options.modelPath)
	if err != nil {
		return err
	}
	sink := &explanationSink{app: a, model: labelModel}
	if len(words) == 0 {
		return a.explainInput(ctx, options, sink)
	}
	record := &stages.Record{Value: []byte(strings.Join(words, " ")), IsPlainText: true}
	config := labelModel.GetChainConfig()
	config.Where = nil // a text argument has no other fields
	if err := stages.ProcessRecord(ctx, stages.BuildChain(config), record); err != nil {
		return err
	}
	record.Result.ID = ""
	_, err = sink.Write(ctx, []*stages.Record{record})
	return err
}

func (a *app) explainInput(ctx context.Context, options *explainOptions, sink *explanationSink) error {
	input, err := options.input.openInput(ctx, a, sink.model.Task, nil, "")
	if err != nil {
		return err
	}
	config := sink.model.GetChainConfig()
	if options.ids != nil {
		config.Filter = func(record *stages.Record) bool { return slices.Contains(options.ids, record.Result.ID) }
	}
	counts, err := input.ProcessRecords(ctx, config, sink)
	a.rejectedCount = counts.Rejected
	if err == nil && counts.Labeled == 0 && options.ids != nil {
		if counts.Filtered > 0 {
			return fmt.Errorf("no record that input.where selects has the id %s", strings.Join(options.ids, " or "))
		}
		return fmt.Errorf("no record has the id %s; ids are read from the field %q", strings.Join(options.ids, " or "), sink.model.Task.GetFieldPaths().ID)
	}
	return err
}

// An explanationSink writes the explanation of each record.
type explanationSink struct {
	app   *app
	model *model.Model
}

func (s *explanationSink) Write(_ context.Context, records []*stages.Record) (int, error) {
	for i, record := range records {
		if record.State == nil {
			continue
		}
		explanation := explain.BuildExplanation(s.model.Task, s.model.Scorer, record)
		if err := s.app.writeReport(s.app.stdout, struct {
			ID    string `json:"id,omitempty"`
			Text  string `json:"text"`
			Model string `json:"model"`
			*explain.Explanation
		}{record.Result.ID, record.Result.Text, s.model.Manifest.ID, explanation}, func(w *reportWriter) { renderExplanation(w, &record.Result, explanation) }); err != nil {
			return i, err
		}
	}
	return len(records), nil
}

func renderExplanation(w *reportWriter, result *stages.Result, explanation *explain.Explanation) {
	if result.ID != "" {
		w.writeHeading("%s: %s", truncateLine(result.ID, 40), truncateLine(result.Text, 200))
	}
	for _, attribution := range explanation.Labels {
		w.writeHeading("%s", attribution.Label)
		renderClassExplanation(w, attribution)
	}
	if explanation.Attribution != nil && explanation.Labels == nil {
		renderClassExplanation(w, explanation.Attribution)
	}
	for _, sentence := range explanation.Sentences {
		w.writeHeading("%s", truncateLine(sentence.Text, 200))
		renderClassExplanation(w, sentence)
	}
	if explanation.Tokens == nil {
		return
	}
	w.writeHeading("Spans")
	for _, span := range result.Spans {
		w.writeLine("  %s %q, confidence %.2f", span.Label, span.Text, span.Confidence)
	}
	for tokens := explanation.Tokens; len(tokens) > 0; {
		layer := tokens[0].Layer
		count := 1
		for count < len(tokens) && tokens[count].Layer == layer {
			count++
		}
		if layer == "" {
			w.writeLine("")
		} else {
			w.writeHeading("Layer %s", layer)
		}
		renderTokenExplanations(w, tokens[:count])
		tokens = tokens[count:]
	}
}

func renderTokenExplanations(w *reportWriter, tokens []*explain.Attribution) {
	var rows [][]string
	for _, token := range tokens {
		var parts []string
		for _, part := range token.Parts {
			name := string(part.Kind)
			if part.Kind == infer.VoteContribution {
				name = part.Name + " (" + part.Label + ")"
			}
			parts = append(parts, fmt.Sprintf("%s %+.1f", name, part.Weight))
		}
		rows = append(rows, []string{truncateLine(token.Text, 24), token.Label, fmt.Sprintf("%.2f", token.Confidence), token.SecondLabel, fmt.Sprintf("%+.1f", token.Score), strings.Join(parts, ", ")})
	}
	header := []string{"token", "label", "confidence", "against", "score", "parts"}
	w.writeTable(len(header), header, rows)
}

func renderClassExplanation(w *reportWriter, explanation *explain.Attribution) {
	if explanation.Parent != "" {
		w.writeLine("The parent is %s.", explanation.Parent)
	}
	switch explanation.Status {
	case stages.NoVotes:
		w.writeLine("No label: no LF votes, and the model uses only votes.")
		return
	case stages.Unrelated:
		w.writeLine("No label: the text is unlike the training records of every class (model.reject_unrelated).")
		return
	case stages.Labeled:
		w.writeLine("%s, with confidence %.2f. Contributions relative to %s, in %s:\n", explanation.Label, explanation.Confidence, explanation.SecondLabel, explanation.Scale)
	default:
		outcome := "No label"
		if explanation.SecondLabel == "not "+explanation.Label { // other classes of a multi-label task may be assigned
			outcome = "Not assigned"
		}
		w.writeLine("%s (%s). Contributions to %s, at %.2f, relative to %s, in %s:\n", outcome, explanation.Status, explanation.Label, explanation.Confidence, explanation.SecondLabel, explanation.Scale)
	}
	var rows [][]string
	for _, part := range explanation.Parts {
		detail := part.Name
		if part.Kind == infer.VoteContribution {
			detail += " votes " + part.Label
		}
		if part.Matches != nil {
			detail += ` on "` + strings.Join(part.Matches, `", "`) + `"`
		}
		rows = append(rows, []string{string(part.Kind), truncateLine(detail, 80), fmt.Sprintf("%+.2f", part.Weight)})
	}
	w.writeTable(2, []string{"part", "", "weight"}, append(rows, []string{"score", "", fmt.Sprintf("%+.2f", explanation.Score)}))
}

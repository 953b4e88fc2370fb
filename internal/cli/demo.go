package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/examples"
	"github.com/weakstream/weakstream/internal/service/demo"
	"github.com/weakstream/weakstream/stages"
)

func (a *app) newDemoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "demo",
		Short: "Fit an example task and stream it through an embedded Kafka broker",
		Long: `Demo fits a flow and an HMM on generated support tickets, streams other tickets through a Kafka broker
inside the process, and shows the labels. The first run downloads the encoder.`,
		Example: "  weakstream demo",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.runDemo(command.Context()) },
	}
	a.addEncoderFlag(command.Flags())
	return command
}

func (a *app) runDemo(ctx context.Context) error {
	w := newReportWriter(a.stdout)
	w.writeLine("Fitting a flow and an HMM on generated support tickets, with no gold labels.")
	if err := w.flushOutput(); err != nil {
		return err
	}
	start, cpuCount := time.Now(), runtime.GOMAXPROCS(0)
	runner := stages.Runner{Log: a.log, Hints: flagHints}
	fitted, err := demo.FitModel(ctx, &a.resources, runner)
	if err != nil {
		return err
	}
	labelModel, err := a.resources.OpenModel(ctx, fitted.File)
	if err != nil {
		return err
	}
	summary := fitted.Summary
	w.writeLine("Model %s: classes by %s and spans by %s, from %s and %s, in %.1f s.",
		summary.Model, summary.Classes.Model, summary.Spans.Model, formatCount(len(summary.LFs), "labeling function"), formatCount(summary.Rows, "ticket"), time.Since(start).Seconds())

	tickets, err := fs.ReadFile(examples.GetSupportFiles(), "test.jsonl")
	if err != nil {
		return err
	}
	outputs, duration, err := demo.StreamRecords(ctx, labelModel, slices.Collect(bytes.Lines(tickets)), runner, a.progress)
	if err != nil {
		return err
	}
	if err := renderDemo(w, tickets, outputs, duration, cpuCount); err != nil {
		return err
	}
	return w.flushOutput()
}

// A demoResult has the output fields that the demo renders.
type demoResult struct {
	ID         string            `json:"id"`
	Text       string            `json:"text"`
	Label      string            `json:"label"`
	Confidence float64           `json:"confidence"`
	Votes      map[string]string `json:"votes"`
	Spans      []struct {
		Start int    `json:"start"`
		End   int    `json:"end"`
		Label string `json:"label"`
	} `json:"spans"`
}

func renderDemo(w *reportWriter, tickets []byte, outputs []*stages.Record, duration time.Duration, cpuCount int) error {
	resultsByID := map[string]demoResult{}
	for _, output := range outputs {
		var result demoResult
		if err := json.Unmarshal(output.Value, &result); err != nil {
			return err
		}
		resultsByID[result.ID] = result
	}
	const maxShownCount, maxLineWidth = 8, 100
	w.writeHeading("The first short tickets on the topic %q", demo.OutputTopic)
	var shownCount, correctCount, unvotedCount, unvotedCorrectCount int
	for line := range bytes.Lines(tickets) {
		var ticket struct {
			ID    string `json:"ticket"`
			Class string `json:"label"`
		}
		if err := json.Unmarshal(line, &ticket); err != nil {
			return err
		}
		result := resultsByID[ticket.ID]
		isCorrect, isUnvoted := result.Label == ticket.Class, len(result.Votes) == 0
		if isCorrect {
			correctCount++
		}
		if isUnvoted {
			unvotedCount++
		}
		if isCorrect && isUnvoted {
			unvotedCorrectCount++
		}
		if shownCount < maxShownCount && len(result.Spans) > 0 && len(result.Text)+10*len(result.Spans) <= maxLineWidth {
			shownCount++
			renderDemoResult(w, result)
		}
	}
	w.writeLine("\nStreamed %s through %d partitions in %.2f s: %s a second on %s.",
		formatCount(len(outputs), "ticket"), demo.PartitionCount, duration.Seconds(), formatInteger(int(float64(len(outputs))/duration.Seconds())), formatCount(cpuCount, "CPU"))
	w.writeLine("%s were assigned the class they were generated with, as did %s of the %d that no class LF matched.",
		formatPercent(float64(correctCount)/float64(len(outputs))), formatPercent(float64(unvotedCorrectCount)/float64(unvotedCount)), unvotedCount)
	w.writeLine("\nStart a new task with `weakstream init DIR`.")
	return nil
}

func renderDemoResult(w *reportWriter, result demoResult) {
	const cyanStyle = "36"
	text, end, annotated := []rune(result.Text), 0, ""
	for _, span := range result.Spans {
		annotated += string(text[end:span.Start]) + w.applyStyle(cyanStyle, "["+string(text[span.Start:span.End])+" "+span.Label+"]")
		end = span.End
	}
	votes := cmp.Or(strings.Join(slices.Sorted(maps.Keys(result.Votes)), ", "), "none")
	fmt.Fprintf(w.output, "\n  %s\n    %s %s\n", annotated+string(text[end:]),
		w.applyStyle(boldStyle, fmt.Sprintf("%s %.2f", result.Label, result.Confidence)), w.applyStyle(dimStyle, " votes: "+votes))
}

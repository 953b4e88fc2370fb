package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/weakstream/weakstream/internal/authoring/inspect"
)

type inspectOptions struct {
	modelPath    string
	input        inputFlags
	exampleCount positiveInteger
}

func (a *app) newInspectCommand() *cobra.Command {
	options := inspectOptions{exampleCount: 2}
	command := &cobra.Command{
		Use:   "inspect --model MODEL --input FILE",
		Short: "Show LF correlations, and a flow's density for each LF",
		Long: `Inspect reports the analyses of the WeaNF paper, and requires no gold labels. For any model it shows the
correlation between LFs. For a flow it shows the texts that are most and least likely under each LF, and
for weanf-n how well P(LF | x) predicts where the LF matches.`,
		Example: "  weakstream inspect --model support.model --input test.jsonl --examples 3",
		RunE: func(command *cobra.Command, args []string) error {
			return a.runInspect(command.Context(), &options, args)
		},
	}
	addModelFlag(command, &options.modelPath)
	command.Flags().Var(&options.exampleCount, "examples", "number of most likely and of least likely texts to show for each LF")
	options.input.addFlags(a, command.Flags())
	a.addJSONFlag(command)
	return command
}

func (a *app) runInspect(ctx context.Context, options *inspectOptions, extraPaths []string) error {
	if err := options.input.validateFlags(a, extraPaths); err != nil {
		return err
	}
	labelModel, err := a.resources.LoadModel(ctx, options.modelPath)
	if err != nil {
		return err
	}
	input, err := options.input.openInput(ctx, a, labelModel.Task, a.progress, "inspecting")
	if err != nil {
		return err
	}
	labelModel.Scorer.IncludeLikelihoods = true
	inspector := inspect.NewInspector(labelModel.Task, int(options.exampleCount))
	counts, err := input.ProcessRecords(ctx, labelModel.GetChainConfig(), inspector)
	if err != nil {
		return err
	}
	a.rejectedCount = counts.Rejected
	report := inspector.BuildReport()
	return a.writeReport(a.stdout, report, func(w *reportWriter) {
		w.writeLine("Model %s on %s.", labelModel.Manifest.ID, formatCount(report.RowCount, "record"))
		renderCorrelations(w, report.Correlation)
		renderDensities(w, report)
	})
}

func renderCorrelations(w *reportWriter, correlation inspect.Correlation) {
	const maxPairCount = 10
	var pairs [][2]int
	for a := range correlation.LFs {
		for b := range a {
			if correlation.Matrix[a][b] != 0 {
				pairs = append(pairs, [2]int{b, a})
			}
		}
	}
	slices.SortStableFunc(pairs, func(x, y [2]int) int {
		return cmp.Compare(math.Abs(correlation.Matrix[y[0]][y[1]]), math.Abs(correlation.Matrix[x[0]][x[1]]))
	})
	var rows [][]string
	for _, pair := range pairs[:min(maxPairCount, len(pairs))] {
		rows = append(rows, []string{correlation.LFs[pair[0]], correlation.LFs[pair[1]], fmt.Sprintf("%.2f", correlation.Matrix[pair[0]][pair[1]])})
	}
	if rows == nil {
		return
	}
	w.writeHeading("The most correlated LFs (--json has all pairs)")
	w.writeTable(2, []string{"LF", "LF", "Pearson"}, rows)
}

func renderDensities(w *reportWriter, report *inspect.Report) {
	if report.Overall != nil {
		formatRow := func(name, matches string, s *inspect.Prediction) []string {
			return []string{name, matches, formatPoints(s.Coverage), formatPoints(s.Precision), formatPoints(s.Recall), formatPoints(s.F1), formatPoints(s.Accuracy)}
		}
		var rows [][]string
		for _, lf := range report.LFs {
			rows = append(rows, formatRow(lf.Name, formatInteger(lf.MatchCount), lf.Prediction))
		}
		w.writeHeading("P(LF | x) of 0.5 or more, against where the LF matches")
		w.writeTable(1, []string{"LF", "matches", "coverage", "precision", "recall", "F1", "accuracy"}, append(rows, formatRow("(all)", "", report.Overall)))
	}
	for _, lf := range report.LFs {
		var rows [][]string
		for i, example := range slices.Concat(lf.MostLikely, lf.LeastLikely) {
			rank, matched := "most", "no"
			if i >= len(lf.MostLikely) {
				rank = "least"
			}
			if example.IsMatched {
				matched = "yes"
			}
			rows = append(rows, []string{rank, matched, example.Label, truncateLine(example.Text, 64), fmt.Sprintf("%.1f", example.LogDensity)})
		}
		w.writeHeading("Texts under %s", lf.Name)
		w.writeTable(4, []string{"likely", "matched", "label", "text", "log P(x | LF)"}, rows)
	}
	if report.Overall == nil {
		w.writeLine("\nA model fitted with `classes: weanf-n` also shows densities and P(LF | x).")
	}
}

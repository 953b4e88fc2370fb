// Package inspect implements the analyses of the WeaNF paper: the correlation between LFs, how well a flow
// predicts each LF's matches, and the texts with the highest and lowest density under each LF.
//
// Write scored records to an Inspector, and then build its report. No analysis reads gold.
package inspect

import (
	"cmp"
	"context"
	"slices"

	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// A Report has the analyses of one model on a set of records.
type Report struct {
	RowCount    int         `json:"rows"`
	Correlation Correlation `json:"correlation"`
	// LFs is set for a flow, and Overall for a flow that estimates P(LF | x).
	LFs     []*LF       `json:"lfs,omitempty"`
	Overall *Prediction `json:"overall,omitempty"`
}

// Correlation is the Pearson correlation matrix of the LFs' vote indicators.
type Correlation struct {
	LFs    []string    `json:"lfs"`
	Matrix [][]float64 `json:"matrix"`
}

// LF contains the analysis of the flow's density for one LF.
type LF struct {
	Name       string `json:"name"`
	MatchCount int    `json:"matches"`
	*Prediction
	MostLikely  []Example `json:"most_likely"`
	LeastLikely []Example `json:"least_likely"`

	predictedCount, truePositiveCount int
}

// Prediction contains the metrics of P(LF | x) >= 0.5 as a predictor of the LF's matches. In Report.Overall,
// precision, recall and F1 are weighted by the LFs' match counts.
type Prediction struct {
	Accuracy  float64 `json:"accuracy"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
	// Coverage is the fraction of records that are predicted to match.
	Coverage float64 `json:"coverage"`
}

// An Example is a text with its density under one LF.
type Example struct {
	ID         string  `json:"id"`
	Text       string  `json:"text"`
	LogDensity float64 `json:"log_density"`
	IsMatched  bool    `json:"matched"`
	Label      string  `json:"label"`
}

// An Inspector is a pipeline.Sink for records that were scored with likelihoods. It is not safe for concurrent use.
type Inspector struct {
	task            *task.Compiled
	maxExampleCount int
	stats           *label.Stats
	report          Report
	unitCount       int
	hasPosteriors   bool
}

// NewInspector returns an inspector that retains, for each LF, maxExampleCount texts of highest density and as many of lowest density.
func NewInspector(t *task.Compiled, maxExampleCount int) *Inspector {
	return &Inspector{task: t, maxExampleCount: maxExampleCount, stats: label.NewStats(t.LFSet)}
}

// Write implements pipeline.Sink.
func (in *Inspector) Write(_ context.Context, records []*stages.Record) (int, error) {
	for _, record := range records {
		if record.State == nil {
			continue
		}
		in.report.RowCount++
		record.CountVotes(in.stats)
		for i, result := range record.Result.ListClassifications() {
			unit := &record.ListClassExamples()[i]
			in.addUnit(Example{ID: record.Result.ID, Text: unit.Text, Label: result.Label}, unit.Votes, result.Likelihoods)
		}
	}
	return len(records), nil
}

// The signs by which insertExample multiplies the log densities.
const ascending, descending = 1, -1

func (in *Inspector) addUnit(example Example, votes []label.Vote, likelihoods []stages.Likelihood) {
	in.unitCount++
	schema := in.task.GetSchema()
	for j, likelihood := range likelihoods {
		if j == len(in.report.LFs) {
			in.report.LFs = append(in.report.LFs, &LF{Name: likelihood.LF})
		}
		lf := in.report.LFs[j]
		example.LogDensity = likelihood.LogDensity
		example.IsMatched = slices.ContainsFunc(votes, func(vote label.Vote) bool { return schema.FormatVoterName(vote) == lf.Name })
		lf.MostLikely = in.insertExample(lf.MostLikely, example, descending)
		lf.LeastLikely = in.insertExample(lf.LeastLikely, example, ascending)
		in.hasPosteriors = likelihood.Posterior != nil
		isPredicted := in.hasPosteriors && *likelihood.Posterior >= 0.5
		if isPredicted {
			lf.predictedCount++
		}
		if example.IsMatched {
			lf.MatchCount++
		}
		if isPredicted && example.IsMatched {
			lf.truePositiveCount++
		}
	}
}

// insertExample inserts into a list of at most maxExampleCount distinct texts, sorted by sign times log density.
func (in *Inspector) insertExample(examples []Example, example Example, sign float64) []Example {
	index, _ := slices.BinarySearchFunc(examples, example, func(a, b Example) int { return cmp.Compare(sign*a.LogDensity, sign*b.LogDensity) })
	if index >= in.maxExampleCount || slices.ContainsFunc(examples, func(other Example) bool { return other.Text == example.Text }) {
		return examples
	}
	examples = slices.Insert(examples, index, example)
	return examples[:min(len(examples), in.maxExampleCount)]
}

// BuildReport returns the analyses of the records written so far.
func (in *Inspector) BuildReport() *Report {
	report := &in.report
	report.Correlation = computeCorrelations(in.task.LFSet.ListLFs(), in.stats)
	if !in.hasPosteriors {
		return report
	}
	totalMatchCount := 0
	for _, lf := range report.LFs {
		totalMatchCount += lf.MatchCount
	}
	report.Overall = &Prediction{}
	uniformWeight := corpus.ComputeFraction(1, len(report.LFs))
	for _, lf := range report.LFs {
		lf.Prediction = &Prediction{
			Accuracy:  1 - corpus.ComputeFraction(lf.predictedCount+lf.MatchCount-2*lf.truePositiveCount, in.unitCount),
			Coverage:  corpus.ComputeFraction(lf.predictedCount, in.unitCount),
			Precision: corpus.ComputeFraction(lf.truePositiveCount, lf.predictedCount),
			Recall:    corpus.ComputeFraction(lf.truePositiveCount, lf.MatchCount),
			F1:        corpus.ComputeFraction(2*lf.truePositiveCount, lf.predictedCount+lf.MatchCount),
		}
		matchWeight := corpus.ComputeFraction(lf.MatchCount, totalMatchCount)
		report.Overall.Accuracy += uniformWeight * lf.Accuracy
		report.Overall.Coverage += uniformWeight * lf.Coverage
		report.Overall.Precision += matchWeight * lf.Precision
		report.Overall.Recall += matchWeight * lf.Recall
		report.Overall.F1 += matchWeight * lf.F1
	}
	return report
}

func computeCorrelations(lfs []label.LF, stats *label.Stats) (correlation Correlation) {
	for i, lf := range lfs {
		row := make([]float64, len(lfs))
		for j := range row {
			row[j] = stats.ComputeCorrelation(i, j)
		}
		correlation.LFs = append(correlation.LFs, lf.Name)
		correlation.Matrix = append(correlation.Matrix, row)
	}
	return correlation
}

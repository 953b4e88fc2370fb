package eval

import (
	"errors"
	"strings"

	"github.com/weakstream/weakstream/internal/base/hint"
)

// A Report is the scores of one model. All scores are in [0, 1]. ClassScores, ParentScores or SpanScores is nil if
// the task or the gold has no labels of that level.
type Report struct {
	RowCount         int `json:"rows"`
	RejectedCount    int `json:"rejected"`
	MissingGoldCount int `json:"without_gold"`
	*ClassScores
	*ParentScores
	*SpanScores
	// Intervals has the 95% bootstrap interval of each primary score, by metric name.
	Intervals map[string]Interval `json:"intervals"`
	LFs       []LFScore           `json:"lfs"`
}

// ClassScores are computed over records, or over sentences for a sentence-level task.
type ClassScores struct {
	// Accuracy is, in a multi-label task, the fraction of records whose labels are all correct and complete.
	Accuracy       float64 `json:"accuracy"`
	MacroF1        float64 `json:"macro_f1"`
	MicroF1        float64 `json:"micro_f1"`
	MicroPrecision float64 `json:"micro_precision"`
	MicroRecall    float64 `json:"micro_recall"`
	// AveragePrecision is the mean over the classes that occur in the gold.
	AveragePrecision float64 `json:"average_precision"`
	Coverage         float64 `json:"coverage"`
	// VotedAccuracy is the accuracy on the records that have a vote.
	VotedAccuracy float64 `json:"voted_accuracy"`
	// CalibrationError is the expected calibration error of the labeled records, with ten equal-width bins.
	CalibrationError float64 `json:"calibration_error"`
	// ConfidentFraction is the fraction of records labeled with confidence 0.9 or more, and ConfidentPrecision their accuracy.
	ConfidentFraction  float64 `json:"confident_share"`
	ConfidentPrecision float64 `json:"confident_precision"`
	// TriagedFraction is the fraction classified without the encoder.
	TriagedFraction float64      `json:"triaged"`
	Classes         []LabelScore `json:"classes"`
	// Confusion is indexed by gold class, then by predicted class. The last column counts abstentions. It is nil in a multi-label task.
	Confusion [][]int `json:"confusion,omitempty"`
}

// ParentScores are the scores of the parents in a class hierarchy.
type ParentScores struct {
	ParentAccuracy float64      `json:"parent_accuracy"`
	ParentMacroF1  float64      `json:"parent_macro_f1"`
	ParentMicroF1  float64      `json:"parent_micro_f1"`
	ParentCoverage float64      `json:"parent_coverage"`
	Parents        []LabelScore `json:"parents"`
}

// SpanScores count exact typed spans, and tokens by IO tags without O. Both are micro averages.
type SpanScores struct {
	SpanF1         float64 `json:"span_f1"`
	SpanPrecision  float64 `json:"span_precision"`
	SpanRecall     float64 `json:"span_recall"`
	TokenF1        float64 `json:"token_f1"`
	TokenPrecision float64 `json:"token_precision"`
	TokenRecall    float64 `json:"token_recall"`
	// SpanAveragePrecision is the mean over the entities that occur in the gold. It ranks the spans of the output.
	SpanAveragePrecision float64           `json:"span_average_precision"`
	Entities             []EntityScore     `json:"entities"`
	IgnoredSpans         IgnoredSpanCounts `json:"left_out,omitempty"`
}

// A LabelScore has the scores of one label. Support is its gold count.
type LabelScore struct {
	Label     string  `json:"label"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
	Support   int     `json:"support"`
	// AveragePrecision is the area under the precision-recall curve, which Curve samples by ascending recall.
	AveragePrecision float64      `json:"average_precision"`
	Curve            []CurvePoint `json:"curve,omitempty"`
}

// An EntityScore has the span scores and the token F1 of one entity.
type EntityScore struct {
	LabelScore
	TokenF1 float64 `json:"token_f1"`
}

// An LFScore counts records for a class LF and tokens for a span LF. Recall is over the gold of the
// labels that the LF votes for.
type LFScore struct {
	Name      string  `json:"name"`
	Label     string  `json:"label,omitempty"`
	VoteCount int     `json:"votes"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
}

// BuildReport returns the scores, or an error if no valid record has gold.
func (e *Evaluator) BuildReport() (*Report, error) {
	if e.rowCount == 0 {
		return nil, errors.New("the input is empty; expected records with gold labels")
	}
	if e.rowCount == e.missingGoldCount+e.rejectedCount {
		return nil, hint.Errorf(hint.GoldField, "no record could be scored: %d are rejected and %d have no gold in the field %s",
			e.rejectedCount, e.missingGoldCount, strings.Join(e.goldReader.ListFields(), " or "))
	}
	report := &Report{RowCount: e.rowCount, RejectedCount: e.rejectedCount, MissingGoldCount: e.missingGoldCount, Intervals: map[string]Interval{}, LFs: []LFScore{}}
	if e.classes.hasGold() {
		report.ClassScores = e.computeClassScores()
	}
	if e.parents.hasGold() {
		report.ParentScores = e.computeParentScores()
	}
	if len(e.spanCountsByRecord) > 0 {
		report.SpanScores = e.computeSpanScores()
	}
	for _, metric := range e.listMetrics() {
		report.Intervals[metric.name] = computeBootstrapInterval(metric.itemCount, metric.computeScore)
	}
	for i, lf := range e.schema.LFs {
		if lf.IsSpanLevel && report.SpanScores == nil || !lf.IsSpanLevel && report.ClassScores == nil {
			continue
		}
		counts := matchCounts{correctCount: e.lfCounts[i].correctCount, predictedCount: e.lfCounts[i].voteCount}
		votedLabels := e.lfCounts[i].votedLabels
		if lf.IsSpanLevel {
			for _, votedLabel := range votedLabels {
				counts.goldCount += e.spanCountsByLabel[votedLabel].tokens.goldCount
			}
		} else {
			counts.goldCount = e.countPossibleVotes(&lf, votedLabels)
		}
		report.LFs = append(report.LFs, LFScore{
			Name: lf.Name, Label: lf.FormatVote(lf.Label), VoteCount: counts.predictedCount, Precision: counts.computePrecision(), Recall: counts.computeRecall(),
		})
	}
	return report, nil
}

package eval

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
)

// evaluateTask scores majority vote, and also returns the log.
func evaluateTask(t *testing.T, taskText, lines string) (*Report, string) {
	t.Helper()
	labelModel := modeltest.NewMajorityModel(t, taskText)
	var log strings.Builder
	input := modeltest.NewInput(lines)
	input.Runner.Log = zerolog.New(&log)
	report, err := EvaluateModel(t.Context(), input, labelModel.GetChainConfig(), NewGoldReader(labelModel.Task, "", ""))
	testutil.RequireNoError(t, err)
	return report, log.String()
}

// The expected values are those of f1_score, accuracy_score and average_precision_score in scikit-learn.
func TestMultiLabelScores_MatchScikitLearn(t *testing.T) {
	report, _ := evaluateTask(t, modeltest.MultiLabelTask+"output: {top_k: 1}", `{"text":"refund","label":"refund"}
{"text":"refund down","label":["invoice","refund"]}
{"text":"hello","label":[]}
{"text":"invoice down","label":"[1, 2]"}
{"text":"refund","label":[]}
{"text":"no gold"}`)
	assertClose(t, "micro F1", report.MicroF1, 0.7272727272727273)
	assertClose(t, "macro F1", report.MacroF1, 0.7111111111111111)
	assertClose(t, "accuracy", report.Accuracy, 0.6)
	assertClose(t, "average precision", report.AveragePrecision, 0.6222222222222222)
	assertValues(t, "1 {lost refund 3 0.6666666666666666 1}", report.MissingGoldCount, report.LFs[2])
	// Of 6 predicted parents, 4 are the 4 gold parents.
	assertClose(t, "parent micro F1", report.ParentMicroF1, 0.8)
}

func TestGoldReader_RejectsAmbiguousLists(t *testing.T) {
	report, log := evaluateTask(t, modeltest.MultiLabelTask, `{"text":"a","label":[]}
{"text":"a","label":[0,1,0]}
{"text":"a","label":["billing"]}
{"text":"a","label":[null]}`)
	assertValues(t, "3 0.25", report.RejectedCount, report.Accuracy)
	testutil.AssertContains(t, log, "not a 0 or 1 for each class", "is a parent", "write [] for")
}

func TestHierarchyScores_CountParentGoldOnlyForParents(t *testing.T) {
	report, _ := evaluateTask(t, modeltest.HierarchyTask, `{"text":"refund","label":"refund"}
{"text":"refund","label":"invoice"}
{"text":"charged","label":"invoice"}
{"text":"invoice","label":"billing"}
{"text":"down","label":"billing"}
{"text":"down","label":"outage"}`)
	assertClose(t, "accuracy", report.Accuracy, 2.0/4)
	assertClose(t, "parent accuracy", report.ParentAccuracy, 5.0/6)
	assertValues(t, "{money billing 1 1 0.3333333333333333}", report.LFs[3])
}

// The expected value is that of average_precision_score in scikit-learn.
func TestLabelScore_AveragePrecisionGroupsTies(t *testing.T) {
	score := LabelScore{Support: 4}
	score.setCurve([]ScoredLabel{{0.5, true}, {0.9, true}, {0.9, false}, {0.7, true}, {0.5, false}, {0.5, false}, {0.1, true}})
	assertClose(t, "average precision", score.AveragePrecision, 0.5595238095238095)
	testutil.AssertEqual(t, "curve", score.Curve, []CurvePoint{{0.9, 0.5, 0.25}, {0.7, 2.0 / 3, 0.5}, {0.5, 0.5, 0.75}, {0.1, 4.0 / 7, 1}})
}

func TestFitThresholds_ReachTargetOnNewCandidates(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	// The confidences are calibrated, except that label 0 is correct half as often.
	generateCandidates := func(labelCount, countPerLabel int) (candidatesByLabel [][]ScoredLabel) {
		for labelIndex := range labelCount {
			candidates := make([]ScoredLabel, countPerLabel)
			for i := range candidates {
				confidence := 1 - 0.7*random.Float64()*random.Float64()
				candidates[i] = ScoredLabel{confidence, random.Float64() < confidence*min(1, 0.5+float64(labelIndex))}
			}
			candidatesByLabel = append(candidatesByLabel, candidates)
		}
		return candidatesByLabel
	}
	for labelCount, countPerLabel := range map[int]int{77: 13, 3: 1000} {
		random = rand.New(rand.NewPCG(1, 2))
		minThresholds := make([]float64, labelCount)
		minThresholds[1] = 0.99
		fit := FitThresholds(generateCandidates(labelCount, countPerLabel), minThresholds, 0.9)
		var total matchCounts
		for labelIndex, candidates := range generateCandidates(labelCount, 500) {
			total.addCounts(countRetained(candidates, fit.Thresholds[labelIndex]))
		}
		if total.computePrecision() < 0.88 || total.predictedCount < 100*labelCount {
			t.Errorf("%d labels: precision = %.3f of %d, expected at least 0.88 of %d", labelCount, total.computePrecision(), total.predictedCount, 100*labelCount)
		}
		if fit.Thresholds[1] < 0.99 || fit.Thresholds[0] < slices.Min(fit.Thresholds[2:])+0.05 {
			t.Errorf("thresholds start with %v, expected a high one for the imprecise label, and then the minimum 0.99", fit.Thresholds[:3])
		}
	}
}

package train

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/testutil"
)

// repeatRecords returns count copies of each "text=gold" pair as JSON Lines, with distinct texts.
func repeatRecords(count int, pairs ...string) string {
	var lines strings.Builder
	for i := range count {
		for _, pair := range pairs {
			text, gold, _ := strings.Cut(pair, "=")
			fmt.Fprintf(&lines, `{"text":"%s %c%c","label":%s}`+"\n", text, 'a'+i%26, 'a'+i/26, gold)
		}
	}
	return lines.String()
}

func TestFitModel_ParentVoteSelectsAmongItsClasses(t *testing.T) {
	// The word "card" suggests an outage more than a refund, but of the billing classes only a refund.
	records := repeatRecords(30, "refund cash=null", "cash=null", "refund cash card=null", "invoice mail=null", "mail=null", "invoice mail copy=null",
		"down card reader=null", "down card=null", "card reader=null", "reader=null")
	taskText := modeltest.HierarchyTask + "model: {encoder: none}"
	for text, expectedAccuracy := range map[string]float64{"card": 0, "card charged": 1} {
		report := evaluateFit(t, newJob(t, taskText, records), `{"text":"`+text+`","label":"refund"}`)
		testutil.AssertEqual(t, "accuracy for "+text, report.Accuracy, expectedAccuracy)
	}
}

func TestFitModel_ParentGoldWeighsParentVotes(t *testing.T) {
	records := repeatRecords(30, `refund my card="refund"`, `invoice by mail="invoice"`, `down reader="outage"`)
	job := newJob(t, modeltest.HierarchyTask+"model: {encoder: none}", records)
	job.GoldInput = modeltest.NewInput(repeatRecords(20, `charged battery="outage"`, `charged fee="billing"`, `charged phone="outage"`))
	result := requireFit(t, job)
	testutil.AssertEqual(t, "gold row count", result.Summary.GoldRows, 60)
	if logOdds := result.Scorer.Hierarchy.LogOdds[3]; logOdds > 2 {
		t.Errorf("log odds of the LF money = %.2f, expected less than the default of 2.2", logOdds)
	}
}

func TestFitModel_MultiLabelLearnsClassFromGold(t *testing.T) {
	records := repeatRecords(20, `refund now=["refund"]`, `refund and delivery=["refund","shipping"]`, `delivery now=["shipping"]`, `hello and bye=[]`)
	job := newJob(t, "classes: [refund, shipping]\nmulti_label: true\nmodel: {encoder: none}\nlfs: [{name: a, label: refund, keywords: refund}]", records)
	job.GoldInput = modeltest.NewInput(records)
	testutil.AssertEqual(t, "accuracy", evaluateFit(t, job, records).Accuracy, 1)
}

func TestCompileTask_NamesFamilyWithoutMultiLabel(t *testing.T) {
	parsed, err := task.ParseTask("task.yaml", modeltest.MultiLabelTask+"model: {classes: naive-bayes}")
	testutil.RequireNoError(t, err)
	_, err = new(model.Resources).CompileTask(parsed)
	testutil.AssertErrorContains(t, err, "task.yaml:9", "naive-bayes does not support multi_label", "fused")
}

func TestFitModel_TargetPrecisionStoresThresholds(t *testing.T) {
	// Majority vote has confidence 1 where it is correct, and 2/3 where it is incorrect.
	taskText := modeltest.ClassTask + "  - {name: fee, label: billing, keywords: [fee]}\nmodel: {classes: majority}"
	records := repeatRecords(30, `refund="billing"`, `down="outage"`, `refund fee down="outage"`)
	job := newJob(t, taskText, records)
	job.GoldInput, job.TargetPrecision = modeltest.NewInput(records), 0.95
	report := evaluateFit(t, job, records)
	testutil.AssertEqual(t, "precision and coverage", []float64{report.MicroPrecision, report.Coverage}, []float64{1, 2.0 / 3})
	testutil.AssertEqual(t, "thresholds of the job's task", len(job.Task.Model.Thresholds), 0)

	job = newJob(t, taskText, records)
	job.GoldInput, job.TargetPrecision = modeltest.NewInput(records+repeatRecords(20, `refund="outage"`)), 0.95
	_, err := FitModel(t.Context(), &sharedResources, job)
	testutil.AssertErrorContains(t, err, "precision of 0.95", "the best is 0.750")
}

func TestFitModel_TargetPrecisionAppliesToEntities(t *testing.T) {
	// Majority vote labels "Reno" with confidence 1, and the disputed "Paris" with 0.5.
	const taskText = `entities: [PLACE, PERSON]
model: {spans: majority}
lfs: [{name: places, label: PLACE, keywords: [Reno, Paris]}, {name: people, label: PERSON, keywords: [Paris]}]
`
	records := strings.Repeat(`{"text":"Reno or Paris","spans":[{"start":0,"end":4,"label":"PLACE"},{"start":8,"end":13,"label":"PERSON"}]}`+"\n", 20)
	for suffix, expectedPrecision := range map[string]float64{"": 1, "output: {redact: [PLACE, PERSON]}": 0.5} {
		job := newJob(t, taskText+suffix, records)
		job.GoldInput, job.TargetPrecision = modeltest.NewInput(records), 0.9
		loaded, err := sharedResources.OpenModel(t.Context(), requireFit(t, job).File)
		testutil.RequireNoError(t, err)
		report, err := eval.EvaluateModel(t.Context(), modeltest.NewInput(records), loaded.GetUnredactedChainConfig(), job.GoldReader)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, "span precision with "+suffix, report.SpanPrecision, expectedPrecision)
	}
}

func TestFitModel_TargetPrecisionAppliesToClassesAndEntitiesOfOneTask(t *testing.T) {
	records := strings.Repeat(`{"text":"Reno refund","label":"billing","spans":[{"start":0,"end":4,"label":"PLACE"}]}
{"text":"down","label":"outage","spans":[]}
`, 20)
	expected := []ThresholdSummary{{Level: "classes", Precision: 1, Recall: 1}, {Level: "entities", Precision: 1, Recall: 1}}
	for _, input := range []string{"", "input: {unit: sentence}\n"} {
		job := newJob(t, modeltest.SmallTask+input+"model: {classes: majority, spans: majority}", records)
		job.GoldInput, job.TargetPrecision = modeltest.NewInput(records), 0.9
		testutil.AssertEqual(t, "cross-validation with "+input, requireFit(t, job).Summary.CrossValidation, expected)
	}
}

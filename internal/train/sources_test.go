package train

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

const colorTask = "classes: [warm, cold]\nmodel: {encoder: none}\n"

// formatColorRecords returns records whose color word determines their class, which is in field.
func formatColorRecords(field string) (lines string) {
	for i, noun := range strings.Fields("apple boat chair door egg fence glove hat ink jar kite lamp mug net oar pen quilt rug sock tent") {
		for color, class := range map[string]string{"red": "warm", "orange": "warm", "blue": "cold"} {
			lines += fmt.Sprintf(`{"id":"%s%d","text":"%s %s","%s":"%s"}`+"\n", color, i, color, noun, field, class)
		}
	}
	return lines
}

const colorTestRecords = `{"text":"red van","label":"warm"}` + "\n" + `{"text":"blue van","label":"cold"}` + "\n"

func TestFitModel_LearnsFromAFitOnlyField(t *testing.T) {
	const taskText = colorTask + "lfs: [{name: crowd, field: crowd, fit_only: true}]\n"
	records := strings.ReplaceAll(formatColorRecords("crowd"), "warm", "Warm") + `{"text":"red apple"}` + "\n" + `{"text":"red apple","crowd":"unsure"}` + "\n"
	result := requireFit(t, newJob(t, taskText, records))
	testutil.AssertEqual(t, "LFs", result.Summary.LFs, []LFSummary{{Name: "crowd", Matches: 60, Coverage: 60.0 / 62, FitOnly: true, Invalid: 1}})
	testutil.AssertContains(t, fmt.Sprint(result.Summary.Notes), `LF "crowd" abstains on 1 invalid`)
	testutil.AssertEqual(t, "model id of the reversed input", requireFit(t, newJob(t, taskText, reverseLines(records))).Summary.Model, result.Summary.Model)
	misleadingRecords := strings.ReplaceAll(colorTestRecords, `{"text"`, `{"crowd":"cold","text"`)
	testutil.AssertEqual(t, "accuracy", evaluateFit(t, newJob(t, taskText, records), misleadingRecords).Accuracy, 1)
}

func TestFitModel_OmitsFitOnlyLFsFromTheLoadedModel(t *testing.T) {
	parsed, err := task.ParseTask("task.yaml", colorTask+"lfs: [{name: slow, label: warm, func: red, fit_only: true}, {name: blue, label: cold, keywords: blue}]\n")
	testutil.RequireNoError(t, err)
	resources := &model.Resources{Funcs: map[string]label.Func{"red": {Match: func(text label.Text) bool { return strings.HasPrefix(text.Text(), "red") }}}}
	compiled, err := resources.CompileTask(parsed)
	testutil.RequireNoError(t, err)
	result := requireFit(t, Job{Task: compiled, Input: modeltest.NewInput(formatColorRecords("unused"))})
	loaded, err := sharedResources.OpenModel(t.Context(), result.File) // without the function
	testutil.RequireNoError(t, err)
	testutil.AssertEqual(t, "LF count", len(loaded.Task.LFSet.ListAllLFs()), 1)
	testutil.AssertEqual(t, "drift baseline", loaded.Baseline.LFCoverages, []float64{1.0 / 3})
}

func TestFitModel_AcceptsGoldAsTheOnlySource(t *testing.T) {
	newGoldJob := func(taskText string) Job {
		job := newJob(t, taskText, formatColorRecords("unused"))
		job.GoldInput = modeltest.NewInput(formatColorRecords("label"))
		return job
	}
	testutil.AssertEqual(t, "accuracy", evaluateFit(t, newGoldJob(colorTask), colorTestRecords).Accuracy, 1)
	for expected, job := range map[string]Job{
		`no LF votes for class "warm"`:            newJob(t, colorTask, formatColorRecords("label")),
		"the model majority cannot learn a class": newGoldJob("classes: [warm, cold]\nmodel: {classes: majority}\n"),
	} {
		_, err := FitModel(t.Context(), &sharedResources, job)
		testutil.AssertErrorContains(t, err, expected)
	}
}

func TestFitModel_ReportsNegativeVotes(t *testing.T) {
	job := newJob(t, "classes: [warm, cold]\nmodel: {classes: naive-bayes}\nlfs: [{name: a, label: warm, keywords: red}, {name: b, not_label: warm, keywords: blue}]\n", formatColorRecords("unused"))
	summary := requireFit(t, job).Summary
	testutil.AssertEqual(t, "LF", summary.LFs[1], LFSummary{Name: "b", Label: "not warm", Matches: 20, Coverage: 1.0 / 3})
	testutil.AssertEqual(t, "shares", summary.Classes.Shares, []model.LabelRate{{Label: "warm", Value: 1.0 / 3}, {Label: "cold", Value: 1.0 / 3}})
}

func TestCompileTask_NamesTheKeyThatAFamilyDoesNotSupport(t *testing.T) {
	for keys, expected := range map[string]string{
		"model: {classes: majority}\nlfs: [{name: x, field: v, fit_only: true}]":         `majority does not support fit_only (LF "x")`,
		"model: {classes: naive-bayes}\nlfs: [{name: x, label: a, similar_to: text}]":    `naive-bayes does not support similar_to (LF "x")`,
		"model: {classes: majority, reject_unrelated: true}\nlfs: [{name: x, field: v}]": "majority does not support reject_unrelated",
		"model: {encoder: none, reject_unrelated: true}\nlfs: [{name: x, field: v}]":     "reject_unrelated requires an encoder",
		"multi_label: true\nmodel: {reject_unrelated: true}\nlfs: [{name: x, field: v}]": "without `multi_label`",
		"model: {classes: weanf-s}\nlfs: [{name: x, prompt: Which}]":                     `weanf-s does not support prompt (LF "x")`,
		"model: {classes: majority-mlp}\nlfs: [{name: x, not_label: a, keywords: no}]":   "a model that does: majority, naive-bayes, fused",
		"model: {encoder: none}\nlfs: [{name: x, label: a, similar_to: text}]":           "requires an encoder",
	} {
		parsed, err := task.ParseTask("task.yaml", "classes: [a, b]\n"+keys)
		testutil.RequireNoError(t, err)
		_, err = sharedResources.CompileTask(parsed)
		testutil.AssertErrorContains(t, err, expected)
	}
}

func TestFitModel_LearnsTheExampleFromPhrases(t *testing.T) {
	job := newJob(t, readExampleFile(t, "phrases.yaml"), readExampleRecords(t, "tickets.jsonl", 100))
	summary := requireFit(t, job).Summary
	if slices.ContainsFunc(summary.LFs, func(lf LFSummary) bool { return lf.Matches == 0 }) {
		t.Errorf("LFs are %v, expected matches for each", summary.LFs)
	}
	job.Input = modeltest.NewInput(readExampleRecords(t, "tickets.jsonl", 100))
	if accuracy := evaluateFit(t, job, readExampleRecords(t, "test.jsonl", 40)).Accuracy; accuracy < 0.7 {
		t.Errorf("accuracy is %v, expected at least 0.7, where chance is 0.25", accuracy)
	}
}

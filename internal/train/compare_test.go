package train

import (
	"fmt"
	"testing"

	"github.com/weakstream/weakstream/internal/model/modeltest"
	"github.com/weakstream/weakstream/internal/testutil"
)

func TestSelectCandidates_ExpandsRulesAndRejectsUnavailableNames(t *testing.T) {
	compiled := modeltest.CompileTask(t, &sharedResources, modeltest.SmallTask)
	candidates, err := SelectCandidates(compiled.Task, []string{"weanf-n", "majority"})
	testutil.RequireNoError(t, err)
	if expected := "{[majority weanf-n:noisy-or weanf-n:union] [majority]}"; fmt.Sprint(candidates) != expected {
		t.Errorf("candidates = %v, expected %s", candidates, expected)
	}

	compiled = modeltest.CompileTask(t, &sharedResources, modeltest.ClassTask+"model: {encoder: none}")
	candidates, err = SelectCandidates(compiled.Task, []string{"all"})
	testutil.RequireNoError(t, err)
	if expected := "{[majority naive-bayes fused] []}"; fmt.Sprint(candidates) != expected {
		t.Errorf("candidates = %v, expected %s", candidates, expected)
	}
	_, err = SelectCandidates(compiled.Task, []string{"hmm"})
	testutil.AssertErrorContains(t, err, `model "hmm" is not available`)
}

func TestCompareModels_MatchesSeparateFits(t *testing.T) {
	taskText := readExampleTask(t, "model: {classes: weanf-s, spans: hmm, steps: 30}")
	tickets, testRecords := readExampleRecords(t, "tickets.jsonl", 300), readExampleRecords(t, "test.jsonl", 200)
	candidates := Candidates{Classes: []string{"majority", "weanf-s"}, Spans: []string{"hmm-single", "hmm"}}
	ranking, err := CompareModels(t.Context(), &sharedResources, newJob(t, taskText, tickets), modeltest.NewInput(testRecords), candidates)
	testutil.RequireNoError(t, err)
	expected := evaluateFit(t, newJob(t, taskText, tickets), testRecords)
	if best := ranking.Classes[0]; best.Model != "weanf-s" || best.Accuracy != expected.Accuracy {
		t.Errorf("best class model = %s with accuracy %v, expected weanf-s with %v", best.Model, best.Accuracy, expected.Accuracy)
	}
	if best := ranking.Spans[0]; best.Model != "hmm" || best.SpanF1 != expected.SpanF1 {
		t.Errorf("best span model = %s with F1 %v, expected hmm with %v", best.Model, best.SpanF1, expected.SpanF1)
	}
	if change := ranking.Classes[1].FromBest[0]; change.Before != expected.Accuracy || change.Interval[1] >= 0 {
		t.Errorf("difference of majority from the best = %+v, expected a negative interval", change)
	}
	// With one precision for all labels the HMM degenerates to predicting O, as its paper reports.
	if recall := ranking.Spans[1].TokenRecall; recall > 0.2 {
		t.Errorf("token recall of hmm-single = %v, expected at most 0.2", recall)
	}
}

func TestCompareModels_RanksInsufficientDataLast(t *testing.T) {
	job := newJob(t, modeltest.SmallTask, "")
	job.Input = nil
	testInput := modeltest.NewInput(`{"text":"refund","label":"billing"}` + "\n" + `{"text":"down","label":"outage"}` + "\ninvalid")
	candidates := Candidates{Classes: []string{"weanf-s", "majority"}, Spans: []string{"majority"}}
	ranking, err := CompareModels(t.Context(), &sharedResources, job, testInput, candidates)
	testutil.RequireNoError(t, err)
	if last := ranking.Classes[1]; last.Model != "weanf-s" || last.Error == "" || last.Report != nil {
		t.Errorf("last entry = %+v, expected weanf-s with an error", last)
	}
	if ranking.Spans != nil || ranking.RejectedCount != 1 {
		t.Errorf("ranking = %+v, expected no span models and 1 rejected record", ranking)
	}
}

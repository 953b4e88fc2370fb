package fused

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

func fitTestModel(t *testing.T, set *infer.TrainingSet) *Model {
	t.Helper()
	fitted, err := FitModel(t.Context(), set)
	testutil.RequireNoError(t, err)
	serialized, err := json.Marshal(fitted)
	testutil.RequireNoError(t, err)
	model := new(Model)
	testutil.RequireNoError(t, json.Unmarshal(serialized, model))
	testutil.RequireNoError(t, model.InitModel(set.Schema))
	return model
}

// newRareWordSet returns a training set whose words are mostly unique, so that only their vectors predict the class.
// Word i has class i%2. unseenWords are the last 100 words, which occur in no example.
func newRareWordSet() (set *infer.TrainingSet, unseenWords []infer.Example) {
	const wordCount, exampleCount, dimensionCount = 30_000, 2000, 8
	random := rand.New(rand.NewPCG(3, 4))
	vocabulary := make([]infer.Example, wordCount)
	for i := range vocabulary {
		word := &vocabulary[i]
		word.Text = fmt.Sprintf("w%c%c%c%c", 'a'+i%26, 'a'+i/26%26, 'a'+i/676%26, 'a'+i/17576)
		for range dimensionCount {
			word.Vector = append(word.Vector, float32(0.2*random.NormFloat64()))
		}
		word.Vector[i%2]++
	}
	set = &infer.TrainingSet{
		Schema:          infer.Schema{Classes: []string{"even", "odd"}, LFs: make([]label.LF, 4), DimensionCount: dimensionCount},
		EmbedVocabulary: func(context.Context, int) ([]infer.Example, error) { return vocabulary, nil },
	}
	for i := range exampleCount {
		first, second := vocabulary[2*random.IntN(wordCount/2-50)+i%2], vocabulary[2*random.IntN(wordCount/2-50)+i%2]
		example := infer.Example{Text: first.Text + " " + second.Text, Vector: make([]float32, dimensionCount)}
		for j := range example.Vector {
			example.Vector[j] = (first.Vector[j] + second.Vector[j]) / 2
		}
		if i%12 < 4 {
			example.Votes = []label.Vote{{LF: i % 4, Class: i % 2}}
		}
		set.Examples = append(set.Examples, example)
	}
	return set, vocabulary[wordCount-100:]
}

func TestFit_LexiconTriagesUnseenWords(t *testing.T) {
	set, unseenWords := newRareWordSet()
	model := fitTestModel(t, set)
	correctCount := 0
	for i, word := range unseenWords {
		example := &infer.Example{Text: word.Text}
		prediction, isTriaged := model.TriageExample(example)
		if !isTriaged {
			continue
		}
		if class, _ := prediction.FindBestClass(); class == i%2 {
			correctCount++
		}
		assertExplanationMatches(t, model, example)
	}
	if correctCount < 90 {
		t.Errorf("%d of 100 unseen words were triaged correctly, expected at least 90", correctCount)
	}
	model.Student.LexiconWeights = model.Student.LexiconWeights[2:]
	testutil.AssertErrorContains(t, model.InitModel(set.Schema), "student.words")
}

func TestFit_SeparableClassesHaveFullAgreement(t *testing.T) {
	set, _ := newRareWordSet()
	set.Examples = set.Examples[:300]
	set.Settings.Triage = new(false)
	model := fitTestModel(t, set)
	assertClose(t, "checks", []float64{model.Checks.Rows, model.Checks.LFs, model.Checks.Clash}, []float64{1, 1, 0}, 1e-9)
	if model.IsTriageEnabled() || model.GetRequiredFeatures() != label.SentenceVectorFeature {
		t.Errorf("triage = %v, features = %v, expected no triage and the sentence vector", model.IsTriageEnabled(), model.GetRequiredFeatures())
	}
}

func TestFit_FallsBackToMajorityVote(t *testing.T) {
	conflicting := []infer.Example{{Text: "same", Votes: []label.Vote{{LF: 0, Class: 0}}}, {Text: "same", Votes: []label.Vote{{LF: 1, Class: 1}}}}
	for repeatCount, expectedNote := range map[int]string{24: "at least 50 records, and the sample has 48", 25: "100% of the records have the same text"} {
		set := &infer.TrainingSet{Schema: infer.Schema{Classes: testSchema.Classes}, Examples: slices.Repeat(conflicting, repeatCount)}
		model := fitTestModel(t, set)
		testutil.AssertContains(t, strings.Join(set.Notes, "\n"), expectedNote)
		assertClose(t, "probabilities", model.PredictClass(&conflicting[0]).Probabilities, []float64{0.75, 0.25}, 0)
		assertExplanationMatches(t, model, &conflicting[0])
		if !model.GetDiagnostics().IsMajorityFallback || model.GetRequiredFeatures() != 0 {
			t.Errorf("diagnostics = %+v, expected a fallback that requires no features", model.GetDiagnostics())
		}
	}
}

func TestFitter_FindsTheFallbackReason(t *testing.T) {
	f := newFitter(&infer.TrainingSet{})
	testutil.AssertContains(t, f.findFallbackReason(&infer.Checks{Rows: 1, LFs: 1, Clash: 0.26}), "26%", "input.pair")
	testutil.AssertContains(t, f.findFallbackReason(&infer.Checks{Rows: 0.14, LFs: 1}), "row agreement 0.14")
	testutil.AssertContains(t, f.findFallbackReason(&infer.Checks{Rows: 1, LFs: 0.09}), "LF agreement 0.09")
	actual := f.findFallbackReason(&infer.Checks{Rows: 0.15, LFs: 0.1, Clash: 0.25})
	actual += newFitter(&infer.TrainingSet{Prior: []float64{0.5, 0.5}}).findFallbackReason(&infer.Checks{})
	actual += newFitter(&infer.TrainingSet{Gold: make([]infer.GoldExample, 1)}).findFallbackReason(&infer.Checks{})
	if actual != "" {
		t.Errorf("reason = %q, expected none at the thresholds, with a prior or with gold labels", actual)
	}
}

func TestFit_UsesPairContextOnlyIfItPredictsTheVotes(t *testing.T) {
	for isContextExpected, texts := range map[bool][]string{false: {"Ada loves Ben", "Ada hires Ben"}, true: {"Ada knows Ben socially", "Ada knows Ben formally"}} {
		set := &infer.TrainingSet{Schema: infer.Schema{Classes: testSchema.Classes}}
		pair := &[2]tokenize.Range{{Start: 0, End: 3}, {Start: 10, End: 13}}
		for i := range 120 {
			set.Examples = append(set.Examples, infer.Example{Text: fmt.Sprint(texts[i%2], " ", i), IsPairTask: true, Pair: pair})
			if i < 60 {
				set.Examples[i].Votes = []label.Vote{{LF: i % 4, Class: i % 2}}
			}
		}
		model := fitTestModel(t, set)
		if actual := model.Featurizer.includesContext(); actual != isContextExpected {
			t.Errorf("%q: includesContext = %v, expected %v", texts, actual, isContextExpected)
		}
		for row := 60; row < 120; row++ {
			if class, _ := model.PredictClass(&set.Examples[row]).FindBestClass(); class != row%2 {
				t.Fatalf("%q has class %d, expected %d", set.Examples[row].Text, class, row%2)
			}
		}
	}
}

func TestFitter_RedundancyWeightsAreInverseJaccardSums(t *testing.T) {
	// LFs 0 and 1 are identical, LF 2 matches half of their rows, and LF 3 votes for another class.
	f := newFitter(&infer.TrainingSet{Examples: []infer.Example{
		{Votes: []label.Vote{{LF: 0}, {LF: 1}, {LF: 2}, {LF: 3, Class: 1}}},
		{Votes: []label.Vote{{LF: 0}, {LF: 1}}},
	}})
	assertClose(t, "redundancy weights", f.redundancyWeights, []float64{1 / 2.5, 1 / 2.5, 1. / 2, 1}, 1e-12)
}

func TestShiftBiasToPrior_StopsAtTheIntervalBoundary(t *testing.T) {
	// The odds of the scores are 1, and the interval is a factor of 1.5 around those of the prior.
	for priorOdds, expectedOdds := range map[float64]float64{4: 4 / 1.5, 1.4: 1, 0.7: 1, 0.1: 0.1 * 1.5} {
		bias := shiftBiasToPrior([][]float64{{0, 0}}, []float64{0, 0}, infer.NormalizeWeights([]float64{priorOdds, 1}))
		assertClose(t, "odds", []float64{math.Exp(bias[0] - bias[1])}, []float64{expectedOdds}, 1e-4)
	}
}

func TestFitter_SparseOrConflictingVotesIncreaseMarginsAndLimitTrust(t *testing.T) {
	// 600 rows have a vote for class 0 only, 300 for both classes, and 100 for class 1 only.
	set := &infer.TrainingSet{Schema: testSchema}
	for i := range 1000 {
		votes := []label.Vote{{LF: i % 2, Class: 0}, {LF: 2 + i%2, Class: 1}}
		set.Examples = append(set.Examples, infer.Example{Votes: votes[i/900:][:min(2-i/900, 1+i/600)]})
	}
	f := newFitter(set)
	// The terms are (160/900)² + (0.5*901/601)² and (160/400)² + (0.5*401/101)².
	assertClose(t, "override margins", f.computeOverrideMargins(), []float64{0.032 + 0.562, 0.16 + 3.941}, 0.001)
	var trusts []float64
	for _, agreement := range []float64{1, 0.48, 0.15, -1} {
		trusts = append(trusts, f.computeTrust(&infer.Checks{Rows: agreement}))
	}
	assertClose(t, "trusts", trusts, []float64{1 - 0.08*0.08, 0.8, 0.5, 0.1}, 1e-12)

	model := &Model{Trust: 1, UnvotedTrust: f.computeUnvotedTrust(&infer.Checks{Rows: 1, LFs: 0.3})}
	assertClose(t, "probabilities with votes", model.smoothProbabilities([]float64{1, 0}, &set.Examples[0]), []float64{1, 0}, 0)
	assertClose(t, "probabilities without votes", model.smoothProbabilities([]float64{1, 0}, &infer.Example{}), []float64{0.875, 0.125}, 0)

	set.Examples = set.Examples[830:]
	assertClose(t, "trust with 85 rows per class", []float64{newFitter(set).computeTrust(&infer.Checks{Rows: 1})}, []float64{1 - 40.*40/(85*85)}, 1e-12)
}

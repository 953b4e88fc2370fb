package fused

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func TestFit_RepeatedlyContradictedVoteIsOverridden(t *testing.T) {
	// LF 0 votes for class 0 on both "light" templates, and is incorrect on the first.
	templates := []struct {
		text              string
		votedClass, class int
	}{{"warning light blinks", 0, 1}, {"desk light ordered", 0, 0}, {"engine stalls", 1, 1}}
	for _, testCase := range []struct {
		goldCount, goldTemplateCount int
		hasFiller                    bool
		prior                        []float64
	}{
		{goldCount: 240, goldTemplateCount: 3},
		{goldCount: 30, goldTemplateCount: 3, hasFiller: true},
		{goldCount: 20, goldTemplateCount: 1, hasFiller: true},
		{goldCount: 60, goldTemplateCount: 3, hasFiller: true, prior: []float64{1. / 3, 2. / 3}},
	} {
		t.Run(fmt.Sprintf("%+v", testCase), func(t *testing.T) {
			random := rand.New(rand.NewPCG(7, 8))
			generateExample := func(templateIndex int) infer.Example {
				template := templates[templateIndex]
				if testCase.hasFiller {
					template.text += " " + generateFillerText(random)
				}
				return infer.Example{Text: template.text, Votes: []label.Vote{{LF: template.votedClass, Class: template.votedClass}}}
			}
			set := &infer.TrainingSet{Schema: infer.Schema{Classes: testSchema.Classes}, Prior: testCase.prior}
			for i := range 240 {
				set.Examples = append(set.Examples, generateExample(i%3))
			}
			for i := range testCase.goldCount {
				templateIndex := i % testCase.goldTemplateCount
				set.Gold = append(set.Gold, infer.GoldExample{Example: generateExample(templateIndex), Class: templates[templateIndex].class})
			}
			model := fitTestModel(t, set)
			for templateIndex, template := range templates {
				correctCount := 0
				for range 50 {
					if class, _ := model.PredictClass(new(generateExample(templateIndex))).FindBestClass(); class == template.class {
						correctCount++
					}
				}
				if correctCount < 45 {
					t.Errorf("%q: %d of 50 new records have class %d, expected at least 45", template.text, correctCount, template.class)
				}
				assertExplanationMatches(t, model, new(generateExample(templateIndex)))
			}
		})
	}
}

func TestFit_GoldAloneIsCalibrated(t *testing.T) {
	// At this noise, the best possible accuracy is about 0.8.
	generator := newTopicGenerator(3, 0.6)
	set := generator.generateSet(30)
	generator.addGold(set, 200, 0, 1, 2)
	set.Gold = append(set.Gold, infer.GoldExample{Class: -1})
	confidence, accuracy := generator.assertRecall(t, fitTestModel(t, set), 0.65)
	assertClose(t, "mean confidence", []float64{confidence}, []float64{accuracy}, 0.06)

	fitted, err := FitModel(t.Context(), set)
	testutil.RequireNoError(t, err)
	probabilities := fitted.GetDiagnostics().GoldProbabilities
	correctCount := 0.0
	for i, gold := range set.Gold[:600] {
		if floats.MaxIdx(probabilities[i]) == gold.Class {
			correctCount++
		}
	}
	assertClose(t, "cross-validated accuracy", []float64{correctCount / 600}, []float64{accuracy}, 0.06)
	testutil.AssertEqual(t, "probability count of the unlabeled row", len(probabilities[600]), 0)
}

func TestFit_EachClassRequiresOnlyOneSource(t *testing.T) {
	for name, testCase := range map[string]struct {
		phraseClasses, goldClasses []int
		goldCountPerClass          int
	}{
		"one gold row per class":        {goldClasses: []int{0, 1, 2}, goldCountPerClass: 1},
		"one class with only phrases":   {phraseClasses: []int{2}, goldClasses: []int{0, 1}, goldCountPerClass: 60},
		"one class with only gold":      {phraseClasses: []int{0, 1}, goldClasses: []int{2}, goldCountPerClass: 20},
		"gold for one of three classes": {phraseClasses: []int{0, 1, 2}, goldClasses: []int{2}, goldCountPerClass: 100},
	} {
		t.Run(name, func(t *testing.T) {
			generator := newTopicGenerator(3, 0.15)
			set := generator.generateSet(300)
			generator.addPhrases(set, testCase.phraseClasses...)
			generator.addGold(set, testCase.goldCountPerClass, testCase.goldClasses...)
			generator.assertRecall(t, fitTestModel(t, set), 0.8)
		})
	}
}

func TestFit_LearnsFromFitOnlyVotes(t *testing.T) {
	newVote := func(lfIndex, class int) label.FitVote {
		return label.FitVote{LF: lfIndex, Weights: []label.ClassWeight{{Class: class, Weight: 1}}, IsComplete: true}
	}
	for name, listVotes := range map[string]func(row, class int) []label.FitVote{
		"soft votes": func(_, class int) []label.FitVote {
			weights := []label.ClassWeight{{Class: 0, Weight: 0.2}, {Class: 1, Weight: 0.2}, {Class: 2, Weight: 0.2}}
			weights[class].Weight = 0.6
			return []label.FitVote{{Weights: weights, IsComplete: true}}
		},
		"a sparse annotator and a random one": func(row, class int) []label.FitVote {
			return []label.FitVote{newVote(0, row/7%3), newVote(1, class)}[:1+max(0, 1-row/90)]
		},
		"one LF per class": func(_, class int) []label.FitVote { return []label.FitVote{newVote(class, class)} },
	} {
		t.Run(name, func(t *testing.T) {
			generator := newTopicGenerator(3, 0.2)
			set := generator.generateSet(450)
			for row := range 300 {
				set.Examples[row].Fit = &label.FitVotes{Classes: listVotes(row, row%3)}
			}
			generator.assertRecall(t, fitTestModel(t, set), 0.85)
		})
	}
}

func TestMixture_GradientMatchesFiniteDifferences(t *testing.T) {
	generator := newTopicGenerator(3, 0.5)
	set := generator.generateSet(60)
	for i := range set.Examples {
		set.Examples[i].Votes = []label.Vote{{LF: i % 2, Class: i % 3}}
		set.Examples[i].NegativeVotes = []label.Vote{{LF: 2}}[:i%2]
		if i < 20 {
			weights := []label.ClassWeight{{Class: 0, Weight: 0.3}, {Class: 1 + i%2, Weight: 0.7}}
			set.Examples[i].Fit = &label.FitVotes{Classes: []label.FitVote{{Weights: weights, IsComplete: true}}}
		}
	}
	generator.addGold(set, 4, 0, 1, 2)
	f := newFitter(set)
	f.buildFeatures(false)
	m := f.newMixture(f.newSupervisedProblem(append(f.annotations, f.listAnchors()...)), f.computeSolutionScores(f.runSelfTraining(t.Context(), listIndexes(60))), nil)
	for _, values := range [][]float64{m.termScores[supervisedTerm].values, m.termScores[propagatedTerm].values, m.parameters} {
		for i := range values {
			values[i] = generator.random.NormFloat64()
		}
	}
	actual := make([]float64, len(m.parameters))
	expected := fd.Gradient(nil, func(parameters []float64) float64 { return m.computeLoss(actual, parameters, m.annotations) }, m.parameters, &fd.Settings{Formula: fd.Central})
	m.computeLoss(actual, m.parameters, m.annotations)
	assertClose(t, "gradient", actual, expected, 1e-5)
}

func TestFit_GoldOfOnlyErrorsRetainsTheOtherLabels(t *testing.T) {
	generator := newTopicGenerator(2, 0.45)
	set := generator.generateSet(800)
	for i := range 200 {
		set.Examples[i].Votes = []label.Vote{{LF: i % 4, Class: i % 2}}
	}
	initialModel := fitTestModel(t, set)
	for i, example := range set.Examples {
		if predictBestClass(initialModel, example) != i%2 {
			set.Gold = append(set.Gold, infer.GoldExample{Example: example, Class: i % 2})
		}
	}
	generator.assertRecall(t, fitTestModel(t, set), 0.85)
	testutil.AssertContains(t, strings.Join(set.Notes, "\n"), "not a random sample")

	set.Gold, set.Notes = nil, nil
	generator.addGold(set, 100, 0, 1)
	fitTestModel(t, set)
	testutil.AssertEqual(t, "note count with random gold", len(set.Notes), 0)
}

package fused_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/fused"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/internal/testutil/infertest"
	"github.com/weakstream/weakstream/label"
)

const tagCount = 3

// generateTaggedExamples returns examples in which each class occurs with probability 0.2, and adds 1 to its own vector
// component. LF c votes on half of the examples of class c. LF 3 votes against class 0, but never matches.
func generateTaggedExamples(seed uint64, count int) (examples []infer.GoldExample) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range count {
		example := infer.GoldExample{Example: infer.Example{Text: fmt.Sprint("record ", seed, i)}, Classes: []int{}}
		for range 4 * tagCount {
			example.Vector = append(example.Vector, float32(0.15*random.NormFloat64()))
		}
		for class := range tagCount {
			if random.Float64() >= 0.2 {
				continue
			}
			example.Classes = append(example.Classes, class)
			example.Vector[class]++
			if random.IntN(2) == 0 {
				example.Votes = append(example.Votes, label.Vote{LF: class, Class: class})
			}
		}
		examples = append(examples, example)
	}
	return examples
}

// newTaggedSet returns a training set of 400 examples, each modified by editExample.
func newTaggedSet(editExample func(index int, example *infer.GoldExample)) *infer.TrainingSet {
	set := &infer.TrainingSet{Schema: infer.Schema{
		Classes: []string{"a", "b", "c"}, LFs: []label.LF{{}, {}, {}, {NotLabel: "a"}}, IsMultiLabel: true, DimensionCount: 4 * tagCount,
	}}
	for i, example := range generateTaggedExamples(1, 400) {
		editExample(i, &example)
		set.Examples = append(set.Examples, example.Example)
	}
	return set
}

func fitMultiLabelModel(t *testing.T, set *infer.TrainingSet) *fused.MultiLabelModel {
	t.Helper()
	return infertest.FitAndReload[*fused.MultiLabelModel](t, fused.NewMultiLabelFamily(), set)
}

// computeF1WithoutVotes returns the micro F1 on new examples, from their text alone.
func computeF1WithoutVotes(model infer.Classifier) float64 {
	var correctCount, totalCount float64
	for _, example := range generateTaggedExamples(2, 300) {
		example.Votes = nil
		totalCount += float64(len(example.Classes))
		prediction := model.PredictClass(&example.Example)
		for class, probability := range prediction.Probabilities {
			if probability >= prediction.Threshold {
				totalCount++
			}
			if probability >= prediction.Threshold && slices.Contains(example.Classes, class) {
				correctCount++
			}
		}
	}
	return 2 * correctCount / totalCount
}

func TestMultiLabelModel_LearnsFromEachSource(t *testing.T) {
	newFitVotes := func(classes []int, isComplete bool) *label.FitVotes {
		vote := label.FitVote{IsComplete: isComplete}
		for _, class := range classes {
			vote.Weights = append(vote.Weights, label.ClassWeight{Class: class, Weight: 1})
		}
		return &label.FitVotes{Classes: []label.FitVote{vote}}
	}
	removeVotes := func(_ int, example *infer.GoldExample) { example.Votes = nil }
	setsBySource := map[string]*infer.TrainingSet{
		"votes":   newTaggedSet(func(int, *infer.GoldExample) {}),
		"gold":    newTaggedSet(removeVotes),
		"phrases": newTaggedSet(removeVotes),
	}
	setsBySource["gold"].Gold = generateTaggedExamples(3, 100)
	for class := range tagCount {
		phrase := infer.Example{Vector: make([]float32, 4*tagCount)}
		phrase.Vector[class] = 1
		setsBySource["phrases"].Phrases = append(setsBySource["phrases"].Phrases, infer.PhraseSet{Class: class, Examples: []infer.Example{phrase}})
	}
	for _, isComplete := range []bool{false, true} {
		setsBySource[fmt.Sprint("fit-only votes, complete: ", isComplete)] = newTaggedSet(func(index int, example *infer.GoldExample) {
			example.Votes = nil
			if index%3 == 0 {
				example.Fit = newFitVotes(example.Classes, isComplete)
			}
		})
	}
	for source, set := range setsBySource {
		minF1 := 0.85
		if source == "phrases" {
			minF1 = 0.75 // phrases mark at most one class of each example
		}
		if f1 := computeF1WithoutVotes(fitMultiLabelModel(t, set)); f1 < minF1 {
			t.Errorf("F1 from %s = %.3f, expected at least %.2f", source, f1, minF1)
		}
	}
}

func TestMultiLabelModel_FollowsVotesAndExplainsLogOdds(t *testing.T) {
	set := newTaggedSet(func(int, *infer.GoldExample) {})
	set.LFs[2].Name = label.DefaultLFName
	model := fitMultiLabelModel(t, set)
	vector := make([]float32, 4*tagCount)
	vector[0] = 1
	for name, test := range map[string]struct {
		example  infer.Example
		expected []bool
	}{
		"vote":          {infer.Example{Votes: []label.Vote{{LF: 1, Class: 1}}}, []bool{true, true, false}},
		"negative vote": {infer.Example{Votes: []label.Vote{{}}, NegativeVotes: []label.Vote{{LF: 3}}}, []bool{false, false, false}},
		"default vote":  {infer.Example{Votes: []label.Vote{{LF: 2, Class: 2}}}, []bool{true, false, false}},
	} {
		test.example.Text, test.example.Vector = "record 1", vector
		var actual []bool
		var logOdds []float64
		for _, probability := range model.PredictClass(&test.example).Probabilities {
			actual, logOdds = append(actual, probability >= 0.5), append(logOdds, infer.ComputeLogOdds(probability))
		}
		testutil.AssertEqual(t, name, actual, test.expected)
		contributions, _ := model.ExplainClass(&test.example)
		infertest.RequireClose(t, name, infertest.SumContributions(contributions, tagCount), logOdds, 1e-4)
	}
}

func TestMultiLabelModel_GoldOverridesIncorrectLF(t *testing.T) {
	addIncorrectVote := func(index int, example *infer.GoldExample) {
		if index%4 == 0 && len(example.Classes) == 0 {
			example.Votes = []label.Vote{{LF: 4, Class: 1}}
		}
	}
	set := newTaggedSet(addIncorrectVote)
	set.LFs = append(set.LFs, label.LF{})
	set.Gold = generateTaggedExamples(3, 200)
	for i := range set.Gold {
		addIncorrectVote(i, &set.Gold[i])
	}
	var serialized []string
	for _, set.WorkerCount = range []int{1, 3} {
		model, err := fused.FitMultiLabelModel(t.Context(), set)
		testutil.RequireNoError(t, err)
		example := &infer.Example{Votes: []label.Vote{{LF: 4, Class: 1}}, Vector: make([]float32, 4*tagCount)}
		if probability := model.PredictClass(example).Probabilities[1]; probability >= model.Threshold {
			t.Errorf("probability of the incorrect vote = %.2f, expected less than %.2f", probability, model.Threshold)
		}
		testutil.AssertEqual(t, "cross-validated row count", len(model.GetDiagnostics().GoldProbabilities), len(set.Gold))
		data, err := json.Marshal(model)
		testutil.RequireNoError(t, err)
		serialized = append(serialized, string(data))
	}
	testutil.AssertEqual(t, "model with 3 workers", serialized[1], serialized[0])
}

func TestMultiLabelModel_DoesNotGeneralizeFromRandomVotes(t *testing.T) {
	set := newTaggedSet(func(index int, example *infer.GoldExample) {
		example.Votes = nil
		if index%40 < tagCount {
			example.Votes = []label.Vote{{LF: index % 40, Class: index % 40}}
		}
	})
	testutil.AssertEqual(t, "F1", computeF1WithoutVotes(fitMultiLabelModel(t, set)), 0)
	testutil.AssertContains(t, fmt.Sprint(set.Notes), "does not predict the votes for a, b")
}

func TestMultiLabelModel_IgnoresPhrasesThatContradictVotes(t *testing.T) {
	set := newTaggedSet(func(int, *infer.GoldExample) {})
	expected := fitMultiLabelModel(t, set)
	phrase := infer.Example{Vector: make([]float32, 4*tagCount)}
	phrase.Vector[0] = 1
	set.Phrases = []infer.PhraseSet{{Class: 1, Examples: []infer.Example{phrase}}}
	testutil.AssertEqual(t, "weak head", fitMultiLabelModel(t, set).WeakHead, expected.WeakHead)
	testutil.AssertContains(t, fmt.Sprint(set.Notes), "phrases of b are ignored")
}

func TestMultiLabelModel_InitNamesInvalidField(t *testing.T) {
	set := newTaggedSet(func(int, *infer.GoldExample) {})
	valid := fitMultiLabelModel(t, set)
	for expected, corruptModel := range map[string]func(*fused.MultiLabelModel){
		"featurizer is missing": func(m *fused.MultiLabelModel) { m.Featurizer = nil },
		"threshold is 0":        func(m *fused.MultiLabelModel) { m.Threshold = 0 },
		"vote_weights":          func(m *fused.MultiLabelModel) { m.VoteWeights = nil },
		"weak_head.dimensions":  func(m *fused.MultiLabelModel) { m.WeakHead.VectorWeights = infer.Floats{1} },
		"gold_head.grams":       func(m *fused.MultiLabelModel) { m.GoldHead.NgramWeights = infer.Floats{1} },
		"gold_head.bias":        func(m *fused.MultiLabelModel) { m.GoldHead.Bias = nil },
	} {
		model := *valid
		corruptModel(&model)
		testutil.AssertErrorContains(t, model.InitModel(set.Schema), expected)
	}
}

func TestMultiLabelModel_ReadsSingleLabelsOfAllClassesAsLists(t *testing.T) {
	fitWithVotes := func(isList bool, maxClass int) *fused.MultiLabelModel {
		return fitMultiLabelModel(t, newTaggedSet(func(index int, example *infer.GoldExample) {
			if index%3 == 0 && len(example.Classes) == 1 && example.Classes[0] <= maxClass {
				example.Fit = &label.FitVotes{Classes: []label.FitVote{{IsComplete: isList, Weights: []label.ClassWeight{{Class: example.Classes[0], Weight: 1}}}}}
			}
		}))
	}
	for maxClass, expected := range map[int]bool{0: false, tagCount - 1: true} {
		actual := reflect.DeepEqual(fitWithVotes(false, maxClass).GoldHead, fitWithVotes(true, maxClass).GoldHead)
		testutil.AssertEqual(t, fmt.Sprint("single labels equal lists, with classes up to ", maxClass), actual, expected)
	}
}

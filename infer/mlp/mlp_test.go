package mlp

import (
	"context"
	"errors"
	"math"
	"reflect"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/nn"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func newTestModel() *Model {
	return &Model{
		Hidden: nn.Dense{Weights: infer.Floats{1, -2, 3, -4}, Bias: infer.Floats{0.5, 0}},
		Output: nn.Dense{Weights: infer.Floats{0.2, -0.2, 5, 0}, Bias: infer.Floats{0, 0.1}},
	}
}

// newTestSet returns 40 examples. A quarter have votes for classes 0, 0 and 1, and the remainder for 0, 1 and 1.
func newTestSet() *infer.TrainingSet {
	set := &infer.TrainingSet{
		Schema:   infer.Schema{Classes: []string{"a", "b"}, LFs: make([]label.LF, 3), DimensionCount: 2},
		Settings: infer.Settings{Hidden: 32, Steps: new(200), LearningRate: 0.01},
	}
	for i := range 40 {
		class := min(1, i%4)
		vector := make([]float32, 2)
		vector[class] = 1
		set.Examples = append(set.Examples, infer.Example{
			Text:   strconv.Itoa(i),
			Vector: vector,
			Votes:  []label.Vote{{LF: 0, Class: 0}, {LF: 1, Class: class}, {LF: 2, Class: 1}},
		})
	}
	return set
}

func fitTestModel(t *testing.T, set *infer.TrainingSet) *Model {
	t.Helper()
	model, err := NewFamily(votes.NewMajorityFamily()).FitModel(t.Context(), set)
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, model.InitModel(set.Schema))
	return model.(*Model)
}

func TestModel_PredictionMatchesManualForwardPass(t *testing.T) {
	// For input (1, 0.5), the hidden layer outputs (3, -4), leaky ReLU (3, -0.04), and the output layer (0.4, -0.5).
	p := 1 / (1 + math.Exp(-0.9))
	for name, testCase := range map[string]struct {
		votes    []label.Vote
		expected []float64
	}{
		"no votes":          {nil, []float64{p, 1 - p}},
		"conflicting votes": {[]label.Vote{{LF: 0, Class: 1}, {LF: 1, Class: 0}}, []float64{p, 1 - p}},
		"unanimous votes":   {[]label.Vote{{LF: 0, Class: 1}, {LF: 1, Class: 1}}, []float64{0.4 * p, 0.4*(1-p) + 0.6}},
	} {
		actual := newTestModel().PredictClass(&infer.Example{Vector: []float32{1, 0.5}, Votes: testCase.votes}).Probabilities
		if !floats.EqualApprox(actual, testCase.expected, 1e-6) {
			t.Errorf("%s: probabilities = %v, expected %v", name, actual, testCase.expected)
		}
	}
}

func TestModel_InitNamesTheInvalidField(t *testing.T) {
	for expected, corruptModel := range map[string]func(*Model){
		"hidden.weights has length 3, expected 4":            func(model *Model) { model.Hidden.Weights = model.Hidden.Weights[1:] },
		"output.weights has length 0, expected 4":            func(model *Model) { model.Output.Weights = nil },
		"output.bias has length 1, expected 2 (class count)": func(model *Model) { model.Output.Bias = model.Output.Bias[1:] },
	} {
		model := newTestModel()
		corruptModel(model)
		testutil.AssertErrorContains(t, model.InitModel(newTestSet().Schema), expected)
	}
}

// The minimizer of cross-entropy is the target distribution. The tolerance covers the bias from weight decay.
func TestFit_ConvergesToTheTeacherProbabilities(t *testing.T) {
	set := newTestSet()
	model := fitTestModel(t, set)
	for row, expected := range [][]float64{{2. / 3, 1. / 3}, {1. / 3, 2. / 3}} {
		if actual := model.PredictClass(&set.Examples[row]).Probabilities; !floats.EqualApprox(actual, expected, 0.04) {
			t.Errorf("row %d: probabilities = %v, expected %v", row, actual, expected)
		}
	}
}

func TestFit_MeanProbabilityEqualsThePrior(t *testing.T) {
	set := newTestSet()
	set.Prior = []float64{0.9, 0.1}
	model := fitTestModel(t, set)
	actual := 0.25*model.PredictClass(&set.Examples[0]).Probabilities[0] + 0.75*model.PredictClass(&set.Examples[1]).Probabilities[0]
	if math.Abs(actual-0.9) > 1e-6 {
		t.Errorf("mean probability = %v, expected 0.9", actual)
	}
}

func TestFit_IgnoresDuplicateAndUnvotedExamples(t *testing.T) {
	set := newTestSet()
	set.Settings.Steps = new(5)
	expected := fitTestModel(t, set)
	set.Examples = append(set.Examples, set.Examples[0], infer.Example{Text: "unvoted", Vector: []float32{-1, 0}})
	if actual := fitTestModel(t, set); !reflect.DeepEqual(actual, expected) {
		t.Errorf("model = %v, expected %v", actual, expected)
	}
}

func TestFit_RejectsFewerThanTwoDistinctTexts(t *testing.T) {
	for exampleCount := range 2 {
		set := newTestSet()
		set.Examples = set.Examples[:exampleCount]
		if _, err := FitModel(t.Context(), set, nil); !errors.Is(err, infer.ErrInsufficientData) {
			t.Errorf("%d examples: error = %v, expected ErrInsufficientData", exampleCount, err)
		}
	}
}

func TestFit_ReturnsTheContextError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := FitModel(ctx, newTestSet(), newTestModel()); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, expected context.Canceled", err)
	}
}

func TestFit_ReportsDivergence(t *testing.T) {
	for _, stepCount := range []int{1, 20} { // with 1, no loss is computed after the update that diverges
		set := newTestSet()
		set.Settings.LearningRate, set.Settings.Steps = 1e30, &stepCount
		if _, err := FitModel(t.Context(), set, newTestModel()); !errors.Is(err, nn.ErrDiverged) {
			t.Errorf("%d steps: error = %v, expected ErrDiverged", stepCount, err)
		}
	}
}

package flow

import (
	"math"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/nn"
	"github.com/weakstream/weakstream/internal/testutil"
	"github.com/weakstream/weakstream/label"
)

func assertClose[T float32 | float64](t *testing.T, name string, actual, expected []T, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(actual, expected, func(a, b T) bool { return math.Abs(float64(a-b)) <= tolerance }) {
		t.Errorf("%s = %v, expected %v within %g", name, actual, expected, tolerance)
	}
}

var gaussianSchema = infer.Schema{Classes: []string{"a", "b"}, LFs: make([]label.LF, 3), DimensionCount: 2}

// newGaussianModel returns a flow without couplings, so each density is a unit Gaussian centered on its offset.
func newGaussianModel(rule string) *Model {
	model := &Model{
		Projection:         nn.Dense{Weights: infer.Floats{1, 0, 0, 1}, Bias: infer.Floats{0, 0}},
		Flow:               realNVP{HalfWidths: [2]int{1, 1}},
		PredictRule:        rule,
		Voters:             []label.Vote{{LF: 0, Class: 0}, {LF: 1, Class: 0}, {LF: 2, Class: 1}},
		MatchConditionings: []conditioning{{Offset: infer.Floats{1, 0}}, {Offset: infer.Floats{0, 2}}, {Offset: infer.Floats{-1, -1}}},
		Temperature:        2,
		ClassBias:          []float64{0, 0.3},
	}
	if rule == ruleUnion || rule == ruleNoisyOr {
		model.AbstainConditionings = slices.Repeat([]conditioning{{Offset: infer.Floats{0, 0}}}, 3)
		model.PriorLogOdds = []float64{0, math.Log(0.25), 0}
	}
	return model
}

// The expected values are the formulas in docs/models.md, with the closed form of the Gaussian density.
func TestModel_PredictRulesMatchTheirFormulas(t *testing.T) {
	example := &infer.Example{Vector: []float32{0.5, 0.25}}
	computeDensity := func(x, y float64) float64 { return math.Exp(-((0.5-x)*(0.5-x)+(0.25-y)*(0.25-y))/2) / (2 * math.Pi) }
	densities := []float64{computeDensity(1, 0), computeDensity(0, 2), computeDensity(-1, -1)}
	posteriors := make([]float64, 3)
	for j, prior := range []float64{0.5, 0.2, 0.5} {
		posteriors[j] = prior * densities[j] / (prior*densities[j] + (1-prior)*computeDensity(0, 0))
	}
	for rule, scores := range map[string][2]float64{
		ruleMax:     {max(densities[0], densities[1]), densities[2]},
		ruleSimplex: {computeDensity(0.5, 1), densities[2]},
		ruleUnion:   {posteriors[0] + posteriors[1], posteriors[2]},
		ruleNoisyOr: {-math.Log((1 - posteriors[0]) * (1 - posteriors[1])), -math.Log(1 - posteriors[2])}, // -log(1 - noisy-or)
	} {
		model := newGaussianModel(rule)
		testutil.RequireNoError(t, model.InitModel(gaussianSchema))
		a, b := math.Sqrt(scores[0]), math.Sqrt(scores[1])*math.Exp(0.3)
		assertClose(t, rule+" probabilities", model.PredictClass(example).Probabilities, []float64{a / (a + b), b / (a + b)}, 1e-9)
		for j, likelihood := range model.ComputeLikelihoods(example) {
			expected := []float64{math.Log(densities[j]), 0}
			if rule == ruleUnion || rule == ruleNoisyOr {
				expected[1] = posteriors[j]
			}
			assertClose(t, rule+" log density and posterior", []float64{likelihood.LogDensity, likelihood.Posterior}, expected, 1e-9)
		}
	}
}

func TestModel_NoisyOrDoesNotSaturate(t *testing.T) {
	model := newGaussianModel(ruleNoisyOr)
	testutil.RequireNoError(t, model.InitModel(gaussianSchema))
	// At (1000, 0), the log odds x*mean - |mean|²/2 are 999.5 for voter 0 and -1001 for voter 2. Voter 1 adds under 0.1 to 999.5.
	assertClose(t, "scores", model.computeClassScores([]float32{1000, 0}), []float64{math.Log(999.5), -1001}, 1e-4)
}

func TestModel_InitNamesTheInvalidField(t *testing.T) {
	for expected, corruptModel := range map[string]func(*Model){
		"flow.halves is [0 1]":                             func(model *Model) { model.Flow.HalfWidths[0] = 0 },
		"flow.condition_width is -1":                       func(model *Model) { model.Flow.ConditionWidth = -1 },
		"flow.couplings[0].hidden has length 0":            func(model *Model) { model.Flow.Couplings = []coupling{{}} },
		"flow.couplings[0].hidden[0].weights has length 4": func(model *Model) { model.Flow.Couplings = []coupling{{Hidden: []nn.Dense{model.Projection}}} },
		"projection.weights has length 0, expected 4":      func(model *Model) { model.Projection.Weights = nil },
		"projection.bias has length 3, expected at most 2": func(model *Model) { model.Projection = nn.Dense{Weights: make([]float32, 6), Bias: make([]float32, 3)} },
		"matching has length 0, expected 3":                func(model *Model) { model.MatchConditionings = nil },
		"matching[1].offset has length 0, expected 2":      func(model *Model) { model.MatchConditionings[1].Offset = nil },
		"silent has length 3, expected 0":                  func(model *Model) { model.PredictRule = ruleMax },
		"silent[2].condition has length 1, expected 0":     func(model *Model) { model.AbstainConditionings[2].Condition = infer.Floats{1} },
		"prior_log_odds has length 0, expected 3":          func(model *Model) { model.PriorLogOdds = nil },
		"shift has length 0, expected 2":                   func(model *Model) { model.ClassBias = nil },
		"voters[0] has LF 3 and class 0":                   func(model *Model) { model.Voters[0].LF = 3 },
		`voters has no entry for class "b"`:                func(model *Model) { model.Voters[2].Class = 0 },
		`rule is "mean"`:                                   func(model *Model) { *model = *newGaussianModel(ruleMax); model.PredictRule = "mean" },
		"temperature is 0":                                 func(model *Model) { model.Temperature = 0 },
	} {
		model := newGaussianModel(ruleUnion)
		corruptModel(model)
		testutil.AssertErrorContains(t, model.InitModel(gaussianSchema), expected)
	}
}

package fused

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/testutil"
)

func assertClose[T float32 | float64](t *testing.T, name string, actual, expected []T, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(actual, expected, func(a, b T) bool { return math.Abs(float64(a-b)) <= tolerance }) {
		t.Errorf("%s = %v, expected %v within %g", name, actual, expected, tolerance)
	}
}

const testPenalty = 0.05

// newRegressionProblem returns 200 random rows with 2 dimensions, 3 n-grams and 3 classes, and the objective computed
// from its definition. Some rows of the second block have no targets, so both branches of scoreBlock are executed.
func newRegressionProblem() (design *designMatrix, targets matrix, computeReferenceLoss func([]float64) float64) {
	random := rand.New(rand.NewPCG(1, 2))
	design = &designMatrix{dimensionCount: 2, ngramCount: 3}
	targets = newMatrix(200, 3)
	inputs := mat.NewDense(200, 6, nil)
	for row := range 200 {
		x, y := float32(random.NormFloat64()), float32(random.NormFloat64())
		entry := feature{random.Int32N(3), random.Float32()}
		design.vectors = append(design.vectors, x, y)
		design.ngramFeatures = append(design.ngramFeatures, []feature{entry})
		inputs.SetRow(row, []float64{float64(x), float64(y), 0, 0, 0, 1})
		inputs.Set(row, 2+int(entry.index), float64(entry.value))
		if row < blockRowCount || row%3 > 0 {
			copy(targets.getRow(row), []float64{math.Exp(float64(x)), float64(entry.index), random.Float64()})
		}
	}
	return design, targets, func(weights []float64) float64 {
		var scores mat.Dense
		scores.Mul(inputs, mat.NewDense(6, 3, weights))
		crossEntropy := 0.0
		for i, target := range targets.values {
			crossEntropy += target * (floats.LogSumExp(scores.RawRowView(i/3)) - scores.At(i/3, i%3))
		}
		return crossEntropy/floats.Sum(targets.values) + testPenalty/2*floats.Dot(weights[:15], weights[:15])
	}
}

func TestSoftmaxObjective_MatchesDefinitionAndFiniteDifferences(t *testing.T) {
	design, targets, computeReferenceLoss := newRegressionProblem()
	objective := design.newSoftmaxObjective(targets, testPenalty)
	for _, limit := range []float64{1, -2} {
		weights := floats.Span(make([]float64, 18), -limit, limit)
		assertClose(t, "loss", []float64{objective.computeLoss(weights)}, []float64{computeReferenceLoss(weights)}, 1e-6)
		actual := make([]float64, 18)
		objective.computeGradient(actual, weights)
		assertClose(t, "gradient", actual, fd.Gradient(nil, computeReferenceLoss, weights, &fd.Settings{Formula: fd.Central}), 1e-6)
	}
}

func TestSoftmaxRegression_MatchesGradientDescent(t *testing.T) {
	design, targets, computeReferenceLoss := newRegressionProblem()
	expected := make([]float64, 18)
	for range 100 {
		floats.AddScaled(expected, -2, fd.Gradient(nil, computeReferenceLoss, expected, nil))
	}
	actual := design.fitSoftmaxRegression(t.Context(), targets, testPenalty, design.newLinearModel(3))
	assertClose(t, "weights", actual.values, expected, 2e-3)
}

func TestRidgeRegression_SolvesTheNormalEquations(t *testing.T) {
	const rowCount, featureCount, penalty = 40, 7, 0.3
	random := rand.New(rand.NewPCG(1, 2))
	inputs := mat.NewDense(rowCount, featureCount, nil)
	features := make([][]feature, rowCount)
	targets := make([]float64, rowCount)
	for i := range rowCount {
		targets[i] = random.NormFloat64()
		for _, j := range random.Perm(featureCount)[:3] {
			value := random.Float32()
			features[i] = append(features[i], feature{int32(j), value})
			inputs.Set(i, j, float64(value))
		}
	}
	var gramMatrix mat.Dense
	var moments, expected mat.VecDense
	gramMatrix.Mul(inputs.T(), inputs)
	gramMatrix.Add(&gramMatrix, mat.NewDiagDense(featureCount, slices.Repeat([]float64{penalty}, featureCount)))
	moments.MulVec(inputs.T(), mat.NewVecDense(rowCount, targets))
	testutil.RequireNoError(t, expected.SolveVec(&gramMatrix, &moments))
	assertClose(t, "weights", fitRidgeRegression(features, infer.ConvertToFloats(targets), featureCount, 1, penalty), infer.ConvertToFloats(expected.RawVector().Data), 1e-3)
}

func TestMatrix_BalancesClasses(t *testing.T) {
	// The column sums are 4, 1 and 0.
	for exponent, expected := range map[float64][]float64{1: {0.375, 1.5, 0, 1.125, 0, 0}, 0.5: {0.5, 1, 0, 1.5, 0, 0}} {
		assertClose(t, "values", matrix{[]float64{1, 1, 0, 3, 0, 0}, 3}.balanceClasses(exponent).values, expected, 1e-12)
	}
}

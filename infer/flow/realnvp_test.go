package flow

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/weakstream/weakstream/infer/nn"
	"github.com/weakstream/weakstream/internal/testutil"
)

var testRowWeights = []float32{0.1, 0.1, 0.1, 0.2, 0.2, 0.3}

// A flowFixture is a flow of width 5 with random weights, and a trainer with a random batch.
type flowFixture struct {
	flow    *realNVP
	trainer *flowTrainer
	source  *rand.PCG
}

func randomizeInputs(random *rand.Rand, inputs *batch) {
	for _, values := range [][]float32{inputs.halves[0], inputs.halves[1], inputs.conditions} {
		for i := range values {
			values[i] = float32(random.NormFloat64())
		}
	}
}

func runWithFlowFixtures(t *testing.T, dropoutRate float64, runTest func(*testing.T, flowFixture)) {
	for name, testCase := range map[string]struct {
		flow    *realNVP
		options couplingOptions
	}{
		"conditional": {&realNVP{HalfWidths: [2]int{3, 2}, ConditionWidth: 2}, couplingOptions{depth: 3, hidden: nn.HiddenOptions{Width: 5}}},
		"joint": {
			&realNVP{HalfWidths: [2]int{2, 3}, IsShiftBounded: true},
			couplingOptions{depth: 3, hidden: nn.HiddenOptions{Width: 4, HasBatchNorm: true, DropoutRate: dropoutRate}, hasSeparateNetworks: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			source := rand.NewPCG(1, 2)
			random := rand.New(source)
			trainer, err := newFlowTrainer(testCase.flow, testCase.options, testRowWeights, random)
			testutil.RequireNoError(t, err)
			defer trainer.Close()
			randomizeInputs(random, trainer.inputs)
			for range 3 { // so that no parameter equals its initial 0 or 1
				_, err = trainer.RunStep(0.02, 0)
				testutil.RequireNoError(t, err)
			}
			runTest(t, flowFixture{flow: testCase.flow, trainer: trainer, source: source})
		})
	}
}

// exportBatch copies the trainer's weights to the flow, and returns a copy of the trainer's inputs.
func (f flowFixture) exportBatch() *batch {
	f.flow.Couplings = f.trainer.exportCouplings()
	points := f.flow.newBatch(len(testRowWeights))
	copy(points.halves[0], f.trainer.inputs.halves[0])
	copy(points.halves[1], f.trainer.inputs.halves[1])
	copy(points.conditions, f.trainer.inputs.conditions)
	return points
}

func TestFlowTrainer_GradientsMatchFiniteDifferences(t *testing.T) {
	runWithFlowFixtures(t, 0.3, func(t *testing.T, fixture flowFixture) {
		computeLoss := func() float64 {
			fixture.source.Seed(3, 4) // reproduces the dropout mask
			loss, err := fixture.trainer.EvaluateGraph()
			testutil.RequireNoError(t, err)
			return loss
		}
		significantCount := 0
		for weights, gradient := range fixture.trainer.IterateParameters {
			computeLoss()
			for i, actual := range slices.Clone(gradient) {
				// A large step may cross the nondifferentiable point of leaky ReLU, and a small step has a large rounding error.
				var estimates []float64
				for _, step := range []float32{1e-2, 1e-3, 2e-4} {
					original := weights[i]
					weights[i] = original + step
					upperLoss := computeLoss()
					weights[i] = original - step
					estimates = append(estimates, (upperLoss-computeLoss())/float64(2*step))
					weights[i] = original
				}
				if !slices.ContainsFunc(estimates, func(expected float64) bool { return math.Abs(float64(actual)-expected) < 5e-4+0.01*math.Abs(expected) }) {
					t.Errorf("weight %d: gradient = %v, expected one of %v", i, actual, estimates)
				}
				if math.Abs(float64(actual)) > 0.01 {
					significantCount++
				}
			}
		}
		if significantCount < 100 {
			t.Errorf("%d gradients exceed 0.01, expected at least 100", significantCount)
		}
	})
}

func TestRealNVP_LogDensitiesMatchTheTrainingLoss(t *testing.T) {
	runWithFlowFixtures(t, 0, func(t *testing.T, fixture flowFixture) {
		var expected float64
		for range 200 { // the running statistics of batch normalization converge to those of this batch
			expected, _ = fixture.trainer.EvaluateGraph()
		}
		logDensities := make([]float64, len(testRowWeights))
		fixture.flow.computeLogDensities(logDensities, fixture.exportBatch())
		actual := -2.5 * math.Log(2*math.Pi)
		for row, weight := range testRowWeights {
			actual -= float64(weight) * logDensities[row]
		}
		assertClose(t, "loss", []float64{actual}, []float64{expected}, 1e-3)
	})
}

func TestRealNVP_IsInvertible(t *testing.T) {
	runWithFlowFixtures(t, 0, func(t *testing.T, fixture flowFixture) {
		points := fixture.exportBatch()
		expected := slices.Concat(points.halves[:]...)
		fixture.flow.transformBatch(points)
		if slices.Equal(slices.Concat(points.halves[:]...), expected) {
			t.Fatal("the flow is the identity, expected a nontrivial transform")
		}
		for i := range slices.Backward(fixture.flow.Couplings) {
			logScale, shift := fixture.flow.computeAffineParameters(i, points)
			for j, y := range points.halves[1-i%2] {
				points.halves[1-i%2][j] = (y - shift[j]) * float32(math.Exp(-float64(logScale[j])))
			}
		}
		assertClose(t, "inverse", slices.Concat(points.halves[:]...), expected, 1e-4)
	})
}

func TestRealNVP_LogDeterminantMatchesTheNumericalJacobian(t *testing.T) {
	runWithFlowFixtures(t, 0, func(t *testing.T, fixture flowFixture) {
		fixture.exportBatch()
		const step = 1e-3
		transformPoint := func(axis int, delta float32) (latent []float32, logDeterminant float64) {
			point := []float32{0.3, -1.1, 0.7, 0.2, -0.6}
			point[axis] += delta
			points := fixture.flow.newBatch(1)
			fixture.flow.setRow(points, 0, point, []float32{0.5, -0.4}[:fixture.flow.ConditionWidth])
			fixture.flow.transformBatch(points)
			return slices.Concat(points.halves[:]...), points.logDeterminants[0]
		}
		jacobian := mat.NewDense(5, 5, nil)
		for axis := range 5 {
			upper, _ := transformPoint(axis, step)
			lower, _ := transformPoint(axis, -step)
			for i := range upper {
				jacobian.Set(i, axis, float64(upper[i]-lower[i])/(2*step))
			}
		}
		expected, _ := mat.LogDet(jacobian)
		if _, actual := transformPoint(0, 0); math.Abs(actual-expected) > 5e-3 || math.Abs(expected) < 0.05 {
			t.Errorf("log-determinant = %v, expected %v, of magnitude at least 0.05", actual, expected)
		}
	})
}

func BenchmarkTrainingStep(b *testing.B) {
	for name, testCase := range map[string]struct {
		architecture
		flow realNVP
	}{
		"compact": {newCompactArchitecture(), realNVP{HalfWidths: [2]int{32, 32}, ConditionWidth: 16}},
		"paper":   {newPaperArchitecture(), realNVP{HalfWidths: [2]int{242, 242}}},
	} {
		b.Run(name, func(b *testing.B) {
			random := rand.New(rand.NewPCG(1, 2))
			rowWeights := slices.Repeat([]float32{1 / float32(testCase.batchSize)}, testCase.batchSize)
			trainer, err := newFlowTrainer(&testCase.flow, testCase.couplingOptions, rowWeights, random)
			testutil.RequireNoError(b, err)
			for b.Loop() {
				randomizeInputs(random, trainer.inputs)
				_, err := trainer.RunStep(testCase.learningRate, testCase.weightDecay)
				testutil.RequireNoError(b, err)
			}
		})
	}
}

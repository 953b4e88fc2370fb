package nn

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gonum.org/v1/gonum/stat"

	"github.com/weakstream/weakstream/internal/base/vec"
	"github.com/weakstream/weakstream/internal/testutil"
)

func assertClose(t *testing.T, name string, actual, expected []float32, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(actual, expected, func(a, b float32) bool { return math.Abs(float64(a-b)) <= tolerance }) {
		t.Errorf("%s = %v, expected %v within %g", name, actual, expected, tolerance)
	}
}

func sampleNormal(random *rand.Rand, count int) []float32 {
	values := make([]float32, count)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

// A testNetwork is a classifier on a fixed batch of 4 rows, with 3 classes.
type testNetwork struct {
	*Trainer
	source  *rand.PCG
	inputs  []Tensor
	targets Tensor
	hidden  *HiddenLayer
	output  *OutputLayer
}

func newTestNetwork(t *testing.T, hiddenOptions HiddenOptions, outputOptions OutputOptions) *testNetwork {
	t.Helper()
	network := &testNetwork{source: rand.NewPCG(1, 2)}
	random := rand.New(network.source)
	graph := NewGraph(random)
	network.inputs = []Tensor{graph.AddInput(4, 3), graph.AddInput(4, 2)}
	network.targets = graph.AddInput(4, 3)
	network.hidden = graph.AddHiddenLayer(hiddenOptions, network.inputs...)
	outputOptions.Width = 3
	network.output = graph.AddOutputLayer(outputOptions, network.hidden)
	var err error
	network.Trainer, err = graph.NewTrainer(graph.AddCrossEntropyLoss(network.output.Tensor, network.targets))
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { testutil.RequireNoError(t, network.Close()) })
	for _, input := range network.inputs {
		copy(input.Data, sampleNormal(random, len(input.Data)))
	}
	copy(network.targets.Data, []float32{1, 0, 0, 0, 1, 0, 0.2, 0.3, 0.5, 0.5, 0, 0.5})
	return network
}

// computeLoss reseeds the generator, so that every call uses the same dropout mask.
func (n *testNetwork) computeLoss(t *testing.T) float64 {
	t.Helper()
	n.source.Seed(3, 4)
	loss, err := n.EvaluateGraph()
	testutil.RequireNoError(t, err)
	return loss
}

func TestTrainer_GradientsMatchFiniteDifferences(t *testing.T) {
	for _, options := range []HiddenOptions{{Width: 5}, {Width: 5, HasBatchNorm: true, DropoutRate: 0.3}} {
		network := newTestNetwork(t, options, OutputOptions{HasTanh: options.HasBatchNorm})
		network.computeLoss(t)
		for weights, gradient := range network.IterateParameters {
			network.computeLoss(t)
			actual := slices.Clone(gradient)
			expected := make([]float32, len(weights))
			for i, original := range weights {
				const step = 1e-3
				weights[i] = original + step
				upperLoss := network.computeLoss(t)
				weights[i] = original - step
				expected[i] = float32((upperLoss - network.computeLoss(t)) / (2 * step))
				weights[i] = original
			}
			assertClose(t, "gradient", actual, expected, 1e-3) // the float32 rounding error of the loss, divided by step
		}
	}
}

// The expected weights follow Algorithm 1 of Kingma and Ba (2015), in double precision.
func TestTrainer_StepsMatchAdam(t *testing.T) {
	const learningRate, weightDecay = 0.01, 0.1
	network := newTestNetwork(t, HiddenOptions{Width: 5}, OutputOptions{})
	m, v := map[int]float64{}, map[int]float64{}
	for step := 1.0; step <= 3; step++ {
		network.computeLoss(t)
		var expected, actual []float32
		for weights, gradient := range network.IterateParameters {
			for i, weight := range weights {
				j := len(expected)
				g := float64(gradient[i]) + weightDecay*float64(weight)
				m[j], v[j] = 0.9*m[j]+0.1*g, 0.999*v[j]+0.001*g*g
				update := m[j] / (1 - math.Pow(0.9, step)) / (math.Sqrt(v[j]/(1-math.Pow(0.999, step))) + 1e-8)
				expected = append(expected, weight-float32(learningRate*update))
			}
		}
		_, err := network.RunStep(learningRate, weightDecay)
		testutil.RequireNoError(t, err)
		for weights := range network.IterateParameters {
			actual = append(actual, weights...)
		}
		assertClose(t, "weights", actual, expected, 1e-6)
	}
}

func TestTrainer_ReportsDivergence(t *testing.T) {
	network := newTestNetwork(t, HiddenOptions{Width: 5}, OutputOptions{})
	network.targets.Data[0] = float32(math.NaN())
	if _, err := network.RunStep(0.01, 0); !errors.Is(err, ErrDiverged) {
		t.Errorf("error = %v, expected ErrDiverged", err)
	}
}

func TestCrossEntropyLoss_IsLogClassCountForZeroLogits(t *testing.T) {
	network := newTestNetwork(t, HiddenOptions{Width: 5}, OutputOptions{IsZeroInitialized: true})
	assertClose(t, "loss", []float32{float32(network.computeLoss(t))}, []float32{float32(math.Log(3))}, 1e-6)
}

func TestFlowLoss_MatchesItsFormula(t *testing.T) {
	actual := make([]float32, 2)
	(&flowLoss{[]float32{0.25, 0.75}, 1}).computeOutput(actual, [][]float32{{1, 2, 0, -2}, {0.5, -1}})
	assertClose(t, "loss", actual, []float32{0.25 * (2.5 - 0.5), 0.75 * (2 + 1)}, 0)
}

// After one batch, the running statistics equal the batch statistics.
func TestOutputLayer_ExportIncludesBatchNorm(t *testing.T) {
	network := newTestNetwork(t, HiddenOptions{Width: 5, HasBatchNorm: true}, OutputOptions{})
	copy(network.hidden.batchNorm.gamma.Data, []float32{2, 0.5, -1, 1, 3})
	copy(network.hidden.batchNorm.beta.Data, []float32{1, 0, -2, 0.5, 0.1})
	network.computeLoss(t)
	hidden, output := network.hidden.ExportDense(), network.output.ExportDense()
	activations := make([]float32, 4*5)
	hidden.ComputeOutputs(activations, vec.NewMatrix(network.inputs[0].Data, 3))
	hidden.AddPartialOutputs(activations, vec.NewMatrix(network.inputs[1].Data, 2), 3)
	vec.ApplyLeakyReLU(activations)
	actual := make([]float32, 4*3)
	output.ComputeOutputs(actual, vec.NewMatrix(activations, 5))
	assertClose(t, "logits", actual, network.output.Data, 1e-4)
}

func TestHiddenLayer_DropoutPreservesTheMean(t *testing.T) {
	const count = 40_000
	layer := &HiddenLayer{dropoutRate: 0.2, random: rand.New(rand.NewPCG(1, 2)), dropoutMask: make([]float32, count)}
	values := slices.Repeat([]float32{1}, count)
	layer.applyDropout(values)
	samples := make([]float64, count)
	for i, value := range values {
		samples[i] = float64(value)
	}
	// Bernoulli(0.8)/0.8 has mean 1 and variance 0.25. The tolerance is 4 standard errors.
	mean, variance := stat.MeanVariance(samples, nil)
	assertClose(t, "mean and variance", []float32{float32(mean), float32(variance)}, []float32{1, 0.25}, 0.01)
}

func TestAffineTransform_MatchesItsFormula(t *testing.T) {
	// y = x*exp(s) + b has the partial derivatives exp(s), x*exp(s) and 1.
	transform := &affineTransform{scales: make([]float32, 1)}
	inputs := [][]float32{{3}, {math.Ln2}, {-1}}
	output := make([]float32, 1)
	transform.computeOutput(output, inputs)
	gradients := [][]float32{{0}, {0}, {0}}
	transform.computeGradients(gradients, inputs, output, []float32{0.5})
	assertClose(t, "output", output, []float32{5}, 1e-5)
	assertClose(t, "gradients", slices.Concat(gradients...), []float32{1, 3, 0.5}, 1e-5)
}

func TestSIMDBLAS_MatchesGonum(t *testing.T) {
	const m, n, k, stride = 5, 7, 3, 8
	random := rand.New(rand.NewPCG(1, 2))
	a, b := sampleNormal(random, stride*stride), sampleNormal(random, stride*stride)
	transposes := []blas.Transpose{blas.NoTrans, blas.Trans}
	for _, transposeA := range transposes {
		for _, transposeB := range transposes {
			for _, beta := range []float32{0, 0.5} {
				actual := sampleNormal(random, m*n)
				expected := slices.Clone(actual)
				simdBLAS{}.Sgemm(transposeA, transposeB, m, n, k, 1, a, stride, b, stride, beta, actual, n)
				gonum.Implementation{}.Sgemm(transposeA, transposeB, m, n, k, 1, a, stride, b, stride, beta, expected, n)
				assertClose(t, "product", actual, expected, 1e-5)
			}
		}
	}
}

func TestDense_CheckShapeNamesTheField(t *testing.T) {
	layer := Dense{Weights: make([]float32, 6), Bias: make([]float32, 2)}
	testutil.RequireNoError(t, layer.CheckShape("layer", 3))
	testutil.AssertErrorContains(t, layer.CheckShape("layer", 4), "layer.weights has length 6, expected 8 (4 inputs x 2 outputs)")
	testutil.AssertErrorContains(t, new(Dense).CheckShape("layer", 0), "layer.bias has length 0, expected at least 1")
}

package vec

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/weakstream/weakstream/internal/testutil"
)

func generateMatrix(rng *rand.Rand, rowCount, columnCount int, isTransposed bool) Matrix {
	data := make([]float32, rowCount*columnCount)
	for i := range data {
		data[i] = float32(rng.NormFloat64())
	}
	if isTransposed {
		return NewMatrix(data, rowCount).TransposeMatrix()
	}
	return NewMatrix(data, columnCount)
}

func TestAddProduct_EveryKernelMatchesDefinition(t *testing.T) {
	implementations := []func(dst, a, b Matrix){addProductWithBLAS}
	for _, k := range kernels {
		implementations = append(implementations, k.addProduct)
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		m, depth, n := 1+rng.IntN(80), 1+rng.IntN(40), 1+rng.IntN(70)
		a := generateMatrix(rng, m, depth, rng.IntN(2) == 0)
		b := generateMatrix(rng, depth, n, rng.IntN(2) == 0)
		initial := generateMatrix(rng, m, n, false)
		for implementationIndex, addProduct := range implementations {
			dst := NewMatrix(slices.Clone(initial.Data), n)
			addProduct(dst, a, b)
			for index, actual := range dst.Data {
				expected := float64(initial.Data[index])
				for k := range depth {
					expected += float64(a.Data[index/n*a.RowStride+k*a.ColumnStride]) * float64(b.Data[k*b.RowStride+index%n*b.ColumnStride])
				}
				if math.Abs(float64(actual)-expected) > 1e-4 {
					t.Fatalf("implementation %d, %dx%dx%d: element %d is %v, expected %v", implementationIndex, m, depth, n, index, actual, expected)
				}
			}
		}
	}
}

func TestExpAndTanh_MatchStandardLibrary(t *testing.T) {
	for x := float32(-80); x <= 80; x += 0.0137 {
		exponential := []float32{0}
		tanh := []float32{x}
		ComputeExp(exponential, tanh)
		ApplyTanh(tanh)
		if expected := math.Exp(float64(x)); math.Abs(float64(exponential[0])/expected-1) > 5e-7 {
			t.Fatalf("Exp(%v) = %v, expected %v", x, exponential[0], expected)
		}
		if expected := math.Tanh(float64(x)); !(math.Abs(float64(tanh[0])-expected) <= 3e-7) {
			t.Fatalf("Tanh(%v) = %v, expected %v", x, tanh[0], expected)
		}
	}
}

func TestAddProduct_PanicsOnIncompatibleShapes(t *testing.T) {
	defer func() {
		testutil.AssertContains(t, fmt.Sprint(recover()), "matrix is 2x3", "expected 2x2")
	}()
	square := NewMatrix(make([]float32, 4), 2)
	AddProduct(square, NewMatrix(make([]float32, 6), 3), square)
}

func TestElementwise_MatchesManualCalculation(t *testing.T) {
	values := []float32{1, -2}
	AddVector(values, []float32{3, -8, 99})
	AddScaledVector(values, 10, []float32{1, -9})
	ApplyLeakyReLU(values)
	actual := append(values, ComputeLeakyReLUGradient(values[0]), ComputeLeakyReLUGradient(values[1]))
	if expected := []float32{14, -1, 1, 0.01}; !slices.Equal(actual, expected) {
		t.Errorf("outputs and gradients are %v, expected %v", actual, expected)
	}
}

func BenchmarkAddProduct(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	x, w, dst := generateMatrix(rng, 256, 414, false), generateMatrix(rng, 414, 512, false), generateMatrix(rng, 256, 512, false)
	for b.Loop() {
		AddProduct(dst, x, w)
	}
	b.ReportMetric(2*256*414*512*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}

// A single element takes the portable loop, so equal results make a value independent of its index in a vector.
func TestElementwiseKernels_EqualThePortableLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	x := []float32{-100, 100, 0}
	for range 1000 {
		x = append(x, float32(10*random.NormFloat64()))
	}
	for name, apply := range map[string]func(dst, x []float32){
		"ComputeExp":      ComputeExp,
		"ScaleVector":     func(dst, _ []float32) { ScaleVector(dst, 0.3) },
		"AddScaledVector": func(dst, x []float32) { AddScaledVector(dst, 0.3, x) },
	} {
		actual, expected := slices.Clone(x), slices.Clone(x)
		apply(actual, x)
		for i := range x {
			apply(expected[i:i+1], x[i:i+1])
		}
		if !slices.Equal(actual, expected) {
			t.Errorf("%s of a vector differs from that of its single elements", name)
		}
	}
}

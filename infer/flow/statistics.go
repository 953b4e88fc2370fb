package flow

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/nn"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// blockRowCount is the number of points per matrix product. It bounds the rounding error of float32 sums.
const blockRowCount = 256

// accumulateScaled adds factor*values to dst in double precision.
func accumulateScaled(dst []float64, factor float64, values []float32) {
	for i := range dst {
		dst[i] += factor * float64(values[i])
	}
}

// computeMean returns the mean of the points at the indexes in rows.
func computeMean(points [][]float32, rows []int) []float64 {
	mean := make([]float64, len(points[0]))
	for _, row := range rows {
		accumulateScaled(mean, 1/float64(len(rows)), points[row])
	}
	return mean
}

// computeMoments returns the weighted mean and covariance of points. weights sums to 1, or is nil for uniform weights.
func computeMoments(points [][]float32, weights []float64) ([]float64, *mat.SymDense) {
	if weights == nil {
		weights = slices.Repeat([]float64{1 / float64(len(points))}, len(points))
	}
	width := len(points[0])
	mean := make([]float64, width)
	for i, point := range points {
		accumulateScaled(mean, weights[i], point)
	}
	covariance := make([]float64, width*width)
	product := make([]float32, width*width)
	var block []float32
	for i, point := range points {
		sqrtWeight := math.Sqrt(max(weights[i], 0))
		for j, x := range point {
			block = append(block, float32(sqrtWeight*(float64(x)-mean[j])))
		}
		if len(block) == blockRowCount*width || i == len(points)-1 {
			clear(product)
			vec.AddProduct(vec.NewMatrix(product, width), vec.NewMatrix(block, width).TransposeMatrix(), vec.NewMatrix(block, width))
			accumulateScaled(covariance, 1, product)
			block = block[:0]
		}
	}
	return mean, mat.NewSymDense(width, covariance)
}

func checkTotalVariance(covariance *mat.SymDense) error {
	const minVariance = 1e-6 // an absolute threshold suffices, because sentence vectors have unit norm
	if variance := covariance.Trace(); variance < minVariance {
		return fmt.Errorf("%w: the sentence vectors that each LF matches have total variance %.2g, expected at least %g; provide more distinct records",
			infer.ErrInsufficientData, variance, minVariance)
	}
	return nil
}

// decomposeCovariance returns the eigenvalues in descending order, and the corresponding eigenvectors as columns.
func decomposeCovariance(covariance *mat.SymDense) ([]float64, *mat.Dense, error) {
	if err := checkTotalVariance(covariance); err != nil {
		return nil, nil, err
	}
	// gonum returns ascending eigenvalues, so negating the matrix reverses the order.
	var negated mat.SymDense
	negated.ScaleSym(-1, covariance)
	var decomposition mat.EigenSym
	if !decomposition.Factorize(&negated, true) {
		return nil, nil, fmt.Errorf("the eigendecomposition of the %[1]dx%[1]d sentence vector covariance did not converge", covariance.SymmetricDim())
	}
	var eigenvectors mat.Dense
	decomposition.VectorsTo(&eigenvectors)
	eigenvalues := decomposition.Values(nil)
	floats.Scale(-1, eigenvalues)
	return eigenvalues, &eigenvectors, nil
}

// newProjection returns the layer that computes (x - mean) * transform.
func newProjection(mean []float64, transform mat.Matrix) nn.Dense {
	var bias mat.VecDense
	bias.MulVec(transform.T(), mat.NewVecDense(len(mean), mean))
	bias.ScaleVec(-1, &bias)
	return nn.Dense{Weights: infer.ConvertToFloats(mat.DenseCopyOf(transform).RawMatrix().Data), Bias: infer.ConvertToFloats(bias.RawVector().Data)}
}

func projectPoints(projection nn.Dense, points [][]float32) [][]float32 {
	var projected [][]float32
	for block := range slices.Chunk(points, blockRowCount) {
		outputs := make([]float32, len(block)*projection.GetOutputCount())
		projection.ComputeOutputs(outputs, vec.NewMatrix(slices.Concat(block...), len(block[0])))
		projected = slices.AppendSeq(projected, slices.Chunk(outputs, projection.GetOutputCount()))
	}
	return projected
}

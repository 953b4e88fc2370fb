package flow

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/nn"
)

// newCompactArchitecture returns a conditional flow over the principal components of the sentence vector.
// It is initialized to one Gaussian per LF, which provides most of the accuracy; training adds a small correction.
func newCompactArchitecture() architecture {
	return architecture{
		initializeModel: initializeCompactModel,
		couplingOptions: couplingOptions{depth: 4, hidden: nn.HiddenOptions{Width: 64}, isIdentityInitialized: true},
		stepCount:       300,
		batchSize:       128,
		negativeCount:   1,
		learningRate:    3e-4,
		noiseStdDev:     0.7,
		sampling:        "sqrt",
	}
}

const (
	maxComponentCount = 64
	embeddingWidth    = 16
	embeddingNorm     = 4
	// shrinkageMatchCount is the match count at which an LF's conditioning and its class's have equal weight.
	shrinkageMatchCount = 100
	// whiteningRidge is the fraction of the mean variance that whitening adds to every eigenvalue.
	whiteningRidge = 0.1
)

func initializeCompactModel(f *fitter, model *Model) ([][]float32, error) {
	vectors := f.listVectors()
	mean, covariance := computeMoments(vectors, nil)
	_, eigenvectors, err := decomposeCovariance(covariance)
	if err != nil {
		return nil, err
	}
	width := min(maxComponentCount, f.DimensionCount)
	basis := eigenvectors.Slice(0, f.DimensionCount, 0, width)
	components := projectPoints(newProjection(mean, basis), vectors)

	whitening, err := computeWhiteningMatrix(f.computePooledCovariance(components))
	if err != nil {
		return nil, err
	}
	// Couplings alternate between the even and the odd components, so those are permuted into the two halves.
	permutation := make([]int, width)
	for i := range permutation {
		permutation[i/2+i%2*((width+1)/2)] = i
	}
	var transform mat.Dense
	transform.Mul(basis, whitening)
	transform.PermuteCols(permutation, false)
	model.Projection = newProjection(mean, &transform)
	model.Flow.HalfWidths = [2]int{(width + 1) / 2, width / 2}
	model.Flow.ConditionWidth = embeddingWidth

	projected := projectPoints(model.Projection, vectors)
	f.initializeConditionings(model, projected)
	return projected, nil
}

// computePooledCovariance returns the covariance of points around the mean of their voter, weighted by the
// sampling probabilities. points must have zero mean.
func (f *fitter) computePooledCovariance(points [][]float32) *mat.SymDense {
	width := len(points[0])
	pointCount := float64(len(points))
	weights := make([]float64, len(points))
	betweenCovariance := mat.NewSymDense(width, nil)
	for j, voter := range f.voters {
		probability := f.samplingProbabilities[j]
		matchCount := float64(len(voter.RowIndexes))
		mean := computeMean(points, voter.RowIndexes)
		matchWeight := probability / matchCount
		if f.variant == Negative {
			probability /= 2
			floats.AddConst(probability/(pointCount-matchCount), weights)
			matchWeight = probability/matchCount - probability/(pointCount-matchCount)
			betweenCovariance.SymRankOne(betweenCovariance, probability, mat.NewVecDense(width, computeComplementMean(mean, matchCount, pointCount)))
		}
		for _, row := range voter.RowIndexes {
			weights[row] += matchWeight
		}
		betweenCovariance.SymRankOne(betweenCovariance, probability, mat.NewVecDense(width, mean))
	}
	mean, covariance := computeMoments(points, weights)
	covariance.SymRankOne(covariance, 1, mat.NewVecDense(width, mean))
	betweenCovariance.ScaleSym(-1, betweenCovariance)
	covariance.AddSym(covariance, betweenCovariance)
	return covariance
}

// computeComplementMean returns the mean of the points outside a subset, given that the mean of all points is zero.
func computeComplementMean(subsetMean []float64, subsetCount, totalCount float64) []float64 {
	return floats.ScaleTo(make([]float64, len(subsetMean)), -subsetCount/(totalCount-subsetCount), subsetMean)
}

// initializeConditionings sets each voter's mean and embedding. Both are shrunk toward those of its class, more so with fewer matches.
func (f *fitter) initializeConditionings(model *Model, points [][]float32) {
	classConditionings := make([]conditioning, len(f.Classes))
	for class := range classConditionings {
		var rows []int
		for row, voterIndexes := range f.votersByExample {
			if slices.ContainsFunc(voterIndexes, func(j int) bool { return f.voters[j].Class == class }) {
				rows = append(rows, row)
			}
		}
		classConditionings[class] = conditioning{infer.ConvertToFloats(computeMean(points, rows)), f.sampleEmbedding()}
	}
	for _, voter := range f.voters {
		mean := computeMean(points, voter.RowIndexes)
		matchCount := float64(len(voter.RowIndexes))
		voterWeight := matchCount / (matchCount + shrinkageMatchCount)
		interpolated := model.Flow.newConditioning()
		interpolated.addScaled(voterWeight, conditioning{infer.ConvertToFloats(mean), f.sampleEmbedding()})
		interpolated.addScaled(1-voterWeight, classConditionings[voter.Class])
		model.MatchConditionings = append(model.MatchConditionings, interpolated)
		if f.variant == Negative {
			offset := infer.ConvertToFloats(computeComplementMean(mean, matchCount, float64(len(points))))
			model.AbstainConditionings = append(model.AbstainConditionings, conditioning{offset, make(infer.Floats, embeddingWidth)})
		}
	}
}

// sampleEmbedding returns a uniformly random vector of norm embeddingNorm.
func (f *fitter) sampleEmbedding() infer.Floats {
	values := make([]float64, embeddingWidth)
	for i := range values {
		values[i] = f.random.NormFloat64()
	}
	floats.Scale(embeddingNorm/floats.Norm(values, 2), values)
	return infer.ConvertToFloats(values)
}

// computeWhiteningMatrix returns the symmetric inverse square root of covariance, regularized by whiteningRidge.
func computeWhiteningMatrix(covariance *mat.SymDense) (*mat.Dense, error) {
	eigenvalues, eigenvectors, err := decomposeCovariance(covariance)
	if err != nil {
		return nil, err
	}
	ridge := whiteningRidge * floats.Sum(eigenvalues) / float64(len(eigenvalues))
	scales := make([]float64, len(eigenvalues))
	for i, eigenvalue := range eigenvalues {
		scales[i] = 1 / math.Sqrt((eigenvalue+ridge)/(1+whiteningRidge))
	}
	var whitening mat.Dense
	whitening.Product(eigenvectors, mat.NewDiagDense(len(scales), scales), eigenvectors.T())
	return &whitening, nil
}

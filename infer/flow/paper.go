package flow

import (
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/weakstream/weakstream/infer/nn"
)

// newPaperArchitecture returns the published flow: a joint density over the full sentence vector and an LF embedding.
// With more steps, it predicts one part of the embedding from another, and validation scores decrease.
func newPaperArchitecture() architecture {
	return architecture{
		initializeModel: initializePaperModel,
		couplingOptions: couplingOptions{
			depth:                 6,
			hidden:                nn.HiddenOptions{Width: 256, HasBatchNorm: true, DropoutRate: 0.3},
			hasSeparateNetworks:   true,
			isIdentityInitialized: true,
		},
		stepCount:     200,
		batchSize:     256,
		negativeCount: 3,
		learningRate:  1e-4,
		weightDecay:   1e-2,
		sampling:      "balanced",
	}
}

// embeddingWidthPerLF is multiplied by the voter count. The paper multiplies by the class count, which
// yields insufficient dimensions to distinguish the LFs.
const embeddingWidthPerLF = 10

func initializePaperModel(f *fitter, model *Model) ([][]float32, error) {
	vectors := f.listVectors()
	mean, covariance := computeMoments(vectors, nil)
	if err := checkTotalVariance(covariance); err != nil {
		return nil, err
	}
	// Sentence vector components are much smaller than embedding components, so each is scaled to unit variance.
	epsilon := 1e-3 * covariance.Trace() / float64(f.DimensionCount)
	scales := make([]float64, f.DimensionCount)
	for i := range scales {
		scales[i] = 1 / math.Sqrt(covariance.At(i, i)+epsilon)
	}
	model.Projection = newProjection(mean, mat.NewDiagDense(len(scales), scales))

	width := f.DimensionCount + embeddingWidthPerLF*len(f.voters)
	model.Flow.HalfWidths = [2]int{width / 2, width - width/2}
	sampleConditioning := func() conditioning {
		sampled := model.Flow.newConditioning()
		for i := f.DimensionCount; i < width; i++ {
			sampled.Offset[i] = float32(f.random.NormFloat64())
		}
		return sampled
	}
	for range f.voters {
		model.MatchConditionings = append(model.MatchConditionings, sampleConditioning())
		if f.variant == Negative {
			model.AbstainConditionings = append(model.AbstainConditionings, sampleConditioning())
		}
	}
	return projectPoints(model.Projection, vectors), nil
}

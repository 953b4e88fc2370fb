package hmm

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// A tagger is a softmax regression from a token's hashed features to its state.
type tagger struct {
	// Buckets lists the buckets that have weights. Weights has one row per element.
	Buckets []uint32     `json:"buckets"`
	Weights infer.Floats `json:"weights"`

	rowNumbers []int32 // indexed by bucket; the 1-based row of Weights, or 0 if there is none
}

// buildIndex validates the deserialized fields and computes rowNumbers.
func (t *tagger) buildIndex(stateCount int) error {
	t.rowNumbers = make([]int32, bucketCount)
	for row, bucket := range t.Buckets {
		if bucket >= bucketCount {
			return fmt.Errorf("tagger.buckets[%d] is %d, expected less than %d", row, bucket, bucketCount)
		}
		t.rowNumbers[bucket] = int32(row + 1)
	}
	return infer.CheckLength("tagger.weights", len(t.Weights), len(t.Buckets)*stateCount, "bucket count times state count")
}

func (t *tagger) computeLogits(dst []float32, features tokenFeatures) {
	clear(dst)
	for _, bucket := range features {
		if rowNumber := int(t.rowNumbers[bucket]); rowNumber > 0 {
			vec.AddVector(dst, t.Weights[(rowNumber-1)*len(dst):])
		}
	}
}

// trainTagger minimizes the cross-entropy to the state posteriors by AdaGrad, with one accumulator per row.
func trainTagger(sequences []sequence, posteriors [][]float64, buckets []uint32, stateCount int, rng *rand.Rand) (*tagger, error) {
	const epochCount, learningRate = 2, 0.1
	model := &tagger{Buckets: buckets, Weights: make(infer.Floats, len(buckets)*stateCount)}
	if err := model.buildIndex(stateCount); err != nil {
		return nil, err
	}
	accumulators := slices.Repeat([]float32{1}, len(buckets))
	logits := make([]float32, stateCount)
	scores := make([]float64, stateCount)
	gradient := make([]float32, stateCount)
	for range epochCount {
		for _, i := range rng.Perm(len(sequences)) {
			tokenFeaturizer := newFeaturizer(sequences[i].tokens)
			for t := range sequences[i].tokens {
				features := tokenFeaturizer.computeFeatures(t)
				model.computeLogits(logits, features)
				for state, logit := range logits {
					scores[state] = float64(logit)
				}
				var squaredNorm float32
				for state, probability := range infer.ApplySoftmax(scores) {
					gradient[state] = float32(probability - posteriors[i][t*stateCount+state])
					squaredNorm += gradient[state] * gradient[state]
				}
				for _, bucket := range features {
					row := int(model.rowNumbers[bucket] - 1)
					if row < 0 {
						continue
					}
					accumulators[row] += squaredNorm
					vec.AddScaledVector(model.Weights[row*stateCount:][:stateCount], -learningRate/float32(math.Sqrt(float64(accumulators[row]))), gradient)
				}
			}
		}
	}
	return model, nil
}

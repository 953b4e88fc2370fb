package tokenhead

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/weakstream/weakstream/infer/nn"
)

const (
	batchSize    = 256
	learningRate = 0.003
	weightDecay  = 0.003
	// A small training set requires fewer steps.
	minStepCount, maxEpochCount = 50, 40
	// entityFraction is the fraction of a batch up to which entity tokens are oversampled.
	entityFraction = 0.3
)

// A sampler draws tokens, entity tokens more often, with the loss weights that undo that bias.
type sampler struct {
	tokens            []sampledToken
	cumulativeWeights []float64
}

type sampledToken struct {
	window     *TrainingWindow
	index      int
	lossWeight float32
}

func newSampler(windows []TrainingWindow, tagCount int) (s sampler) {
	var entityProbabilities []float64
	entityCount := 0.0
	for i := range windows {
		for t := range windows[i].Tokens {
			s.tokens = append(s.tokens, sampledToken{window: &windows[i], index: t})
			entityProbabilities = append(entityProbabilities, max(0, 1-float64(windows[i].Targets[t*tagCount])))
			entityCount += entityProbabilities[len(s.tokens)-1]
		}
	}
	const minEntityFrequency = 0.001
	boost := max(0, entityFraction/max(minEntityFrequency, entityCount/float64(len(s.tokens)))-1)
	meanWeight := 1 + boost*entityCount/float64(len(s.tokens))
	totalWeight := 0.0
	for i, probability := range entityProbabilities {
		totalWeight += 1 + boost*probability
		s.cumulativeWeights = append(s.cumulativeWeights, totalWeight)
		s.tokens[i].lossWeight = float32(meanWeight / (1 + boost*probability))
	}
	return s
}

func (s *sampler) drawToken(rng *rand.Rand) sampledToken {
	return s.tokens[sort.SearchFloat64s(s.cumulativeWeights, rng.Float64()*s.cumulativeWeights[len(s.tokens)-1])]
}

// applyDropout zeroes each value with probability 0.5, and doubles the others.
func applyDropout(values []float32, rng *rand.Rand) {
	factors := [2]float32{0, 2}
	for chunk := range slices.Chunk(values, 64) {
		bits := rng.Uint64()
		for i := range chunk {
			chunk[i] *= factors[bits&1]
			bits >>= 1
		}
	}
}

// TrainNetwork minimizes the cross-entropy to the targets of windows, with input dropout and a linearly decreasing rate.
func (n *Network) TrainNetwork(ctx context.Context, windows []TrainingWindow, maxStepCount int, rng *rand.Rand) error {
	tagCount := n.output.GetOutputCount()
	graph := nn.NewGraph(rng)
	inputs, targets := graph.AddInput(batchSize, slotCount*n.getFeatureCount()), graph.AddInput(batchSize, tagCount)
	logitOffsets, rowWeights := make([]float32, batchSize*tagCount), make([]float32, batchSize)
	hidden := graph.AddHiddenLayer(nn.HiddenOptions{Width: HiddenCount}, inputs)
	output := graph.AddOutputLayer(nn.OutputOptions{Width: tagCount}, hidden)
	output.ImportDense(n.output)
	if n.hidden.Weights != nil {
		hidden.ImportDense(n.hidden)
	}
	trainer, err := graph.NewTrainer(graph.AddWeightedCrossEntropyLoss(output.Tensor, targets, logitOffsets, rowWeights))
	if err != nil {
		return err
	}
	defer trainer.Close()
	tokenSampler := newSampler(windows, tagCount)
	stepCount := min(maxStepCount, minStepCount+len(tokenSampler.tokens)*maxEpochCount/batchSize)
	for step := range stepCount {
		clear(logitOffsets)
		for row := range batchSize {
			token := tokenSampler.drawToken(rng)
			n.setInput(inputs.GetRow(row), token.window, token.index)
			copy(targets.GetRow(row), token.window.Targets[token.index*tagCount:])
			rowWeights[row] = token.lossWeight
			if n.inputTagCount > 0 {
				logitOffsets[row*tagCount+token.window.InputTags[token.index]] = ownTagLogit
			}
		}
		applyDropout(inputs.Data, rng)
		_, err := trainer.RunStep(learningRate*(1-float64(step)/float64(stepCount)), weightDecay)
		if err != nil || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
	}
	n.hidden, n.output = hidden.ExportDense(), output.ExportDense()
	return nil
}

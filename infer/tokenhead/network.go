package tokenhead

import (
	"math"
	"slices"

	"github.com/weakstream/weakstream/infer/nn"
	"github.com/weakstream/weakstream/internal/base/vec"
	"github.com/weakstream/weakstream/tokenize"
)

const (
	// oneHotValue and neighborScale weigh the categorical inputs and the neighbors against a token's unit-variance vector.
	oneHotValue   = 3
	neighborScale = 0.5
)

// A TrainingWindow is a window with its vectors and its targets.
type TrainingWindow struct {
	Tokens []tokenize.Token
	// Vectors and Targets have one row per token. A target is a distribution over the tags.
	Vectors, Targets []float32
	// InputTags is nil for a network that reads no tags.
	InputTags []int
}

// A Network is a head during training. Its input is the features of the next token, the token and the previous
// token. The features of a token are its standardized vector, its case class and optionally its input tag.
type Network struct {
	mean          []float32
	inverseScale  float32
	inputTagCount int
	// hidden is empty until the first training.
	hidden, output nn.Dense
}

func (n *Network) getFeatureCount() int { return len(n.mean) + caseClassCount + n.inputTagCount }

// getSlotScale returns the factor of the features in a slot. Slot 0 is that of the next token, because slot 0
// of a projection is added to the previous token.
func getSlotScale(slot int) float32 { return [slotCount]float32{neighborScale, 1, neighborScale}[slot] }

// NewNetwork returns an untrained network for windows, which must not be empty.
func NewNetwork(windows []TrainingWindow) *Network {
	firstWindow := windows[0]
	tagCount := len(firstWindow.Targets) / len(firstWindow.Tokens)
	n := &Network{
		mean:   make([]float32, len(firstWindow.Vectors)/len(firstWindow.Tokens)),
		output: nn.Dense{Weights: make([]float32, HiddenCount*tagCount), Bias: make([]float32, tagCount)},
	}
	tokenCount := 0
	for _, window := range windows {
		tokenCount += len(window.Tokens)
	}
	meanSquare := 0.0
	for _, window := range windows {
		for t := range window.Tokens {
			vec.AddScaledVector(n.mean, 1/float32(tokenCount), window.Vectors[t*len(n.mean):])
			vec.AddScaledVector(n.output.Bias, 1/float32(tokenCount), window.Targets[t*tagCount:])
		}
		meanSquare += computeSquaredNorm(window.Vectors) / float64(tokenCount)
	}
	// One scale for all dimensions, because some are almost constant.
	const minVariance, minTagFrequency = 1e-4, 1e-4
	n.inverseScale = float32(1 / math.Sqrt(max(minVariance, (meanSquare-computeSquaredNorm(n.mean))/float64(len(n.mean)))))
	for i, frequency := range n.output.Bias {
		n.output.Bias[i] = float32(math.Log(float64(frequency) + minTagFrequency))
	}
	if firstWindow.InputTags != nil {
		n.inputTagCount = tagCount
		vec.AddScaledVector(n.output.Bias, ownTagLogit, computeMissRates(windows, tagCount))
	}
	return n
}

// computeMissRates returns, for each tag, the fraction of its target probability on tokens with another input tag.
// ownTagLogit would suppress a tag that is rarely the input.
func computeMissRates(windows []TrainingWindow, tagCount int) []float32 {
	rates, totals := make([]float32, tagCount), make([]float32, tagCount)
	for _, window := range windows {
		for t, inputTag := range window.InputTags {
			vec.AddVector(totals, window.Targets[t*tagCount:])
			vec.AddVector(rates, window.Targets[t*tagCount:])
			rates[inputTag] -= window.Targets[t*tagCount+inputTag]
		}
	}
	for tag, total := range totals {
		rates[tag] /= max(1, total)
	}
	return rates
}

func computeSquaredNorm(values []float32) (sum float64) {
	for _, value := range values {
		sum += float64(value) * float64(value)
	}
	return sum
}

// CloneWithInputTags returns a copy that also reads tags, with zero weights for them.
func (n *Network) CloneWithInputTags() *Network {
	clone := *n
	clone.inputTagCount, clone.hidden.Weights = n.output.GetOutputCount(), nil
	for slotWeights := range slices.Chunk(n.hidden.Weights, n.getFeatureCount()*HiddenCount) {
		clone.hidden.Weights = slices.Concat(clone.hidden.Weights, slotWeights, make([]float32, clone.inputTagCount*HiddenCount))
	}
	return &clone
}

// setInput sets dst to the input of one token.
func (n *Network) setInput(dst []float32, window *TrainingWindow, tokenIndex int) {
	clear(dst)
	for slot := range slotCount {
		t := tokenIndex + 1 - slot
		if t < 0 || t >= len(window.Tokens) {
			continue
		}
		features, scale := dst[slot*n.getFeatureCount():], getSlotScale(slot)
		vector, mean, vectorScale := window.Vectors[t*len(n.mean):][:len(n.mean)], n.mean, scale*n.inverseScale
		for i, value := range vector {
			features[i] = (value - mean[i]) * vectorScale
		}
		features[len(mean)+int(ClassifyCase(window.Tokens[t].Text))] = scale * oneHotValue
		if n.inputTagCount > 0 {
			features[len(mean)+caseClassCount+window.InputTags[t]] = scale * oneHotValue
		}
	}
}

// FreezeHead returns the equivalent head, in whose weights the standardization and the scales are folded.
func (n *Network) FreezeHead() *Head {
	featureCount := n.getFeatureCount()
	weights := make([]float32, featureCount*projectionLength)
	meanProjection := make([]float32, projectionLength)
	for feature := range featureCount {
		projection := weights[feature*projectionLength:][:projectionLength]
		scale := float32(oneHotValue)
		if feature < len(n.mean) {
			scale = n.inverseScale
		}
		for slot := range slotCount {
			vec.AddScaledVector(projection[slot*HiddenCount:][:HiddenCount], scale*getSlotScale(slot), n.hidden.Weights[(slot*featureCount+feature)*HiddenCount:])
		}
		if feature < len(n.mean) {
			vec.AddScaledVector(meanProjection, n.mean[feature], projection)
		} else if feature < len(n.mean)+caseClassCount { // every token has exactly one case class
			vec.AddScaledVector(projection, -1, meanProjection)
		}
	}
	caseStart, tagStart := len(n.mean)*projectionLength, (len(n.mean)+caseClassCount)*projectionLength
	return &Head{
		VectorWeights: weights[:caseStart], CaseWeights: weights[caseStart:tagStart], TagWeights: weights[tagStart:],
		HiddenBias: n.hidden.Bias, Output: n.output,
	}
}

package bert

import (
	"math"
	"math/bits"

	"github.com/weakstream/weakstream/embed/bert/internal/kernel"
)

// Attention runs on 16-bit integers with 32-bit sums. The scales follow from bounds on the projections'
// outputs, so they are the same for every text and no sum overflows.
const (
	maxQueryNorm = 1<<15 - 1 // of one head of a query or a key
	// Values have valueBitCount bits, and the sum of a query's weights has the remaining bits of an int32.
	valueBitCount     = 11
	weightSumBitCount = 31 - valueBitCount
	maxWeightBitCount = 14
	// biasPadding covers the lanes of other texts that share a block with the first and the last token.
	biasPadding = 2 * laneCount
)

type attention struct {
	headSize int
	heads    []head
}

type head struct {
	queryScale, keyScale, valueScale float32
	// scoreScales convert an integer dot product to a base-2 logit.
	scoreScales kernel.Vector
	// relativeBiases, if set, are base-2 logits by query minus key position, with 0 at the center.
	relativeBiases []float32
}

// newAttention derives the scales from the concatenated query, key and value projections and the normalization before them.
func newAttention(spec attentionSpec, projections *floatProjection, inputNorm norm) attention {
	hiddenSize := projections.weights.RowCount
	bounds := computeOutputBounds(projections, inputNorm)
	result := attention{headSize: hiddenSize / spec.headCount, heads: make([]head, spec.headCount)}
	for i := range result.heads {
		var queryNorm, keyNorm, maxValue float64
		for channel := i * result.headSize; channel < (i+1)*result.headSize; channel++ {
			queryNorm, keyNorm = math.Hypot(queryNorm, bounds[channel]), math.Hypot(keyNorm, bounds[hiddenSize+channel])
			maxValue = max(maxValue, bounds[2*hiddenSize+channel])
		}
		current := head{queryScale: float32(maxQueryNorm / queryNorm), keyScale: float32(maxQueryNorm / keyNorm), valueScale: float32((1<<valueBitCount - 8) / maxValue)}
		for lane := range laneCount {
			current.scoreScales[lane] = float32(spec.scoreScale*math.Log2E) / current.queryScale / current.keyScale
		}
		if spec.relativeBiases != nil {
			current.relativeBiases = make([]float32, len(spec.relativeBiases[i])+2*biasPadding)
			for j, bias := range spec.relativeBiases[i] {
				current.relativeBiases[biasPadding+j] = float32(bias * math.Log2E)
			}
		}
		result.heads[i] = current
	}
	return result
}

// computeOutputBounds returns the maximum magnitude of each output of p for any output of inputNorm,
// whose normalized vector has a squared length of at most the channel count.
//
//go:norace
func computeOutputBounds(p *floatProjection, inputNorm norm) []float64 {
	const minBound = 1e-6
	squaredNorms, offsets := make([]float32, len(p.biases)), make([]float32, len(p.biases))
	for channel, affine := range inputNorm.transform {
		for i, weight := range p.getRow(channel) {
			squaredNorms[i] += weight * affine[0] * weight * affine[0]
			offsets[i] += weight * affine[1]
		}
	}
	bounds := make([]float64, len(p.biases))
	for i, bias := range p.biases {
		bounds[i] = math.Sqrt(float64(squaredNorms[i])*float64(len(inputNorm.transform))) + math.Abs(float64(offsets[i]+bias)) + minBound
	}
	return bounds
}

// packBlock stores the projected queries, keys and values of one block. Queries and keys are stored by head,
// block and pair of channels, and values by group of 8 channels and pair of tokens.
func (a *attention) packBlock(work *workspace, projected []kernel.Vector, block int) {
	pairCount, valueStride := a.headSize/2, work.blockCount*laneCount/2
	for i := range a.heads {
		current, channels, start := &a.heads[i], projected[i*a.headSize:], (i*work.blockCount+block)*pairCount
		work.kernels.PackChannelPairs(work.queries[start:][:pairCount], channels[:a.headSize], current.queryScale)
		work.kernels.PackChannelPairs(work.keys[start:][:pairCount], channels[work.hiddenSize:][:a.headSize], current.keyScale)
		values := work.values[i*a.headSize/laneCount*valueStride+block*laneCount/2:]
		work.kernels.PackTokenPairs(values, valueStride, channels[2*work.hiddenSize:][:a.headSize], current.valueScale)
	}
}

var (
	zeroVector     kernel.Vector
	excludedScores = kernel.Vector{kernel.ExcludedScore, kernel.ExcludedScore, kernel.ExcludedScore, kernel.ExcludedScore, kernel.ExcludedScore, kernel.ExcludedScore, kernel.ExcludedScore, kernel.ExcludedScore}
)

// attendText computes work.context for text from its packed blocks. Texts must be attended in order.
func (a *attention) attendText(work *workspace, text tokenRange) {
	for headIndex := range a.heads {
		for block := text.start / laneCount; block < countBlocks(text.end); block++ {
			a.attendBlock(work, headIndex, text, block)
		}
	}
}

// attendBlock computes one head for the tokens of text in one block. It contributes zero to the other lanes, so
// the first text of a block stores its result, and the following ones add theirs.
func (a *attention) attendBlock(work *workspace, headIndex int, text tokenRange, block int) {
	current, pairCount := &a.heads[headIndex], a.headSize/2
	firstKey, endKey := text.start/laneCount*laneCount, countBlocks(text.end)*laneCount
	biases, biasStride := zeroVector[:], 0
	if current.relativeBiases != nil {
		center := len(current.relativeBiases)/2 + block*laneCount
		biases, biasStride = current.relativeBiases[center-(endKey-1):center-firstKey+laneCount], -1
	}
	queries := work.queries[(headIndex*work.blockCount+block)*pairCount:][:pairCount]
	keys := work.keys[(headIndex*work.blockCount+firstKey/laneCount)*pairCount:]
	work.kernels.MultiplyPairs(work.scores[firstKey:endKey], queries, keys, pairCount, &current.scoreScales, biases, biasStride)

	// Keys are paired from the start of the group, so the first and the last pair can include another text's key.
	firstPair, endPair := text.start/2, (text.end+1)/2
	if text.start%2 == 1 {
		work.scores[text.start-1] = excludedScores
	}
	if text.end%2 == 1 {
		work.scores[text.end] = excludedScores
	}
	work.scales = zeroVector
	for lane := max(text.start-block*laneCount, 0); lane < min(text.end-block*laneCount, laneCount); lane++ {
		work.scales[lane] = 1 / current.valueScale
	}
	weights := work.weights[firstPair:endPair]
	weightBitCount := min(weightSumBitCount-bits.Len(uint(text.end-text.start-1)), maxWeightBitCount)
	work.kernels.ComputeSoftmax(weights, work.scores[2*firstPair:2*endPair], float32(weightBitCount), &work.scales)

	context := work.context[block*work.hiddenSize+headIndex*a.headSize:][:a.headSize]
	addends, addendStride := zeroVector[:], 0
	if text.start > block*laneCount {
		addends, addendStride = kernel.FlattenVectors(context), laneCount
	}
	valueStride := work.blockCount * laneCount / 2
	values := work.values[headIndex*a.headSize/laneCount*valueStride+firstPair:]
	work.kernels.MultiplyPairs(context, weights, values, valueStride, &work.scales, addends, addendStride)
}

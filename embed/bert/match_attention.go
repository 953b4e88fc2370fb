package bert

import (
	"fmt"
	"math"
	"slices"

	"github.com/weakstream/weakstream/embed/bert/internal/interpreter"
)

// An attentionSpec describes multi-head self-attention over all tokens.
type attentionSpec struct {
	query, key, value, output linearSpec
	headCount                 int
	// scoreScale multiplies the dot product of a query and a key.
	scoreScale float64
	// relativeBiases, if set, has one row per head. The element at query-key+length-1 is added to that score.
	relativeBiases [][]float64
}

// matchAttention matches the sum of an attention block and its input.
func matchAttention(sum *interpreter.Value) (attentionSpec, error) {
	output, input, isResidual := matchResidual(sum)
	context := findSource(output.input)
	softmax := findSource(getOperand(context, "MatMul", 0))
	scores := findSource(getOperand(softmax, "Softmax", 0))
	mismatch := fmt.Errorf("%q is not multi-head self-attention over all tokens", sum.Name)
	if !isResidual || !scores.HasOperator("MatMul") || len(context.Shape) < 3 || !slices.Equal(output.input.Shape, input.Shape) {
		return attentionSpec{}, mismatch
	}
	length, hiddenSize, headSize := input.Shape[1], input.Shape[2], context.Shape[len(context.Shape)-1]
	if !isChannelCount(headSize) || hiddenSize%headSize != 0 {
		return attentionSpec{}, fmt.Errorf("head size is %d, expected a multiple of 8 that divides %d", headSize, hiddenSize)
	}
	spec := attentionSpec{output: output, headCount: hiddenSize / headSize}

	// These map an index in [head, token, channel] or [head, channel, token] to [token, head, channel], and back.
	splitHeads := func(i int) int { return i/headSize%length*hiddenSize + i/headSize/length*headSize + i%headSize }
	transposeHeads := func(i int) int { return i%length*hiddenSize + i/length }
	mergeHeads := func(i int) int { return (i%hiddenSize/headSize*length+i/hiddenSize)*headSize + i%headSize }
	matchProjection := func(dst *linearSpec, operand *interpreter.Value, mapIndex func(int) int, rowCount, columnCount int) float64 {
		*dst, _ = matchLinear(findSource(operand))
		if dst.input != input || !slices.Equal(operand.Shape[len(operand.Shape)-2:], []int{rowCount, columnCount}) {
			return math.NaN()
		}
		return measureScale(operand, dst.output, mapIndex)
	}
	queryScale := matchProjection(&spec.query, scores.Inputs[0], splitHeads, length, headSize)
	keyScale := matchProjection(&spec.key, scores.Inputs[1], transposeHeads, headSize, length)
	valueScale := matchProjection(&spec.value, context.Inputs[1], splitHeads, length, headSize)
	if valueScale != 1 || measureScale(context.Inputs[0], softmax, func(i int) int { return i }) != 1 || measureScale(output.input, context, mergeHeads) != 1 {
		return attentionSpec{}, mismatch
	}
	spec.scoreScale = queryScale * keyScale * spec.matchScoreFunction(softmax.Inputs[0], scores, length)
	if !(spec.scoreScale > 0) || !slices.Equal(softmax.Shape, scores.Shape) || scores.CountElements() != spec.headCount*length*length {
		return attentionSpec{}, mismatch
	}
	return spec, nil
}

// measureScale returns the constant c such that target[i] is c times source[mapIndex(i)], or NaN if there is none.
func measureScale(target, source *interpreter.Value, mapIndex func(int) int) float64 {
	getSource := func(index int) float64 { return float64(1 + index%8191) }
	defer source.BindElements(getSource)()
	scale := target.GetElement(0) / getSource(mapIndex(0))
	if target.CountElements() != source.CountElements() || !holdsForSample(target, func(i int) bool { return isClose(target.GetElement(i), scale*getSource(mapIndex(i))) }) {
		return math.NaN()
	}
	return scale
}

func isClose(actual, expected float64) bool {
	const tolerance = 1e-5
	return math.Abs(actual-expected) <= tolerance*max(math.Abs(expected), 1)
}

// matchScoreFunction verifies that logits are scores times a constant, plus a bias that depends only on the head
// and the relative position. It sets relativeBiases and returns the constant, or NaN for another function.
func (s *attentionSpec) matchScoreFunction(logits, scores *interpreter.Value, length int) float64 {
	const maxBias, probeScore = 1e3, 1024 // a larger bias is a mask
	var score float64
	defer scores.BindElements(func(int) float64 { return score })()
	getBias := func(int) float64 { return 0 }
	if !holdsForSample(logits, func(i int) bool { return logits.GetElement(i) == 0 }) {
		for head := range s.headCount {
			row := make([]float64, 2*length-1)
			for i := range row {
				query, key := max(i-(length-1), 0), max(length-1-i, 0)
				if row[i] = logits.GetElement((head*length+query)*length + key); !(math.Abs(row[i]) <= maxBias) {
					return math.NaN()
				}
			}
			s.relativeBiases = append(s.relativeBiases, row)
		}
		getBias = func(i int) float64 {
			return s.relativeBiases[i/length/length%s.headCount][i/length%length-i%length+length-1]
		}
	}
	score = probeScore
	scale := (logits.GetElement(0) - getBias(0)) / probeScore
	for _, score = range []float64{0, 1, -probeScore} {
		if !holdsForSample(logits, func(i int) bool { return isClose(logits.GetElement(i), scale*score+getBias(i)) }) {
			return math.NaN()
		}
	}
	return scale
}

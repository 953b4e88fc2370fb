package nn

import (
	"math"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// AddFlowLoss adds a loss with one row per example: its weight times its negative log-likelihood under a
// normalizing flow, without the constant term. latents partition the flow's output, whose prior is the
// standard normal distribution. logScales are the log scales of all couplings.
func (g *Graph) AddFlowLoss(rowWeights []float32, latents, logScales []Tensor) Tensor {
	return g.addFunction(&flowLoss{rowWeights, len(latents)}, len(rowWeights), 1, slices.Concat(latents, logScales)...)
}

type flowLoss struct {
	rowWeights  []float32
	latentCount int // the remaining inputs are log scales
}

func (l *flowLoss) computeOutput(output []float32, inputs [][]float32) {
	clear(output)
	for inputIndex, values := range inputs {
		width := len(values) / len(output)
		for row, weight := range l.rowWeights {
			sum := float32(0)
			for _, x := range values[row*width:][:width] {
				if inputIndex < l.latentCount {
					sum += x * x / 2
				} else {
					sum -= x
				}
			}
			output[row] += weight * sum
		}
	}
}

func (l *flowLoss) computeGradients(gradients, inputs [][]float32, _, outputGradient []float32) {
	for inputIndex, values := range inputs {
		width := len(values) / len(outputGradient)
		clear(gradients[inputIndex])
		for row, weight := range l.rowWeights {
			gradient := gradients[inputIndex][row*width:][:width]
			weight *= outputGradient[row]
			if inputIndex < l.latentCount {
				vec.AddScaledVector(gradient, weight, values[row*width:])
				continue
			}
			for i := range gradient {
				gradient[i] = -weight
			}
		}
	}
}

// AddCrossEntropyLoss adds a loss whose rows sum to the mean cross-entropy of softmax(logits). Each row of targets must sum to 1.
func (g *Graph) AddCrossEntropyLoss(logits, targets Tensor) Tensor {
	return g.AddWeightedCrossEntropyLoss(logits, targets, make([]float32, len(targets.Data)), slices.Repeat([]float32{1}, logits.RowCount))
}

// AddWeightedCrossEntropyLoss is AddCrossEntropyLoss with a constant added to each logit and a weight for each row.
// The caller fills both slices before each step.
func (g *Graph) AddWeightedCrossEntropyLoss(logits, targets Tensor, logitOffsets, rowWeights []float32) Tensor {
	return g.addFunction(&crossEntropyLoss{targets, logitOffsets, rowWeights, make([]float64, len(targets.Data))}, logits.RowCount, 1, logits)
}

type crossEntropyLoss struct {
	targets                  Tensor
	logitOffsets, rowWeights []float32
	probabilities            []float64
}

func (l *crossEntropyLoss) computeOutput(output []float32, inputs [][]float32) {
	for i, logit := range inputs[0] {
		l.probabilities[i] = float64(logit + l.logitOffsets[i])
	}
	classCount := l.targets.ColumnCount
	for row := range output {
		loss := 0.0
		for class, p := range infer.ApplySoftmax(l.probabilities[row*classCount:][:classCount]) {
			loss -= float64(l.targets.GetRow(row)[class]) * math.Log(max(p, math.SmallestNonzeroFloat64))
		}
		output[row] = l.rowWeights[row] * float32(loss/float64(len(output)))
	}
}

func (l *crossEntropyLoss) computeGradients(gradients, _ [][]float32, output, outputGradient []float32) {
	for i, p := range l.probabilities {
		row := i / l.targets.ColumnCount
		gradients[0][i] = (float32(p) - l.targets.Data[i]) * l.rowWeights[row] * outputGradient[row] / float32(len(output))
	}
}

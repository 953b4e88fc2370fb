package bert

import (
	"math"
	"slices"

	"github.com/weakstream/weakstream/embed/bert/internal/kernel"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// A projection is a linear layer. The forward pass runs over float32 projections to calibrate, and over quantized ones to serve.
type projection interface {
	// projectBlocks stores in dst, or adds to it, one block of outputs for each block of src.
	projectBlocks(work *workspace, dst, src []kernel.Vector, isAccumulating bool)
}

// A floatProjection computes exact products, and records the statistics of its inputs.
type floatProjection struct {
	weights vec.Matrix // one row per input channel
	biases  []float32

	sums, squaredSums []float32 // by input channel
	tokenCount        int
	rows              []float32
}

// loadWeights reads linear layers that have the same input, and concatenates their outputs. It reuses the buffers of p.
//
//go:norace
func (p *floatProjection) loadWeights(specs ...linearSpec) error {
	inputCount, partSize := specs[0].weight.Shape[0], specs[0].weight.Shape[1]
	for _, spec := range specs {
		if err := spec.weight.CheckData(); err != nil {
			return err
		}
	}
	outputCount := partSize * len(specs)
	p.weights = vec.NewMatrix(resizeSlice(p.weights.Data, inputCount*outputCount), outputCount)
	p.biases, p.sums, p.squaredSums, p.tokenCount = make([]float32, outputCount), make([]float32, inputCount), make([]float32, inputCount), 0
	p.rows = resizeSlice(p.rows, inputCount*partSize)
	for i, spec := range specs {
		if err := spec.weight.ReadFloats(p.rows, 0); err != nil {
			return err
		}
		for row := range inputCount {
			copy(p.getRow(row)[i*partSize:], p.rows[row*partSize:][:partSize])
		}
		if err := spec.biases.ReadFloats(p.biases[i*partSize:][:partSize], 0); err != nil {
			return err
		}
	}
	return nil
}

func (p *floatProjection) getRow(inputChannel int) []float32 {
	return p.weights.Data[inputChannel*p.weights.ColumnCount:][:p.weights.ColumnCount]
}

//go:norace
func (p *floatProjection) projectBlocks(_ *workspace, dst, src []kernel.Vector, isAccumulating bool) {
	inputCount, outputCount := p.weights.RowCount, p.weights.ColumnCount
	tokenCount := len(src) / inputCount * laneCount
	p.rows = resizeSlice(p.rows, tokenCount*(inputCount+outputCount))
	inputs, outputs := p.rows[:tokenCount*inputCount], p.rows[tokenCount*inputCount:]
	for token := range tokenCount {
		input := inputs[token*inputCount:][:inputCount]
		readToken(input, src, token)
		for channel, value := range input {
			p.sums[channel] += value
			p.squaredSums[channel] += value * value
		}
		output := outputs[token*outputCount:][:outputCount]
		clear(output)
		if isAccumulating {
			readToken(output, dst, token)
		}
		vec.AddVector(output, p.biases)
	}
	p.tokenCount += tokenCount
	vec.AddProduct(vec.NewMatrix(outputs, outputCount), vec.NewMatrix(inputs, inputCount), p.weights)
	for token := range tokenCount {
		writeToken(dst, outputs[token*outputCount:][:outputCount], token)
	}
}

// A quantizedProjection is a sum of integer products, each over at most kernel.MaxDepth input channels.
type quantizedProjection struct {
	inputCount int
	segments   []segment
}

type segment struct {
	// transform centers and rescales each input channel. The weights and biases compensate for it.
	transform []kernel.Affine
	format    kernel.Format
	weights   []kernel.PackedVector
	biases    []float32
}

// quantizeWeights returns the equivalent of p for inputs like those that it has projected. Segments have maxDepth
// channels, and zeroPoint is that of kernel.NewFormats.
//
//go:norace
func (p *floatProjection) quantizeWeights(kernels *kernel.Set, maxDepth, zeroPoint int) *quantizedProjection {
	means, factors := p.computeSmoothing()
	quantized := &quantizedProjection{inputCount: len(means)}
	biases := slices.Clone(p.biases)
	vec.AddProduct(vec.NewMatrix(biases, len(biases)), vec.NewMatrix(means, len(means)), p.weights)
	for start := 0; start < len(means); start += maxDepth {
		depth := min(maxDepth, len(means)-start)
		blockLength := kernel.GetBlockLength(depth)
		inputFormat, weightFormat := kernel.NewFormats(depth, zeroPoint)
		added := segment{format: inputFormat, biases: biases, weights: make([]kernel.PackedVector, len(biases)/laneCount*blockLength)}
		weightTransform, block, scratch := make([]kernel.Affine, depth), make([]kernel.Vector, depth), make([]kernel.Vector, depth)
		const halfStep = 4 // kernel.NewFormats requires the halves of each step to be exchanged
		for i, factor := range factors[start:][:depth] {
			added.transform = append(added.transform, kernel.Affine{1 / factor, -means[start+i] / factor})
			weightTransform[i^halfStep] = kernel.Affine{factor, 0}
		}
		for column := 0; column < len(biases); column += laneCount {
			for i := range block {
				block[i^halfStep] = kernel.Vector(p.getRow(start + i)[column:])
			}
			kernels.QuantizeBlock(added.weights[column/laneCount*blockLength:][:blockLength], block, weightTransform, &weightFormat, scratch)
		}
		quantized.segments = append(quantized.segments, added)
		biases = make([]float32, len(biases)) // the first segment adds them
	}
	return quantized
}

// computeSmoothing returns the mean of each input channel, and a factor that divides the channel and multiplies its
// weights, so that neither has outliers. That is SmoothQuant (Xiao et al., 2023).
//
//go:norace
func (p *floatProjection) computeSmoothing() (means, factors []float32) {
	// The calibration texts leave some channels inactive, so each variance includes a fraction of the mean variance.
	const varianceShrinkage, minVariance = 0.05, 1e-12
	const alpha = 0.58 // the fraction of a channel's spread that moves to the weights
	count := float32(p.tokenCount)
	var variances []float32
	var meanVariance float32
	for channel, sum := range p.sums {
		means = append(means, sum/count)
		variances = append(variances, max(p.squaredSums[channel]/count-means[channel]*means[channel], 0))
		meanVariance += variances[channel] / float32(len(p.sums))
	}
	for channel, variance := range variances {
		squaredNorm := float32(minVariance)
		for _, weight := range p.getRow(channel) {
			squaredNorm += weight * weight
		}
		factors = append(factors, float32(math.Pow(float64(variance+varianceShrinkage*meanVariance+minVariance), alpha/2)/math.Pow(float64(squaredNorm), (1-alpha)/2)))
	}
	return means, factors
}

func (p *quantizedProjection) projectBlocks(work *workspace, dst, src []kernel.Vector, isAccumulating bool) {
	blockCount := len(src) / p.inputCount
	for i := range p.segments {
		current := &p.segments[i]
		depth := len(current.transform)
		blockLength := kernel.GetBlockLength(depth)
		inputs := work.quantized[:blockCount*blockLength]
		for block := range blockCount {
			channels := src[block*p.inputCount+i*len(p.segments[0].transform):][:depth]
			work.kernels.QuantizeBlock(inputs[block*blockLength:][:blockLength], channels, current.transform, &current.format, work.scratch[:depth])
		}
		work.kernels.MultiplyQuantized(dst[:blockCount*len(current.biases)], inputs, current.weights, current.biases, blockLength, &current.format, isAccumulating || i > 0)
	}
}

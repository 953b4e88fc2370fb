package bert

import (
	"cmp"
	"slices"

	"github.com/weakstream/weakstream/embed/bert/internal/kernel"
)

// A norm is a layer normalization.
type norm struct {
	transform []kernel.Affine
	epsilon   float32
}

func loadNorm(spec normSpec) (norm, error) {
	channelCount := spec.gains.Shape[0]
	gains, biases := make([]float32, channelCount), make([]float32, channelCount)
	loaded := norm{epsilon: spec.epsilon}
	err := cmp.Or(spec.gains.ReadFloats(gains, 0), spec.biases.ReadFloats(biases, 0))
	for channel, gain := range gains {
		loaded.transform = append(loaded.transform, kernel.Affine{gain, biases[channel]})
	}
	return loaded, err
}

func (n *norm) normalizeBlocks(work *workspace, blocks []kernel.Vector) {
	for block := range slices.Chunk(blocks, len(n.transform)) {
		work.kernels.NormalizeBlock(block, n.transform, n.epsilon)
	}
}

// A layer is one transformer layer.
type layer struct {
	attention
	queryKeyValue, output, up, down projection
	attentionNorm, outputNorm       norm
	intermediateSize                int
}

// floatProjections hold the weights of one layer at a time.
type floatProjections struct{ queryKeyValue, output, up, down floatProjection }

// loadLayer returns a float32 layer that is valid until the next call. inputNorm is the normalization that precedes it.
func (p *floatProjections) loadLayer(spec layerSpec, inputNorm norm) (layer, error) {
	attentionNorm, attentionErr := loadNorm(spec.attentionNorm)
	outputNorm, outputErr := loadNorm(spec.outputNorm)
	err := cmp.Or(attentionErr, outputErr, p.queryKeyValue.loadWeights(spec.query, spec.key, spec.value),
		p.output.loadWeights(spec.output), p.up.loadWeights(spec.up), p.down.loadWeights(spec.down))
	if err != nil {
		return layer{}, err
	}
	return layer{
		attention:     newAttention(spec.attentionSpec, &p.queryKeyValue, inputNorm),
		queryKeyValue: &p.queryKeyValue, output: &p.output, up: &p.up, down: &p.down,
		attentionNorm: attentionNorm, outputNorm: outputNorm, intermediateSize: len(p.up.biases),
	}, nil
}

// runLayer replaces work.hidden with the layer's output.
func (l *layer) runLayer(work *workspace) {
	pendingTexts := work.texts
	for firstBlock := 0; firstBlock < work.blockCount; firstBlock += tileBlockCount {
		hidden := work.getTile(work.hidden, firstBlock)
		projected := work.resizeProjectionBuffer(hidden, 3*work.hiddenSize)
		l.queryKeyValue.projectBlocks(work, projected, hidden, false)
		for i := range len(hidden) / work.hiddenSize {
			l.packBlock(work, projected[i*3*work.hiddenSize:], firstBlock+i)
		}
		// Attention runs as soon as a text is packed, while it is in the L2 cache.
		for ; len(pendingTexts) > 0 && pendingTexts[0].end <= (firstBlock+tileBlockCount)*laneCount; pendingTexts = pendingTexts[1:] {
			l.attendText(work, pendingTexts[0])
		}
	}
	for firstBlock := 0; firstBlock < work.blockCount; firstBlock += tileBlockCount {
		hidden := work.getTile(work.hidden, firstBlock)
		l.output.projectBlocks(work, hidden, work.getTile(work.context, firstBlock), true)
		l.attentionNorm.normalizeBlocks(work, hidden)
		intermediate := work.resizeProjectionBuffer(hidden, l.intermediateSize)
		l.up.projectBlocks(work, intermediate, hidden, false)
		work.kernels.ApplyGELU(intermediate)
		l.down.projectBlocks(work, hidden, intermediate, true)
		l.outputNorm.normalizeBlocks(work, hidden)
	}
}

package bert

import (
	"slices"

	"github.com/weakstream/weakstream/embed/bert/internal/kernel"
)

const (
	laneCount = kernel.LaneCount
	// tileBlockCount blocks pass through a layer's projections together. Their quantized inputs fit the L1 cache.
	tileBlockCount = 6
)

// A workspace has the buffers of one goroutine's forward pass over a group of texts, which are concatenated without padding.
type workspace struct {
	kernels    *kernel.Set
	hiddenSize int
	texts      []tokenRange
	blockCount int

	hidden, context       []kernel.Vector       // by block and channel
	queries, keys, values []kernel.PackedVector // see attention.packBlock
	scores                []kernel.Vector       // by key
	weights               []kernel.PackedVector // by pair of keys
	scales                kernel.Vector

	// These hold one tile or block.
	projected, scratch []kernel.Vector
	quantized          []kernel.PackedVector
}

// A tokenRange is the half-open range of a text in its group.
type tokenRange struct{ start, end int }

func newWorkspace(kernels *kernel.Set, hiddenSize int) *workspace {
	return &workspace{
		kernels: kernels, hiddenSize: hiddenSize,
		scratch:   make([]kernel.Vector, kernel.MaxDepth),
		quantized: make([]kernel.PackedVector, tileBlockCount*kernel.GetBlockLength(kernel.MaxDepth)),
	}
}

func (w *workspace) resizeBuffers(tokenCount int) {
	w.blockCount = countBlocks(tokenCount)
	length := w.blockCount * w.hiddenSize
	w.hidden, w.context = resizeSlice(w.hidden, length), resizeSlice(w.context, length)
	w.queries, w.keys, w.values = resizeSlice(w.queries, length/2), resizeSlice(w.keys, length/2), resizeSlice(w.values, length/2)
	w.scores, w.weights = resizeSlice(w.scores, w.blockCount*laneCount), resizeSlice(w.weights, w.blockCount*laneCount/2)
}

// getTile returns the blocks of buffer from firstBlock, of which there are at most tileBlockCount.
func (w *workspace) getTile(buffer []kernel.Vector, firstBlock int) []kernel.Vector {
	return buffer[firstBlock*w.hiddenSize : min(firstBlock+tileBlockCount, w.blockCount)*w.hiddenSize]
}

// resizeProjectionBuffer returns a buffer that has channelCount channels for each block of tile.
func (w *workspace) resizeProjectionBuffer(tile []kernel.Vector, channelCount int) []kernel.Vector {
	w.projected = resizeSlice(w.projected, len(tile)/w.hiddenSize*channelCount)
	return w.projected
}

func countBlocks(tokenCount int) int { return (tokenCount + laneCount - 1) / laneCount }

// resizeSlice returns a slice with unspecified elements, which reuses buffer if it is large enough.
func resizeSlice[T any](buffer []T, length int) []T { return slices.Grow(buffer[:0], length)[:length] }

// readToken copies the len(dst) channels of a token out of blocks.
func readToken(dst []float32, blocks []kernel.Vector, token int) {
	block, lane := blocks[token/laneCount*len(dst):][:len(dst)], token&(laneCount-1)
	for channel := range dst {
		dst[channel] = block[channel][lane]
	}
}

// writeToken is the inverse of readToken.
func writeToken(blocks []kernel.Vector, src []float32, token int) {
	block, lane := blocks[token/laneCount*len(src):][:len(src)], token&(laneCount-1)
	for channel, value := range src {
		block[channel][lane] = value
	}
}

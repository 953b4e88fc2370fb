package bert

import (
	"fmt"
	"math"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// An embeddingLayer converts token IDs to the input of the first transformer layer.
type embeddingLayer struct {
	// words is most of an encoder's size, so it is stored as bfloat16.
	words     []uint16
	positions []float32
	norm
}

//go:norace
func loadEmbeddingLayer(spec *architecture) (loaded embeddingLayer, err error) {
	if loaded.norm, err = loadNorm(spec.embeddingNorm); err != nil {
		return loaded, err
	}
	if err := spec.wordTable.CheckData(); err != nil {
		return loaded, err
	}
	loaded.positions = make([]float32, spec.maxLength*spec.hiddenSize)
	buffer := make([]float32, len(loaded.positions))
	for _, term := range spec.positionTerms {
		rows := buffer[:(1+term.step*(spec.maxLength-1))*spec.hiddenSize]
		if err := term.table.ReadFloats(rows, term.start*spec.hiddenSize); err != nil {
			return loaded, err
		}
		for start := 0; start < len(loaded.positions); start += len(rows) {
			vec.AddVector(loaded.positions[start:][:len(rows)], rows)
		}
	}
	loaded.words = make([]uint16, spec.wordTable.Shape[0]*spec.hiddenSize)
	for start := 0; start < len(loaded.words); start += len(buffer) {
		chunk := buffer[:min(len(buffer), len(loaded.words)-start)]
		if err := spec.wordTable.ReadFloats(chunk, start); err != nil {
			return loaded, err
		}
		converted := loaded.words[start:][:len(chunk)]
		for i, value := range chunk {
			converted[i] = uint16((math.Float32bits(value) + 1<<15) >> 16)
		}
	}
	return loaded, nil
}

// embedGroup sets the texts of work and their hidden states.
func (e *embeddingLayer) embedGroup(work *workspace, group []embed.Encoding) error {
	size, tokenCount := work.hiddenSize, 0
	work.texts = work.texts[:0]
	for _, encoding := range group {
		if len(encoding.IDs) == 0 || len(encoding.IDs) > len(e.positions)/size {
			return fmt.Errorf("token count is %d, expected 1 to %d (the encoder's positions)", len(encoding.IDs), len(e.positions)/size)
		}
		work.texts = append(work.texts, tokenRange{start: tokenCount, end: tokenCount + len(encoding.IDs)})
		tokenCount += len(encoding.IDs)
	}
	work.resizeBuffers(tokenCount)
	clear(work.hidden[len(work.hidden)-size:]) // the unused lanes must be finite
	for i, encoding := range group {
		for position, id := range encoding.IDs {
			if id < 0 || id >= int64(len(e.words)/size) {
				return fmt.Errorf("token ID is %d, expected less than %d (the encoder's vocabulary size)", id, len(e.words)/size)
			}
			token := work.texts[i].start + position
			block, lane := work.hidden[token/laneCount*size:][:size], token&(laneCount-1)
			word, offsets := e.words[int(id)*size:][:size], e.positions[position*size:][:size]
			for channel := range block {
				block[channel][lane] = math.Float32frombits(uint32(word[channel])<<16) + offsets[channel]
			}
		}
	}
	e.normalizeBlocks(work, work.hidden)
	return nil
}

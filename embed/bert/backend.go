// Package bert is an encoder back end in Go, without cgo. It runs float32 ONNX graphs of the BERT family (BERT,
// MiniLM, RoBERTa, DistilBERT and MPNet), whose weights it quantizes to 7 bits while it loads them.
//
// Each token has its own quantization scales and its own vector lane, so the hidden states of a text are
// bit-identical in any batch.
//
//	backend, err := bert.OpenBackend("onnx/model.onnx", embed.AllLayers, tokenizer)
//	encoder, err := embed.NewEncoder(tokenizer, backend, identity)
package bert

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/bert/internal/kernel"
	"github.com/weakstream/weakstream/embed/graph"
)

const (
	// arithmeticVersion is part of the platform, which keys cached vectors. Increment it when any vector changes.
	arithmeticVersion = 3
	// maxGroupTokenCount bounds a workspace to about 10 MB at a hidden size of 384. A longer text is a group by itself.
	maxGroupTokenCount = 1024
)

type backend struct {
	kernels    *kernel.Set
	hiddenSize int
	embeddingLayer
	layers     []layer
	workspaces sync.Pool
}

// IsAccelerated reports whether assembly kernels exist for this CPU. The portable kernels are about 20 times slower.
func IsAccelerated() bool { return len(kernel.ListSets()) > 1 }

// OpenBackend loads the first layerCount layers of the ONNX file at graphPath, or all of them for embed.AllLayers.
// It uses tokenizer, which must be the graph's, to calibrate. The error wraps ErrUnsupportedGraph if another back
// end may be able to run the graph, and embed.ErrLayerCount if the graph has fewer layers.
func OpenBackend(graphPath string, layerCount int, tokenizer embed.Tokenizer) (embed.Backend, error) {
	model, err := graph.OpenFile(graphPath)
	if err != nil {
		return nil, err
	}
	defer model.Close()
	loaded, err := loadBackend(model, layerCount, tokenizer, kernel.ListSets()[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", graphPath, err)
	}
	return loaded, nil
}

// loadBackend runs on one goroutine and shares no memory until it returns. Its loops over the weights have the
// norace directive, because their instrumentation would add seconds to every test that opens an encoder.
func loadBackend(model *graph.Graph, layerCount int, tokenizer embed.Tokenizer, kernels *kernel.Set) (*backend, error) {
	spec, err := matchArchitecture(model)
	if err != nil {
		return nil, err
	}
	depth := selectDepth(spec)
	if err := spec.limitLayers(layerCount); err != nil {
		return nil, err
	}
	b := &backend{kernels: kernels, hiddenSize: spec.hiddenSize}
	b.workspaces.New = func() any { return newWorkspace(kernels, b.hiddenSize) }
	if b.embeddingLayer, err = loadEmbeddingLayer(spec); err != nil {
		return nil, err
	}
	return b, b.loadLayers(spec, tokenizer, depth)
}

func (b *backend) RunBatch(ctx context.Context, batch []embed.Encoding) (hiddenStates [][]float32, err error) {
	work := b.workspaces.Get().(*workspace)
	defer b.workspaces.Put(work)
	for len(batch) > 0 && err == nil {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		textCount, tokenCount := 1, len(batch[0].IDs)
		for ; textCount < len(batch) && tokenCount+len(batch[textCount].IDs) <= maxGroupTokenCount; textCount++ {
			tokenCount += len(batch[textCount].IDs)
		}
		hiddenStates, err = b.appendGroupStates(hiddenStates, work, batch[:textCount])
		batch = batch[textCount:]
	}
	return hiddenStates, err
}

// appendGroupStates runs the forward pass.
func (b *backend) appendGroupStates(dst [][]float32, work *workspace, group []embed.Encoding) ([][]float32, error) {
	if err := b.embedGroup(work, group); err != nil {
		return nil, err
	}
	for i := range b.layers {
		b.layers[i].runLayer(work)
	}
	return appendHiddenStates(dst, work), nil
}

// appendHiddenStates appends one row-major matrix per text.
func appendHiddenStates(dst [][]float32, work *workspace) [][]float32 {
	for _, text := range work.texts {
		matrix := make([]float32, (text.end-text.start)*work.hiddenSize)
		for position := range text.end - text.start {
			readToken(matrix[position*work.hiddenSize:][:work.hiddenSize], work.hidden, text.start+position)
		}
		dst = append(dst, matrix)
	}
	return dst
}

func (b *backend) GetDimensionCount() int { return b.hiddenSize }

func (b *backend) GetPlatform() string {
	return fmt.Sprintf("bert %d %s %s", arithmeticVersion, b.kernels.Name, runtime.GOARCH)
}

func (b *backend) Close() error { return nil }

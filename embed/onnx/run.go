//go:build cgo

package onnx

import (
	"context"
	"errors"
	"fmt"
	"slices"

	ort "github.com/yalue/onnxruntime_go"

	"github.com/weakstream/weakstream/embed"
)

// RunBatch executes each layer for the entire batch before the next layer, so that the layer's weights
// remain in the CPU cache.
func (b *backend) RunBatch(_ context.Context, batch []embed.Encoding) (hiddenStates [][]float32, err error) {
	feeds := make([]*feed, len(batch))
	for i, encoding := range batch {
		feeds[i], err = newFeed(encoding.IDs)
		defer feeds[i].destroyTensors()
		if err != nil {
			return nil, err
		}
	}
	buffers := b.bufferPool.Get().(*[2][]float32)
	defer b.bufferPool.Put(buffers)
	for i, current := range b.layers {
		buffer := &buffers[i%2]
		if i == len(b.layers)-1 {
			buffer = new([]float32) // the caller owns the final output, so it cannot be pooled
		}
		if err := current.runFeeds(feeds, buffer); err != nil {
			return nil, err
		}
	}
	hiddenStates = make([][]float32, len(feeds))
	for i := range feeds {
		hiddenStates[i] = feeds[i].hiddenState.GetData()
	}
	return hiddenStates, nil
}

// runFeeds executes the layer for each feed. It stores the outputs in buffer, which it grows if necessary.
func (l *layer) runFeeds(feeds []*feed, buffer *[]float32) error {
	shapes := make([]ort.Shape, len(feeds))
	totalSize := 0
	for i := range feeds {
		shapes[i] = l.computeOutputShape(feeds[i].tokenCount)
		totalSize += int(shapes[i].FlattenedSize())
	}
	*buffer = slices.Grow((*buffer)[:0], totalSize)[:totalSize]
	remaining := *buffer
	for i, shape := range shapes {
		size := shape.FlattenedSize()
		output, err := ort.NewTensor(shape, remaining[:size:size])
		if err != nil {
			return err
		}
		if err := feeds[i].runLayer(l, output); err != nil {
			return err
		}
		remaining = remaining[size:]
	}
	return nil
}

// computeOutputShape substitutes tokenCount for the sequence axis. A pooled output has rank 2 and no such axis.
func (l *layer) computeOutputShape(tokenCount int) ort.Shape {
	shape := l.probeShape.Clone()
	if len(shape) == 3 {
		shape[1] = int64(tokenCount)
	}
	return shape
}

// A feed contains the input tensors of one text and the output of the last executed layer.
type feed struct {
	tokenCount                            int
	inputIDs, attentionMask, tokenTypeIDs *ort.Tensor[int64]
	hiddenState                           *ort.Tensor[float32]
}

// newFeed returns a non-nil feed even on error. The caller must call destroyTensors.
func newFeed(ids []int64) (*feed, error) {
	f := &feed{tokenCount: len(ids)}
	shape := ort.NewShape(1, int64(len(ids)))
	var errs [3]error
	f.inputIDs, errs[0] = ort.NewTensor(shape, ids)
	f.attentionMask, errs[1] = ort.NewTensor(shape, slices.Repeat([]int64{1}, len(ids)))
	f.tokenTypeIDs, errs[2] = ort.NewEmptyTensor[int64](shape)
	return f, errors.Join(errs[:]...)
}

// runLayer executes a layer and replaces hiddenState with its output. If output is nil, ONNX Runtime allocates it.
func (f *feed) runLayer(current *layer, output ort.Value) error {
	inputs := make([]ort.Value, len(current.inputNames))
	for i, name := range current.inputNames {
		switch {
		case name == "input_ids":
			inputs[i] = f.inputIDs
		case name == "attention_mask":
			inputs[i] = f.attentionMask
		case name == "token_type_ids":
			inputs[i] = f.tokenTypeIDs
		case f.hiddenState != nil:
			inputs[i] = f.hiddenState
		default:
			return fmt.Errorf("graph has input %q, expected input_ids, attention_mask or token_type_ids", name)
		}
	}
	outputs := []ort.Value{output}
	err := current.session.Run(inputs, outputs)
	destroyNonNilTensors(f.hiddenState)
	f.hiddenState, _ = outputs[0].(*ort.Tensor[float32])
	if f.hiddenState == nil && err == nil {
		destroyResource(outputs[0])
		return fmt.Errorf("graph output has type %T, expected a float32 tensor", outputs[0])
	}
	return err
}

func (f *feed) destroyTensors() {
	destroyNonNilTensors(f.inputIDs, f.attentionMask, f.tokenTypeIDs)
	destroyNonNilTensors(f.hiddenState)
}

func destroyNonNilTensors[T ort.TensorData](tensors ...*ort.Tensor[T]) {
	for _, tensor := range tensors {
		if tensor != nil {
			destroyResource(tensor)
		}
	}
}

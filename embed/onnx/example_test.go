//go:build cgo

package onnx_test

import (
	"context"
	"fmt"
	"log"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/onnx"
	"github.com/weakstream/weakstream/internal/download"
)

func requireValue[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func ExampleOpenBackend() {
	ctx := context.Background()
	libraryPath := requireValue(download.Client{}.ResolveRuntime(ctx))
	snapshot := requireValue(download.Client{}.OpenSnapshot(ctx, download.DefaultEncoder, ""))
	graphPath := requireValue(snapshot.ResolveFile(ctx, download.QuantizedGraphFile))

	backend := requireValue(onnx.OpenBackend(libraryPath, graphPath, "last_hidden_state"))
	defer backend.Close()
	hiddenStates := requireValue(backend.RunBatch(ctx, []embed.Encoding{{IDs: []int64{101, 7592, 102}}})) // [CLS] hello [SEP]
	dimensionCount := backend.GetDimensionCount()
	fmt.Println(len(hiddenStates[0])/dimensionCount, "tokens,", dimensionCount, "dimensions")
	// Output: 3 tokens, 384 dimensions
}

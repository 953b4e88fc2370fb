//go:build cgo

package onnx

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"

	ort "github.com/yalue/onnxruntime_go"
	"golang.org/x/sys/cpu"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/graph"
)

// CheckSupport returns nil, because this build has cgo.
func CheckSupport() error { return nil }

// runtimeMutex serializes the initialization of the process-wide ONNX Runtime environment.
var runtimeMutex sync.Mutex

func initializeRuntime(libraryPath string) error {
	runtimeMutex.Lock()
	defer runtimeMutex.Unlock()
	if ort.IsInitialized() {
		return nil
	}
	// Microsoft's builds send telemetry unless this variable is set at load time.
	if err := os.Setenv("ORT_DISABLE_TELEMETRY", "1"); err != nil {
		return err
	}
	ort.SetSharedLibraryPath(libraryPath)
	if err := ort.InitializeEnvironment(ort.WithLogLevelFatal()); err != nil {
		return fmt.Errorf("cannot load %s as ONNX Runtime %s or later (%w); remove it and run `weakstream setup`", libraryPath, MinRuntimeVersion, err)
	}
	return ort.DisableTelemetry()
}

type backend struct {
	layers         []*layer
	dimensionCount int
	bufferPool     sync.Pool // of *[2][]float32, which alternate as the input and the output of a layer
}

// A layer is a subgraph, or the entire graph, with a dedicated session.
type layer struct {
	session    *ort.DynamicAdvancedSession
	inputNames []string
	probeShape ort.Shape // the output shape for the probe input
}

// OpenBackend loads the ONNX file at graphPath, up to the tensor outputName: an output of the graph, or the hidden
// states of a layer. The first call loads the ONNX Runtime library at libraryPath, and later calls reuse it.
func OpenBackend(libraryPath, graphPath, outputName string) (embed.Backend, error) {
	source, err := graph.OpenFile(graphPath)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if err := initializeRuntime(libraryPath); err != nil {
		return nil, err
	}
	b := &backend{bufferPool: sync.Pool{New: func() any { return new([2][]float32) }}}
	if err := b.loadGraph(graphPath, source, outputName); err != nil {
		_ = b.Close()
		return nil, fmt.Errorf("%s is not a sentence encoder that ONNX Runtime can run (%w); download or export it again", graphPath, err)
	}
	return b, nil
}

func (b *backend) loadGraph(path string, source *graph.Graph, outputName string) error {
	options, err := ort.NewSessionOptions()
	if err != nil {
		return err
	}
	defer destroyResource(options)
	if err := errors.Join(
		options.SetIntraOpNumThreads(1), options.SetInterOpNumThreads(1),
		options.SetMemPattern(false),  // a memory pattern is planned per input length, and nearly every length occurs
		options.SetCpuMemArena(false), // each layer would retain an arena sized for the longest text
		options.AddSessionConfigEntry("optimization.disable_specified_optimizers", "SkipLayerNormFusion"), // slower than the unfused operators
		options.AddSessionConfigEntry("session.model_external_initializers_file_folder_path", filepath.Dir(path)),
	); err != nil {
		return err
	}
	parsed := newSplitter(source, outputName)
	if !slices.ContainsFunc(source.Outputs, func(output graph.ValueInfo) bool { return output.Name == outputName }) {
		return b.loadLayers(parsed, options) // only a subgraph can return an intermediate tensor
	}
	if len(source.ListExternalFiles()) == 0 && b.loadLayers(parsed, options) == nil {
		return nil
	}
	// A graph with control flow or external weights cannot be split, so it runs as a single session.
	if err := b.Close(); err != nil {
		return err
	}
	inputNames := parsed.listInputNames()
	session, err := ort.NewDynamicAdvancedSession(path, inputNames, []string{parsed.outputName}, options)
	if err != nil {
		return err
	}
	b.layers = []*layer{{session: session, inputNames: inputNames}}
	return b.probeShapes()
}

func (b *backend) loadLayers(parsed *splitter, options *ort.SessionOptions) error {
	var inputName string
	var modelData []byte
	for _, outputName := range parsed.findLayerOutputs() {
		var inputNames []string
		var err error
		modelData, inputNames, err = parsed.extractSubgraph(modelData, inputName, outputName)
		if err != nil {
			return err
		}
		session, err := ort.NewDynamicAdvancedSessionWithONNXData(modelData, inputNames, []string{outputName}, options)
		if err != nil {
			return err
		}
		b.layers = append(b.layers, &layer{session: session, inputNames: inputNames})
		inputName = outputName
	}
	return b.probeShapes()
}

// probeShapes records the output shape of each layer for one input, and validates the shapes with a
// longer input. Both consist of token ID 0, which every vocabulary contains.
func (b *backend) probeShapes() error {
	const probeLength, validationLength = 3, 5
	probe, err := newFeed(make([]int64, probeLength))
	defer probe.destroyTensors()
	if err != nil {
		return err
	}
	for _, current := range b.layers {
		if err := probe.runLayer(current, nil); err != nil {
			return err
		}
		shape := probe.hiddenState.GetShape()
		if len(shape) < 2 || shape.FlattenedSize() == 0 {
			return fmt.Errorf("graph output has shape %v, expected a non-empty tensor of rank 2 or higher", shape)
		}
		current.probeShape = shape
		b.dimensionCount = int(shape[len(shape)-1])
	}
	_, err = b.RunBatch(context.Background(), []embed.Encoding{{IDs: make([]int64, validationLength)}})
	return err
}

// destroyResource frees memory owned by ONNX Runtime. The C release functions cannot fail.
func destroyResource(resource interface{ Destroy() error }) { _ = resource.Destroy() }

func (b *backend) GetDimensionCount() int { return b.dimensionCount }

func (b *backend) GetPlatform() string {
	return fmt.Sprint(ort.GetVersion(), runtime.GOOS, runtime.GOARCH, cpu.X86, cpu.ARM64)
}

func (b *backend) Close() (err error) {
	for _, current := range b.layers {
		err = errors.Join(err, current.session.Destroy())
	}
	b.layers = nil
	return err
}

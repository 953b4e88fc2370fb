package bert

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/bert/internal/kernel"
	"github.com/weakstream/weakstream/embed/graph"
	"github.com/weakstream/weakstream/internal/testutil"
)

// byteTokenizer maps bytes to the 32 IDs of the graphs in testdata. Calibration calls only EncodeText.
type byteTokenizer struct{ embed.Tokenizer }

func (byteTokenizer) EncodeText(text string, maxLength int) (encoding embed.Encoding) {
	for _, character := range []byte(text)[:min(len(text), maxLength, 8)] {
		encoding.IDs = append(encoding.IDs, 2+int64(character)%30)
	}
	return encoding
}

func readTestGraph(t testing.TB, name string) []byte {
	return []byte(testutil.ReadFile(t, "testdata/"+name+".onnx"))
}

func readGraph(data []byte) (*graph.Graph, error) {
	return graph.ReadGraph(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), "testdata")
}

func loadFromBytes(data []byte, kernels *kernel.Set) (*backend, error) {
	model, err := readGraph(data)
	if err != nil {
		return nil, err
	}
	return loadBackend(model, embed.AllLayers, byteTokenizer{}, kernels)
}

func matchTestGraph(t *testing.T, name string) *architecture {
	model, err := readGraph(readTestGraph(t, name))
	testutil.RequireNoError(t, err)
	spec, err := matchArchitecture(model)
	testutil.RequireNoError(t, err)
	return spec
}

func runBatch(t testing.TB, backend embed.Backend, batch ...embed.Encoding) [][]float32 {
	t.Helper()
	hiddenStates, err := backend.RunBatch(t.Context(), batch)
	testutil.RequireNoError(t, err)
	return hiddenStates
}

// The expected states are ONNX Runtime's, from testdata/make_graphs.py.
func TestBackend_MatchesONNXRuntimeForEachFamilyAndExporter(t *testing.T) {
	var reference struct {
		IDs    []int64
		States map[string][]float32
	}
	testutil.RequireNoError(t, json.Unmarshal([]byte(testutil.ReadFile(t, "testdata/outputs.json")), &reference))
	testutil.AssertEqual(t, "graph count", len(reference.States), 6)
	for name, expected := range reference.States {
		for _, kernels := range kernel.ListSets() {
			loaded, err := loadFromBytes(readTestGraph(t, name), kernels)
			if err != nil {
				t.Errorf("%s: %v", name, err)
				continue
			}
			text := embed.Encoding{IDs: reference.IDs}
			if cosine := computeCosine(runBatch(t, loaded, text)[0], expected); !(cosine >= 0.995) {
				t.Errorf("%s with %s kernels: cosine is %v, expected at least 0.995", name, kernels.Name, cosine)
			}
			// Without the noise of quantized weights, a small error in the forward pass is visible.
			inputNorm := loaded.norm
			for i, spec := range matchTestGraph(t, name).layers {
				loaded.layers[i], err = new(floatProjections).loadLayer(spec, inputNorm)
				testutil.RequireNoError(t, err)
				inputNorm = loaded.layers[i].outputNorm
			}
			if cosine := computeCosine(runBatch(t, loaded, text)[0], expected); !(cosine >= 0.99999) {
				t.Errorf("%s with %s kernels and float32 weights: cosine is %v, expected at least 0.99999", name, kernels.Name, cosine)
			}
		}
	}
}

func TestBackend_IsIndependentOfBatchAndConcurrency(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]embed.Encoding, 70) // more than one group
	for i := range texts {
		for range 1 + i%38 {
			texts[i].IDs = append(texts[i].IDs, random.Int64N(32))
		}
	}
	for _, kernels := range kernel.ListSets() {
		loaded, err := loadFromBytes(readTestGraph(t, "mpnet"), kernels)
		testutil.RequireNoError(t, err)
		var expected [][]float32
		for _, text := range texts {
			expected = append(expected, runBatch(t, loaded, text)...)
		}
		var waitGroup sync.WaitGroup
		for start := range 5 {
			waitGroup.Go(func() {
				if actual, err := loaded.RunBatch(t.Context(), texts[start:]); !reflect.DeepEqual(actual, expected[start:]) {
					t.Errorf("%s kernels: the batch from text %d differs from single texts (error %v)", kernels.Name, start, err)
				}
			})
		}
		waitGroup.Wait()
	}
}

func TestOpenBackend_RejectsOtherArchitectures(t *testing.T) {
	for name, expected := range map[string]string{"relu": "Relu node", "tanh": "with GELU", "causal": "attention over all tokens", "rotary": ""} {
		_, err := OpenBackend("testdata/unsupported-"+name+".onnx", embed.AllLayers, byteTokenizer{})
		testutil.AssertErrorContains(t, err, name+".onnx", ErrUnsupportedGraph.Error(), expected)
	}
}

func TestOpenBackend_LimitsLayers(t *testing.T) {
	model, err := graph.OpenFile("testdata/bert-sdpa.onnx")
	testutil.RequireNoError(t, err)
	defer model.Close()
	var normOutputs []string // the embeddings have one normalization, and each layer has two
	for _, node := range model.Nodes {
		if node.Operator == "LayerNormalization" {
			normOutputs = append(normOutputs, node.Outputs[0])
		}
	}
	for layerCount := range 3 {
		actual, err := FindLayerOutput(model, layerCount)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, "layer output", actual, normOutputs[2*layerCount])
		loaded, err := loadBackend(model, layerCount, byteTokenizer{}, &kernel.Portable)
		testutil.RequireNoError(t, err)
		testutil.AssertEqual(t, "layer count", len(loaded.layers), layerCount)
	}
	if _, err := FindLayerOutput(model, 3); !errors.Is(err, embed.ErrLayerCount) {
		t.Errorf("error for 3 of 2 layers is %v, expected ErrLayerCount", err)
	}
}

func TestBackend_RejectsInputsOutsideItsTables(t *testing.T) {
	loaded, err := OpenBackend("testdata/roberta.onnx", embed.AllLayers, byteTokenizer{})
	testutil.RequireNoError(t, err)
	for expected, ids := range map[string][]int64{
		"token ID is 32":                       {2, 32},
		"token ID is -1":                       {-1},
		"token count is 0":                     {},
		"token count is 39, expected 1 to 38 ": make([]int64, 39), // RoBERTa's 40 positions start at 2
	} {
		_, err := loaded.RunBatch(t.Context(), []embed.Encoding{{IDs: ids}})
		testutil.AssertErrorContains(t, err, expected)
	}
}

func TestOpenBackend_RejectsDamagedFiles(t *testing.T) {
	data := readTestGraph(t, "bert-dynamo")
	_, err := OpenBackend(testutil.WriteFile(t, t.TempDir(), "model.onnx", string(data[:len(data)/2])), embed.AllLayers, byteTokenizer{})
	testutil.AssertErrorContains(t, err, "model.onnx is not a valid ONNX file", "download or export it again")

	weights := make([]float32, 1)
	testutil.RequireNoError(t, matchTestGraph(t, "bert-dynamo").layers[1].up.weight.ReadFloats(weights, 0))
	encodeFloat := func(value float32) []byte { return binary.LittleEndian.AppendUint32(nil, math.Float32bits(value)) }
	_, err = loadFromBytes(bytes.Replace(data, encodeFloat(weights[0]), encodeFloat(float32(math.NaN())), 1), kernel.ListSets()[0])
	testutil.AssertErrorContains(t, err, "the weights are damaged")
}

// FuzzLoadBackend overwrites three bytes of a valid graph, because random bytes rarely get past the protobuf parser.
func FuzzLoadBackend(f *testing.F) {
	var graphs [][]byte
	for _, name := range []string{"bert-eager", "bert-sdpa", "bert-dynamo", "distilbert", "roberta", "mpnet"} {
		graphs = append(graphs, readTestGraph(f, name))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 24 {
		f.Add(uint8(i), random.Uint32(), random.Uint32(), random.Uint32())
	}
	f.Fuzz(func(t *testing.T, graphIndex uint8, first, second, third uint32) {
		data := slices.Clone(graphs[int(graphIndex)%len(graphs)])
		for _, edit := range []uint32{first, second, third} {
			data[int(edit>>8)%len(data)] += byte(edit)
		}
		loaded, err := loadFromBytes(data, kernel.ListSets()[0])
		if err == nil {
			testutil.AssertEqual(t, "matrix length", len(runBatch(t, loaded, embed.Encoding{IDs: []int64{2, 3}})[0]), 2*loaded.hiddenSize)
		}
	})
}

package graph_test

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weakstream/weakstream/embed/graph"
	"github.com/weakstream/weakstream/internal/testutil"
)

// encodeMessage returns a length-delimited field. The field numbers in this file are from onnx.proto.
func encodeMessage(number protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
}

func encodeVarint(number protowire.Number, value int64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(value)))
}

func encodeValues(values any) string {
	data, _ := binary.Append(nil, binary.LittleEndian, values) // every caller passes fixed-size values
	return string(data)
}

func encodeModel(outputName string, graphFields ...string) string {
	return encodeVarint(1, 8) + encodeMessage(7, strings.Join(graphFields, ""), encodeMessage(12, encodeMessage(1, outputName)))
}

func encodeExternalTensor(location string) string {
	return encodeMessage(5, encodeVarint(1, 2), encodeVarint(2, 1), encodeMessage(8, "weights"),
		encodeMessage(13, encodeMessage(1, "location"), encodeMessage(2, location)), encodeMessage(13, encodeMessage(1, "offset"), encodeMessage(2, "4")))
}

func readGraph(data string) (*graph.Graph, error) {
	return graph.ReadGraph(io.NewSectionReader(strings.NewReader(data), 0, int64(len(data))), "")
}

func TestTensor_ReadsEveryEncoding(t *testing.T) {
	for name, fields := range map[string]string{
		"raw float32": encodeVarint(2, 1) + encodeMessage(9, encodeValues([]float32{1, 0})),
		"float_data":  encodeVarint(2, 1) + encodeMessage(4, encodeValues([]float32{1, 0})),
		"double_data": encodeVarint(2, 11) + encodeMessage(10, encodeValues([]float64{1, 0})),
		"raw int32":   encodeVarint(2, 6) + encodeMessage(9, encodeValues([]int32{1, 0})),
		"raw int64":   encodeVarint(2, 7) + encodeMessage(9, encodeValues([]int64{1, 0})),
		"int64_data":  encodeVarint(2, 7) + encodeMessage(7, "\x01\x00"),
		"raw bool":    encodeVarint(2, 9) + encodeMessage(9, "\x01\x00"),
	} {
		parsed, err := readGraph(encodeModel("y", encodeMessage(5, encodeVarint(1, 2), fields)))
		testutil.RequireNoError(t, err)
		actual, err := parsed.Initializers[0].ReadValues(2)
		if err != nil || !slices.Equal(actual, []float64{1, 0}) {
			t.Errorf("%s: values are %v (error %v), expected [1 0]", name, actual, err)
		}
	}
}

func TestOpenFile_ReadsExternalWeights(t *testing.T) {
	directory := t.TempDir()
	parsed, err := graph.OpenFile(testutil.WriteFile(t, directory, "model.onnx", encodeModel("y", encodeExternalTensor("./model.data"))))
	testutil.RequireNoError(t, err)
	defer func() { testutil.RequireNoError(t, parsed.Close()) }()
	tensor := parsed.Initializers[0]
	testutil.AssertErrorContains(t, tensor.CheckData(), "external weights", "model.data")
	testutil.WriteFile(t, directory, "model.data", encodeValues([]float32{1, 2}))
	testutil.AssertErrorContains(t, tensor.CheckData(), `tensor "weights" of shape [2] lacks data at byte 8`)
	testutil.WriteFile(t, directory, "model.data", encodeValues([]float32{1, 2, 3}))
	actual := make([]float32, 2)
	testutil.RequireNoError(t, tensor.ReadFloats(actual, 0))
	if !slices.Equal(actual, []float32{2, 3}) || !slices.Equal(parsed.ListExternalFiles(), []string{"model.data"}) {
		t.Errorf("values are %v in %q, expected [2 3] in model.data", actual, parsed.ListExternalFiles())
	}
}

func TestReadGraph_RejectsDamagedFiles(t *testing.T) {
	for data, expected := range map[string]string{
		"":                         "graph has no output",
		encodeModel("y")[:6]:       "only 2 bytes remain",
		"<html>Proxy error</html>": "protobuf field",
		encodeModel("y", encodeExternalTensor("../secret")):                                "expected a path inside",
		encodeModel("y", encodeMessage(5, encodeVarint(1, -1))):                            "has shape [-1]",
		encodeModel("y", encodeMessage(5, encodeVarint(1, 1<<30), encodeVarint(1, 1<<30))): "expected 0 to",
	} {
		_, err := readGraph(data)
		testutil.AssertErrorContains(t, err, expected)
	}
}

func TestGraph_SelectOutputAcceptsOnlyEmbeddings(t *testing.T) {
	parsed, err := readGraph(encodeModel("token_embeddings", encodeMessage(12, encodeMessage(1, "sentence_embedding"))))
	testutil.RequireNoError(t, err)
	if actual, err := parsed.SelectOutput(); actual != "token_embeddings" {
		t.Errorf("output is %q (error %v), expected token_embeddings", actual, err)
	}
	parsed, err = readGraph(encodeModel("logits"))
	testutil.RequireNoError(t, err)
	_, err = parsed.SelectOutput()
	testutil.AssertErrorContains(t, err, `outputs ["logits"]`, "feature extraction")
}

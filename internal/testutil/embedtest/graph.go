package embedtest

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weakstream/weakstream/internal/testutil"
)

// ExternalFile is the name of the weight file of a graph from ExtractWeights.
const ExternalFile = "model.onnx_data"

// ExtractWeights moves the first initializer of byteCount bytes out of an ONNX file, as exporters do for large models.
func ExtractWeights(t testing.TB, modelData string, byteCount int) (graphData, weights string) {
	const modelGraph, graphInitializer, tensorRawData, tensorExternalData, tensorDataLocation = 7, 5, 9, 13, 14 // from onnx.proto
	const entryKey, entryValue, externalLocation = 1, 2, 1
	moveData := func(rawData []byte) []byte {
		if weights != "" || len(rawData) != byteCount {
			return encodeBytesField(tensorRawData, rawData)
		}
		weights = string(rawData)
		location := slices.Concat(encodeBytesField(entryKey, []byte("location")), encodeBytesField(entryValue, []byte(ExternalFile)))
		dataLocation := protowire.AppendVarint(protowire.AppendTag(nil, tensorDataLocation, protowire.VarintType), externalLocation)
		return append(dataLocation, encodeBytesField(tensorExternalData, location)...)
	}
	graphData = string(rewriteFields(t, []byte(modelData), modelGraph, func(graph []byte) []byte {
		return encodeBytesField(modelGraph, rewriteFields(t, graph, graphInitializer, func(tensor []byte) []byte {
			return encodeBytesField(graphInitializer, rewriteFields(t, tensor, tensorRawData, moveData))
		}))
	}))
	testutil.AssertEqual(t, "size of the external weights", len(weights), byteCount)
	return graphData, weights
}

// rewriteFields replaces each field that has the given number with the encoded fields that rewrite returns.
func rewriteFields(t testing.TB, message []byte, number protowire.Number, rewrite func(payload []byte) []byte) (result []byte) {
	for len(message) > 0 {
		actualNumber, _, size := protowire.ConsumeField(message)
		testutil.RequireNoError(t, protowire.ParseError(size))
		encoded := message[:size]
		if actualNumber == number {
			payload, _ := protowire.ConsumeBytes(encoded[protowire.SizeTag(number):])
			encoded = rewrite(payload)
		}
		result = append(result, encoded...)
		message = message[size:]
	}
	return result
}

func encodeBytesField(number protowire.Number, payload []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), payload)
}

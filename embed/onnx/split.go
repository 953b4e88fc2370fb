//go:build cgo

package onnx

import (
	"io"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weakstream/weakstream/embed/graph"
)

// Field numbers from onnx.proto, named by message and field.
const (
	modelGraph = 7

	graphNode        = 1
	graphInitializer = 5
	graphInput       = 11
	graphOutput      = 12
	graphValueInfo   = 13

	valueInfoName = 1
	valueInfoType = 2

	typeTensor            = 1
	tensorTypeElementType = 1
)

// An entry is a node, initializer, input or value info of a graph.
type entry struct {
	number     protowire.Number // the field of GraphProto
	payload    *io.SectionReader
	names      []string // the tensors that the entry defines or describes
	inputNames []string // nodes only
	operator   string   // nodes only
}

// A splitter divides the part of a graph that computes one tensor into layers.
type splitter struct {
	header     []*io.SectionReader
	entries    []entry
	outputName string
}

func newSplitter(source *graph.Graph, outputName string) *splitter {
	g := &splitter{header: source.Header, outputName: outputName}
	for _, node := range source.Nodes {
		added := entry{number: graphNode, payload: node.Encoded, names: omitEmpty(node.Outputs), inputNames: omitEmpty(node.Inputs), operator: node.Operator}
		g.entries = append(g.entries, added)
	}
	requiredTensors := g.findRequiredTensors("", outputName)
	g.entries = slices.DeleteFunc(g.entries, func(node entry) bool {
		return !slices.ContainsFunc(node.names, func(name string) bool { return requiredTensors[name] })
	})
	for _, tensor := range source.Initializers {
		g.entries = append(g.entries, entry{number: graphInitializer, payload: tensor.Encoded, names: []string{tensor.Name}})
	}
	for _, info := range source.Inputs {
		g.entries = append(g.entries, entry{number: graphInput, payload: info.Encoded, names: []string{info.Name}})
	}
	for _, info := range source.ValueInfos {
		g.entries = append(g.entries, entry{number: graphValueInfo, payload: info.Encoded, names: []string{info.Name}})
	}
	return g
}

// omitEmpty returns names without the empty ones, which denote omitted optional tensors.
func omitEmpty(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == "" })
}

// listInputNames excludes initializers, which older IR versions also declare as inputs.
func (g *splitter) listInputNames() (names []string) {
	for _, current := range g.entries {
		isInitializer := func(other entry) bool { return other.number == graphInitializer && other.names[0] == current.names[0] }
		if current.number == graphInput && !slices.ContainsFunc(g.entries, isInitializer) {
			names = append(names, current.names[0])
		}
	}
	return names
}

// findLayerOutputs returns the tensors at which to split the graph, ending with the graph's output. A layer
// ends at a residual Add whose output is the only live tensor that depends on a weight matrix. ONNX stores
// nodes in topological order.
func (g *splitter) findLayerOutputs() (outputNames []string) {
	const minMatrixBytes, minLayerBytes = 32 << 10, 1 << 20
	matrixBytes := map[string]int64{}
	lastUseIndexes := map[string]int{}
	for i, current := range g.entries {
		if current.number == graphInitializer && current.payload.Size() >= minMatrixBytes {
			matrixBytes[current.names[0]] = current.payload.Size()
		}
		for _, name := range current.inputNames {
			lastUseIndexes[name] = i
		}
	}
	liveTensors := map[string]bool{}
	layerBytes := int64(0)
	for i, current := range g.entries {
		for _, name := range current.inputNames {
			if current.operator != "Gather" { // Gather reads only the indexed rows of its embedding table
				layerBytes += matrixBytes[name]
			}
			if liveTensors[name] || matrixBytes[name] > 0 {
				for _, outputName := range current.names {
					liveTensors[outputName] = true
				}
			}
		}
		maps.DeleteFunc(liveTensors, func(name string, _ bool) bool { return lastUseIndexes[name] <= i && name != g.outputName })
		if current.operator == "Add" && len(liveTensors) == 1 && liveTensors[current.names[0]] && layerBytes >= minLayerBytes {
			outputNames = append(outputNames, current.names[0])
			layerBytes = 0
		}
	}
	if layerBytes == 0 && len(outputNames) > 0 { // merge the trailing nodes, which use no matrix, into the last layer
		outputNames = outputNames[:len(outputNames)-1]
	}
	return append(outputNames, g.outputName)
}

// findRequiredTensors returns the tensors that outputName depends on, given the tensor inputName, which it excludes.
func (g *splitter) findRequiredTensors(inputName, outputName string) map[string]bool {
	requiredTensors := map[string]bool{outputName: true}
	for _, current := range slices.Backward(g.entries) {
		if slices.ContainsFunc(current.names, func(name string) bool { return requiredTensors[name] }) {
			for _, name := range current.inputNames {
				requiredTensors[name] = name != inputName
			}
		}
	}
	return requiredTensors
}

// extractSubgraph returns an encoded model that computes the tensor outputName from the tensor inputName,
// or from the graph's inputs if inputName is empty, and the names of its inputs. Tensors that depend on no
// weight matrix, such as the attention mask, are recomputed in each subgraph. The result may reuse dst.
func (g *splitter) extractSubgraph(dst []byte, inputName, outputName string) (modelData []byte, inputNames []string, err error) {
	requiredTensors := g.findRequiredTensors(inputName, outputName)
	isRequired := func(name string) bool { return requiredTensors[name] }
	inputNames = slices.DeleteFunc(g.listInputNames(), func(name string) bool { return !requiredTensors[name] })
	declarations := encodeBytesField(graphOutput, encodeFloatValueInfo(outputName))
	if inputName != "" {
		declarations = append(declarations, encodeBytesField(graphInput, encodeFloatValueInfo(inputName))...)
		inputNames = append(inputNames, inputName)
	}
	var entries []entry
	size := len(declarations)
	for _, current := range g.entries {
		if slices.ContainsFunc(current.names, isRequired) && (current.number == graphNode || current.names[0] != outputName) {
			entries = append(entries, current)
			size += protowire.SizeTag(current.number) + protowire.SizeBytes(int(current.payload.Size()))
		}
	}
	modelData = dst[:0]
	for _, section := range g.header {
		if modelData, err = appendSection(modelData, section); err != nil {
			return nil, nil, err
		}
	}
	modelData = append(slices.Grow(appendFieldHeader(modelData, modelGraph, int64(size)), size), declarations...)
	for _, current := range entries {
		if modelData, err = appendSection(appendFieldHeader(modelData, current.number, current.payload.Size()), current.payload); err != nil {
			return nil, nil, err
		}
	}
	return modelData, inputNames, nil
}

func appendSection(dst []byte, section *io.SectionReader) ([]byte, error) {
	start, size := len(dst), int(section.Size())
	dst = slices.Grow(dst, size)[:start+size]
	_, err := io.ReadFull(io.NewSectionReader(section, 0, section.Size()), dst[start:])
	return dst, err
}

// encodeFloatValueInfo returns the ValueInfoProto of a float32 tensor with an unspecified shape.
func encodeFloatValueInfo(name string) []byte {
	tensorType := encodeBytesField(typeTensor, encodeVarintField(tensorTypeElementType, uint64(graph.Float32)))
	return append(encodeBytesField(valueInfoName, []byte(name)), encodeBytesField(valueInfoType, tensorType)...)
}

func appendFieldHeader(dst []byte, number protowire.Number, payloadSize int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, number, protowire.BytesType), uint64(payloadSize))
}

func encodeBytesField(number protowire.Number, payload []byte) []byte {
	return append(appendFieldHeader(nil, number, int64(len(payload))), payload...)
}

func encodeVarintField(number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value)
}

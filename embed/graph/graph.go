// Package graph reads the structure of an ONNX file. Tensor data stays in the file until it is requested,
// and a damaged file causes an error.
//
//	model, err := graph.OpenFile("model.onnx")
//	outputName, err := model.SelectOutput()
package graph

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Field numbers from onnx.proto, named by message and field.
const (
	modelGraph = 7

	graphNode        = 1
	graphInitializer = 5
	graphInput       = 11
	graphOutput      = 12
	graphValueInfo   = 13

	nodeInput     = 1
	nodeOutput    = 2
	nodeOperator  = 4
	nodeAttribute = 5
	nodeDomain    = 7

	attributeName     = 1
	attributeFloat    = 2
	attributeInteger  = 3
	attributeTensor   = 5
	attributeIntegers = 8

	valueInfoName = 1
)

// A Graph is an open ONNX file. It is safe for concurrent use until Close.
type Graph struct {
	// Nodes are in the order of the file, which ONNX requires to be topological.
	Nodes        []*Node
	Initializers []*Tensor
	// Inputs include the initializers in files of older IR versions.
	Inputs, Outputs, ValueInfos []ValueInfo
	// Header has the encoded fields of ModelProto before and after the graph.
	Header []*io.SectionReader

	directory string
	file      io.Closer
}

// A Node is one application of an operator. An empty input name denotes an omitted optional input.
type Node struct {
	Operator, Domain string
	Inputs, Outputs  []string
	Attributes       map[string]Attribute
	// Encoded is the NodeProto. Use ReadAt, since the reader is shared.
	Encoded *io.SectionReader
}

// An Attribute is a constant parameter of a node. A single integer is stored as a list.
type Attribute struct {
	Float    float32
	Integers []int64
	Tensor   *Tensor
}

// A ValueInfo declares a tensor.
type ValueInfo struct {
	Name string
	// Encoded is the ValueInfoProto. Use ReadAt, since the reader is shared.
	Encoded *io.SectionReader
}

// OpenFile reads the structure of the ONNX file at path. External weights are resolved in the directory of path.
func OpenFile(path string) (*Graph, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	parsed, err := ReadGraph(io.NewSectionReader(file, 0, info.Size()), filepath.Dir(path))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s is not a valid ONNX file (%w); download or export it again", path, err), file.Close())
	}
	parsed.file = file
	return parsed, nil
}

// ReadGraph reads the structure of an encoded ModelProto, whose external weights are in directory.
func ReadGraph(model *io.SectionReader, directory string) (*Graph, error) {
	parsed := &Graph{directory: directory}
	var fieldStart int64
	err := walkFields(model, func(modelField field) error {
		_, payloadStart, payloadSize := modelField.payload.Outer()
		encoded := io.NewSectionReader(model, fieldStart, payloadStart+payloadSize-fieldStart)
		fieldStart += encoded.Size()
		if modelField.number == modelGraph {
			return walkFields(modelField.payload, parsed.addField)
		}
		parsed.Header = append(parsed.Header, encoded)
		return nil
	})
	if err == nil && len(parsed.Outputs) == 0 {
		err = errors.New("graph has no output")
	}
	return parsed, err
}

func (g *Graph) addField(graphField field) error {
	switch graphField.number {
	case graphNode:
		node, err := g.parseNode(graphField.payload)
		g.Nodes = append(g.Nodes, node)
		return err
	case graphInitializer:
		tensor, err := g.parseTensor(graphField.payload)
		g.Initializers = append(g.Initializers, tensor)
		return err
	case graphInput:
		return appendValueInfo(&g.Inputs, graphField.payload)
	case graphOutput:
		return appendValueInfo(&g.Outputs, graphField.payload)
	case graphValueInfo:
		return appendValueInfo(&g.ValueInfos, graphField.payload)
	}
	return nil
}

func appendValueInfo(dst *[]ValueInfo, message *io.SectionReader) error {
	info := ValueInfo{Encoded: message}
	err := walkFields(message, func(current field) error {
		if current.number == valueInfoName {
			return current.readString(&info.Name)
		}
		return nil
	})
	*dst = append(*dst, info)
	return err
}

func (g *Graph) parseNode(message *io.SectionReader) (*Node, error) {
	node := &Node{Attributes: map[string]Attribute{}, Encoded: message}
	return node, walkFields(message, func(current field) error {
		switch current.number {
		case nodeInput:
			return current.appendString(&node.Inputs)
		case nodeOutput:
			return current.appendString(&node.Outputs)
		case nodeOperator:
			return current.readString(&node.Operator)
		case nodeDomain:
			return current.readString(&node.Domain)
		case nodeAttribute:
			return g.addAttribute(node, current.payload)
		}
		return nil
	})
}

func (g *Graph) addAttribute(node *Node, message *io.SectionReader) error {
	var name string
	var attribute Attribute
	err := walkFields(message, func(current field) (err error) {
		switch current.number {
		case attributeName:
			err = current.readString(&name)
		case attributeFloat:
			attribute.Float = current.getFloat()
		case attributeInteger, attributeIntegers:
			err = current.appendIntegers(&attribute.Integers)
		case attributeTensor:
			attribute.Tensor, err = g.parseTensor(current.payload)
		}
		return err
	})
	node.Attributes[name] = attribute
	return err
}

// GetInteger returns the value of an integer attribute, or defaultValue if the node does not have it.
func (n *Node) GetInteger(name string, defaultValue int) int {
	if values := n.Attributes[name].Integers; len(values) > 0 {
		return int(values[0])
	}
	return defaultValue
}

// embeddingOutputs are the output names that contain embeddings, in order of preference.
var embeddingOutputs = []string{"last_hidden_state", "token_embeddings", "sentence_embedding"}

// SelectOutput returns the name of the output that contains token or sentence embeddings.
func (g *Graph) SelectOutput() (string, error) {
	var names []string
	for _, output := range g.Outputs {
		names = append(names, output.Name)
	}
	for _, name := range embeddingOutputs {
		if slices.Contains(names, name) {
			return name, nil
		}
	}
	return "", fmt.Errorf("graph has the outputs %q, expected one of %s; export the model for feature extraction", names, strings.Join(embeddingOutputs, ", "))
}

// ListExternalFiles returns the sorted paths of the files with external weights. They are
// slash-separated, relative to the directory of the graph, and inside that directory.
func (g *Graph) ListExternalFiles() (paths []string) {
	tensors := slices.Clone(g.Initializers)
	for _, node := range g.Nodes {
		for _, attribute := range node.Attributes {
			tensors = append(tensors, attribute.Tensor)
		}
	}
	for _, tensor := range tensors {
		if tensor != nil && tensor.ExternalFile != "" {
			paths = append(paths, tensor.ExternalFile)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Close closes the file of a graph from OpenFile.
func (g *Graph) Close() error {
	if g.file == nil {
		return nil
	}
	return g.file.Close()
}

package bert

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/embed/bert/internal/interpreter"
	"github.com/weakstream/weakstream/embed/bert/internal/kernel"
	"github.com/weakstream/weakstream/embed/graph"
)

// ErrUnsupportedGraph indicates a well-formed graph that this back end cannot run, such as a quantized one.
var ErrUnsupportedGraph = errors.New("the graph is not a float32 BERT-family encoder")

// An architecture locates the parameters of an encoder in its graph. The graph is matched from its output
// backward by what the nodes compute, and never by the names of its tensors.
type architecture struct {
	hiddenSize, maxLength int
	wordTable             *graph.Tensor
	positionTerms         []positionTerm
	embeddingNorm         normSpec
	layers                []layerSpec
}

// A positionTerm is an embedding whose row depends only on the position: start + position*step. It is the
// position embedding, or the token type embedding with a step of 0.
type positionTerm struct {
	table       *graph.Tensor
	start, step int
}

type layerSpec struct {
	attentionSpec
	attentionNorm, outputNorm normSpec
	up, down                  linearSpec
}

type linearSpec struct {
	input, output  *interpreter.Value
	weight, biases *graph.Tensor
}

type normSpec struct {
	input, output *interpreter.Value
	gains, biases *graph.Tensor
	epsilon       float32
}

// getProbeID returns the token ID at a position of the input with which a graph is evaluated. It avoids
// the padding IDs, and is neither constant nor linear, which identifies the lookup of the word embedding.
func getProbeID(position int) float64 { return float64(5 + position%3) }

// matchArchitecture verifies the graph for a short input, which gives its maximum length, and then for that length.
func matchArchitecture(model *graph.Graph) (*architecture, error) {
	const shortLength = 7
	outputName, err := model.SelectOutput()
	if err != nil {
		return nil, err
	}
	matched, err := matchForLength(model, outputName, shortLength)
	if err == nil {
		matched, err = matchForLength(model, outputName, matched.maxLength)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnsupportedGraph, err)
	}
	return matched, nil
}

func matchForLength(model *graph.Graph, outputName string, length int) (*architecture, error) {
	shape := []int{1, length}
	hidden, err := interpreter.EvaluateGraph(model, map[string]*interpreter.Value{
		"input_ids":      interpreter.NewInput(shape, getProbeID),
		"attention_mask": interpreter.NewInput(shape, func(int) float64 { return 1 }),
		"token_type_ids": interpreter.NewInput(shape, func(int) float64 { return 0 }),
	}, outputName)
	if err != nil {
		return nil, err
	}
	if len(hidden.Shape) != 3 || !slices.Equal(hidden.Shape[:2], shape) || !isChannelCount(hidden.Shape[2]) {
		return nil, fmt.Errorf("output shape is %v, expected [1 %d] and a hidden size that is a multiple of %d", hidden.Shape, length, kernel.LaneCount)
	}
	matched := &architecture{hiddenSize: hidden.Shape[2]}
	for {
		norm, err := matchNorm(hidden)
		if err != nil {
			return nil, err
		}
		if _, _, isResidual := matchResidual(norm.input); !isResidual {
			slices.Reverse(matched.layers)
			matched.embeddingNorm = norm
			return matched, matched.matchEmbeddings(length)
		}
		layer, err := matchLayer(norm)
		if err != nil {
			return nil, err
		}
		matched.layers = append(matched.layers, layer)
		hidden = layer.query.input
	}
}

func isChannelCount(count int) bool {
	const maxChannelCount = 1 << 14
	return count > 0 && count <= maxChannelCount && count%kernel.LaneCount == 0
}

// matchLayer matches the post-normalization transformer layer that ends with outputNorm.
func matchLayer(outputNorm normSpec) (layer layerSpec, err error) {
	down, attended, _ := matchResidual(outputNorm.input)
	up, isLinear := matchLinear(findSource(down.input))
	if !isLinear || up.input != attended || !isGELU(down.input, up.output) {
		return layer, fmt.Errorf("%q is not a feed-forward block with GELU", down.output.Name)
	}
	layer = layerSpec{outputNorm: outputNorm, up: up, down: down}
	if layer.attentionNorm, err = matchNorm(attended); err != nil {
		return layer, err
	}
	layer.attentionSpec, err = matchAttention(layer.attentionNorm.input)
	return layer, err
}

func isGELU(output, input *interpreter.Value) bool {
	const tolerance = 1e-3 // admits the tanh approximation
	getInput := func(index int) float64 { return float64(index%97-48) / 8 }
	defer input.BindElements(getInput)()
	return slices.Equal(output.Shape, input.Shape) && holdsForSample(output, func(index int) bool {
		return math.Abs(output.GetElement(index)-kernel.ComputeGELU(getInput(index))) <= tolerance
	})
}

// matchEmbeddings matches the sum of table lookups that precedes the first normalization.
func (a *architecture) matchEmbeddings(length int) error {
	const maxTermCount, maxSupportedLength = 3, 8192
	a.maxLength = maxSupportedLength
	terms := []*interpreter.Value{a.embeddingNorm.input}
	for i := 0; i < len(terms) && len(terms) <= maxTermCount; {
		if terms[i].HasOperator("Add") {
			terms = slices.Replace(terms, i, i+1, terms[i].Inputs...)
		} else {
			i++
		}
	}
	for _, term := range terms {
		if !term.HasOperator("Gather") || term.Node.GetInteger("axis", 0) != 0 || !isMatrix(term.Inputs[0]) ||
			term.Inputs[0].Shape[1] != a.hiddenSize || term.Inputs[1].CountElements() != length {
			return fmt.Errorf("%q is not an embedding lookup", term.Name)
		}
		table, rows := term.Inputs[0].Tensor, term.Inputs[1]
		start, step := rows.GetElement(0), rows.GetElement(1)-rows.GetElement(0)
		switch {
		case a.wordTable == nil && holdsForSample(rows, func(i int) bool { return rows.GetElement(i) == getProbeID(i) }):
			a.wordTable = table
		case start >= 0 && start+step*float64(length-1) < float64(table.Shape[0]) && (step == 0 || step == 1) &&
			holdsForSample(rows, func(i int) bool { return rows.GetElement(i) == start+step*float64(i) }):
			a.positionTerms = append(a.positionTerms, positionTerm{table: table, start: int(start), step: int(step)})
			if step == 1 {
				a.maxLength = min(a.maxLength, table.Shape[0]-int(start))
			}
		default:
			return fmt.Errorf("%q is neither a word nor a position embedding", term.Name)
		}
	}
	if a.wordTable == nil {
		return errors.New("no embedding reads input_ids")
	}
	return nil
}

// limitLayers removes the layers after the first layerCount, unless that is embed.AllLayers.
func (a *architecture) limitLayers(layerCount int) error {
	if layerCount == embed.AllLayers {
		return nil
	}
	if layerCount < 0 || layerCount > len(a.layers) {
		return fmt.Errorf("%w: the count is %d, expected 0 to %d", embed.ErrLayerCount, layerCount, len(a.layers))
	}
	a.layers = a.layers[:layerCount]
	return nil
}

// FindLayerOutput returns the name of the tensor that holds the hidden states after layerCount layers. The
// error wraps ErrUnsupportedGraph or embed.ErrLayerCount.
func FindLayerOutput(model *graph.Graph, layerCount int) (string, error) {
	matched, err := matchArchitecture(model)
	if err != nil {
		return "", err
	}
	if err := matched.limitLayers(layerCount); err != nil {
		return "", err
	}
	if len(matched.layers) == 0 {
		return matched.embeddingNorm.output.Name, nil
	}
	return matched.layers[len(matched.layers)-1].outputNorm.output.Name, nil
}

// Package tokenhead implements a network with one hidden layer that scores the tags of a token from the encoder's
// vectors of that token and its two neighbors. Its weights identify no word of the training text.
//
// Build a Dataset, train a Network on it, and freeze that to a Head. A Reader applies heads to text.
package tokenhead

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/nn"
	"github.com/weakstream/weakstream/internal/base/vec"
	"github.com/weakstream/weakstream/tokenize"
)

const (
	// HiddenCount is the width of the hidden layer.
	HiddenCount = 64
	// slotCount is the number of tokens in an input: the previous one, the token itself and the next one.
	slotCount = 3
	// A projection is one token's term in the hidden layer, for each slot.
	projectionLength = slotCount * HiddenCount
	// ownTagLogit is added to the logit of a token's input tag, so that an untrained head retains that tag.
	ownTagLogit = 5
)

// A CaseClass is the letter case of a token, which the vectors of an uncased encoder do not reflect. The values are
// row indexes in model files.
type CaseClass uint8

// The case classes.
const (
	CapitalWithDigit CaseClass = iota
	AllCapitals
	InitialCapital
	InnerCapital
	LowerCase
	InitialDigit
	otherCase
	caseClassCount = int(otherCase) + 1
)

// ClassifyCase returns the first class that applies to word.
func ClassifyCase(word string) CaseClass {
	firstRune, size := utf8.DecodeRuneInString(word)
	var hasUpper, hasLower, hasDigit bool
	for _, r := range word {
		hasUpper, hasLower, hasDigit = hasUpper || unicode.IsUpper(r), hasLower || unicode.IsLower(r), hasDigit || unicode.IsDigit(r)
	}
	isCapital := unicode.IsUpper(firstRune)
	conditions := [...]bool{isCapital && hasDigit, hasUpper && !hasLower && size < len(word), isCapital, hasUpper, hasLower, unicode.IsDigit(firstRune), true}
	return CaseClass(slices.Index(conditions[:], true))
}

// A Head is a frozen network. All matrices are row-major.
type Head struct {
	// These have one projection per dimension of the encoder, case class and input tag. TagWeights can be empty.
	VectorWeights infer.Floats `json:"vectors"`
	CaseWeights   infer.Floats `json:"cases"`
	TagWeights    infer.Floats `json:"tags,omitempty"`
	HiddenBias    infer.Floats `json:"hidden_bias"`
	Output        nn.Dense     `json:"output"`
}

// ValidateShapes checks a deserialized head, which can be nil. The error starts with name.
func (h *Head) ValidateShapes(name string, dimensionCount, tagCount, inputTagCount int) error {
	if h == nil {
		return fmt.Errorf("%s is missing, expected the weights of a head", name)
	}
	return cmp.Or(
		infer.CheckLength(name+".vectors", len(h.VectorWeights), dimensionCount*projectionLength, "dimension count times projection length"),
		infer.CheckLength(name+".cases", len(h.CaseWeights), caseClassCount*projectionLength, "case class count times projection length"),
		infer.CheckLength(name+".tags", len(h.TagWeights), inputTagCount*projectionLength, "input tag count times projection length"),
		infer.CheckLength(name+".hidden_bias", len(h.HiddenBias), HiddenCount, "hidden unit count"),
		h.Output.CheckShape(name+".output", HiddenCount),
		infer.CheckLength(name+".output.bias", h.Output.GetOutputCount(), tagCount, "tag count"),
	)
}

// projectVectors returns the projection of each row of vectors.
func (h *Head) projectVectors(vectors []float32) []float32 {
	dimensionCount := len(h.VectorWeights) / projectionLength
	projections := make([]float32, len(vectors)/dimensionCount*projectionLength)
	vec.AddProduct(vec.NewMatrix(projections, projectionLength), vec.NewMatrix(vectors, dimensionCount), vec.NewMatrix(h.VectorWeights, projectionLength))
	return projections
}

// ComputeHidden returns the hidden layer of each token of a window, before the input tags and the activation.
func (h *Head) ComputeHidden(window []tokenize.Token, vectors []float32) []float32 {
	hidden := h.initHidden(window)
	for t, projection := range slices.Collect(slices.Chunk(h.projectVectors(vectors), projectionLength)) {
		addProjection(hidden, t, 1, projection)
	}
	return hidden
}

// initHidden returns the terms of ComputeHidden that do not depend on the vectors.
func (h *Head) initHidden(window []tokenize.Token) []float32 {
	hidden := slices.Repeat(h.HiddenBias, len(window))
	for t := range window {
		addProjection(hidden, t, 1, h.CaseWeights[int(ClassifyCase(window[t].Text))*projectionLength:])
	}
	return hidden
}

// addProjection adds a projection of one token to the hidden layers of that token and its neighbors. The slots of a
// projection are in the order of those three tokens.
func addProjection(hidden []float32, tokenIndex int, factor float32, projection []float32) {
	start := (tokenIndex - 1) * HiddenCount
	vec.AddScaledVector(hidden[max(0, start):min(len(hidden), start+projectionLength)], factor, projection[max(0, -start):])
}

// ComputeScores returns the log probability of each tag, with one row per token of a window. It overwrites hidden, which
// is the result of ComputeHidden. inputTags is nil for a head that reads no tags.
func (h *Head) ComputeScores(hidden []float32, inputTags []int) []float32 {
	for t, tag := range inputTags {
		addProjection(hidden, t, 1, h.TagWeights[tag*projectionLength:])
	}
	vec.ApplyLeakyReLU(hidden)
	tagCount := h.Output.GetOutputCount()
	scores := make([]float32, len(hidden)/HiddenCount*tagCount)
	h.Output.ComputeOutputs(scores, vec.NewMatrix(hidden, HiddenCount))
	for t, tag := range inputTags {
		scores[t*tagCount+tag] += ownTagLogit
	}
	exponentials := make([]float32, len(scores))
	for row := range slices.Chunk(scores, tagCount) {
		subtractConstant(row, slices.Max(row))
	}
	vec.ComputeExp(exponentials, scores)
	for start := 0; start < len(scores); start += tagCount {
		var sum float32
		for _, exponential := range exponentials[start:][:tagCount] {
			sum += exponential
		}
		subtractConstant(scores[start:][:tagCount], float32(math.Log(float64(sum))))
	}
	return scores
}

func subtractConstant(values []float32, constant float32) {
	for i := range values {
		values[i] -= constant
	}
}

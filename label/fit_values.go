package label

import (
	"math"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/tokenize"
)

// ReadFitClasses returns the vote of a fit-only LF whose value is a class name in any letter case, a class index, a map
// from class names to probabilities, or in a multi-label task a list. It returns nil for null, -1, an empty string or
// a missing value. For any other value it lists the LF in InvalidLFs.
func (s *Set) ReadFitClasses(lfIndex int, value jsonpath.Value) *FitVotes {
	if embedded := value.ParseEmbeddedJSON(); embedded.IsArray() || embedded.IsObject() {
		value = embedded
	}
	if isAbstention(value) {
		return nil
	}
	readVote := s.config.readHardVote
	if value.IsObject() {
		readVote = s.config.readSoftVote
	}
	vote, isValid := readVote(value)
	if !isValid {
		return &FitVotes{InvalidLFs: []int{lfIndex}, LFOffset: len(s.lfs)}
	}
	vote.LF = lfIndex
	return &FitVotes{Classes: []FitVote{vote}, LFOffset: len(s.lfs)}
}

func isAbstention(value jsonpath.Value) bool {
	return value.IsNull() || value.GetRaw() == "-1" || value.IsString() && strings.TrimSpace(value.GetText()) == ""
}

// correctLetterCase returns the only one of names that equals name except in case and surrounding white space, or else name.
func correctLetterCase(name string, names []string) string {
	matches := slices.DeleteFunc(slices.Clone(names), func(other string) bool { return !strings.EqualFold(other, strings.TrimSpace(name)) })
	if len(matches) != 1 {
		return name
	}
	return matches[0]
}

// readFitLabel returns the label index of a name or class index, or -1.
func (c *Config) readFitLabel(value jsonpath.Value) int {
	if value.IsNumber() {
		class, _ := c.ReadClass(value) // -1 with an error
		return class
	}
	return c.FindLabelIndex(correctLetterCase(value.FormatScalar(), c.listLabelNames()))
}

func (c *Config) readHardVote(value jsonpath.Value) (vote FitVote, isValid bool) {
	elements := []jsonpath.Value{value}
	if c.IsMultiLabel && value.IsArray() {
		elements = value.ListElements()
	}
	var labelIndexes []int
	for _, element := range elements {
		labelIndexes = append(labelIndexes, c.readFitLabel(element))
	}
	if slices.Contains(labelIndexes, -1) {
		return FitVote{}, false
	}
	vote = c.newHardVote(labelIndexes)
	vote.IsComplete = !c.IsMultiLabel ||
		value.IsArray() && !slices.ContainsFunc(labelIndexes, func(labelIndex int) bool { return labelIndex >= len(c.Classes) })
	return vote, true
}

// newHardVote returns the vote for these label indexes. The classes of a parent have equal weights.
func (c *Config) newHardVote(labelIndexes []int) FitVote {
	weights := make([]float64, len(c.Classes))
	for _, labelIndex := range labelIndexes {
		c.addLabelWeight(weights, labelIndex, 1)
	}
	return FitVote{Weights: listPositiveWeights(weights), Labels: slices.Compact(slices.Sorted(slices.Values(labelIndexes)))}
}

func (c *Config) addLabelWeight(weights []float64, labelIndex int, weight float64) {
	classes := c.Parents.ListClasses(labelIndex)
	for _, class := range classes {
		weights[class] += weight / float64(len(classes))
	}
}

func listPositiveWeights(weights []float64) (positive []ClassWeight) {
	for class, weight := range weights {
		if weight > 0 {
			positive = append(positive, ClassWeight{Class: class, Weight: min(1, weight)})
		}
	}
	return positive
}

// readSoftVote reads a map from class or parent names to probabilities.
func (c *Config) readSoftVote(object jsonpath.Value) (vote FitVote, isValid bool) {
	weights, isListed := make([]float64, len(c.Classes)), map[int]bool{}
	sum := 0.0
	for key, value := range object.IterateChildren() {
		labelIndex := c.readFitLabel(key)
		weight, isNumber := value.DecodeAny().(float64)
		if labelIndex < 0 || !isNumber || weight < 0 || c.IsMultiLabel && weight > 1 {
			return FitVote{}, false
		}
		c.addLabelWeight(weights, labelIndex, weight)
		for _, class := range c.Parents.ListClasses(labelIndex) {
			isListed[class] = true
		}
		sum += weight
	}
	if len(isListed) == 0 || math.IsInf(sum, 0) {
		return FitVote{}, false
	}
	if !c.IsMultiLabel {
		return newDistributionVote(weights, isListed, sum)
	}
	vote = FitVote{Weights: listPositiveWeights(weights), IsComplete: true}
	for _, weight := range vote.Weights {
		if weight.Weight >= 0.5 {
			vote.Labels = append(vote.Labels, weight.Class)
		}
	}
	return vote, true
}

// newDistributionVote scales weights, whose sum is sum, to a distribution. The classes that are not listed first share
// the remaining probability, so that {"spam": 0.1} is a vote for ham.
func newDistributionVote(weights []float64, isListed map[int]bool, sum float64) (vote FitVote, isValid bool) {
	const tolerance = 1e-6
	if omittedCount := len(weights) - len(isListed); omittedCount > 0 && sum < 1-tolerance {
		for class := range weights {
			if !isListed[class] {
				weights[class] = (1 - sum) / float64(omittedCount)
			}
		}
		sum = 1
	}
	if sum == 0 {
		return FitVote{}, false
	}
	for class := range weights {
		weights[class] /= sum
	}
	return FitVote{Weights: listPositiveWeights(weights), Labels: []int{slices.Index(weights, slices.Max(weights))}, IsComplete: true}, true
}

// readFitSpans is ReadFitClasses for a value that ReadAnnotations accepts.
func (s *Set) readFitSpans(lfIndex int, value jsonpath.Value, doc *tokenize.Doc, tokens []tokenize.Token) *FitVotes {
	if isAbstention(value) {
		return nil
	}
	annotations, err := ReadAnnotations(value, doc, s.config.OffsetUnit)
	return s.newFitSpans(lfIndex, annotations, tokens, err == nil)
}

// newFitSpans converts annotations, which are sorted by start offset. It omits those of an unknown type, and then
// lists the LF in InvalidLFs instead of CompleteSpanLFs, as it does if isValid is false.
func (s *Set) newFitSpans(lfIndex int, annotations []Annotation, tokens []tokenize.Token, isValid bool) *FitVotes {
	fit := &FitVotes{LFOffset: len(s.lfs)}
	for _, annotation := range annotations {
		spanLabel := s.config.findSpanLabel(correctLetterCase(annotation.Type, s.config.Entities))
		if spanLabel < 0 {
			isValid = false
			continue
		}
		fit.Spans = append(fit.Spans, SpanVote{LF: lfIndex, Label: spanLabel, Start: annotation.Start, End: annotation.End})
	}
	fit.Spans = convertToTokenIndexes(fit.Spans, tokens, s.config.EntityLayers)
	if isValid {
		fit.CompleteSpanLFs = []int{lfIndex}
	} else {
		fit.InvalidLFs = []int{lfIndex}
	}
	return fit
}

package infer

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/weakstream/weakstream/internal/base/vec"
	"github.com/weakstream/weakstream/label"
)

// Prototypes are the mean directions of the phrases of each class.
type Prototypes struct {
	// Vectors has one unit vector per class, row-major. It is zero for a class without phrases.
	Vectors []float32
	// IsClustered is set if there are more than 10 classes and all have phrases. The vectors are then centered on
	// the mean example. With fewer classes that would assume equal class sizes, and misclassify a rare class.
	IsClustered bool

	phraseCounts []int
	mean         []float32 // zero unless IsClustered is set or the task is multi-label
}

// NewPrototypes pools the phrases of each class. The phrases and the examples must have vectors, and must not be empty.
func NewPrototypes(phrases []PhraseSet, examples []Example, classCount int) Prototypes {
	return newPrototypes(phrases, examples, classCount, false)
}

func newPrototypes(phrases []PhraseSet, examples []Example, classCount int, isMultiLabel bool) Prototypes {
	const maxUnclusteredClassCount = 10
	dimensionCount := len(examples[0].Vector)
	p := Prototypes{Vectors: make([]float32, classCount*dimensionCount), phraseCounts: make([]int, classCount), mean: make([]float32, dimensionCount)}
	for _, set := range phrases {
		for _, phrase := range set.Examples {
			vec.AddVector(p.getVector(set.Class), phrase.Vector)
			p.phraseCounts[set.Class]++
		}
	}
	p.IsClustered = !isMultiLabel && classCount > maxUnclusteredClassCount && !slices.Contains(p.phraseCounts, 0)
	if p.IsClustered || isMultiLabel {
		for i := range examples {
			vec.AddScaledVector(p.mean, 1/float32(len(examples)), examples[i].Vector)
		}
	}
	for class, count := range p.phraseCounts {
		vec.AddScaledVector(p.getVector(class), -float32(count), p.mean)
		ScaleToUnitNorm(p.getVector(class))
	}
	return p
}

func (p Prototypes) getVector(class int) []float32 {
	return p.Vectors[class*len(p.mean):][:len(p.mean)]
}

// SetSimilarityVotes replaces the votes of the similar_to LFs in Examples, in place. Each example is assigned to its nearest
// prototype, and each class votes on its assigned examples with the largest margins, so a vote depends on all examples.
// The LFs of one class cast the same votes. It requires EnsureVectors.
func (s *TrainingSet) SetSimilarityVotes(ctx context.Context) error {
	examples, classCount := s.Examples, len(s.Classes)
	if len(s.Phrases) == 0 || len(examples) == 0 {
		return nil
	}
	prototypes := newPrototypes(s.Phrases, examples, classCount, s.IsMultiLabel)
	dimensionCount := len(prototypes.mean)
	vectors := make([]float32, 0, len(examples)*dimensionCount)
	for i := range examples {
		vectors = append(vectors, examples[i].Vector...)
		vec.AddScaledVector(vectors[i*dimensionCount:], -1, prototypes.mean)
		ScaleToUnitNorm(vectors[i*dimensionCount:])
	}
	if s.IsMultiLabel {
		for row, classes := range prototypes.selectMultiLabelVotes(computeDotProducts(vectors, prototypes.Vectors, dimensionCount)) {
			examples[row].Fit = s.replacePhraseVotes(examples[row].Fit, classes...)
		}
		return nil
	}
	const unclusteredFraction, clusteredFraction = 0.2, 0.8
	votedFraction := unclusteredFraction * float64(len(prototypes.listClasses())) / float64(classCount)
	if prototypes.IsClustered {
		const maxNeighborCount, classRowsPerNeighbor = 8, 8
		neighbors, err := FindNeighbors(ctx, vectors, dimensionCount, min(maxNeighborCount, 1+len(examples)/classCount/classRowsPerNeighbor), s.WorkerCount)
		if err != nil {
			return err
		}
		vectors = averageNeighbors(vectors, neighbors)
		prototypes.moveToClusters(vectors)
		votedFraction = clusteredFraction
	}
	for row, class := range prototypes.selectVotes(computeDotProducts(vectors, prototypes.Vectors, dimensionCount), votedFraction) {
		examples[row].Fit = s.replacePhraseVotes(examples[row].Fit, class)
	}
	return nil
}

// listClasses returns the classes that have phrases.
func (p Prototypes) listClasses() (classes []int) {
	for class, count := range p.phraseCounts {
		if count > 0 {
			classes = append(classes, class)
		}
	}
	return classes
}

// averageNeighbors returns the normalized mean of the neighbors of each vector. They usually have its class, so the mean is less noisy.
func averageNeighbors(vectors []float32, neighbors [][]int) []float32 {
	dimensionCount := len(vectors) / len(neighbors)
	means := make([]float32, len(vectors))
	for row := range neighbors {
		mean := means[row*dimensionCount:][:dimensionCount]
		for _, neighbor := range neighbors[row] {
			vec.AddVector(mean, vectors[neighbor*dimensionCount:])
		}
		ScaleToUnitNorm(mean)
	}
	return means
}

// moveToClusters runs soft k-means on vectors. Each center remains a mixture with its prototype, whose weight grows with its phrase count.
func (p Prototypes) moveToClusters(vectors []float32) {
	const iterationCount, temperature, minPrototypeWeight, referencePhraseCount = 4, 0.04, 0.3, 3
	classCount, dimensionCount := len(p.phraseCounts), len(p.mean)
	initialVectors := slices.Clone(p.Vectors)
	scores := make([]float64, classCount)
	for range iterationCount {
		assignments := computeDotProducts(vectors, p.Vectors, dimensionCount)
		for row := range slices.Chunk(assignments, classCount) {
			for class, similarity := range row {
				scores[class] = float64(similarity) / temperature
			}
			for class, probability := range ApplySoftmax(scores) {
				row[class] = float32(probability)
			}
		}
		clear(p.Vectors)
		vec.AddProduct(vec.NewMatrix(p.Vectors, dimensionCount), vec.NewMatrix(assignments, classCount).TransposeMatrix(), vec.NewMatrix(vectors, dimensionCount))
		for class, count := range p.phraseCounts {
			weight := max(minPrototypeWeight, float32(count)/float32(count+referencePhraseCount))
			ScaleToUnitNorm(p.getVector(class))
			vec.AddScaledVector(p.getVector(class), weight/(1-weight), initialVectors[class*dimensionCount:])
			ScaleToUnitNorm(p.getVector(class))
		}
	}
}

// selectVotes returns the voted class of each row of similarities, or -1.
func (p Prototypes) selectVotes(similarities []float32, votedFraction float64) []int {
	const minVoteCount = 5
	classCount, classes := len(p.phraseCounts), p.listClasses()
	votes := slices.Repeat([]int{-1}, len(similarities)/classCount)
	margins := make([]float32, len(votes))
	rowsByClass := make([][]int, classCount)
	candidates := make([]float32, len(classes))
	for row := range votes {
		for i, class := range classes {
			candidates[i] = similarities[row*classCount+class]
		}
		nearest := findLargest(candidates, 2)
		margins[row] = candidates[nearest[0]]
		if len(nearest) > 1 {
			margins[row] -= candidates[nearest[1]]
		}
		rowsByClass[classes[nearest[0]]] = append(rowsByClass[classes[nearest[0]]], row)
	}
	voteCounts := make([]int, classCount)
	for class, rows := range rowsByClass {
		slices.SortStableFunc(rows, func(a, b int) int { return cmp.Compare(margins[b], margins[a]) })
		voteCounts[class] = int(math.Round(votedFraction * float64(len(rows))))
		for _, row := range rows[:voteCounts[class]] {
			votes[row] = class
		}
	}
	// A class with few votes also takes its nearest unvoted rows, unless the sample is too small to contain them.
	for _, class := range classes {
		for range min(minVoteCount, len(votes)/classCount/minVoteCount) - voteCounts[class] {
			nearestRow := -1
			for row, vote := range votes {
				if vote < 0 && (nearestRow < 0 || similarities[row*classCount+class] > similarities[nearestRow*classCount+class]) {
					nearestRow = row
				}
			}
			if nearestRow >= 0 {
				votes[nearestRow] = class
			}
		}
	}
	return votes
}

// NewVote returns the vote that the LF casts.
func (s PhraseSet) NewVote() label.FitVote {
	return label.FitVote{LF: s.LF, Weights: []label.ClassWeight{{Class: s.Class, Weight: 1}}, Labels: []int{s.Class}}
}

// replacePhraseVotes returns a copy of votes in which only the phrase sets of class vote. Records can share votes, so it is not modified.
func (s *TrainingSet) replacePhraseVotes(votes *label.FitVotes, classes ...int) *label.FitVotes {
	if votes == nil && (len(classes) == 0 || classes[0] < 0) {
		return nil
	}
	replaced := *cmp.Or(votes, &label.FitVotes{LFOffset: len(s.LFs)})
	replaced.Classes = slices.DeleteFunc(slices.Clone(replaced.Classes), func(vote label.FitVote) bool {
		return slices.ContainsFunc(s.Phrases, func(set PhraseSet) bool { return set.LF == vote.LF })
	})
	for _, set := range s.Phrases {
		if slices.Contains(classes, set.Class) {
			replaced.Classes = append(replaced.Classes, set.NewVote())
		}
	}
	slices.SortStableFunc(replaced.Classes, func(a, b label.FitVote) int { return a.LF - b.LF })
	return &replaced
}

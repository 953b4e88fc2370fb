package fused

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// The annotator indexes. Those of fit-only LFs start at firstLFAnnotator.
const (
	goldAnnotator = iota
	anchorAnnotator
	firstLFAnnotator
)

// lfAnnotationWeight is the weight of a fit-only LF's annotation in the regressions, relative to gold. It regularizes their errors.
const lfAnnotationWeight = 0.3

// A classAnnotation is a label from an annotator, which chose among all classes: gold, or a fit-only LF such as an LLM.
// Unlike votes, annotations can measure the accuracy of a model.
type classAnnotation struct {
	row, annotator int
	// classes are the target probabilities, which sum to 1.
	classes []label.ClassWeight
	weight  float64
}

func newHardAnnotation(row, annotator, class int, weight float64) classAnnotation {
	return classAnnotation{row: row, annotator: annotator, classes: []label.ClassWeight{{Class: class, Weight: 1}}, weight: weight}
}

// addGoldRows annotates the row of each gold example. It appends the examples that are not in the sample.
func (f *fitter) addGoldRows() {
	if len(f.Gold) == 0 {
		return
	}
	rowsBySubject := map[infer.Subject][]int{}
	for row := range f.rows {
		subject := f.rows[row].GetSubject()
		rowsBySubject[subject] = append(rowsBySubject[subject], row)
	}
	f.goldRows = slices.Repeat([]int{-1}, len(f.Gold))
	for i, gold := range f.Gold {
		if gold.Class < 0 {
			continue
		}
		subject := gold.GetSubject()
		candidates := rowsBySubject[subject]
		if len(candidates) > 0 && slices.Equal(f.rows[candidates[0]].Votes, gold.Votes) && slices.Equal(f.rows[candidates[0]].NegativeVotes, gold.NegativeVotes) {
			f.goldRows[i] = candidates[0]
			rowsBySubject[subject] = candidates[1:]
		} else {
			f.goldRows[i] = len(f.rows)
			f.rows = append(f.rows, gold.Example)
		}
		f.annotations = append(f.annotations, newHardAnnotation(f.goldRows[i], goldAnnotator, gold.Class, 1))
	}
}

// addFitOnlyAnnotations adds the votes of the fit-only LFs that chose among all classes, and returns the set of those LFs.
// An LF that always votes for the same class only flags records, and is an ordinary voter.
func (f *fitter) addFitOnlyAnnotations() (isAnnotator map[int]bool) {
	annotationsByLF := map[int][]classAnnotation{}
	isAnnotator = map[int]bool{}
	for row := range f.rows {
		if f.rows[row].Fit == nil {
			continue
		}
		for _, vote := range f.rows[row].Fit.Classes {
			if !vote.IsComplete || len(vote.Weights) == 0 {
				continue
			}
			annotationsByLF[vote.LF] = append(annotationsByLF[vote.LF], classAnnotation{row: row, classes: vote.Weights, weight: lfAnnotationWeight})
			if len(vote.Weights) > 1 || vote.Weights[0].Class != annotationsByLF[vote.LF][0].classes[0].Class {
				isAnnotator[vote.LF] = true
			}
		}
	}
	for i, lf := range slices.Sorted(maps.Keys(isAnnotator)) {
		for _, entry := range annotationsByLF[lf] {
			entry.annotator = firstLFAnnotator + i
			f.annotations = append(f.annotations, entry)
		}
	}
	return isAnnotator
}

// listAnchors returns unanimous votes as annotations of low weight, which smooth the estimates for a class with few
// annotations. The rows that the annotations do not represent, as when those cover only some classes or the errors
// of one LF, have the weight that a random sample would give them, so that they retain their labels.
func (f *fitter) listAnchors() (anchors []classAnnotation) {
	const smoothingWeight = 4
	isAnnotatedClass := make([]bool, f.classCount)
	classWeights := make([]float64, f.classCount)
	for _, entry := range f.annotations {
		for _, target := range entry.classes {
			isAnnotatedClass[target.Class] = true
			classWeights[target.Class] += entry.weight * target.Weight
		}
		for _, vote := range f.rows[entry.row].Votes {
			isAnnotatedClass[vote.Class] = true
		}
	}
	isOmitted := f.findOmittedNgrams()
	votedRows, omittedRows := make([][]int, f.classCount), make([][]int, f.classCount) // by class
	for row, votes := range f.trainingVotes {
		if len(votes) > 1 {
			votes = slices.DeleteFunc(slices.Clone(votes), f.isDefaultVote)
		}
		class, isUnanimous := infer.FindUnanimousClass(votes)
		if !isUnanimous || hasVoteForClass(listNegativeVotes(&f.rows[row]), class) {
			continue
		}
		votedRows[class] = append(votedRows[class], row)
		if !isAnnotatedClass[class] || slices.ContainsFunc(f.design.ngramFeatures[row], func(entry feature) bool { return isOmitted[entry.index] }) {
			omittedRows[class] = append(omittedRows[class], row)
		}
	}
	for class := range f.classCount {
		anchors = f.appendAnchors(anchors, votedRows[class], class, min(smoothingWeight/float64(f.classCount), smoothingWeight-classWeights[class]))
		anchors = f.appendAnchors(anchors, omittedRows[class], class, floats.Sum(classWeights)*float64(len(omittedRows[class]))/float64(len(f.rows)))
	}
	return anchors
}

// appendAnchors divides weight among evenly spaced rows.
func (f *fitter) appendAnchors(anchors []classAnnotation, rows []int, class int, weight float64) []classAnnotation {
	const minTotalCount = 256
	if weight <= 0 {
		return anchors
	}
	count := min(len(rows), max(minTotalCount/f.classCount, 1+int(weight)))
	for i := range count {
		anchors = append(anchors, newHardAnnotation(rows[i*len(rows)/count], anchorAnnotator, class, weight/float64(count)))
	}
	return anchors
}

// findOmittedNgrams marks the n-grams that occur in no annotated row, although a random sample of that size almost always has them.
func (f *fitter) findOmittedNgrams() []bool {
	const significanceLevel = 0.01
	isAnnotatedRow := map[int]bool{}
	for _, entry := range f.annotations {
		isAnnotatedRow[entry.row] = true
	}
	fractions := make([]float64, f.design.ngramCount)
	isAnnotated := make([]bool, f.design.ngramCount)
	for row, features := range f.design.ngramFeatures {
		hasAnnotation := isAnnotatedRow[row]
		for _, entry := range features {
			fractions[entry.index] += 1 / float64(len(f.rows))
			isAnnotated[entry.index] = isAnnotated[entry.index] || hasAnnotation
		}
	}
	isOmitted := make([]bool, len(fractions))
	for i, fraction := range fractions {
		isOmitted[i] = !isAnnotated[i] && math.Pow(1-fraction, float64(len(isAnnotatedRow))) < significanceLevel
	}
	return isOmitted
}

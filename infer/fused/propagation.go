package fused

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
)

// A propagation extends annotations to the other rows. Rows with similar sentence vectors usually have the same
// class, so the mean prediction for a row's neighbors is more accurate than its own.
type propagation struct {
	problem *supervisedProblem
	// design has the rows of problem, followed by a sample of the others. vectorDesign is design without n-grams.
	design, vectorDesign *designMatrix
	// The predictions for the rows of design are the weighted sum of weakScores and the supervised scores.
	weakScores                   [][]float64
	weakWeight, supervisedWeight float64
	// neighbors are those of each row without annotations.
	neighbors [][]int
}

// newPropagation returns nil without sentence vectors.
func (f *fitter) newPropagation(ctx context.Context, fitted *mixture, weakScores matrix) (*propagation, error) {
	const maxRowCount, neighborCount = 10_000, 6
	if f.DimensionCount == 0 {
		return nil, nil
	}
	problem := fitted.supervisedProblem
	otherRows := slices.DeleteFunc(listIndexes(len(f.rows)), func(row int) bool {
		_, isAnnotated := slices.BinarySearch(problem.rows, row)
		return isAnnotated
	})
	otherCount := min(len(otherRows), maxRowCount-len(problem.rows))
	rows := slices.Clone(problem.rows)
	for i := range otherCount {
		rows = append(rows, otherRows[i*len(otherRows)/otherCount])
	}
	design := f.buildSupervisedDesign(rows)
	vectorDesign := &designMatrix{dimensionCount: f.DimensionCount, vectors: design.vectors, ngramFeatures: make([][]feature, len(rows))}
	p := &propagation{problem: problem, design: design, vectorDesign: vectorDesign, weakScores: weakScores.selectRows(rows)}
	p.weakWeight, p.supervisedWeight = math.Exp(fitted.parameters[selfTrainedTerm]), math.Exp(fitted.parameters[supervisedTerm])
	if otherCount <= 0 {
		return p, nil
	}
	neighbors, err := infer.FindNeighbors(ctx, design.vectors, f.DimensionCount, neighborCount, f.WorkerCount)
	if err != nil {
		return nil, err
	}
	p.neighbors = neighbors[len(problem.rows):]
	return p, nil
}

// fitRegression trains on the sentence vectors, with the annotations that are not in heldOutFold and the pseudo-labels
// of supervised as targets. The result has the shape of supervised. It is zero for a nil receiver.
func (p *propagation) fitRegression(ctx context.Context, heldOutFold int, supervised linearModel) linearModel {
	result := linearModel{newMatrix(supervised.getRowCount(), supervised.classCount), supervised.dimensionCount}
	if p == nil {
		return result
	}
	const annotationScale, pseudoLabelWeight = 10, 0.15 // an annotation outweighs the prediction for its row
	probabilities := p.design.computeScores(supervised)
	targets := p.problem.buildTargets(heldOutFold)
	for row := range probabilities.getRowCount() {
		floats.Scale(p.supervisedWeight, probabilities.getRow(row))
		floats.AddScaled(probabilities.getRow(row), p.weakWeight, p.weakScores[row])
		infer.ApplySoftmax(probabilities.getRow(row))
		if row < targets.getRowCount() {
			floats.AddScaled(probabilities.getRow(row), annotationScale, targets.getRow(row))
			infer.NormalizeWeights(probabilities.getRow(row))
		}
	}
	for _, neighbors := range p.neighbors {
		pseudoLabel := make([]float64, supervised.classCount)
		for _, neighbor := range neighbors {
			floats.Add(pseudoLabel, probabilities.getRow(neighbor))
		}
		floats.Mul(pseudoLabel, pseudoLabel)
		floats.Scale(pseudoLabelWeight, infer.NormalizeWeights(pseudoLabel))
		targets.values = append(targets.values, pseudoLabel...)
	}
	initial := linearModel{matrix{slices.Concat(supervised.getVectorWeights(), supervised.getIntercept()), supervised.classCount}, supervised.dimensionCount}
	fitted := p.vectorDesign.fitSupervisedRegression(ctx, targets, initial)
	copy(result.getVectorWeights(), fitted.getVectorWeights())
	copy(result.getIntercept(), fitted.getIntercept())
	return result
}

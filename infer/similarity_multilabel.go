package infer

import (
	"slices"

	"gonum.org/v1/gonum/stat"
)

// selectMultiLabelVotes returns the classes that vote on each example, given its row of cosines to the prototypes. The
// nearest class votes only if it is much nearer than to the average example, because the example may have no class.
// Each class also votes on its nearest minRowCount examples.
func (p Prototypes) selectMultiLabelVotes(cosines []float32) [][]int {
	const minZScore, minRowCount = 1.5, 5
	classCount, classes := len(p.phraseCounts), p.listClasses()
	classesByRow := make([][]int, len(cosines)/classCount)
	column := make([]float64, len(classesByRow))
	for _, class := range classes {
		for row := range column {
			column[row] = float64(cosines[row*classCount+class])
		}
		mean, stdDev := stat.PopMeanStdDev(column, nil)
		sufficientCosine := slices.Sorted(slices.Values(column))[max(0, len(column)-minRowCount)]
		for row, cosine := range column {
			isNearer := func(otherClass int) bool { return float64(cosines[row*classCount+otherClass]) > cosine }
			if cosine >= sufficientCosine || cosine > mean+minZScore*stdDev && !slices.ContainsFunc(classes, isNearer) {
				classesByRow[row] = append(classesByRow[row], class)
			}
		}
	}
	return classesByRow
}

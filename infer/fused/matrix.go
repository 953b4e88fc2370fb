package fused

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A matrix is row-major, with one column per class.
type matrix struct {
	values     []float64
	classCount int
}

func newMatrix(rowCount, classCount int) matrix {
	return matrix{make([]float64, rowCount*classCount), classCount}
}

func (m matrix) getRowCount() int         { return len(m.values) / m.classCount }
func (m matrix) getRow(row int) []float64 { return m.values[row*m.classCount:][:m.classCount] }

// selectRows returns the rows at indexes. They alias m.values.
func (m matrix) selectRows(indexes []int) [][]float64 {
	rows := make([][]float64, len(indexes))
	for i, index := range indexes {
		rows[i] = m.getRow(index)
	}
	return rows
}

func (m matrix) sumColumns() []float64 {
	sums := make([]float64, m.classCount)
	for row := range slices.Chunk(m.values, m.classCount) {
		floats.Add(sums, row)
	}
	return sums
}

// balanceClasses divides each column in place by its sum raised to exponent, then scales the matrix to sum to classCount. It returns m.
func (m matrix) balanceClasses(exponent float64) matrix {
	scales := make([]float64, m.classCount)
	totalWeight := 0.0
	for class, sum := range m.sumColumns() {
		if sum > 0 {
			scales[class] = math.Pow(sum, -exponent)
			totalWeight += sum * scales[class]
		}
	}
	if totalWeight > 0 {
		floats.Scale(float64(m.classCount)/totalWeight, scales)
	}
	for row := range slices.Chunk(m.values, m.classCount) {
		floats.Mul(row, scales)
	}
	return m
}

// listZeroColumns returns the classes whose values, which must not be negative, are all zero.
func (m matrix) listZeroColumns() []int {
	sums := m.sumColumns()
	return slices.DeleteFunc(listIndexes(m.classCount), func(class int) bool { return sums[class] > 0 })
}

func (m matrix) clearColumns(classes []int) {
	for row := range slices.Chunk(m.values, m.classCount) {
		for _, class := range classes {
			row[class] = 0
		}
	}
}

// centerRows sets excludedClasses to zero, and shifts the other values of each row to sum to zero.
func (m matrix) centerRows(excludedClasses ...int) {
	m.clearColumns(excludedClasses)
	for row := range slices.Chunk(m.values, m.classCount) {
		floats.AddConst(-floats.Sum(row)/float64(m.classCount-len(excludedClasses)), row)
	}
	m.clearColumns(excludedClasses)
}

// computeDotProduct sums in double precision. b may be longer than a.
func computeDotProduct(a, b []float32) (product float64) {
	for i, x := range b[:len(a)] {
		product += float64(a[i]) * float64(x)
	}
	return product
}

// listIndexes returns 0, 1, ..., count-1.
func listIndexes(count int) []int {
	indexes := make([]int, count)
	for i := range indexes {
		indexes[i] = i
	}
	return indexes
}

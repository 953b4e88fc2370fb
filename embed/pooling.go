package embed

import "math"

// A Pooling is the method that reduces the hidden states of a text to one vector.
type Pooling string

// The pooling methods. Their values are stored in model files.
const (
	MeanPooling Pooling = ""
	CLSPooling  Pooling = "cls" // the hidden state of the start token
	MaxPooling  Pooling = "max"
)

// poolingFunctions update vector, which starts as the first row of the hidden states, with each further row.
var poolingFunctions = map[Pooling]func(vector, row []float32){
	MeanPooling: func(vector, row []float32) {
		for i, value := range row {
			vector[i] += value
		}
	},
	CLSPooling: func(_, _ []float32) {},
	MaxPooling: func(vector, row []float32) {
		for i, value := range row {
			vector[i] = max(vector[i], value)
		}
	},
}

// computeVector pools the rows of a row-major matrix, and scales the result to unit length.
func (p Pooling) computeVector(matrix []float32, columnCount int) []float32 {
	const minNorm = 1e-12
	addRow := poolingFunctions[p]
	vector := make([]float32, columnCount)
	for matrix = matrix[copy(vector, matrix):]; len(matrix) > 0; matrix = matrix[columnCount:] {
		addRow(vector, matrix[:columnCount])
	}
	squaredNorm := 0.0
	for _, value := range vector {
		squaredNorm += float64(value) * float64(value)
	}
	scale := float32(1 / max(math.Sqrt(squaredNorm), minNorm))
	for i := range vector {
		vector[i] *= scale
	}
	return vector
}

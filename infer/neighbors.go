package infer

import (
	"context"
	"slices"

	"github.com/weakstream/weakstream/internal/base/parallel"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// ScaleToUnitNorm divides vector in place by its L2 norm. A zero vector is unchanged.
func ScaleToUnitNorm(vector []float32) { vec.ScaleVector(vector, vec.ComputeInverseNorm(vector)) }

// computeDotProducts returns the dot product of each row of a with each row of b, with one row per row of a.
func computeDotProducts(a, b []float32, dimensionCount int) []float32 {
	left, right := vec.NewMatrix(a, dimensionCount), vec.NewMatrix(b, dimensionCount)
	products := make([]float32, left.RowCount*right.RowCount)
	vec.AddProduct(vec.NewMatrix(products, right.RowCount), left, right.TransposeMatrix())
	return products
}

// FindNeighbors returns, for each row of the unit vectors, the indexes of its neighborCount nearest rows, itself included.
// The search is within interleaved partitions of bounded size, so its time is linear in the row count.
func FindNeighbors(ctx context.Context, vectors []float32, dimensionCount, neighborCount, workerCount int) ([][]int, error) {
	const maxPartitionSize, blockSize = 10_000, 240
	neighbors := make([][]int, len(vectors)/dimensionCount)
	partitionCount := (len(neighbors) + maxPartitionSize - 1) / maxPartitionSize
	for partitionIndex := range partitionCount {
		var partition []float32
		for row := partitionIndex; row < len(neighbors); row += partitionCount {
			partition = append(partition, vectors[row*dimensionCount:][:dimensionCount]...)
		}
		size := len(partition) / dimensionCount
		err := parallel.RunRange(ctx, workerCount, (size+blockSize-1)/blockSize, func(blockIndex int) error {
			index := blockIndex * blockSize
			block := partition[index*dimensionCount : min(size, index+blockSize)*dimensionCount]
			for similarities := range slices.Chunk(computeDotProducts(block, partition, dimensionCount), size) {
				nearest := findLargest(similarities, neighborCount)
				for i := range nearest {
					nearest[i] = partitionIndex + nearest[i]*partitionCount
				}
				neighbors[partitionIndex+index*partitionCount] = nearest
				index++
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return neighbors, nil
}

// findLargest returns the indexes of the count largest values, in descending order of value.
func findLargest(values []float32, count int) []int {
	indexes := make([]int, 0, count+1)
	for i, value := range values {
		position := len(indexes)
		for position > 0 && value > values[indexes[position-1]] {
			position--
		}
		if position < count {
			indexes = slices.Insert(indexes, position, i)[:min(count, len(indexes)+1)]
		}
	}
	return indexes
}

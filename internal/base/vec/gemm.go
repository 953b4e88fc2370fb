// Package vec implements the float32 kernels that dominate the CPU time of training and inference.
//
// Each element of a product is accumulated in a fixed order, so the result for a row does not depend on
// the other rows. The output parameter is named dst.
package vec

//go:generate go run -C ../../asmgen . -out ../base/vec/kernel_amd64.s -stubs ../base/vec/kernel_amd64.go -pkg vec

import (
	"fmt"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
)

// A Matrix is a strided view of a slice: element (i, j) is Data[i*RowStride+j*ColumnStride].
// One of the strides must be 1.
type Matrix struct {
	Data                    []float32
	RowCount, ColumnCount   int
	RowStride, ColumnStride int
}

// NewMatrix returns a row-major view of data. columnCount must be at least 1.
func NewMatrix(data []float32, columnCount int) Matrix {
	return Matrix{Data: data, RowCount: len(data) / columnCount, ColumnCount: columnCount, RowStride: columnCount, ColumnStride: 1}
}

// TransposeMatrix returns the transposed view.
func (m Matrix) TransposeMatrix() Matrix {
	return Matrix{Data: m.Data, RowCount: m.ColumnCount, ColumnCount: m.RowCount, RowStride: m.ColumnStride, ColumnStride: m.RowStride}
}

func (m Matrix) requireShape(rowCount, columnCount int) {
	if m.RowCount != rowCount || m.ColumnCount != columnCount || (rowCount-1)*m.RowStride+(columnCount-1)*m.ColumnStride >= len(m.Data) {
		panic(fmt.Sprintf("vec: matrix is %dx%d with data length %d, expected %dx%d within its data", m.RowCount, m.ColumnCount, len(m.Data), rowCount, columnCount))
	}
}

// A kernel accumulates a product into one rowCount by columnCount tile of the result.
type kernel struct {
	rowCount, columnCount int
	multiplyTile          func(depth int, a *float32, aRowStride, aColumnStride int, b *float32, bRowStride int, c *float32, cRowStride int)
}

// AddProduct adds the matrix product of a and b to dst, whose column stride must be 1. It panics if the shapes are incompatible.
func AddProduct(dst, a, b Matrix) {
	if dst.RowCount == 0 || dst.ColumnCount == 0 || a.ColumnCount == 0 {
		return
	}
	// The assembly kernels perform no bounds checks.
	dst.requireShape(a.RowCount, b.ColumnCount)
	a.requireShape(dst.RowCount, b.RowCount)
	b.requireShape(a.ColumnCount, dst.ColumnCount)
	if len(kernels) == 0 {
		addProductWithBLAS(dst, a, b)
		return
	}
	kernels[0].addProduct(dst, a, b)
}

func addProductWithBLAS(dst, a, b Matrix) {
	getLayout := func(m Matrix) (blas.Transpose, int) {
		if m.ColumnStride == 1 && m.RowStride >= m.ColumnCount {
			return blas.NoTrans, m.RowStride
		}
		return blas.Trans, m.ColumnStride
	}
	aTransposed, aStride := getLayout(a)
	bTransposed, bStride := getLayout(b)
	gonum.Implementation{}.Sgemm(aTransposed, bTransposed, a.RowCount, b.ColumnCount, a.ColumnCount,
		1, a.Data, aStride, b.Data, bStride, 1, dst.Data, dst.RowStride)
}

var scratchPool = sync.Pool{New: func() any { return new([]float32) }}

func (k kernel) addProduct(dst, a, b Matrix) {
	depth := a.ColumnCount
	scratch := scratchPool.Get().(*[]float32)
	defer scratchPool.Put(scratch)
	if size := (k.rowCount+k.columnCount)*depth + k.rowCount*k.columnCount; len(*scratch) < size {
		*scratch = make([]float32, size)
	}
	panel := (*scratch)[:depth*k.columnCount]
	remainderRows := (*scratch)[depth*k.columnCount:][:k.rowCount*depth]
	tile := (*scratch)[(k.rowCount+k.columnCount)*depth:][:k.rowCount*k.columnCount]

	// Partial tiles are copied into zero-padded buffers.
	alignedRowCount := a.RowCount - a.RowCount%k.rowCount
	if alignedRowCount < a.RowCount {
		packMatrix(remainderRows, depth, Matrix{
			Data: a.Data[alignedRowCount*a.RowStride:], RowCount: a.RowCount - alignedRowCount, ColumnCount: depth, RowStride: a.RowStride, ColumnStride: a.ColumnStride,
		})
	}
	for column := 0; column < b.ColumnCount; column += k.columnCount {
		width := min(k.columnCount, b.ColumnCount-column)
		bTile, bRowStride := b.Data[column*b.ColumnStride:], b.RowStride
		// Packing also improves cache locality if many tiles read the panel, unless all of b fits the L1 cache.
		const maxCachedElementCount = 4096
		if width < k.columnCount || b.ColumnStride != 1 || a.RowCount > 8*k.rowCount && depth*b.RowStride > maxCachedElementCount {
			packMatrix(panel, k.columnCount, Matrix{Data: bTile, RowCount: depth, ColumnCount: width, RowStride: b.RowStride, ColumnStride: b.ColumnStride})
			bTile, bRowStride = panel, k.columnCount
		}
		for row := 0; row < a.RowCount; row += k.rowCount {
			dstTile := dst.Data[row*dst.RowStride+column:]
			aTile, aRowStride, aColumnStride := a.Data[row*a.RowStride:], a.RowStride, a.ColumnStride
			if row == alignedRowCount {
				aTile, aRowStride, aColumnStride = remainderRows, depth, 1
			} else if width == k.columnCount {
				k.multiplyTile(depth, &aTile[0], aRowStride, aColumnStride, &bTile[0], bRowStride, &dstTile[0], dst.RowStride)
				continue
			}
			clear(tile)
			k.multiplyTile(depth, &aTile[0], aRowStride, aColumnStride, &bTile[0], bRowStride, &tile[0], k.columnCount)
			for i := range min(k.rowCount, a.RowCount-row) {
				AddVector(dstTile[i*dst.RowStride:][:width], tile[i*k.columnCount:])
			}
		}
	}
}

// packMatrix copies m into the top left corner of the row-major matrix dst, which has width columns, and zeroes the remainder.
func packMatrix(dst []float32, width int, m Matrix) {
	if m.RowCount*m.ColumnCount < len(dst) {
		clear(dst)
	}
	if m.ColumnStride == 1 {
		for i := range m.RowCount {
			copy(dst[i*width:], m.Data[i*m.RowStride:][:m.ColumnCount])
		}
		return
	}
	for j := range m.ColumnCount {
		for i, x := range m.Data[j*m.ColumnStride:][:m.RowCount] {
			dst[i*width+j] = x
		}
	}
}

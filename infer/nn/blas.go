package nn

import (
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"
	"gorgonia.org/gorgonia"

	"github.com/weakstream/weakstream/internal/base/vec"
)

// simdBLAS is gonum's BLAS with Sgemm, which dominates training time, replaced by the kernel of package vec.
type simdBLAS struct{ gonum.Implementation }

var registerBLAS = sync.OnceFunc(func() { gorgonia.Use(simdBLAS{}) })

// Sgemm computes c = alpha*a*b + beta*c. It delegates to gonum unless alpha is 1, beta is 0 and c is contiguous.
func (s simdBLAS) Sgemm(
	transposeA, transposeB blas.Transpose, m, n, k int,
	alpha float32, a []float32, lda int, b []float32, ldb int, beta float32, c []float32, ldc int,
) {
	if alpha != 1 || beta != 0 || ldc != n {
		s.Implementation.Sgemm(transposeA, transposeB, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc)
		return
	}
	clear(c[:m*n])
	vec.AddProduct(vec.NewMatrix(c[:m*n], n), newMatrixView(a, transposeA, m, k, lda), newMatrixView(b, transposeB, k, n, ldb))
}

func newMatrixView(data []float32, transpose blas.Transpose, rowCount, columnCount, stride int) vec.Matrix {
	if transpose == blas.NoTrans {
		return vec.Matrix{Data: data, RowCount: rowCount, ColumnCount: columnCount, RowStride: stride, ColumnStride: 1}
	}
	return vec.Matrix{Data: data, RowCount: rowCount, ColumnCount: columnCount, RowStride: 1, ColumnStride: stride}
}

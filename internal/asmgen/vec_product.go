package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func generateProductKernels() {
	generateProductKernel("multiplyTileAVX2", 4, 32, build.YMM)
	generateProductKernel("multiplyTileAVX512", 8, 64, build.ZMM)
}

// generateProductKernel emits a function that accumulates a tile of rowCount rows by two vectors in registers while it iterates over depth.
func generateProductKernel(name string, rowCount, vectorBytes int, newVectorRegister func() reg.VecVirtual) {
	build.TEXT(name, build.NOSPLIT, "func(depth int, a *float32, aRowStride, aColumnStride int, b *float32, bRowStride int, c *float32, cRowStride int)")
	build.Pragma("noescape")
	build.Doc(fmt.Sprintf("%s adds the product of a and b to a tile of c with %d rows and %d columns.", name, rowCount, vectorBytes/2),
		"Strides are in elements, and depth must be at least 1.")
	loadByteStride := func(name string) reg.Register {
		register := loadParameter(name)
		build.SHLQ(operand.U8(2), register)
		return register
	}
	depth, b, c := loadParameter("depth"), loadParameter("b"), loadParameter("c")
	aRowStride, aColumnStride := loadByteStride("aRowStride"), loadByteStride("aColumnStride")
	bRowStride, cRowStride := loadByteStride("bRowStride"), loadByteStride("cRowStride")

	// x86 addressing has no scale factor 3, so a precomputed offset is required to address four rows per base register.
	threeRowOffset := build.GP64()
	build.LEAQ(operand.Mem{Base: aRowStride, Index: aRowStride, Scale: 2}, threeRowOffset)
	bases := []reg.Register{loadParameter("a")}
	for len(bases) < rowCount/4 {
		next := build.GP64()
		build.LEAQ(operand.Mem{Base: bases[len(bases)-1], Index: aRowStride, Scale: 4}, next)
		bases = append(bases, next)
	}
	getElementAddress := func(row int) operand.Mem {
		base := bases[row/4]
		return []operand.Mem{
			{Base: base}, {Base: base, Index: aRowStride, Scale: 1}, {Base: base, Index: aRowStride, Scale: 2}, {Base: base, Index: threeRowOffset, Scale: 1},
		}[row%4]
	}

	sums := make([][2]reg.VecVirtual, rowCount)
	for row := range sums {
		for half := range 2 {
			sum := newVectorRegister()
			build.VXORPS(sum, sum, sum)
			sums[row][half] = sum
		}
	}
	build.Label("loop")
	columns := [2]reg.VecVirtual{newVectorRegister(), newVectorRegister()}
	for half, columnVector := range columns {
		build.VMOVUPS(operand.Mem{Base: b, Disp: half * vectorBytes}, columnVector)
	}
	for row := range sums {
		factor := newVectorRegister()
		build.VBROADCASTSS(getElementAddress(row), factor)
		for half, columnVector := range columns {
			build.VFMADD231PS(factor, columnVector, sums[row][half])
		}
	}
	for _, base := range bases {
		build.ADDQ(aColumnStride, base)
	}
	build.ADDQ(bRowStride, b)
	build.DECQ(depth)
	build.JNZ(operand.LabelRef("loop"))

	for row := range sums {
		for half, sum := range sums[row] {
			address := operand.Mem{Base: c, Disp: half * vectorBytes}
			build.VADDPS(address, sum, sum)
			build.VMOVUPS(sum, address)
		}
		build.ADDQ(cRowStride, c)
	}
	build.VZEROUPPER()
	build.RET()
}

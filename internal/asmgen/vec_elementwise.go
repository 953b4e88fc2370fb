package main

import (
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These kernels round after each operation, in the order of the portable functions, so their results are bit-identical.

// emitElementwiseLoop stores computeVector's result in each vector of dst, given the addresses in dst and x.
func emitElementwiseLoop(computeVector func(dst, x operand.Mem) reg.VecVirtual) {
	dst, x := loadBase("dst"), loadBase("x")
	emitLoop(loadLength("dst"), laneCount, func() {
		storeVector(computeVector(getAddress(dst, 0), getAddress(x, 0)), dst, 0)
		advancePointer(dst, vectorBytes)
		advancePointer(x, vectorBytes)
	})
}

func emitSum(first, second operand.Op) reg.VecVirtual { return emitBinary(build.VADDPS, second, first) }
func emitProduct(first, second operand.Op) reg.VecVirtual {
	return emitBinary(build.VMULPS, second, first)
}

func generateAddScaledVector() {
	generateKernel("addScaledVector", "dst []float32, factor float32, x []float32", func() {
		factor := broadcastParameter("factor")
		emitElementwiseLoop(func(dst, x operand.Mem) reg.VecVirtual { return emitSum(emitProduct(factor, x), dst) })
	})
}

func generateScaleVector() {
	generateKernel("scaleVector", "dst []float32, factor float32, x []float32", func() {
		factor := broadcastParameter("factor")
		emitElementwiseLoop(func(_, x operand.Mem) reg.VecVirtual { return emitProduct(factor, x) })
	})
}

func generateComputeExp() {
	const ln2High, ln2Low, roundingConstant, exponentBias, mantissaBitCount = 0.693359375, -2.12194440e-4, 3 << 22, 127, 23
	generateKernel("computeExp", "dst, x []float32", func() {
		upperBound, lowerBound := loadConstant(80), loadConstant(-80)
		emitElementwiseLoop(func(_, x operand.Mem) reg.VecVirtual {
			value := emitBinary(build.VMAXPS, emitBinary(build.VMINPS, x, upperBound), lowerBound) // this order propagates NaN
			shifted := emitSum(emitProduct(value, getConstant(math.Log2E)), getConstant(roundingConstant))
			n := emitBinary(build.VSUBPS, getConstant(roundingConstant), shifted)
			r := emitBinary(build.VSUBPS, emitProduct(n, getConstant(ln2Low)), emitBinary(build.VSUBPS, emitProduct(n, getConstant(ln2High)), value))
			r2 := emitProduct(r, r)
			emitTerm := func(constant, slope float32) reg.VecVirtual {
				return emitSum(emitProduct(r, getConstant(slope)), getConstant(constant))
			}
			series := emitSum(emitTerm(1./24, 1./120), emitProduct(r2, getConstant(1./720)))
			series = emitSum(emitTerm(1./2, 1./6), emitProduct(r2, series))
			series = emitSum(emitSum(r, getConstant(1)), emitProduct(r2, series))
			return emitProduct(series, emitBinary(build.VPSLLD, operand.U8(mantissaBitCount), emitBinary(build.VPADDD, getBitsConstant(exponentBias), shifted)))
		})
	})
}

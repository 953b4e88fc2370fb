package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// packVectors scales and rounds two consecutive vectors to int16s. Each 128-bit half has four of the first and then four of the second.
func packVectors(src reg.Register, index int, scale reg.VecVirtual) reg.VecVirtual {
	roundVector := func(i int) reg.VecVirtual {
		return emitUnary(build.VCVTPS2DQ, emitBinary(build.VMULPS, getAddress(src, i*vectorBytes), scale))
	}
	return emitBinary(build.VPACKSSDW, roundVector(index+1), roundVector(index))
}

func generatePackChannelPairs() {
	generateKernel("packChannelPairs", "dst [][8]uint32, src [][8]float32, scale float32", func() {
		dst, src, scale := loadBase("dst"), loadBase("src"), broadcastParameter("scale")
		interleaving := emitUnary(build.VMOVUPS, defineVectorConstant([4]uint32{0x09080100, 0x0b0a0302, 0x0d0c0504, 0x0f0e0706}))
		emitLoop(loadLength("dst"), 1, func() {
			storeVector(emitBinary(build.VPSHUFB, interleaving, packVectors(src, 0, scale)), dst, 0)
			advancePointer(dst, vectorBytes)
			advancePointer(src, 2*vectorBytes)
		})
	})
}

func generatePackTokenPairs() {
	generateKernel("packTokenPairs", "dst [][8]uint32, dstStride int, src [][8]float32, scale float32", func() {
		dst, dstStride, src, scale := loadBase("dst"), loadByteCount("dstStride"), loadBase("src"), broadcastParameter("scale")
		emitLoop(loadLength("src"), laneCount, func() {
			var packed [4]reg.VecVirtual
			for i := range packed {
				packed[i] = packVectors(src, 2*i, scale)
			}
			for pair, selector := range []operand.U8{0x88, 0xdd} { // the even and the odd words
				low, high := build.YMM(), build.YMM()
				build.VSHUFPS(selector, packed[1], packed[0], low)
				build.VSHUFPS(selector, packed[3], packed[2], high)
				for half, selector := range []operand.U8{0x20, 0x31} { // the low and the high 128 bits
					row := build.YMM()
					build.VPERM2I128(selector, high, low, row)
					storeVector(row, dst, pair+2*half)
				}
			}
			build.ADDQ(dstStride, dst)
			advancePointer(src, laneCount*vectorBytes)
		})
	})
}

func generateMultiplyPairs() {
	parameters := "dst [][8]float32, left, right [][8]uint32, rightStride int, scales *[8]float32, addends []float32, addendStride int"
	generateKernel("multiplyPairs", parameters, func() {
		dst, firstRight, rightStride := loadBase("dst"), loadBase("right"), loadByteCount("rightStride")
		scales := loadVector(loadParameter("scales"), 0)
		addends, addendStride, lastAddends := loadBase("addends"), loadParameter("addendStride"), loadLength("addends")
		build.LEAQ(operand.Mem{Base: addends, Index: lastAddends, Scale: 4, Disp: -vectorBytes}, lastAddends)
		build.SHLQ(operand.U8(2), addendStride)
		build.CMOVQMI(lastAddends, addends)
		emitLoop(loadLength("dst"), laneCount, func() {
			sums := newZeroVectors(laneCount)
			left, right, stepCount := loadBase("left"), copyRegister(firstRight), loadLength("left")
			emitLoop(stepCount, 1, func() {
				pairs := loadVector(left, 0)
				for lane, sum := range sums {
					build.VPADDD(emitBinary(build.VPMADDWD, broadcastValue(getAddress(right, 4*lane)), pairs), sum, sum)
				}
				advancePointer(left, vectorBytes)
				advancePointer(right, vectorBytes)
			})
			for i, sum := range sums {
				build.VCVTDQ2PS(sum, sum)
				build.VFMADD213PS(getAddress(addends, 0), scales, sum)
				storeVector(sum, dst, i)
				build.ADDQ(addendStride, addends)
			}
			build.ADDQ(rightStride, firstRight)
			advancePointer(dst, laneCount*vectorBytes)
		})
	})
}

// exp2Coefficients are the minimax polynomial of 2^x on [-0.5, 0.5]. The relative error is under 0.2%.
var exp2Coefficients = []float32{0.23843155, 0.70345387, 1.00044341}

func generateComputeSoftmax() {
	const minExponent, mantissaBitCount = -16, 23
	const roundingAddend = 3 << 22 // a sum with it has the rounded integer in its low bits
	generateKernel("computeSoftmax", "dst [][8]uint32, scores [][8]float32, weightBitCount float32, scales *[8]float32", func() {
		scores := loadBase("scores")
		maxima := []reg.VecVirtual{loadVector(scores, 0), loadVector(scores, 1)}
		emitLoop(loadLength("dst"), 1, func() {
			for i, maximum := range maxima {
				build.VMAXPS(getAddress(scores, i*vectorBytes), maximum, maximum)
			}
			advancePointer(scores, 2*vectorBytes)
		})
		offset := emitBinary(build.VSUBPS, reduceVectors(build.VMAXPS, maxima), broadcastParameter("weightBitCount"))

		var coefficients []operand.Op
		for _, coefficient := range exp2Coefficients {
			coefficients = append(coefficients, loadConstant(coefficient))
		}
		lowerBound, rounding, sum := loadConstant(minExponent), loadConstant(roundingAddend), newZeroVectors(1)[0]
		dst, scores := loadBase("dst"), loadBase("scores")
		computeWeight := func(index int) reg.VecVirtual {
			exponent := emitBinary(build.VMAXPS, lowerBound, emitBinary(build.VADDPS, getAddress(scores, index*vectorBytes), offset))
			rounded := emitBinary(build.VADDPS, rounding, exponent)
			fraction := emitBinary(build.VSUBPS, emitBinary(build.VSUBPS, rounding, rounded), exponent)
			power := emitBinary(build.VPADDD, emitBinary(build.VPSLLD, operand.U8(mantissaBitCount), rounded), evaluatePolynomial(fraction, coefficients))
			return emitUnary(build.VCVTPS2DQ, power)
		}
		emitLoop(loadLength("dst"), 1, func() {
			pair := emitBinary(build.VPADDD, computeWeight(0), emitBinary(build.VPSLLD, operand.U8(16), computeWeight(1)))
			storeVector(pair, dst, 0)
			build.VPADDD(emitBinary(build.VPMADDWD, getInt16Ones(), pair), sum, sum)
			advancePointer(scores, 2*vectorBytes)
			advancePointer(dst, vectorBytes)
		})
		scales := loadParameter("scales")
		storeVector(emitBinary(build.VDIVPS, emitUnary(build.VCVTDQ2PS, sum), loadVector(scales, 0)), scales, 0)
	})
}

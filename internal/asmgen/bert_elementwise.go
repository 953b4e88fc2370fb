package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func generateNormalizeBlock() {
	const unrollCount = 8 // independent sums, to hide the latency of an addition
	generateKernel("normalizeBlock", "block [][8]float32, transform [][2]float32, epsilon float32", func() {
		scalarCount := newZeroVectors(1)[0].AsX()
		build.VCVTSI2SSQ(loadLength("block"), scalarCount, scalarCount)
		channelCount := emitUnary(build.VBROADCASTSS, scalarCount)
		computeMean := func(accumulate func(address operand.Mem, sum reg.VecVirtual)) reg.VecVirtual {
			block, sums := loadBase("block"), newZeroVectors(unrollCount)
			emitLoop(loadLength("block"), unrollCount, func() {
				for i, sum := range sums {
					accumulate(getAddress(block, i*vectorBytes), sum)
				}
				advancePointer(block, unrollCount*vectorBytes)
			})
			return emitBinary(build.VDIVPS, channelCount, reduceVectors(build.VADDPS, sums))
		}
		mean := computeMean(func(address operand.Mem, sum reg.VecVirtual) { build.VADDPS(address, sum, sum) })
		variance := computeMean(func(address operand.Mem, sum reg.VecVirtual) {
			deviation := emitBinary(build.VSUBPS, address, mean)
			build.VFMADD231PS(deviation, deviation, sum)
		})
		deviation := emitUnary(build.VSQRTPS, emitBinary(build.VADDPS, broadcastParameter("epsilon"), variance))
		negatedScale := emitBinary(build.VDIVPS, deviation, loadConstant(-1))
		block, transform := loadBase("block"), loadBase("transform")
		emitLoop(loadLength("block"), unrollCount, func() {
			for i := range unrollCount {
				normalized := emitBinary(build.VMULPS, negatedScale, emitBinary(build.VSUBPS, getAddress(block, i*vectorBytes), mean))
				storeVector(applyAffine(normalized, transform, i), block, i)
			}
			advancePointer(block, unrollCount*vectorBytes)
			advancePointer(transform, unrollCount*8)
		})
	})
}

// GELU(x) is max(x, 0) + g(|x|), where g(t) = GELU(-t) tends to zero. geluCoefficients are the minimax polynomial of g
// on [0, geluLimit], constrained to be zero at geluLimit. The absolute error is under 0.001.
const geluLimit = 3.5

var geluCoefficients = []float32{-0.0017031016, 0.016243735, -0.036754947, -0.089973316, 0.4727175, -0.51979135, 0.00083646779}

func generateApplyGELU() {
	const unrollCount, absoluteValueMask = 4, 1<<31 - 1
	generateKernel("applyGELU", "values [][8]float32", func() {
		var coefficients []reg.VecVirtual
		for _, coefficient := range geluCoefficients[1:] {
			coefficients = append(coefficients, loadConstant(coefficient))
		}
		values, zero := loadBase("values"), newZeroVectors(1)[0]
		emitLoop(loadLength("values"), unrollCount, func() {
			// The polynomials are interleaved, because each one is a single dependency chain.
			var magnitudes, sums [unrollCount]reg.VecVirtual
			for i := range unrollCount {
				magnitudes[i] = emitBinary(build.VMINPS, getConstant(geluLimit), emitBinary(build.VANDPS, getBitsConstant(absoluteValueMask), loadVector(values, i)))
				sums[i] = loadConstant(geluCoefficients[0])
			}
			for _, coefficient := range coefficients {
				for i, sum := range sums {
					build.VFMADD213PS(coefficient, magnitudes[i], sum)
				}
			}
			for i, sum := range sums {
				storeVector(emitBinary(build.VADDPS, emitBinary(build.VMAXPS, getAddress(values, i*vectorBytes), zero), sum), values, i)
			}
			advancePointer(values, unrollCount*vectorBytes)
		})
	})
}

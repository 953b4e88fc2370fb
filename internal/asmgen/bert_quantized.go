package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Byte offsets of the fields of kernel.Format.
const (
	formatInverseMin    = 0
	formatInverseMax    = 4
	formatStoredOffsets = 8
	formatTermOffsets   = 16
	formatInitialTerms  = 24
	formatNormLimit     = 28
)

const (
	headerBytes = 2 * vectorBytes
	stepBytes   = 2 * vectorBytes
	minStep     = 1e-30
)

func generateQuantizeBlock() {
	generateKernel("quantizeBlock", "dst [][8]uint32, src [][8]float32, transform [][2]float32, format *[8]uint32, scratch [][8]float32", func() {
		format, dst := loadParameter("format"), loadBase("dst")
		step := emitQuantizationStep(format)
		storeVector(step, dst, 0)
		inverseStep := emitBinary(build.VDIVPS, step, loadConstant(1))
		terms := broadcastValue(getAddress(format, formatInitialTerms))
		var storedOffsets, termOffsets [2]reg.VecVirtual
		for half := range 2 {
			storedOffsets[half] = broadcastValue(getAddress(format, formatStoredOffsets+4*half))
			termOffsets[half] = broadcastValue(getAddress(format, formatTermOffsets+4*half))
		}
		byteTransposition := emitUnary(build.VMOVUPS, defineVectorConstant([4]uint32{0x0c080400, 0x0d090501, 0x0e0a0602, 0x0f0b0703}))
		scratch, output := loadBase("scratch"), copyRegister(dst)
		emitLoop(loadLength("src"), 8, func() {
			var factors [2]reg.VecVirtual
			for half := range 2 {
				roundChannel := func(i int) reg.VecVirtual {
					return emitUnary(build.VCVTPS2DQ, emitBinary(build.VMULPS, getAddress(scratch, (4*half+i)*vectorBytes), inverseStep))
				}
				low := emitBinary(build.VPACKSSDW, roundChannel(1), roundChannel(0))
				high := emitBinary(build.VPACKSSDW, roundChannel(3), roundChannel(2))
				packed := emitBinary(build.VPSHUFB, byteTransposition, emitBinary(build.VPACKSSWB, high, low))
				storeVector(emitBinary(build.VPADDB, storedOffsets[half], packed), output, 2+half)
				factors[half] = emitBinary(build.VPADDB, termOffsets[half], packed)
			}
			build.VPADDW(emitBinary(build.VPMADDUBSW, factors[1], factors[0]), terms, terms)
			advancePointer(scratch, 8*vectorBytes)
			advancePointer(output, stepBytes)
		})
		storeVector(terms, dst, 1)
	})
}

// emitQuantizationStep stores the transformed channels in scratch, and returns the step of each lane.
func emitQuantizationStep(format reg.Register) reg.VecVirtual {
	src, transform, scratch := loadBase("src"), loadBase("transform"), loadBase("scratch")
	squaredNorms, minima, maxima := newZeroVectors(4), newZeroVectors(2), newZeroVectors(2)
	emitLoop(loadLength("src"), 4, func() {
		for i := range 4 {
			value := applyAffine(getAddress(src, i*vectorBytes), transform, i)
			storeVector(value, scratch, i)
			build.VFMADD231PS(value, value, squaredNorms[i])
			build.VMINPS(value, minima[i%2], minima[i%2])
			build.VMAXPS(value, maxima[i%2], maxima[i%2])
		}
		advancePointer(src, 4*vectorBytes)
		advancePointer(scratch, 4*vectorBytes)
		advancePointer(transform, 4*8)
	})
	norm := emitUnary(build.VSQRTPS, emitBinary(build.VMAXPS, reduceVectors(build.VADDPS, squaredNorms[:2]), reduceVectors(build.VADDPS, squaredNorms[2:])))
	return reduceVectors(build.VMAXPS, []reg.VecVirtual{
		loadConstant(minStep),
		emitBinary(build.VMULPS, broadcastValue(getAddress(format, formatInverseMin)), reduceVectors(build.VMINPS, minima)),
		emitBinary(build.VMULPS, broadcastValue(getAddress(format, formatInverseMax)), reduceVectors(build.VMAXPS, maxima)),
		emitBinary(build.VDIVPS, broadcastValue(getAddress(format, formatNormLimit)), norm),
	})
}

// tileChannelCount output channels by two blocks occupy all 16 registers.
const tileChannelCount = 4

// A product has the registers of multiplyQuantized.
type product struct {
	dst, inputs, weights, biases reg.Register // the start of the current tile
	blockBytes, dstBlockBytes    reg.Register
}

func generateMultiplyQuantized() {
	parameters := "dst [][8]float32, inputs, weights [][8]uint32, biases []float32, blockLength int, format *[8]uint32, isAccumulating bool"
	generateKernel("multiplyQuantized", parameters, func() {
		p := product{weights: loadBase("weights"), biases: loadBase("biases"), blockBytes: loadByteCount("blockLength"), dstBlockBytes: loadLength("biases")}
		build.SHLQ(operand.U8(vectorShift), p.dstBlockBytes)
		firstDst, channelCount := loadBase("dst"), loadLength("biases")
		// The weights of a block are reused for all inputs while they are in the L1 cache.
		emitLoop(channelCount, tileChannelCount, func() {
			p.dst, p.inputs = copyRegister(firstDst), loadBase("inputs")
			p.emitBlockLoop()
			advancePointer(firstDst, tileChannelCount*vectorBytes)
			advancePointer(p.biases, tileChannelCount*4)
			advancePointer(p.weights, tileChannelCount*4)
			isFirstHalf := newLabel()
			build.TESTQ(operand.U32(tileChannelCount), channelCount)
			build.JZ(operand.LabelRef(isFirstHalf))
			build.LEAQ(operand.Mem{Base: p.weights, Index: p.blockBytes, Scale: 1, Disp: -vectorBytes}, p.weights)
			build.Label(isFirstHalf)
		})
	})
}

// emitBlockLoop multiplies the current output channels with all inputs, two blocks at a time.
func (p product) emitBlockLoop() {
	pairLoop, tail, end := newLabel(), newLabel(), newLabel()
	remainingBytes := loadLength("inputs")
	build.SHLQ(operand.U8(vectorShift), remainingBytes)
	build.Label(pairLoop)
	build.SUBQ(p.blockBytes, remainingBytes)
	build.JZ(operand.LabelRef(tail))
	p.emitTile(2)
	build.LEAQ(operand.Mem{Base: p.inputs, Index: p.blockBytes, Scale: 2}, p.inputs)
	build.LEAQ(operand.Mem{Base: p.dst, Index: p.dstBlockBytes, Scale: 2}, p.dst)
	build.SUBQ(p.blockBytes, remainingBytes)
	build.JNZ(operand.LabelRef(pairLoop))
	build.JMP(operand.LabelRef(end))
	build.Label(tail)
	p.emitTile(1)
	build.Label(end)
}

// getBlockAddress addresses the first or the second of two blocks that are stride bytes apart.
func getBlockAddress(base, stride reg.Register, block, offset int) operand.Mem {
	if block == 0 {
		return getAddress(base, offset)
	}
	return operand.Mem{Base: base, Index: stride, Scale: 1, Disp: offset}
}

func (p product) emitTile(blockCount int) {
	var sums [tileChannelCount][]reg.VecVirtual
	var negatedTerms []reg.VecVirtual
	for block := range blockCount {
		negatedTerms = append(negatedTerms, emitBinary(build.VPSUBW, getBlockAddress(p.inputs, p.blockBytes, block, vectorBytes), newZeroVectors(1)[0]))
	}
	for channel := range sums {
		weightTerms := broadcastValue(getAddress(p.weights, vectorBytes+4*channel))
		for _, inputTerms := range negatedTerms {
			sums[channel] = append(sums[channel], emitBinary(build.VPSUBW, weightTerms, inputTerms))
		}
	}

	// One pointer per block and this order of instructions were the fastest variant on Zen 3. Prefetching gained nothing.
	weights, inputs, remainingBytes := copyRegister(p.weights), []reg.Register{copyRegister(p.inputs)}, copyRegister(p.blockBytes)
	build.SUBQ(operand.U8(headerBytes), remainingBytes)
	if blockCount == 2 {
		inputs = append(inputs, copyRegister(p.inputs))
		build.ADDQ(p.blockBytes, inputs[1])
	}
	alignCode()
	emitLoop(remainingBytes, stepBytes, func() {
		var factors [][2]reg.VecVirtual
		for _, block := range inputs {
			factors = append(factors, [2]reg.VecVirtual{loadVector(block, 2), loadVector(block, 3)})
		}
		for channel := range sums {
			first, second := broadcastValue(getAddress(weights, headerBytes+4*channel)), broadcastValue(getAddress(weights, headerBytes+vectorBytes+4*channel))
			for block, sum := range sums[channel] {
				unsigned := emitBinary(build.VPADDB, factors[block][0], first)
				signed := emitBinary(build.VPADDB, factors[block][1], second)
				build.VPADDW(emitBinary(build.VPMADDUBSW, signed, unsigned), sum, sum)
			}
		}
		for _, pointer := range append(inputs, weights) {
			advancePointer(pointer, stepBytes)
		}
	})
	p.emitStore(sums)
}

// emitStore converts the sums of a tile to float32 and stores or accumulates them.
func (p product) emitStore(sums [tileChannelCount][]reg.VecVirtual) {
	forEachSum := func(emit func(sum reg.VecVirtual, address operand.Mem)) {
		for channel := range sums {
			for block, sum := range sums[channel] {
				emit(sum, getBlockAddress(p.dst, p.dstBlockBytes, block, channel*vectorBytes))
			}
		}
	}
	ones := emitUnary(build.VMOVUPS, getInt16Ones())
	for channel := range sums {
		weightStep, bias := broadcastValue(getAddress(p.weights, 4*channel)), broadcastValue(getAddress(p.biases, 4*channel))
		for block, sum := range sums[channel] {
			build.VPMADDWD(ones, sum, sum)
			build.VCVTDQ2PS(sum, sum)
			build.VMULPS(getBlockAddress(p.inputs, p.blockBytes, block, 0), sum, sum)
			build.VFMADD213PS(bias, weightStep, sum)
		}
	}
	store := newLabel()
	isAccumulating := build.Load(build.Param("isAccumulating"), build.GP32())
	build.TESTL(isAccumulating, isAccumulating)
	build.JZ(operand.LabelRef(store))
	forEachSum(func(sum reg.VecVirtual, address operand.Mem) { build.VADDPS(address, sum, sum) })
	build.Label(store)
	forEachSum(func(sum reg.VecVirtual, address operand.Mem) { build.VMOVUPS(sum, address) })
}

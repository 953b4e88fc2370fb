package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	laneCount   = 8
	vectorBytes = 32
	vectorShift = 5 // log2(vectorBytes)
)

// generateKernel emits the AVX2 version of the portable function with the given name.
func generateKernel(name, parameters string, emitBody func()) {
	build.TEXT(name+"AVX2", build.NOSPLIT, "func("+parameters+")")
	build.Pragma("noescape")
	emitBody()
	build.VZEROUPPER()
	build.RET()
}

func loadParameter(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }
func loadBase(name string) reg.Register      { return build.Load(build.Param(name).Base(), build.GP64()) }
func loadLength(name string) reg.Register    { return build.Load(build.Param(name).Len(), build.GP64()) }

// loadByteCount returns an int parameter, which counts vectors, in bytes.
func loadByteCount(name string) reg.Register {
	register := loadParameter(name)
	build.SHLQ(operand.U8(vectorShift), register)
	return register
}

func copyRegister(source reg.Register) reg.Register {
	register := build.GP64()
	build.MOVQ(source, register)
	return register
}

func getAddress(base reg.Register, offset int) operand.Mem {
	return operand.Mem{Base: base, Disp: offset}
}

func advancePointer(pointer reg.Register, byteCount int) { build.ADDQ(operand.I32(byteCount), pointer) }

// emitUnary emits an instruction with one source into a new register.
func emitUnary(instruction func(...operand.Op), source operand.Op) reg.VecVirtual {
	result := build.YMM()
	instruction(source, result)
	return result
}

// emitBinary emits an instruction into a new register. As in Go's assembler, second precedes first.
func emitBinary(instruction func(...operand.Op), second, first operand.Op) reg.VecVirtual {
	result := build.YMM()
	instruction(second, first, result)
	return result
}

func loadVector(base reg.Register, index int) reg.VecVirtual {
	return emitUnary(build.VMOVUPS, getAddress(base, index*vectorBytes))
}

func storeVector(vector operand.Op, base reg.Register, index int) {
	build.VMOVUPS(vector, getAddress(base, index*vectorBytes))
}

func broadcastValue(address operand.Mem) reg.VecVirtual {
	return emitUnary(build.VBROADCASTSS, address)
}

func broadcastParameter(name string) reg.VecVirtual {
	return emitUnary(build.VBROADCASTSS, build.Load(build.Param(name), build.XMM()))
}

func newZeroVectors(count int) (vectors []reg.VecVirtual) {
	for range count {
		vector := build.YMM()
		build.VXORPS(vector, vector, vector)
		vectors = append(vectors, vector)
	}
	return vectors
}

// reduceVectors combines vectors into the first one.
func reduceVectors(instruction func(...operand.Op), vectors []reg.VecVirtual) reg.VecVirtual {
	for _, vector := range vectors[1:] {
		instruction(vector, vectors[0], vectors[0])
	}
	return vectors[0]
}

var constants = map[[4]uint32]operand.Mem{}

// defineVectorConstant returns the address of a vector that has the given words in each 128-bit half.
func defineVectorConstant(words [4]uint32) operand.Mem {
	if _, isDefined := constants[words]; !isDefined {
		constants[words] = build.GLOBL(fmt.Sprint("constant", len(constants)), build.RODATA|build.NOPTR)
		for i := range laneCount / 2 {
			build.DATA(8*i, operand.U64(uint64(words[2*i%4])|uint64(words[2*i%4+1])<<32))
		}
	}
	return constants[words]
}

func getBitsConstant(bits uint32) operand.Mem {
	return defineVectorConstant([4]uint32{bits, bits, bits, bits})
}
func getConstant(value float32) operand.Mem { return getBitsConstant(math.Float32bits(value)) }
func loadConstant(value float32) reg.VecVirtual {
	return emitUnary(build.VMOVUPS, getConstant(value))
}

// getInt16Ones returns the factor with which VPMADDWD adds the two int16s of each lane.
func getInt16Ones() operand.Mem { return getBitsConstant(0x00010001) }

var labelCount int

func newLabel() string {
	labelCount++
	return fmt.Sprint("label", labelCount)
}

// emitLoop runs the body until counter, which is positive and decreases by step, reaches zero.
func emitLoop(counter reg.Register, step int, emitBody func()) {
	start := newLabel()
	build.Label(start)
	emitBody()
	build.SUBQ(operand.U8(step), counter)
	build.JG(operand.LabelRef(start))
}

// alignCode starts the next instruction on a cache line, so that a hot loop occupies the fewest decoded lines.
func alignCode() {
	build.Instruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []operand.Op{operand.U8(64)}})
}

// evaluatePolynomial emits Horner's rule. Coefficients are in descending order of degree.
func evaluatePolynomial(x reg.VecVirtual, coefficients []operand.Op) reg.VecVirtual {
	result := emitUnary(build.VMOVAPS, coefficients[0])
	for _, coefficient := range coefficients[1:] {
		build.VFMADD213PS(coefficient, x, result)
	}
	return result
}

// applyAffine emits vector*scale+offset into a new register, for the Affine at index.
func applyAffine(vector operand.Op, transform reg.Register, index int) reg.VecVirtual {
	result := broadcastValue(getAddress(transform, 8*index+4))
	build.VFMADD231PS(vector, broadcastValue(getAddress(transform, 8*index)), result)
	return result
}

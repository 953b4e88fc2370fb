// Package kernel implements the arithmetic of the BERT back end, in portable Go and in generated assembly.
//
// Tokens lie in the lanes of a vector. A block is LaneCount tokens, stored as one Vector per channel.
// No kernel combines lanes of different tokens except attention, so a token's result does not depend on its batch.
//
// The output parameter is named dst. The assembly performs no bounds checks, so callers pass slices of exactly
// the documented lengths, none of which is zero.
package kernel

import "unsafe"

//go:generate go run -C ../../../../internal/asmgen . -out ../../embed/bert/internal/kernel/avx2_amd64.s -stubs ../../embed/bert/internal/kernel/avx2_amd64.go -pkg kernel

// LaneCount is the number of tokens in a block.
const LaneCount = 8

// A Vector has one value per lane.
type Vector = [LaneCount]float32

// A PackedVector has four 8-bit or two 16-bit integers per lane, the first in the low bits.
type PackedVector = [LaneCount]uint32

// An Affine is the scale and the offset of one channel.
type Affine = [2]float32

// A Set is one implementation of all kernels. The portable functions document the contracts.
type Set struct {
	Name string

	QuantizeBlock     func(dst []PackedVector, src []Vector, transform []Affine, format *Format, scratch []Vector)
	MultiplyQuantized func(dst []Vector, inputs, weights []PackedVector, biases []float32, blockLength int, format *Format, isAccumulating bool)

	PackChannelPairs func(dst []PackedVector, src []Vector, scale float32)
	PackTokenPairs   func(dst []PackedVector, dstStride int, src []Vector, scale float32)
	MultiplyPairs    func(dst []Vector, left, right []PackedVector, rightStride int, scales *Vector, addends []float32, addendStride int)
	ComputeSoftmax   func(dst []PackedVector, scores []Vector, weightBitCount float32, scales *Vector)

	NormalizeBlock func(block []Vector, transform []Affine, epsilon float32)
	ApplyGELU      func(values []Vector)
}

// Portable runs on any CPU.
var Portable = Set{
	Name:              "portable",
	QuantizeBlock:     quantizeBlock,
	MultiplyQuantized: multiplyQuantized,
	PackChannelPairs:  packChannelPairs,
	PackTokenPairs:    packTokenPairs,
	MultiplyPairs:     multiplyPairs,
	ComputeSoftmax:    computeSoftmax,
	NormalizeBlock:    normalizeBlock,
	ApplyGELU:         applyGELU,
}

// ListSets returns the sets that the CPU supports, in descending order of speed. The last one is Portable.
func ListSets() []*Set { return append(listAssemblySets(), &Portable) }

// FlattenVectors returns the values of vectors as one slice that shares their memory.
func FlattenVectors(vectors []Vector) []float32 {
	return unsafe.Slice(&vectors[0][0], len(vectors)*LaneCount)
}

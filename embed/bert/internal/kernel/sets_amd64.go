//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func listAssemblySets() []*Set {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	return []*Set{{
		Name:              "avx2",
		QuantizeBlock:     quantizeBlockAVX2,
		MultiplyQuantized: multiplyQuantizedAVX2,
		PackChannelPairs:  packChannelPairsAVX2,
		PackTokenPairs:    packTokenPairsAVX2,
		MultiplyPairs:     multiplyPairsAVX2,
		ComputeSoftmax:    computeSoftmaxAVX2,
		NormalizeBlock:    normalizeBlockAVX2,
		ApplyGELU:         applyGELUAVX2,
	}}
}

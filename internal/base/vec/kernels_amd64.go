//go:build !purego

package vec

import "golang.org/x/sys/cpu"

// kernels lists the kernels that the CPU supports, in descending order of speed.
var kernels = func() (supported []kernel) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		supported = append(supported, kernel{rowCount: 8, columnCount: 32, multiplyTile: multiplyTileAVX512})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		supported = append(supported, kernel{rowCount: 4, columnCount: 16, multiplyTile: multiplyTileAVX2})
	}
	return supported
}()

// getPrefixLength returns how many of length elements the elementwise assembly kernels process.
func getPrefixLength(length int) int {
	const laneCount = 8
	if !cpu.X86.HasAVX2 {
		return 0
	}
	return length &^ (laneCount - 1)
}

func addScaledPrefix(dst []float32, factor float32, x []float32) int {
	count := getPrefixLength(len(dst))
	if count > 0 {
		addScaledVectorAVX2(dst[:count], factor, x)
	}
	return count
}

func scalePrefix(dst []float32, factor float32) int {
	count := getPrefixLength(len(dst))
	if count > 0 {
		scaleVectorAVX2(dst[:count], factor, dst)
	}
	return count
}

func computeExpPrefix(dst, x []float32) int {
	count := getPrefixLength(len(dst))
	if count > 0 {
		computeExpAVX2(dst[:count], x)
	}
	return count
}

package kernel

import "math"

// normalizeBlock applies layer normalization to each lane. transform has the length of block, a multiple of 8.
func normalizeBlock(block []Vector, transform []Affine, epsilon float32) {
	for lane := range LaneCount {
		var sum, squaredSum float32
		for i := range block {
			sum += block[i][lane]
		}
		mean := sum / float32(len(block))
		for i := range block {
			squaredSum += (block[i][lane] - mean) * (block[i][lane] - mean)
		}
		scale := 1 / float32(math.Sqrt(float64(squaredSum/float32(len(block))+epsilon)))
		for i := range block {
			block[i][lane] = (block[i][lane]-mean)*scale*transform[i][0] + transform[i][1]
		}
	}
}

// applyGELU replaces each value x with x times the standard normal distribution function of x. len(values) is a multiple of 8.
func applyGELU(values []Vector) {
	for i := range values {
		for lane, value := range &values[i] {
			values[i][lane] = float32(ComputeGELU(float64(value)))
		}
	}
}

// ComputeGELU returns the exact value that Set.ApplyGELU approximates to within 0.001.
func ComputeGELU(x float64) float64 { return x * (1 + math.Erf(x/math.Sqrt2)) / 2 }

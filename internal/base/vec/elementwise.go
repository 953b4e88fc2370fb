package vec

import "math"

// AddVector adds x to dst elementwise. len(x) must be at least len(dst).
func AddVector(dst, x []float32) { AddScaledVector(dst, 1, x) }

// AddScaledVector adds factor times x to dst.
func AddScaledVector(dst []float32, factor float32, x []float32) {
	x = x[:len(dst)]
	for i := addScaledPrefix(dst, factor, x); i < len(dst); i++ {
		dst[i] += factor * x[i]
	}
}

// ScaleVector multiplies dst by factor.
func ScaleVector(dst []float32, factor float32) {
	for i := scalePrefix(dst, factor); i < len(dst); i++ {
		dst[i] *= factor
	}
}

// ComputeInverseNorm returns the reciprocal of the L2 norm of x. It is finite for a zero vector.
func ComputeInverseNorm(x []float32) float32 {
	squaredNorm := float32(1e-12)
	for _, value := range x {
		squaredNorm += value * value
	}
	return float32(1 / math.Sqrt(float64(squaredNorm)))
}

// ComputeExp sets dst[i] to e^x[i], with an error of several ULP. Inputs are clamped to [-80, 80].
func ComputeExp(dst, x []float32) {
	count := computeExpPrefix(dst[:len(x)], x)
	computeExp(dst[count:], x[count:])
}

func computeExp(dst, x []float32) {
	const (
		log2e            = 1.44269504088896341
		ln2High, ln2Low  = 0.693359375, -2.12194440e-4
		roundingConstant = 3 << 22 // adding it rounds a float32 to an integer
	)
	dst = dst[:len(x)]
	for i, v := range x {
		if v > 80 {
			v = 80
		} else if v < -80 {
			v = -80
		}
		// e^v = 2^n e^r, with r small enough for a short Taylor series.
		shifted := float32(v*log2e) + roundingConstant
		n := shifted - roundingConstant
		r := v - n*ln2High - n*ln2Low
		r2 := r * r
		series := (1 + r) + r2*((1./2+r*(1./6))+r2*((1./24+r*(1./120))+r2*(1./720)))
		dst[i] = series * math.Float32frombits((math.Float32bits(shifted)+127)<<23)
	}
}

// ApplyTanh replaces each element with its hyperbolic tangent, with an absolute error of at most 3e-7.
func ApplyTanh(dst []float32) {
	ComputeExp(dst, dst)
	for i, e := range dst {
		dst[i] = 1 - 2/(e*e+1)
	}
}

// negativeSlope is the slope of the leaky ReLU for negative inputs.
const negativeSlope = 0.01

// ApplyLeakyReLU applies the leaky ReLU to each element.
func ApplyLeakyReLU(dst []float32) {
	for i, x := range dst {
		dst[i] = x * ComputeLeakyReLUGradient(x)
	}
}

// ComputeLeakyReLUGradient returns the derivative of the leaky ReLU. x may be its input or its output, which have the same sign.
func ComputeLeakyReLUGradient(x float32) float32 {
	// The signs are unpredictable, so a table lookup is faster than a branch.
	return slopesBySignBit[math.Float32bits(x)>>31]
}

var slopesBySignBit = [2]float32{1, negativeSlope}

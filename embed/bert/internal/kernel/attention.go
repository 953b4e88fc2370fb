package kernel

import "math"

// ExcludedScore is a score whose softmax weight is zero.
const ExcludedScore = -1e30

// minExponent is low enough for its power of two to round to zero, and high enough to be a normal float32.
const minExponent = -16

// packPair rounds two values to saturated int16s.
func packPair(low, high float32) uint32 {
	convert := func(value float32) uint32 {
		return uint32(uint16(roundToInt(min(max(value, math.MinInt16), math.MaxInt16))))
	}
	return convert(low) | convert(high)<<16
}

// packChannelPairs scales and converts each two consecutive channels of src to one vector of dst.
func packChannelPairs(dst []PackedVector, src []Vector, scale float32) {
	for i := range dst {
		for lane := range LaneCount {
			dst[i][lane] = packPair(src[2*i][lane]*scale, src[2*i+1][lane]*scale)
		}
	}
}

// packTokenPairs scales and transposes a block, so that the lanes are 8 channels and each vector has two consecutive
// tokens. The four vectors of the channels from 8*i start at dst[i*dstStride].
func packTokenPairs(dst []PackedVector, dstStride int, src []Vector, scale float32) {
	for channel := range src {
		for pair := range LaneCount / 2 {
			dst[channel/LaneCount*dstStride+pair][channel%LaneCount] = packPair(src[channel][2*pair]*scale, src[channel][2*pair+1]*scale)
		}
	}
}

// multiplyPairs computes dot products of int16 pairs, modulo 2^32. Each lane of left is multiplied with each lane of
// the len(left) vectors from right[j*rightStride], for the 8 vectors from dst[8*j]. Vector i of dst is that product
// times scales, plus the 8 addends from index i*addendStride. A negative stride starts at the last 8 addends.
func multiplyPairs(dst []Vector, left, right []PackedVector, rightStride int, scales *Vector, addends []float32, addendStride int) {
	addendIndex := 0
	if addendStride < 0 {
		addendIndex = len(addends) - LaneCount
	}
	for i := range dst {
		var sums [LaneCount]int32
		for step := range left {
			factors := right[i/LaneCount*rightStride+step][i%LaneCount]
			low, high := int32(int16(factors)), int32(factors)>>16
			for lane, packed := range &left[step] {
				sums[lane] += int32(int16(packed))*low + int32(packed)>>16*high
			}
		}
		for lane, sum := range sums {
			dst[i][lane] = float32(sum)*scales[lane] + addends[addendIndex+lane]
		}
		addendIndex += addendStride
	}
}

// computeSoftmax converts each two consecutive base-2 scores to one vector of integer weights. The highest
// score of a lane gets a weight of about 2^weightBitCount, which is at most 2^14. It divides scales by the sums of the weights.
func computeSoftmax(dst []PackedVector, scores []Vector, weightBitCount float32, scales *Vector) {
	for lane := range LaneCount {
		maxScore := float32(ExcludedScore)
		for i := range scores {
			maxScore = max(maxScore, scores[i][lane])
		}
		computeWeight := func(score float32) float32 {
			return float32(math.Exp2(float64(max(score-(maxScore-weightBitCount), minExponent))))
		}
		var sum uint32
		for i := range dst {
			pair := packPair(computeWeight(scores[2*i][lane]), computeWeight(scores[2*i+1][lane]))
			dst[i][lane] = pair
			sum += pair&math.MaxUint16 + pair>>16
		}
		scales[lane] /= float32(sum)
	}
}

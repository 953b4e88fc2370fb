package kernel

import "math"

// A quantized block is a header and two vectors per step of 8 channels: one with the first four channels, and
// one with the last four. The header has each lane's float32 quantization step and its two 16-bit correction terms.
//
// The assembly uses Winograd's inner product, which takes one multiplication for two products. With the inputs a0
// and a1 and the weights w0 and w1 of two channels, and constants p and q that keep both factors within a byte:
//
//	a0*w0 + a1*w1 = (a0+p + w1)*(a1+q + w0) - (a0+p)*(a1+q) - ((w1+p)*(w0+q) - p*q)
//
// The last two terms are the correction terms of the input and of the weights. Sums wrap modulo 2^16, so only
// the final sum must fit in an int16. There are two such sums: one for bytes 0 and 1 of a lane, and one for bytes 2 and 3.
const (
	headerLength = 2
	// MaxDepth is the maximum channel count of a quantized block.
	MaxDepth = 384
	// PreciseDepth is the largest channel count whose integers use their whole range. It has under half
	// the squared error of MaxDepth, and its products take about a tenth longer.
	PreciseDepth = 128
	// maxNorm limits the L2 norm of the 192 values of a sum. Rounding adds at most sqrt(192)/2, and the square of
	// the total is under 2^15, so by the Cauchy-Schwarz inequality no dot product overflows.
	maxNorm = 174
	minStep = 1e-30
)

// GetBlockLength returns the length of a quantized block of channelCount channels, which is a multiple of 8.
func GetBlockLength(channelCount int) int { return headerLength + channelCount/4 }

// A Format describes the integers of a quantized block. It is an array, so that the generated declarations can name it.
type Format = [8]uint32

// Indexes into a Format.
const (
	// inverseMin and inverseMax are the float32 reciprocals of the limits of the integers.
	inverseMin = 0
	inverseMax = 1
	// storedOffsets and termOffsets have one element for each vector of a step. They are added to its bytes to
	// store it, and to compute the correction terms.
	storedOffsets = 2
	termOffsets   = 4
	initialTerms  = 6
	// normLimit is the float32 limit of the L2 norm of the integers of a sum.
	normLimit = 7
)

// NewFormats returns the formats of the two operands of a product of depth channels. Inputs are integers
// from -zeroPoint to 127-zeroPoint, and zeroPoint is from 32 to 64. Weights are integers from -64 to 64, and
// must be quantized with the two halves of each step exchanged.
func NewFormats(depth, zeroPoint int) (inputFormat, weightFormat Format) {
	const everyByte, everyInt16, maxWeight = 0x01010101, 0x00010001, 64
	p, q := zeroPoint+maxWeight, zeroPoint-maxWeight
	first, second := everyByte*uint32(uint8(p)), everyByte*uint32(uint8(q))
	invertLimit := func(value int) uint32 { return math.Float32bits(1 / float32(value)) }
	// Under PreciseDepth the limit falls, because larger integers would often saturate a pair of products.
	limit := math.Float32bits(float32(maxNorm * math.Sqrt(min(float64(depth)/PreciseDepth, 1))))
	inputFormat = Format{invertLimit(-zeroPoint), invertLimit(127 - zeroPoint), first, second, first, second, 0, limit}
	weightFormat = Format{invertLimit(-maxWeight), invertLimit(maxWeight), 0, 0, first, second, everyInt16 * uint32(uint16(-p*q*depth/4)), limit}
	return inputFormat, weightFormat
}

// quantizeBlock applies transform to the channels of src and quantizes each lane with its own step. transform
// and scratch have the length of src, and dst has GetBlockLength(len(src)).
func quantizeBlock(dst []PackedVector, src []Vector, transform []Affine, format *Format, scratch []Vector) {
	for lane := range LaneCount {
		var squaredNorms [2]float32
		step := float32(minStep)
		for channel := range src {
			value := src[channel][lane]*transform[channel][0] + transform[channel][1]
			scratch[channel][lane] = value
			squaredNorms[channel/2%2] += value * value
			step = max(step, value*math.Float32frombits(format[inverseMin]), value*math.Float32frombits(format[inverseMax]))
		}
		step = max(step, float32(math.Sqrt(float64(max(squaredNorms[0], squaredNorms[1]))))/math.Float32frombits(format[normLimit]))
		inverseStep := 1 / step
		terms := [2]uint16{uint16(format[initialTerms]), uint16(format[initialTerms] >> 16)}
		for channel := 0; channel < len(src); channel += 8 {
			var stored [2]uint32
			for i := range 4 {
				first, second := uint8(roundToInt(scratch[channel+i][lane]*inverseStep)), uint8(roundToInt(scratch[channel+4+i][lane]*inverseStep))
				stored[0] |= uint32(first+uint8(format[storedOffsets])) << (8 * i)
				stored[1] |= uint32(second+uint8(format[storedOffsets+1])) << (8 * i)
				terms[i/2] += uint16(first+uint8(format[termOffsets])) * uint16(int8(second+uint8(format[termOffsets+1])))
			}
			dst[headerLength+channel/4][lane], dst[headerLength+channel/4+1][lane] = stored[0], stored[1]
		}
		dst[0][lane] = math.Float32bits(step)
		dst[1][lane] = uint32(terms[0]) | uint32(terms[1])<<16
	}
}

func roundToInt(value float32) int32 { return int32(math.RoundToEven(float64(value))) }

// multiplyQuantized stores in dst, or adds to it, the product of inputs and weights plus biases. Both operands
// are quantized blocks of blockLength, and format is that of inputs. A lane of weights is an output channel, and
// has one bias. dst has one block of len(biases) channels per block of inputs.
//
// It computes the plain dot product, for four tokens per 64-bit multiplication. The assembly differs only if
// one pair of its products exceeds an int16, which depends on nothing but that token.
func multiplyQuantized(dst []Vector, inputs, weights []PackedVector, biases []float32, blockLength int, format *Format, isAccumulating bool) {
	if !isAccumulating {
		clear(dst)
	}
	var buffer [MaxDepth / 4][4][2]int64 // by vector, byte and group of four lanes
	for ; len(inputs) > 0; inputs, dst = inputs[blockLength:], dst[len(biases):] {
		columns := buffer[:blockLength-headerLength]
		clear(columns)
		for i := range columns {
			for lane, packed := range &inputs[headerLength+i] {
				for j := range 4 {
					value := int8(uint8(packed>>(8*j)) - uint8(format[storedOffsets+i%2]))
					columns[i^1][j][lane/4] += int64(value) << (lane % 4 * 16) // the weights' halves are exchanged
				}
			}
		}
		for channel, bias := range biases {
			block, weightLane := weights[channel/LaneCount*blockLength:][:blockLength], channel%LaneCount
			sums := sumProducts(columns, block[headerLength:], weightLane)
			weightStep := math.Float32frombits(block[0][weightLane])
			for lane := range LaneCount {
				low, high := &sums[0][lane/4], &sums[1][lane/4]
				sum := popInt16(low) + popInt16(high)
				dst[channel][lane] += float32(sum)*math.Float32frombits(inputs[0][lane])*weightStep + bias
			}
		}
	}
}

// sumProducts returns the two sums of each token. A sum has four signed 16-bit fields, each of which can borrow from the next.
func sumProducts(columns [][4][2]int64, weights []PackedVector, weightLane int) [2][2]int64 {
	var low0, low1, high0, high1 int64
	weights = weights[:len(columns)]
	for i := range columns {
		column, packed := &columns[i], weights[i][weightLane&(LaneCount-1)]
		w0, w1, w2, w3 := int64(int8(packed)), int64(int8(packed>>8)), int64(int8(packed>>16)), int64(int8(packed>>24))
		low0 += column[0][0]*w0 + column[1][0]*w1
		low1 += column[0][1]*w0 + column[1][1]*w1
		high0 += column[2][0]*w2 + column[3][0]*w3
		high1 += column[2][1]*w2 + column[3][1]*w3
	}
	return [2][2]int64{{low0, low1}, {high0, high1}}
}

// popInt16 removes and returns the lowest field of a sum.
func popInt16(fields *int64) int64 {
	lowest := int64(int16(*fields))
	*fields = (*fields - lowest) >> 16
	return lowest
}

package kernel

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func newRandomVectors(random *rand.Rand, count int, scale float64) []Vector {
	vectors := make([]Vector, count)
	for i := range FlattenVectors(vectors) {
		vectors[i/LaneCount][i%LaneCount] = float32(random.NormFloat64() * scale)
	}
	return vectors
}

func newRandomTransform(random *rand.Rand, count int) (transform []Affine) {
	for range count {
		transform = append(transform, Affine{0.5 + random.Float32(), random.Float32() - 0.5})
	}
	return transform
}

func forEachSet(t *testing.T, test func(t *testing.T, set *Set, random *rand.Rand)) {
	for _, set := range ListSets() {
		t.Run(set.Name, func(t *testing.T) { test(t, set, rand.New(rand.NewPCG(1, 2))) })
	}
}

func requireClose(t *testing.T, name string, actual, expected []Vector, tolerance float64) {
	t.Helper()
	for i, value := range FlattenVectors(expected) {
		if difference := math.Abs(float64(FlattenVectors(actual)[i] - value)); !(difference <= tolerance) {
			t.Fatalf("%s: vector %d, lane %d is %v, expected %v within %v", name, i/LaneCount, i%LaneCount, FlattenVectors(actual)[i], value, tolerance)
		}
	}
}

func quantizeBlocks(set *Set, src []Vector, depth int, format *Format) (quantized []PackedVector) {
	for block := range slices.Chunk(src, depth) {
		dst := make([]PackedVector, GetBlockLength(depth))
		set.QuantizeBlock(dst, block, slices.Repeat([]Affine{{1, 0}}, depth), format, make([]Vector, depth))
		quantized = append(quantized, dst...)
	}
	return quantized
}

// dequantizeValue reads one value of a quantized block by the documented layout.
func dequantizeValue(block []PackedVector, channel, lane int, format *Format) float64 {
	stored := uint8(block[headerLength+channel/4][lane] >> (channel % 4 * 8))
	return float64(int8(stored-uint8(format[storedOffsets+channel/4%2]))) * float64(math.Float32frombits(block[0][lane]))
}

func TestQuantizeBlock_RoundsToTheNearestStep(t *testing.T) {
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		for _, depth := range []int{8, 40, MaxDepth} {
			format, _ := NewFormats(depth, 32)
			src, transform := newRandomVectors(random, depth, 1), newRandomTransform(random, depth)
			src[0][0], src[1][1] = 40, -40 // the range limits these lanes, and the norm the others
			actual, expected := make([]PackedVector, GetBlockLength(depth)), make([]PackedVector, GetBlockLength(depth))
			set.QuantizeBlock(actual, src, transform, &format, make([]Vector, depth))
			Portable.QuantizeBlock(expected, src, transform, &format, make([]Vector, depth))
			for lane := range LaneCount {
				step := float64(math.Float32frombits(expected[0][lane]))
				for channel := range src {
					value := float64(src[channel][lane]*transform[channel][0] + transform[channel][1])
					if rounded := dequantizeValue(actual, channel, lane, &format); !(math.Abs(rounded-value) <= 0.501*step) {
						t.Fatalf("depth %d, channel %d, lane %d is %v, expected %v within half of %v", depth, channel, lane, rounded, value, step)
					}
				}
			}
			if !slices.Equal(actual[1:], expected[1:]) {
				t.Errorf("depth %d: the integers or the correction terms differ from the portable kernel's", depth)
			}
		}
	})
}

func TestMultiplyQuantized_EqualsTheExactProduct(t *testing.T) {
	const channelCount = 16
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		for trial := range 30 {
			depth, blockCount, zeroPoint := []int{8, 72, MaxDepth}[trial%3], 1+trial%5, 32+32*(trial%2)
			inputFormat, weightFormat := NewFormats(depth, zeroPoint)
			floatInputs, floatWeights := newRandomVectors(random, blockCount*depth, 1), newRandomVectors(random, channelCount/LaneCount*depth, 1)
			for channel := range depth { // parallel vectors give the largest sums
				floatInputs[channel][0], floatInputs[channel][1] = floatWeights[channel^4][0], -floatWeights[channel^4][1]
				floatInputs[channel][2] = 0
			}
			inputs, weights := quantizeBlocks(set, floatInputs, depth, &inputFormat), quantizeBlocks(set, floatWeights, depth, &weightFormat)
			biases, blockLength := FlattenVectors(newRandomVectors(random, channelCount/LaneCount, 1)), GetBlockLength(depth)
			isAccumulating := trial%4 < 2
			actual := newRandomVectors(random, blockCount*channelCount+1, 1) // the last vector must not change
			expected := slices.Clone(actual)
			if !isAccumulating {
				clear(expected[:len(expected)-1])
			}
			for i := range blockCount * channelCount * LaneCount {
				block, output, lane := i/LaneCount/channelCount, i/LaneCount%channelCount, i%LaneCount
				sum := float64(biases[output])
				for channel := range depth {
					sum += dequantizeValue(inputs[block*blockLength:], channel, lane, &inputFormat) *
						dequantizeValue(weights[output/LaneCount*blockLength:], channel^4, output%LaneCount, &weightFormat)
				}
				expected[i/LaneCount][lane] += float32(sum)
			}
			set.MultiplyQuantized(actual[:len(actual)-1], inputs, weights, biases, blockLength, &inputFormat, isAccumulating)
			requireClose(t, fmt.Sprint("trial ", trial), actual, expected, 1e-4)
		}
	})
}

func TestMultiplyPairs_MultipliesPackedChannelsAndTokens(t *testing.T) {
	const channelCount, scale = 16, 100
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		left, right := newRandomVectors(random, channelCount, 1), newRandomVectors(random, channelCount, 1)
		scales, addends := newRandomVectors(random, 1, 1e-4)[0], FlattenVectors(newRandomVectors(random, channelCount, 1))
		round := func(value float32) float64 { return math.RoundToEven(float64(value * scale)) }
		computeExpected := func(count, depth int, getRight func(index, step int) float32, getAddend func(index int) []float32) []Vector {
			expected := make([]Vector, count)
			for i := range count * LaneCount {
				sum, lane := 0.0, i%LaneCount
				for step := range depth {
					sum += round(left[step][lane]) * round(getRight(i/LaneCount, step))
				}
				expected[i/LaneCount][lane] = float32(sum)*scales[lane] + getAddend(i / LaneCount)[lane]
			}
			return expected
		}
		packedLeft, packedRight, actual := make([]PackedVector, channelCount/2), make([]PackedVector, channelCount), make([]Vector, channelCount)
		set.PackChannelPairs(packedLeft, left, scale)

		set.PackChannelPairs(packedRight[:channelCount/2], right, scale)
		set.MultiplyPairs(actual[:LaneCount], packedLeft, packedRight, 0, &scales, addends[:15], -1)
		requireClose(t, "sums over channels", actual, computeExpected(LaneCount, channelCount,
			func(token, channel int) float32 { return right[channel][token] }, func(i int) []float32 { return addends[7-i:] }), 1e-5)

		set.PackTokenPairs(packedRight, 6, right, scale)
		set.MultiplyPairs(actual, packedLeft[:LaneCount/2], packedRight, 6, &scales, addends, LaneCount)
		requireClose(t, "sums over tokens", actual, computeExpected(channelCount, LaneCount,
			func(channel, token int) float32 { return right[channel][token] }, func(i int) []float32 { return addends[i*LaneCount:] }), 1e-5)
	})
}

func TestComputeSoftmax_MatchesTheDefinition(t *testing.T) {
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		scores := newRandomVectors(random, 10, 4)
		scores[0][0], scores[3][1], scores[9][2] = ExcludedScore, 500, -500
		weights, scales := make([]PackedVector, len(scores)/2), Vector{1, 1, 1, 1, 1, 1, 2, 0}
		actual, expected, factors := make([]Vector, len(scores)), make([]Vector, len(scores)), scales
		set.ComputeSoftmax(weights, scores, 14, &scales)
		for i := range len(scores) * LaneCount {
			key, lane, sum := i/LaneCount, i%LaneCount, 0.0
			for other := range scores {
				sum += math.Exp2(float64(scores[other][lane] - scores[key][lane]))
			}
			expected[key][lane] = factors[lane] / float32(sum)
			actual[key][lane] = float32(int16(weights[key/2][lane]>>(key%2*16))) * scales[lane]
		}
		requireClose(t, "probabilities", actual, expected, 0.002)
		if actual[0][0] != 0 {
			t.Errorf("the probability of ExcludedScore is %v, expected 0", actual[0][0])
		}
	})
}

func TestNormalizeBlock_MatchesTheDefinition(t *testing.T) {
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		const channelCount, epsilon = 24, 9
		actual, expected, transform := make([]Vector, channelCount), make([]Vector, channelCount), newRandomTransform(random, channelCount)
		for i := range channelCount * LaneCount {
			channel, lane := i/LaneCount, i%LaneCount
			sign := float32((channel+lane)%2*2 - 1)
			actual[channel][lane] = float32(lane) + 4*sign // the variance is 16, and sqrt(16+9) is 5
			expected[channel][lane] = 0.8*sign*transform[channel][0] + transform[channel][1]
		}
		set.NormalizeBlock(actual, transform, epsilon)
		requireClose(t, "normalized values", actual, expected, 1e-6)
	})
}

func TestApplyGELU_MatchesTheDefinition(t *testing.T) {
	forEachSet(t, func(t *testing.T, set *Set, random *rand.Rand) {
		actual := newRandomVectors(random, 256, 3)
		expected := slices.Clone(actual)
		Portable.ApplyGELU(expected)
		// The values of the standard normal distribution function are from a printed table.
		actual[0], expected[0] = Vector{-100, -2, -1, 0, 0.5, 1, 2, 100}, Vector{0, -2 * 0.02275, -0.15866, 0, 0.5 * 0.69146, 0.84134, 2 * 0.97725, 100}
		set.ApplyGELU(actual)
		requireClose(t, "GELU", actual, expected, 0.001)
	})
}

func BenchmarkMultiplyQuantized(b *testing.B) {
	const blockCount, channelCount = 8, 384
	random := rand.New(rand.NewPCG(1, 2))
	inputFormat, weightFormat := NewFormats(MaxDepth, 64)
	inputs := quantizeBlocks(&Portable, newRandomVectors(random, blockCount*MaxDepth, 1), MaxDepth, &inputFormat)
	weights := quantizeBlocks(&Portable, newRandomVectors(random, channelCount/LaneCount*MaxDepth, 1), MaxDepth, &weightFormat)
	dst, biases := make([]Vector, blockCount*channelCount), make([]float32, channelCount)
	for _, set := range ListSets() {
		b.Run(set.Name, func(b *testing.B) {
			for b.Loop() {
				set.MultiplyQuantized(dst, inputs, weights, biases, GetBlockLength(MaxDepth), &inputFormat, false)
			}
			b.ReportMetric(float64(b.N)*blockCount*LaneCount*channelCount*MaxDepth/float64(b.Elapsed().Nanoseconds()), "multiply-adds/ns")
		})
	}
}

package fused

import (
	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// A designMatrix contains the features of a list of examples.
type designMatrix struct {
	dimensionCount, ngramCount int
	// vectors are the normalized sentence vectors, row-major. The design of the whole sample has sources instead
	// and normalizes a row on each use, because a copy of the vectors would be half of the memory of a fit.
	vectors       []float32
	sources       []sourceVector
	mean          []float32
	ngramFeatures [][]feature
	// offsets, if set, has a constant term for each score, row-major.
	offsets []float32
}

// A sourceVector is an example's vector, and the factor that normalizes it once it is centered.
type sourceVector struct {
	values      []float32
	inverseNorm float32
}

func (f *featurizer) buildDesignMatrix(examples []infer.Example) *designMatrix {
	design := &designMatrix{dimensionCount: len(f.Mean), ngramCount: len(f.Ngrams), mean: f.Mean}
	centered := make([]float32, len(f.Mean))
	for i := range examples {
		design.ngramFeatures = append(design.ngramFeatures, f.extractNgramFeatures(&examples[i]))
		if design.dimensionCount > 0 {
			centerVector(centered, examples[i].Vector, f.Mean)
			design.sources = append(design.sources, sourceVector{values: examples[i].Vector, inverseNorm: vec.ComputeInverseNorm(centered)})
		}
	}
	return design
}

// copyVector writes the normalized vector of row to the start of dst.
func (d *designMatrix) copyVector(dst []float32, row int) {
	dst = dst[:d.dimensionCount]
	if d.sources == nil {
		copy(dst, d.vectors[row*d.dimensionCount:])
		return
	}
	centerVector(dst, d.sources[row].values, d.mean)
	vec.ScaleVector(dst, d.sources[row].inverseNorm)
}

// getVector returns a copy of the normalized vector of row.
func (d *designMatrix) getVector(row int) []float32 {
	vector := make([]float32, d.dimensionCount)
	d.copyVector(vector, row)
	return vector
}

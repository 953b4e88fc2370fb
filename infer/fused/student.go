package fused

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// distillStudent sets the student of model, which must have been built from teacher. The student is model.Head with
// the sentence vector's scores replaced by their ridge regression on features that require no encoder. In index order,
// these are the n-grams, the voters, a constant and, if lexicon is not nil, one lexicon score per class.
func (f *fitter) distillStudent(model *Model, teacher solution, lexicon *wordLexicon) {
	const penalty, voteFeatureScale, lexiconFeatureScale = 0.3, 0.5, 3
	classCount := f.classCount
	ngramCount := f.design.ngramCount
	constantIndex := ngramCount + len(f.voters)
	vectorModel := f.design.newLinearModel(classCount)
	copy(vectorModel.values, teacher.textModel.getVectorWeights())
	vectorScores := f.design.computeScores(vectorModel)

	// penalty assumes unit-norm features, so n-gram features are divided by their group norm. The weights are rescaled below.
	scales := slices.Repeat([]float64{voteFeatureScale}, constantIndex+1)
	for i, hash := range f.featurizer.Ngrams {
		scales[i] = 1 / float64(f.featurizer.GroupNorms[hash.getGroup()])
	}
	scales[constantIndex] = 1
	var wordScores []float32
	if lexicon != nil {
		weightNorm := floats.Norm(vectorModel.values, 2) / math.Sqrt(float64(classCount))
		scales = append(scales, slices.Repeat([]float64{lexiconFeatureScale / max(weightNorm, 1e-6)}, classCount)...)
		wordScores = lexicon.computeWordScores(teacher.textModel)
	}
	features := make([][]feature, len(teacher.trainingRows))
	for i, row := range teacher.trainingRows {
		features[i] = f.buildStudentFeatures(row, lexicon, wordScores)
		for j, entry := range features[i] {
			features[i][j].value *= float32(scales[entry.index])
		}
	}

	targets := infer.ConvertToFloats(slices.Concat(vectorScores.selectRows(teacher.trainingRows)...))
	weights := fitRidgeRegression(features, targets, len(scales), classCount, penalty)
	for i := range weights {
		weights[i] *= float32(scales[i/classCount])
	}
	lexiconOffset := (constantIndex + 1) * classCount
	vec.AddVector(weights[:lexiconOffset], slices.Concat(model.Head.NgramWeights, model.Head.VoterWeights, model.Head.Bias))
	model.Student = &linearHead{
		NgramWeights: weights[:ngramCount*classCount],
		VoterWeights: weights[ngramCount*classCount : constantIndex*classCount],
		Bias:         weights[constantIndex*classCount : lexiconOffset],
	}
	if lexicon != nil {
		model.Lexicon = lexicon.featurizer
		model.Student.LexiconWeights = make(infer.Floats, len(wordScores))
		vec.AddProduct(vec.NewMatrix(model.Student.LexiconWeights, classCount), vec.NewMatrix(wordScores, classCount), vec.NewMatrix(weights[lexiconOffset:], classCount))
	}
}

// buildStudentFeatures returns the unscaled features of row, indexed as distillStudent describes.
func (f *fitter) buildStudentFeatures(row int, lexicon *wordLexicon, wordScores []float32) []feature {
	constantIndex := f.design.ngramCount + len(f.voters)
	features := append(slices.Clone(f.design.ngramFeatures[row]), feature{int32(constantIndex), 1})
	for _, vote := range f.rows[row].Votes {
		features = append(features, feature{int32(f.design.ngramCount + f.findVoterIndex(vote)), 1})
	}
	if lexicon != nil {
		lexiconScores := make([]float32, f.classCount)
		addFeatureScores(lexiconScores, lexicon.rowFeatures[row], wordScores)
		for class, score := range lexiconScores {
			features = append(features, feature{int32(constantIndex + 1 + class), score})
		}
	}
	return features
}

// fitRidgeRegression minimizes the sum of squared errors plus penalty times the squared norm of the weights, by conjugate
// gradients. targets and the result are row-major with one column per class. The columns share one quadratic form and one step size.
func fitRidgeRegression(features [][]feature, targets []float32, featureCount, classCount int, penalty float32) infer.Floats {
	const maxStepCount, relativeTolerance = 100, 1e-8
	weights := make([]float32, featureCount*classCount)
	residual := make([]float32, len(weights))
	product := make([]float32, len(weights))
	projection := make([]float32, classCount)
	for i, row := range features {
		addOuterProduct(residual, row, targets[i*classCount:][:classCount])
	}
	direction := slices.Clone(residual)
	squaredNorm := computeDotProduct(residual, residual)
	tolerance := relativeTolerance * squaredNorm
	for step := 0; step < maxStepCount && squaredNorm > tolerance; step++ {
		clear(product)
		vec.AddScaledVector(product, penalty, direction)
		for _, row := range features {
			clear(projection)
			addFeatureScores(projection, row, direction)
			addOuterProduct(product, row, projection)
		}
		stepSize := float32(squaredNorm / computeDotProduct(direction, product))
		vec.AddScaledVector(weights, stepSize, direction)
		vec.AddScaledVector(residual, -stepSize, product)
		previousSquaredNorm := squaredNorm
		squaredNorm = computeDotProduct(residual, residual)
		vec.ScaleVector(direction, float32(squaredNorm/previousSquaredNorm))
		vec.AddVector(direction, residual)
	}
	return weights
}

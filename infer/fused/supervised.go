package fused

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
)

// supervisedVoteScale is the value of a vote feature in the supervised regression.
const supervisedVoteScale = 0.5

// noFold holds out no row.
const noFold = -1

// A calibration is the part of a solution that cross-validation on the annotations determines.
type calibration struct {
	trust float64
	// goldProbabilities is indexed like TrainingSet.Gold.
	goldProbabilities [][]float64
}

// A supervisedProblem is the regression of the annotations on all n-grams, the sentence vector and the votes.
type supervisedProblem struct {
	// annotations index the rows of design, and rows maps those to the fitter's.
	annotations []classAnnotation
	rows, folds []int
	design      *designMatrix
	classCount  int
}

// learnFromAnnotations replaces both solutions of self-training by their mixture with a supervised regression. The mixture
// is fitted to cross-validated scores, so it is calibrated, and it approaches that regression as annotations are added.
func (f *fitter) learnFromAnnotations(ctx context.Context, checks *infer.Checks, full, validation *solution) error {
	weakScores := f.computeSolutionScores(*full)
	var selectionAnchors []classAnnotation
	if !slices.Contains(f.countVotersByClass(), 0) {
		selectionAnchors = f.listSelectionAnchors(weakScores, f.computeSolutionScores(*validation))
	}
	problem := f.newSupervisedProblem(slices.Concat(f.annotations, f.listAnchors(), selectionAnchors))
	mixture := f.newMixture(problem, weakScores, checks)
	// crossValidate fits the model of each fold for one term, then the mixture.
	crossValidate := func(term int, models []linearModel, fitFold func(fold int) linearModel) error {
		err := f.RunParallel(ctx, holdoutFoldCount, func(fold int) {
			models[fold] = fitFold(fold)
			problem.copyFoldScores(mixture.termScores[term], models[fold], fold)
		})
		mixture.fitParameters(ctx)
		return err
	}
	supervisedModels := slices.Repeat([]linearModel{problem.design.newLinearModel(f.classCount)}, holdoutFoldCount)
	fitSupervisedFold := func(fold int) linearModel {
		return problem.design.fitSupervisedRegression(ctx, problem.buildTargets(fold), supervisedModels[fold])
	}
	if err := crossValidate(supervisedTerm, supervisedModels, fitSupervisedFold); err != nil {
		return err
	}
	if hasSeveralAnnotators := f.annotations[0].annotator != f.annotations[len(f.annotations)-1].annotator; hasSeveralAnnotators {
		mixture.reweightAnnotations()
		if err := crossValidate(supervisedTerm, supervisedModels, fitSupervisedFold); err != nil {
			return err
		}
	}
	propagator, err := f.newPropagation(ctx, mixture, weakScores)
	if err != nil {
		return err
	}
	propagatedModels := make([]linearModel, holdoutFoldCount)
	err = crossValidate(propagatedTerm, propagatedModels, func(fold int) linearModel { return propagator.fitRegression(ctx, fold, supervisedModels[fold]) })
	if err != nil {
		return err
	}
	supervised := problem.design.newLinearModel(f.classCount)
	for _, model := range supervisedModels {
		floats.AddScaled(supervised.values, 1./holdoutFoldCount, model.values)
	}
	supervised = problem.design.fitSupervisedRegression(ctx, problem.buildTargets(noFold), supervised)
	mixture.mergeSolution(full, noFold, supervised, propagator.fitRegression(ctx, noFold, supervised))
	mixture.mergeSolution(validation, 0, supervisedModels[0], propagatedModels[0]) // fold 0 consists of the holdout rows

	trust := mixture.computeTrust()
	if selectionAnchors != nil {
		f.addNote("the gold rows are mostly uncertain records, not a random sample, so they correct only similar records and do not calibrate the confidence; add randomly chosen ones")
		trust = max(trust, f.computeTrust(checks))
	}
	full.calibration = f.calibrateSolutions(mixture, trust, full, validation)
	validation.calibration = full.calibration
	return ctx.Err()
}

// calibrateSolutions shifts the biases of the merged solutions to the prior, and computes the probabilities of the gold rows.
func (f *fitter) calibrateSolutions(fitted *mixture, trust float64, full, validation *solution) *calibration {
	shift := make([]float64, f.classCount)
	if f.Prior != nil {
		scores := f.computeSolutionScores(*full)
		floats.Scale(inverseTemperature, scores.values)
		shift = shiftBiasToPrior(scores.selectRows(listIndexes(f.sampleCount)), shift, f.Prior)
	}
	result := &calibration{trust: trust, goldProbabilities: make([][]float64, len(f.Gold))}
	for i, row := range f.goldRows {
		if index, isFound := slices.BinarySearch(fitted.rows, row); isFound {
			scores := fitted.computeScores(make([]float64, f.classCount), fitted.parameters, index)
			floats.Add(scores, shift)
			result.goldProbabilities[i] = mixWithUniform(infer.ApplySoftmax(scores), result.trust)
		}
	}
	floats.AddScaled(full.bias, 1/inverseTemperature, shift)
	floats.AddScaled(validation.bias, 1/inverseTemperature, shift)
	return result
}

// computeSolutionScores returns the linear scores of all rows.
func (f *fitter) computeSolutionScores(fitted solution) matrix {
	scores := f.design.computeScores(fitted.textModel)
	addVoterScores(scores, f.voters, fitted.voterWeights)
	for row := range f.rows {
		floats.Add(scores.getRow(row), fitted.bias)
	}
	return scores
}

func (f *fitter) newSupervisedProblem(annotations []classAnnotation) *supervisedProblem {
	problem := &supervisedProblem{annotations: annotations, classCount: f.classCount}
	for _, entry := range annotations {
		problem.rows = append(problem.rows, entry.row)
	}
	slices.Sort(problem.rows)
	problem.rows = slices.Compact(problem.rows)
	for i := range annotations {
		annotations[i].row, _ = slices.BinarySearch(problem.rows, annotations[i].row)
	}
	problem.folds = f.assignFolds(problem.rows)
	problem.design = f.buildSupervisedDesign(problem.rows)
	return problem
}

// assignFolds keeps the duplicates of a text in one fold, unless the sample repeats it so often that new records will too.
func (f *fitter) assignFolds(rows []int) (folds []int) {
	sampleCounts, assignedCounts := map[infer.Subject]int{}, map[infer.Subject]int{}
	for row := range f.sampleCount {
		sampleCounts[f.rows[row].GetSubject()]++
	}
	for _, row := range rows {
		subject := f.rows[row].GetSubject()
		folds = append(folds, (computeFoldIndex(&f.rows[row], holdoutFoldCount)+assignedCounts[subject])%holdoutFoldCount)
		if sampleCounts[subject] >= holdoutFoldCount {
			assignedCounts[subject]++
		}
	}
	return folds
}

// buildSupervisedDesign returns the features of rows, with the voters as additional n-grams.
func (f *fitter) buildSupervisedDesign(rows []int) *designMatrix {
	design := &designMatrix{dimensionCount: f.design.dimensionCount, ngramCount: f.design.ngramCount + len(f.voters)}
	for _, row := range rows {
		features := slices.Clip(f.design.ngramFeatures[row])
		for _, j := range f.listVoterIndexes(row) {
			features = append(features, feature{int32(f.design.ngramCount + j), supervisedVoteScale})
		}
		design.ngramFeatures = append(design.ngramFeatures, features)
		design.vectors = append(design.vectors, f.design.getVector(row)...)
	}
	return design
}

// listVoterIndexes returns the indexes in f.voters of the positive and negative votes of row.
func (f *fitter) listVoterIndexes(row int) (indexes []int) {
	for _, vote := range slices.Concat(f.rows[row].Votes, f.rows[row].NegativeVotes) {
		indexes = append(indexes, f.findVoterIndex(vote))
	}
	return indexes
}

// buildTargets sums the annotations of each row that is not in heldOutFold.
func (p *supervisedProblem) buildTargets(heldOutFold int) matrix {
	targets := newMatrix(len(p.rows), p.classCount)
	for _, entry := range p.annotations {
		if p.folds[entry.row] == heldOutFold {
			continue
		}
		for _, target := range entry.classes {
			targets.getRow(entry.row)[target.Class] += entry.weight * target.Weight
		}
	}
	return targets
}

// fitSupervisedRegression trains on nearly balanced classes, and overwrites targets. The weights have a Gaussian prior,
// so the penalty vanishes as annotations are added.
func (d *designMatrix) fitSupervisedRegression(ctx context.Context, targets matrix, initial linearModel) linearModel {
	const weightVariance, balanceExponent = 50, 0.75
	totalWeight := floats.Sum(targets.values)
	if totalWeight == 0 {
		return initial
	}
	return d.fitSoftmaxRegression(ctx, targets.balanceClasses(balanceExponent), 1/(weightVariance*totalWeight), initial)
}

// computeLogFrequencies returns the log of the smoothed weight of each class outside heldOutFold, which balancing removes.
func (p *supervisedProblem) computeLogFrequencies(heldOutFold int) []float64 {
	weights := p.buildTargets(heldOutFold).sumColumns()
	for class, weight := range weights {
		weights[class] = math.Log1p(weight)
	}
	return weights
}

// copyFoldScores writes the scores of the rows of fold under model to dst.
func (p *supervisedProblem) copyFoldScores(dst matrix, model linearModel, fold int) {
	scores := p.design.computeScores(model)
	for row := range p.rows {
		if p.folds[row] == fold {
			copy(dst.getRow(row), scores.getRow(row))
		}
	}
}

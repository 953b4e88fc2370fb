package fused

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/weakstream/weakstream/infer"
)

const (
	// initialPenalty is the L2 penalty for regression on votes.
	initialPenalty = 0.003
	// textScoreStdDev is the standard deviation to which the text model's scores are scaled.
	textScoreStdDev = 2
)

// A solution is the result of self-training, or of its mixture with a supervised regression.
type solution struct {
	textModel      linearModel
	voterWeights   matrix // indexed like fitter.voters
	bias           []float64
	classFractions []float64
	trainingRows   []int
	calibration    *calibration // nil without annotations
}

func (s *solution) scaleScores(factor float64) {
	for _, weights := range [][]float64{s.textModel.values, s.voterWeights.values, s.bias} {
		floats.Scale(factor, weights)
	}
}

// listPenalties returns the L2 penalty of each round. The votes of clustered prototypes cover most rows and require less smoothing.
func (f *fitter) listPenalties() []float64 {
	if f.prototypes.IsClustered {
		return []float64{0.0001, 0.0001}
	}
	return []float64{initialPenalty, 0.001, 0.001, 0.001}
}

// runSelfTraining fits a regression to the votes of trainingRows, then refits it in each further round to its previous
// pseudo-labels at temperature 0.5. All scores of a class without votes are zero.
func (f *fitter) runSelfTraining(ctx context.Context, trainingRows []int) solution {
	isTrainingRow := f.markSelfTrainingRows(trainingRows)
	targets := f.buildVoteTargets(func(_, row int) bool { return isTrainingRow[row] })
	regression := f.design.newLinearModel(f.classCount)
	result := solution{
		textModel: regression, voterWeights: newMatrix(len(f.voters), f.classCount),
		bias: make([]float64, f.classCount), classFractions: infer.NormalizeWeights(make([]float64, f.classCount)),
	}
	unvotedClasses := targets.listZeroColumns()
	if len(unvotedClasses) < f.classCount-1 {
		for _, penalty := range f.listPenalties() {
			regression = f.design.fitSoftmaxRegression(ctx, targets, penalty, regression)
			result, targets = f.runRound(regression, isTrainingRow, unvotedClasses)
		}
	}
	if f.prototypes.IsClustered {
		f.addPrototypeScores(result.textModel)
	}
	result.voterWeights.clearColumns(unvotedClasses)
	matrix{result.bias, f.classCount}.clearColumns(unvotedClasses)
	for j, voter := range f.voters {
		if findVoter(f.trainingVoters, voter.Vote) < 0 {
			result.voterWeights.getRow(j)[voter.Class] = -negativeVotePenalty
		}
	}
	result.trainingRows = trainingRows
	return result
}

// markSelfTrainingRows excludes the gold rows from trainingRows, unless they are the majority. The mixture requires
// their scores to be those of new records.
func (f *fitter) markSelfTrainingRows(trainingRows []int) []bool {
	isTrainingRow := make([]bool, len(f.rows))
	for _, row := range trainingRows {
		isTrainingRow[row] = true
	}
	for _, row := range f.goldRows {
		if row >= 0 && (row >= f.sampleCount || 2*len(f.goldRows) <= f.sampleCount) {
			isTrainingRow[row] = false
		}
	}
	return isTrainingRow
}

// runRound centers and scales a copy of regression, and estimates the class fractions, voter weights and bias
// under it. It also returns the targets of the next round.
func (f *fitter) runRound(regression linearModel, isTrainingRow []bool, unvotedClasses []int) (solution, matrix) {
	const excludedScore = -30
	trainingRows := slices.DeleteFunc(listIndexes(len(f.rows)), func(row int) bool { return !isTrainingRow[row] })
	textModel := regression
	textModel.values = slices.Clone(regression.values)
	textModel.centerRows(unvotedClasses...)
	scores := f.design.computeScores(textModel)
	trainingScores := scores.selectRows(trainingRows) // aliases scores
	stdDev := stat.PopStdDev(slices.Concat(trainingScores...), nil) * math.Sqrt(float64(f.classCount)/float64(f.classCount-len(unvotedClasses)))
	floats.Scale(textScoreStdDev/max(stdDev, 1e-6), textModel.values)
	floats.Scale(textScoreStdDev/max(stdDev, 1e-6), scores.values)
	for _, class := range unvotedClasses {
		for _, rowScores := range trainingScores {
			rowScores[class] = excludedScore
		}
	}

	hasPrior := f.Prior != nil && len(unvotedClasses) == 0
	result := solution{textModel: textModel, bias: f.estimateBias(trainingScores), voterWeights: newMatrix(len(f.voters), f.classCount)}
	dampedBias := result.bias
	if hasPrior {
		result.bias = shiftBiasToPrior(trainingScores, dampedBias, f.Prior)
	}
	result.classFractions = infer.ComputeMeanProbabilities(trainingScores, result.bias)
	floats.AddConst(1e-9, result.classFractions)
	trainingWeights := f.estimateVoterWeights(result, scores, isTrainingRow)
	for j, voter := range f.voters {
		if index := findVoter(f.trainingVoters, voter.Vote); index >= 0 {
			copy(result.voterWeights.getRow(j), trainingWeights.getRow(index))
			clear(trainingWeights.getRow(index))
		}
	}
	addVoterScores(scores, f.voters, result.voterWeights)
	if hasPrior {
		result.bias = shiftBiasToPrior(trainingScores, dampedBias, f.Prior)
	}
	addVoterScores(scores, f.trainingVoters, trainingWeights) // only the fit-only and implied voters remain

	targets := newMatrix(len(f.rows), f.classCount)
	for _, row := range trainingRows {
		for _, vote := range listNegativeVotes(&f.rows[row]) {
			scores.getRow(row)[vote.Class] -= negativeVotePenalty
		}
		infer.ApplySoftmax(floats.ScaleTo(targets.getRow(row), 2, floats.AddTo(targets.getRow(row), scores.getRow(row), result.bias)))
	}
	targets.clearColumns(unvotedClasses)
	// Multiclass tasks often have rare classes, which full balancing would overpredict.
	if f.classCount > 2 {
		return result, targets.balanceClasses(0.75)
	}
	return result, targets.balanceClasses(1)
}

// addVoterScores adds the weights of each voter to the scores of its rows.
func addVoterScores(scores matrix, voters []infer.Voter, weights matrix) {
	for j, voter := range voters {
		for _, row := range voter.RowIndexes {
			floats.Add(scores.getRow(row), weights.getRow(j))
		}
	}
}

// estimateVoterWeights returns the log-likelihood ratios of each training voter, scaled by its redundancy weight.
func (f *fitter) estimateVoterWeights(fitted solution, textScores matrix, isTrainingRow []bool) matrix {
	weights := newMatrix(len(f.trainingVoters), f.classCount)
	probabilities := make([]float64, f.classCount)
	for j, voter := range f.trainingVoters {
		matchCount := 0
		for _, row := range voter.RowIndexes {
			if isTrainingRow[row] {
				floats.Add(weights.getRow(j), infer.ApplySoftmax(floats.AddTo(probabilities, textScores.getRow(row), fitted.bias)))
				matchCount++
			}
		}
		floats.Scale(f.redundancyWeights[j], convertToLogRatios(weights.getRow(j), matchCount, voter.Class, fitted.classFractions))
	}
	return weights
}

// estimateBias restores the class fractions, which class-balanced training removes. The log fractions are damped
// by 0.5, because the undamped iteration converges to predicting only the largest class.
func (f *fitter) estimateBias(scores [][]float64) []float64 {
	damping := 0.5
	// The relation is rare among mention pairs, and a default class identifies the majority class, so no damping is required.
	if f.rows[0].IsPairTask && f.defaultVote != nil {
		damping = 1
	}
	bias := make([]float64, f.classCount)
	for range 10 {
		for class, fraction := range infer.ComputeMeanProbabilities(scores, bias) {
			bias[class] = damping * math.Log(fraction+0.001)
		}
	}
	return bias
}

// shiftBiasToPrior returns the bias nearest to initial under which the odds of each class's mean probability are within
// maxOddsRatio of the prior's odds. An exact match would move as many rows to a wrong class as the prior is inaccurate.
func shiftBiasToPrior(scores [][]float64, initial, prior []float64) []float64 {
	const maxOddsRatio, maxIterationCount, epsilon = 1.5, 100, 1e-9
	tolerance := math.Log(maxOddsRatio)
	computeLogOdds := func(p float64) float64 { return math.Log((p + epsilon) / (1 - p + epsilon)) }
	bias := slices.Clone(initial)
	for range maxIterationCount {
		previous := slices.Clone(bias)
		for class, fraction := range infer.ComputeMeanProbabilities(scores, previous) {
			gap := computeLogOdds(prior[class]) - computeLogOdds(fraction)
			bias[class] = min(max(initial[class], bias[class]+(gap-tolerance)/2), bias[class]+(gap+tolerance)/2)
		}
		if floats.EqualApprox(bias, previous, 1e-6) {
			break
		}
	}
	return bias
}

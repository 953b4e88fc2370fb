package fused

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
)

// maxRetentionMargin exceeds every score difference. JSON cannot represent infinity.
const maxRetentionMargin = 1e6

// computeRetentionMargins limits how often a unanimous vote on a new record is overridden because of a prior. The text model
// memorizes the rows of a rare class, so the bias that matches the prior on those rows is too low for new ones.
// The margins are therefore quantiles over holdoutRows, on which validationModel was not trained.
func (f *fitter) computeRetentionMargins(validationModel *Model, holdoutRows []int) []float64 {
	if validationModel.IsCalibrated {
		return nil
	}
	if validationModel.Checks != nil && validationModel.Checks.Rows < minRowAgreement {
		return slices.Repeat([]float64{maxRetentionMargin}, f.classCount) // the text is no evidence against any vote
	}
	if f.Prior == nil {
		return nil
	}
	voteCounts := make([]float64, f.classCount)
	for i := range f.Examples {
		if class, isUnanimous := infer.FindUnanimousClass(validationModel.listMarginProtectedVotes(&f.Examples[i])); isUnanimous {
			voteCounts[class]++
		}
	}
	scoreDifferences := make([][]float64, f.classCount) // the score of the highest-scoring other class minus that of the voted class
	for _, row := range holdoutRows {
		if class, isUnanimous := infer.FindUnanimousClass(validationModel.listMarginProtectedVotes(&f.rows[row])); isUnanimous {
			scores := f.computeRankingScores(validationModel, row)
			floats.AddConst(-scores[class], scores)
			scoreDifferences[class] = append(scoreDifferences[class], slices.Max(slices.Delete(scores, class, class+1)))
		}
	}
	margins := make([]float64, f.classCount)
	for class, prior := range f.Prior {
		margins[class] = findRetentionMargin(scoreDifferences[class], computeMaxOverrideRate(voteCounts[class], prior, len(f.Examples)))
	}
	return margins
}

// computeMaxOverrideRate returns the fraction of a class's unanimous votes that may be overridden: the votes in
// excess of its prior, less two standard errors, plus a tolerance for the text that is small for a rare class.
func computeMaxOverrideRate(voteCount, prior float64, exampleCount int) float64 {
	// overridesPerExcessVote exceeds 1 because the text does not identify the incorrect votes exactly.
	const overridesPerExcessVote, allowancePerPrior = 1.5, 0.5
	excessCount := max(0, voteCount-2*math.Sqrt(voteCount)-prior*float64(exampleCount))
	return overridesPerExcessVote*excessCount/max(1, voteCount) + allowancePerPrior*prior
}

// findRetentionMargin returns the smallest margin that a new scoreDifference exceeds with a probability of at most maxRate
// (a split conformal quantile), or maxRetentionMargin if there are insufficient scoreDifferences to estimate it.
func findRetentionMargin(scoreDifferences []float64, maxRate float64) float64 {
	rank := min(len(scoreDifferences), int(maxRate*float64(len(scoreDifferences)+1)))
	if rank == 0 {
		return maxRetentionMargin
	}
	slices.Sort(scoreDifferences)
	return max(0, scoreDifferences[len(scoreDifferences)-rank])
}

package fused

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
)

const (
	rowFoldCount, lfFoldCount = 3, 5
	// minRowAgreement is the agreement below which the text does not predict the votes.
	minRowAgreement = 0.15
	// fallbackTrust is the trust of a model that predicts by majority vote.
	fallbackTrust = 0.5
	// fullTrustAgreement is the agreement that corresponds to a trust of 1.
	fullTrustAgreement = 0.6
	// limitedTrust bounds every confidence below 0.9.
	limitedTrust = 0.75
	minTrust     = 0.1
	// uncheckedTrust applies if the checks do not, as with phrases alone.
	uncheckedTrust = 0.95
)

// computeFoldIndex hashes the text, so that duplicates are assigned to the same fold.
func computeFoldIndex(example *infer.Example, foldCount uint32) int {
	return int(crc32.ChecksumIEEE([]byte(example.Text)) % foldCount)
}

// runChecks cross-validates the prediction of votes from text, and selects the features. For a pair, these are
// the n-grams between the mentions, plus contextGroup if that increases the row agreement. It returns nil if a class has no
// votes, or only those of phrases, which the sentence vector predicts by construction.
func (f *fitter) runChecks(ctx context.Context) (checks *infer.Checks, err error) {
	isVoted := make([]bool, f.classCount)
	for _, voter := range f.trainingVoters {
		isVoted[voter.Class] = isVoted[voter.Class] || !f.isPhraseVote(voter.Vote)
	}
	if slices.Contains(isVoted, false) {
		f.buildFeatures(f.rows[0].IsPairTask)
		return nil, nil
	}
	f.buildFeatures(false)
	checks = new(infer.Checks)
	if checks.Rows, err = f.computeRowAgreement(ctx); err != nil {
		return checks, err
	}
	if f.rows[0].IsPairTask {
		const minAgreementGain = 0.03
		candidate := *f
		candidate.buildFeatures(true)
		agreement, err := candidate.computeRowAgreement(ctx)
		if err != nil {
			return checks, err
		}
		if agreement > checks.Rows+minAgreementGain {
			*f = candidate
			checks.Rows = agreement
		}
	}
	checks.LFs, err = f.computeLFAgreement(ctx)
	checks.Clash = computeConflictFraction(f.Examples)
	return checks, err
}

// A crossValidation partitions the votes into folds.
type crossValidation struct {
	foldCount int
	getFold   func(voterIndex, row int) int
	// isAlwaysTrained reports whether the votes of a voter are training targets even in their held-out fold.
	isAlwaysTrained func(voterIndex int) bool
	// centersScores subtracts each class's mean score before prediction.
	centersScores bool
}

// computeAgreement fits one regression per fold without the votes of that fold, and predicts their classes.
// It returns the balanced accuracy, rescaled so that chance level is 0 and the maximum is 1.
func (f *fitter) computeAgreement(ctx context.Context, validation crossValidation) (float64, error) {
	const maxAgreementCount = 3 // row agreement without and with context, and LF agreement
	correctWeights := newMatrix(validation.foldCount, f.classCount)
	err := f.RunParallel(ctx, validation.foldCount, func(fold int) {
		targets := f.buildVoteTargets(func(j, row int) bool { return validation.getFold(j, row) != fold || validation.isAlwaysTrained(j) })
		scores := f.design.computeScores(f.design.fitSoftmaxRegression(ctx, targets, initialPenalty, f.design.newLinearModel(f.classCount)))
		meanScores := make([]float64, f.classCount)
		if validation.centersScores {
			for row := range f.Examples {
				floats.AddScaled(meanScores, 1/float64(len(f.Examples)), scores.getRow(row))
			}
		}
		centered := make([]float64, f.classCount)
		for j, voter := range f.trainingVoters {
			for _, row := range voter.RowIndexes {
				if validation.getFold(j, row) == fold && floats.MaxIdx(floats.SubTo(centered, scores.getRow(row), meanScores)) == voter.Class {
					correctWeights.getRow(fold)[voter.Class] += f.computeVoteWeight(j)
				}
			}
		}
	})
	classWeights := make([]float64, f.classCount)
	for j, voter := range f.trainingVoters {
		classWeights[voter.Class] += f.computeVoteWeight(j) * float64(len(voter.RowIndexes))
	}
	recallSum := 0.0
	for i, weight := range correctWeights.values {
		recallSum += weight / classWeights[i%f.classCount]
	}
	return (recallSum - 1) / float64(f.classCount-1), cmp.Or(err, f.ReportStep(ctx, maxAgreementCount))
}

func (f *fitter) computeRowAgreement(ctx context.Context) (float64, error) {
	folds := make([]int, len(f.Examples))
	for row := range folds {
		folds[row] = computeFoldIndex(&f.Examples[row], rowFoldCount)
	}
	return f.computeAgreement(ctx, crossValidation{
		foldCount:       rowFoldCount,
		getFold:         func(_, row int) int { return folds[row] },
		isAlwaysTrained: func(int) bool { return false },
	})
}

// computeLFAgreement assigns voters to folds round-robin, ordered by class and match count. The only voter of a class is never held out.
func (f *fitter) computeLFAgreement(ctx context.Context) (float64, error) {
	order := listIndexes(len(f.trainingVoters))
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(f.trainingVoters[a].Class-f.trainingVoters[b].Class, len(f.trainingVoters[b].RowIndexes)-len(f.trainingVoters[a].RowIndexes))
	})
	folds := make([]int, len(f.trainingVoters))
	for position, j := range order {
		folds[j] = position % lfFoldCount
	}
	voterCounts := f.countVotersByClass()
	return f.computeAgreement(ctx, crossValidation{
		foldCount:       min(lfFoldCount, len(order)),
		getFold:         func(j, _ int) int { return folds[j] },
		isAlwaysTrained: func(j int) bool { return voterCounts[f.trainingVoters[j].Class] == 1 },
		centersScores:   true,
	})
}

// computeConflictFraction returns the fraction of examples whose subject also occurs with different votes.
func computeConflictFraction(examples []infer.Example) float64 {
	type subjectGroup struct {
		firstRow, rowCount int
		hasConflict        bool
	}
	groups := map[infer.Subject]subjectGroup{}
	for row := range examples {
		subject := examples[row].GetSubject()
		group, exists := groups[subject]
		if !exists {
			group.firstRow = row
		}
		group.rowCount++
		group.hasConflict = group.hasConflict || !slices.Equal(examples[row].Votes, examples[group.firstRow].Votes)
		groups[subject] = group
	}
	conflictCount := 0
	for _, group := range groups {
		if group.hasConflict {
			conflictCount += group.rowCount
		}
	}
	return float64(conflictCount) / float64(len(examples))
}

// findFallbackReason describes the failed check that requires majority vote, or returns "". A prior, gold
// labels and fit-only votes disable the fallback, because they supply information that is absent from the votes.
func (f *fitter) findFallbackReason(checks *infer.Checks) string {
	const minLFAgreement, maxConflictFraction = 0.1, 0.25
	switch {
	case checks == nil || f.Prior != nil || hasFitOnlyLabels(f.TrainingSet):
		return ""
	case checks.Clash > maxConflictFraction:
		return fmt.Sprintf("%.0f%% of the records have the same text as a record with different votes, expected at most %.0f%%. "+
			"If the label applies to two mentions, set input.pair", 100*checks.Clash, 100*maxConflictFraction)
	case checks.Rows < minRowAgreement:
		return fmt.Sprintf("the text does not predict the votes (row agreement %.2f, expected at least %.2f). "+
			"Provide more records, or LFs that depend on the text", checks.Rows, minRowAgreement)
	case checks.LFs < minLFAgreement:
		return fmt.Sprintf("the LFs of a class match dissimilar texts (LF agreement %.2f, expected at least %.2f). "+
			"Add LFs for each class", checks.LFs, minLFAgreement)
	}
	return ""
}

// computeTrust increases with the row agreement, as its square root up to limitedTrust. A higher trust requires
// two voters per class and enough voted rows, because with a small sample the checks can pass by chance.
func (f *fitter) computeTrust(checks *infer.Checks) float64 {
	if checks == nil {
		return uncheckedTrust
	}
	const referenceRowCount = 40 // per class; the trust is limited to 1 - (referenceRowCount / voted rows per class)²
	relativeAgreement := min(1, max(0, checks.Rows/fullTrustAgreement))
	trust := max(relativeAgreement, min(limitedTrust, math.Sqrt(relativeAgreement)), minTrust)
	if f.defaultVote == nil && f.hasSingleVoterClass() {
		return min(trust, limitedTrust)
	}
	uncertainty := referenceRowCount * float64(f.classCount) / float64(f.countVotedRows())
	return min(trust, max(limitedTrust, 1-uncertainty*uncertainty))
}

// computeUnvotedTrust is also limited by the LF agreement, which measures generalization to records that no LF matches.
func (f *fitter) computeUnvotedTrust(checks *infer.Checks) float64 {
	if checks == nil {
		return 0
	}
	if f.hasSingleVoterClass() {
		return min(f.computeTrust(checks), limitedTrust)
	}
	if f.defaultVote != nil {
		return f.computeTrust(checks) // those records have the default vote, so the row agreement includes them
	}
	return min(f.computeTrust(checks), max(limitedTrust, checks.LFs/fullTrustAgreement))
}

// hasSingleVoterClass reports whether the LF agreement is unknown for some class, which has no voter to hold out.
// The default class requires none.
func (f *fitter) hasSingleVoterClass() bool {
	voterCounts := f.countVotersByClass()
	if f.defaultVote != nil {
		voterCounts[f.defaultVote.Class] = 0
	}
	return slices.Contains(voterCounts, 1)
}

package fused

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// computeOverrideMargins returns a larger margin for a class with a low voted row count and, in a small sample, for a class
// whose votes often conflict. Almost all models that score below majority vote have small or imbalanced samples,
// and override votes with a class that was estimated from a small sample or from the errors of a high-coverage LF.
func (f *fitter) computeOverrideMargins() []float64 {
	const maxMargin = 8
	// Each term of the margin is 1 at its reference row count, if no votes conflict.
	const referenceClassRowCount, referenceVotedRowCount = 160, 500
	rowCounts := make([]float64, f.classCount)
	unanimousCounts := make([]float64, f.classCount)
	voteIndicators := make([]float64, f.classCount)
	for _, votes := range f.trainingVotes {
		clear(voteIndicators)
		for _, vote := range votes {
			if !f.isDefaultVote(vote) || len(votes) == 1 {
				voteIndicators[vote.Class] = 1
			}
		}
		floats.Add(rowCounts, voteIndicators)
		if floats.Sum(voteIndicators) == 1 {
			floats.Add(unanimousCounts, voteIndicators)
		}
	}
	votedRowCount := float64(f.countVotedRows())
	margins := make([]float64, f.classCount)
	for class := range margins {
		sampleSizeTerm := referenceClassRowCount / rowCounts[class]
		conflictTerm := referenceVotedRowCount / votedRowCount * (rowCounts[class] + 1) / (unanimousCounts[class] + 1)
		margins[class] = min(maxMargin, sampleSizeTerm*sampleSizeTerm+conflictTerm*conflictTerm)
	}
	return margins
}

// computeRankingScores returns the scores of the head of model for row, which must have a protected vote, after adjustScoresForVotes.
func (f *fitter) computeRankingScores(model *Model, row int) []float64 {
	scores := model.computeScores(model.Head, &f.rows[row], f.design.ngramFeatures[row])
	model.adjustScoresForVotes(scores, model.listMarginProtectedVotes(&f.rows[row]))
	return scores
}

// listMarginProtectedVotes returns the votes that only a margin overrides: all but the default vote and those with a negative vote
// against them. A calibrated model has none, because it has measured the reliability of each LF.
func (m *Model) listMarginProtectedVotes(example *infer.Example) []label.Vote {
	switch {
	case m.IsCalibrated || m.DefaultVote != nil && len(example.Votes) == 1 && example.Votes[0] == *m.DefaultVote:
		return nil
	case len(example.NegativeVotes) == 0:
		return example.Votes
	}
	return slices.DeleteFunc(slices.Clone(example.Votes), func(vote label.Vote) bool { return hasVoteForClass(example.NegativeVotes, vote.Class) })
}

// applyOverrideMargins adjusts scores in place so that the majority class ranks first, unless another class c
// exceeds it by OverrideMargins[c]. It returns the gap between the two highest scores after adjustScoresForVotes.
func (m *Model) applyOverrideMargins(scores []float64, example *infer.Example) (decisionMargin float64) {
	const rankingGap = 0.1
	votes := m.listMarginProtectedVotes(example)
	rankingScores := slices.Clone(scores)
	if len(votes) > 0 {
		m.adjustScoresForVotes(rankingScores, votes)
	}
	bestClass := floats.MaxIdx(rankingScores)
	if unadjustedBestClass := floats.MaxIdx(scores); unadjustedBestClass != bestClass {
		scores[bestClass] = scores[unadjustedBestClass] + rankingGap
	}
	bestScore := rankingScores[bestClass]
	rankingScores[bestClass] = math.Inf(-1)
	return bestScore - slices.Max(rankingScores)
}

// adjustScoresForVotes subtracts its override margin, and the retention margin of unanimous votes, from each class without
// the maximum vote count. It reranks the other classes in favor of low-coverage LFs, which are usually more specific,
// and preserves their maximum score.
func (m *Model) adjustScoresForVotes(scores []float64, votes []label.Vote) {
	buffer := make([]float64, 2*m.classCount)
	voteCounts, specificities := buffer[:m.classCount], buffer[m.classCount:]
	for _, vote := range votes {
		matchCount := voterPseudoCount
		if voterIndex, isKnown := slices.BinarySearchFunc(m.Voters, vote, infer.CompareVotes); isKnown {
			matchCount += m.MatchCounts[voterIndex]
		}
		voteCounts[vote.Class]++
		specificities[vote.Class] += 1 / math.Sqrt(float64(matchCount))
	}
	maxVoteCount := slices.Max(voteCounts)
	maxOriginalScore, maxRerankedScore := math.Inf(-1), math.Inf(-1)
	for class, voteCount := range voteCounts {
		if voteCount == maxVoteCount {
			maxOriginalScore = max(maxOriginalScore, scores[class])
			scores[class] += math.Log(specificities[class])
			maxRerankedScore = max(maxRerankedScore, scores[class])
		}
	}
	retentionMargin := 0.0
	if m.RetentionMargins != nil && int(maxVoteCount) == len(votes) && !m.GoldCorrection.appliesToVotes(votes) {
		retentionMargin = m.RetentionMargins[votes[0].Class]
	}
	for class, voteCount := range voteCounts {
		if voteCount == maxVoteCount {
			scores[class] += maxOriginalScore - maxRerankedScore
		} else {
			scores[class] -= m.OverrideMargins[class] + retentionMargin
		}
	}
}

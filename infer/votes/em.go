package votes

import (
	"encoding/binary"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// EMIterationCount is the number of EM iterations of the baseline models.
const EMIterationCount = 100

// A BetaPrior regularizes an accuracy estimate with PseudoCount votes whose accuracy is Mean.
type BetaPrior struct{ Mean, PseudoCount float64 }

// GetTokenAccuracyPrior returns the initial accuracy of the token models of Luo (2019). The pseudo-count is
// negligible; it only defines the accuracy of an LF without votes.
func GetTokenAccuracyPrior() BetaPrior { return BetaPrior{Mean: 0.9, PseudoCount: 1e-6} }

// ExpectedCounts are the sufficient statistics of one E-step: the expected numbers of all votes and of
// correct votes, indexed by LF and true label.
type ExpectedCounts struct{ total, correct [][]float64 }

// NewExpectedCounts returns zero counts.
func NewExpectedCounts(lfCount, labelCount int) ExpectedCounts {
	return ExpectedCounts{total: NewAccuracies(lfCount, labelCount, 0), correct: NewAccuracies(lfCount, labelCount, 0)}
}

// AddVote counts a vote with the given weight, under the posterior distribution of the true label.
func (c ExpectedCounts) AddVote(lf, votedLabel int, weight float64, posterior []float64) {
	for trueLabel, probability := range posterior {
		c.total[lf][trueLabel] += weight * probability
	}
	c.correct[lf][votedLabel] += weight * posterior[votedLabel]
}

// EstimateAccuracies performs the M-step. It estimates one accuracy per LF, or one per LF and true label if isPerLabel is set.
func (c ExpectedCounts) EstimateAccuracies(prior BetaPrior, isPerLabel bool) Accuracies {
	const epsilon = 1e-6 // ensures finite log-likelihoods
	estimateAccuracy := func(correctCount, totalCount float64) float64 {
		return min(max((correctCount+prior.PseudoCount*prior.Mean)/(totalCount+prior.PseudoCount), epsilon), 1-epsilon)
	}
	accuracies := make(Accuracies, len(c.total))
	for lf := range accuracies {
		row := make([]float64, len(c.total[lf]))
		accuracies[lf] = row
		pooledAccuracy := estimateAccuracy(floats.Sum(c.correct[lf]), floats.Sum(c.total[lf]))
		for trueLabel := range row {
			if isPerLabel {
				row[trueLabel] = estimateAccuracy(c.correct[lf][trueLabel], c.total[lf][trueLabel])
			} else {
				row[trueLabel] = pooledAccuracy
			}
		}
	}
	return accuracies
}

// A patternHistogram counts the distinct vote lists, in order of first occurrence. EM iterates over these
// patterns, of which there are far fewer than records.
type patternHistogram struct {
	patterns     [][]label.Vote
	counts       []float64
	indexesByKey map[string]int
	keyBuffer    []byte
}

func newPatternHistogram() *patternHistogram {
	return &patternHistogram{indexesByKey: map[string]int{}}
}

func (h *patternHistogram) addPattern(votes []label.Vote) {
	if len(votes) == 0 {
		return
	}
	h.keyBuffer = h.keyBuffer[:0]
	for _, vote := range votes {
		h.keyBuffer = binary.AppendUvarint(binary.AppendUvarint(h.keyBuffer, uint64(vote.LF)), uint64(vote.Class))
	}
	index, ok := h.indexesByKey[string(h.keyBuffer)]
	if !ok {
		index = len(h.patterns)
		h.indexesByKey[string(h.keyBuffer)] = index
		h.patterns = append(h.patterns, votes)
		h.counts = append(h.counts, 0)
	}
	h.counts[index]++
}

// fitAccuracies runs EM from accuracyPrior.Mean. The log prior of the labels is fixed.
func (h *patternHistogram) fitAccuracies(lfCount int, logPrior []float64, accuracyPrior BetaPrior, isPerLabel bool) Accuracies {
	accuracies := NewAccuracies(lfCount, len(logPrior), accuracyPrior.Mean)
	scores := make([]float64, len(logPrior))
	for range EMIterationCount {
		logLikelihoods := accuracies.ComputeLogLikelihoods()
		expectedCounts := NewExpectedCounts(lfCount, len(logPrior))
		for i, votes := range h.patterns {
			copy(scores, logPrior)
			for _, vote := range votes {
				logLikelihoods.addVote(scores, vote.LF, vote.Class)
			}
			posterior := infer.ApplySoftmax(scores)
			for _, vote := range votes {
				expectedCounts.AddVote(vote.LF, vote.Class, h.counts[i], posterior)
			}
		}
		accuracies = expectedCounts.EstimateAccuracies(accuracyPrior, isPerLabel)
	}
	return accuracies
}

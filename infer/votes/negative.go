package votes

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
)

// computeNegativeWeights returns, for each class, the log odds that a vote against it subtracts: enough to cancel the
// strongest vote for the class, and on a record without other votes to outweigh its prior. EM does not estimate them,
// because a negative LF mostly overlaps the votes that it corrects, and would be classified as noise.
func (m *NaiveBayes) computeNegativeWeights(schema infer.Schema) []float64 {
	classCount := len(schema.Classes)
	weights := make([]float64, classCount)
	for class := range weights {
		accuracy := priorAccuracy
		for i, lf := range schema.LFs {
			if !lf.IsSpanLevel && !lf.IsNegative() && (lf.Label == "" || lf.Label == schema.Classes[class]) {
				accuracy = max(accuracy, m.Accuracies[i][class])
			}
		}
		maxOtherLogPrior := slices.Max(slices.Delete(slices.Clone(m.LogPrior), class, class+1))
		weights[class] = max(math.Log(accuracy*float64(classCount-1)/(1-accuracy)), m.LogPrior[class]-maxOtherLogPrior+logOddsMargin)
	}
	return weights
}

// explainNetVotes decomposes the result of infer.PredictByMajority for an example with negative votes.
func explainNetVotes(example *infer.Example, classCount int) []infer.Contribution {
	netCount := 0.0
	for _, count := range infer.CountNetVotes(example, classCount) {
		netCount += max(0, count)
	}
	voteWeight := 1 / max(1, netCount)
	contributions := slices.Concat(
		ExplainVoteFractions(example, classCount, voteWeight*float64(len(example.Votes))),
		explainNegativeVotes(example, slices.Repeat([]float64{voteWeight}, classCount)),
	)
	remainder := infer.PredictByMajority(example, classCount).Probabilities
	for _, contribution := range contributions {
		floats.Sub(remainder, contribution.Scores)
	}
	return append(contributions, infer.Contribution{Kind: infer.RuleContribution, Text: "normalization", Scores: remainder})
}

// explainNegativeVotes returns one contribution per negative vote, which subtracts the weight of its class.
func explainNegativeVotes(example *infer.Example, weights []float64) (contributions []infer.Contribution) {
	for _, vote := range example.NegativeVotes {
		contribution := infer.Contribution{Kind: infer.VoteContribution, LF: vote.LF, Scores: make([]float64, len(weights))}
		contribution.Scores[vote.Class] = -weights[vote.Class]
		contributions = append(contributions, contribution)
	}
	return contributions
}

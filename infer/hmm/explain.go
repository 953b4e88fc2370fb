package hmm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
)

// ExplainTokens implements infer.TokenExplainer.
func (m *Model) ExplainTokens(example *infer.Example) [][]infer.Contribution {
	input := m.buildSequence(m.ApplyVetoes(example))
	return m.explainLattice(input, m.buildVoteLattice(input, false), m.buildVoteLattice(input, false))
}

// ExplainTokens implements infer.TokenExplainer.
func (m *FusedModel) ExplainTokens(example *infer.Example) [][]infer.Contribution {
	input := m.buildSequence(m.ApplyVetoes(example))
	decoded := m.decodeExample(example)
	fullLattice := m.buildFusedLattice(input)
	decoded.addNameScores(fullLattice, input, 0)
	explanations := m.explainLattice(input, m.buildFusedLattice(input), fullLattice)
	for t, contributions := range explanations {
		// A step that adds a span does not read the scores of the HMM, whereas the correction head reads its tags.
		if decoded.reasons != nil && decoded.reasons[t] != "" && decoded.correctionHidden == nil {
			explanations[t] = appendResidual(nil, decoded.reasons[t], "", computeLogMarginals(decoded.prediction.GetMarginal(t)))
		} else if decoded.correctionHidden != nil {
			// The head can predict an entity that no LF allows.
			contributions = slices.DeleteFunc(contributions, func(contribution infer.Contribution) bool { return contribution.Kind == infer.RuleContribution })
			explanations[t] = appendResidual(contributions, infer.CorrectionContribution, "", computeLogMarginals(decoded.prediction.GetMarginal(t)))
		}
	}
	return explanations
}

func computeLogMarginals(marginals []float64) []float64 {
	logMarginals := make([]float64, len(marginals))
	for entity, probability := range marginals {
		logMarginals[entity] = math.Log(max(probability, math.SmallestNonzeroFloat64))
	}
	return logMarginals
}

// explainLattice represents each entity by the more probable of its B and I states. It attributes the
// difference between a token's log marginals and its emission scores to the neighboring tokens.
func (m *Model) explainLattice(input sequence, wordLattice, fullLattice lattice) [][]infer.Contribution {
	stateCount, labelCount := m.getStateCount(), m.getLabelCount()
	voteLattice := m.buildVoteLattice(input, false)
	posteriors := m.chain.computePosteriors(fullLattice, nil)
	marginals := m.computeLabelMarginals(posteriors)
	explanations := make([][]infer.Contribution, len(input.tokens))
	for t := range input.tokens {
		selectLabelScores := func(stateScores []float64) []float64 {
			scores := []float64{stateScores[0]}
			for entity := 1; entity < labelCount; entity++ {
				beginState := getBeginState(entity)
				scores = append(scores, stateScores[beginState+floats.MaxIdx(posteriors[t*stateCount+beginState:][:2])])
			}
			return scores
		}
		contributions := []infer.Contribution{{Kind: infer.PriorContribution, Scores: selectLabelScores(m.AbstainScores)}}
		for _, vote := range input.votes {
			if vote.Start <= t && t < vote.End {
				scores := selectLabelScores(m.VoteScores[vote.LF][getVoteTag(vote, t)])
				contributions = append(contributions, infer.Contribution{Kind: infer.VoteContribution, LF: vote.LF, Scores: scores})
			}
		}
		contributions = appendResidual(contributions, infer.RuleContribution, "no LF allows the label here", selectLabelScores(voteLattice.scores[t*stateCount:]))
		contributions = appendResidual(contributions, infer.WordContribution, input.tokens[t].Text, selectLabelScores(wordLattice.scores[t*stateCount:]))
		contributions = appendResidual(contributions, infer.EmbeddingContribution, "", selectLabelScores(fullLattice.scores[t*stateCount:]))
		explanations[t] = appendResidual(contributions, infer.NeighborContribution, "", computeLogMarginals(marginals[t*labelCount:][:labelCount]))
	}
	return explanations
}

// appendResidual appends totalScores minus the sum of contributions, unless that difference is the same for
// all labels. It overwrites totalScores.
func appendResidual(contributions []infer.Contribution, kind infer.ContributionKind, text string, totalScores []float64) []infer.Contribution {
	const tolerance = 1e-9
	for _, contribution := range contributions {
		floats.Sub(totalScores, contribution.Scores)
	}
	if slices.Max(totalScores)-slices.Min(totalScores) > tolerance {
		return append(contributions, infer.Contribution{Kind: kind, Text: text, Scores: totalScores})
	}
	return contributions
}

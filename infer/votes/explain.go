package votes

import "github.com/weakstream/weakstream/infer"

// ExplainClass implements infer.Explainer.
func (m *Majority) ExplainClass(example *infer.Example) ([]infer.Contribution, bool) {
	if example.NegativeVotes != nil {
		return explainNetVotes(example, m.classCount), true
	}
	return ExplainVoteFractions(example, m.classCount, 1), true
}

// ExplainVoteFractions returns one contribution per vote, each with an equal fraction of probabilityMass.
func ExplainVoteFractions(example *infer.Example, classCount int, probabilityMass float64) (contributions []infer.Contribution) {
	for _, vote := range example.Votes {
		contribution := infer.Contribution{Kind: infer.VoteContribution, LF: vote.LF, Scores: make([]float64, classCount)}
		contribution.Scores[vote.Class] = probabilityMass / float64(len(example.Votes))
		contributions = append(contributions, contribution)
	}
	return contributions
}

// ExplainClass implements infer.Explainer.
func (m *NaiveBayes) ExplainClass(example *infer.Example) ([]infer.Contribution, bool) {
	contributions := []infer.Contribution{{Kind: infer.PriorContribution, Scores: m.LogPrior}}
	for _, vote := range example.Votes {
		contribution := infer.Contribution{Kind: infer.VoteContribution, LF: vote.LF, Scores: make([]float64, len(m.LogPrior))}
		m.logLikelihoods.addVote(contribution.Scores, vote.LF, vote.Class)
		contributions = append(contributions, contribution)
	}
	return append(contributions, explainNegativeVotes(example, m.negativeWeights)...), false
}

package hmm

import (
	"cmp"
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/votes"
	"github.com/weakstream/weakstream/label"
)

// SingleAccuracyModel is the baseline HMM of Luo (2019), section 3.2: IO tags, one accuracy per LF, and
// standard EM. As reported in that paper, it predicts O for nearly every token if LFs vote for O.
type SingleAccuracyModel struct {
	infer.SpanRules
	Accuracies     votes.Accuracies `json:"accuracies"`
	InitialWeights []float64        `json:"start"`
	Transitions    []float64        `json:"moves"`

	logLikelihoods votes.LogLikelihoods
	chain          *chain
	// isAbstentionOutside forces tokens without votes to O. It is set if no background LF votes for O, because
	// there is then no other evidence for that state.
	isAbstentionOutside bool
}

// FitSingleAccuracyModel runs EM from uniform transition probabilities.
func FitSingleAccuracyModel(ctx context.Context, set *infer.TrainingSet) (*SingleAccuracyModel, error) {
	n := len(set.Entities) + 1
	accuracyPrior := votes.GetTokenAccuracyPrior()
	model := &SingleAccuracyModel{SpanRules: infer.FitSpanRules(set), Accuracies: votes.NewAccuracies(len(set.LFs), n, accuracyPrior.Mean)}
	model.estimateTransitions(make([]float64, n), make([]float64, n*n))
	for range votes.EMIterationCount {
		if err := cmp.Or(model.InitModel(set.Schema), set.ReportStep(ctx, votes.EMIterationCount)); err != nil {
			return nil, err
		}
		voteCounts := votes.NewExpectedCounts(len(set.LFs), n)
		initialCounts := make([]float64, n)
		transitionCounts := make([]float64, n*n)
		for i := range set.Examples {
			example := model.ApplyVetoes(&set.Examples[i])
			if len(example.Tokens) == 0 {
				continue
			}
			posteriors := model.chain.computePosteriors(model.buildLattice(example), transitionCounts)
			floats.Add(initialCounts, posteriors[:n])
			for _, vote := range example.Spans {
				for t := vote.Start; t < vote.End; t++ {
					voteCounts.AddVote(vote.LF, vote.Label, 1, posteriors[t*n:][:n])
				}
			}
		}
		model.Accuracies = voteCounts.EstimateAccuracies(accuracyPrior, false)
		model.estimateTransitions(initialCounts, transitionCounts)
	}
	return model, model.InitModel(set.Schema)
}

// estimateTransitions normalizes the counts in place and stores them in the model.
func (m *SingleAccuracyModel) estimateTransitions(initialCounts, transitionCounts []float64) {
	const pseudoCount = 1e-6 // ensures that every probability is positive
	floats.AddConst(pseudoCount, initialCounts)
	floats.AddConst(pseudoCount, transitionCounts)
	for row := range slices.Chunk(transitionCounts, len(initialCounts)) {
		infer.NormalizeWeights(row)
	}
	m.InitialWeights = infer.NormalizeWeights(initialCounts)
	m.Transitions = transitionCounts
}

// InitModel implements infer.Model.
func (m *SingleAccuracyModel) InitModel(schema infer.Schema) error {
	labelCount := len(schema.Entities) + 1
	if err := cmp.Or(
		infer.CheckLength("start", len(m.InitialWeights), labelCount, "label count"),
		infer.CheckLength("moves", len(m.Transitions), labelCount*labelCount, "label count squared"),
		m.Accuracies.ValidateTable(len(schema.LFs), labelCount),
	); err != nil {
		return err
	}
	m.logLikelihoods = m.Accuracies.ComputeLogLikelihoods()
	m.chain = newChain(m.InitialWeights, m.Transitions)
	m.isAbstentionOutside = true
	for i, lf := range schema.LFs {
		m.isAbstentionOutside = m.isAbstentionOutside && (lf.Label != label.OutsideLabel || slices.Contains(m.VetoLFs, i))
	}
	return nil
}

func (m *SingleAccuracyModel) buildLattice(example *infer.Example) lattice {
	scores := m.logLikelihoods.ComputeTokenScores(example, m.chain.stateCount)
	for tokenScores := range slices.Chunk(scores, m.chain.stateCount) {
		if m.isAbstentionOutside && tokenScores[0] == 0 { // the log-likelihood of any vote is negative
			floats.AddConst(-forbiddenStatePenalty, tokenScores[1:])
		}
	}
	for _, vote := range example.Spans {
		for t := vote.Start; t < vote.End && m.IsVeto(vote); t++ {
			floats.AddConst(-forbiddenStatePenalty, scores[t*m.chain.stateCount:][1:m.chain.stateCount])
		}
	}
	return lattice{scores: scores, transitionKinds: make([]uint8, len(example.Tokens))}
}

// GetRequiredFeatures implements infer.Model.
func (*SingleAccuracyModel) GetRequiredFeatures() label.Features { return label.TokensFeature }

// PredictSpans implements infer.SpanModel.
func (m *SingleAccuracyModel) PredictSpans(example *infer.Example) infer.SpanPrediction {
	example = m.ApplyVetoes(example)
	prediction := decodeInWindows(example, m.chain.stateCount, func(window *infer.Example, _ int) ([]int, []float64) {
		input := m.buildLattice(window)
		return m.chain.decodeViterbi(input), m.chain.computePosteriors(input, nil)
	})
	return m.BuildPrediction(example, prediction, fragmentTokenCost)
}

// Package hmm aggregates span votes with hidden Markov models that require no gold labels.
//
// The states are O, and B and I for each entity. Each LF has an emission distribution over its tags and
// abstention, and redundant LFs are down-weighted. EM is initialized from a weighted vote and stopped early,
// because the maximum-likelihood solution models the correlations between LFs instead of the entities.
// docs/models.md describes the algorithm and its constants.
//
//	model, err := hmm.FitModel(ctx, trainingSet)
//	spans := model.PredictSpans(&example).Spans
package hmm

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

const (
	// forbiddenStatePenalty is subtracted from the log score of a state that the votes exclude.
	forbiddenStatePenalty = 100
	// boundaryPenalty is subtracted from the log weight of an entity boundary between two capitalized words.
	boundaryPenalty = 3
	// fragmentTokenCost is the tokenCost of SpanRules.BuildPrediction.
	fragmentTokenCost = 0.5
)

// The transition kinds. A linkedTransition is between two capitalized words and incurs boundaryPenalty. A
// boundaryTransition is at one of SpanRules.FindBoundaries, and has the weight of a path through an O token.
const (
	defaultTransition uint8 = iota
	linkedTransition
	boundaryTransition
)

// A Model is a fitted HMM. Its fields are exported only for serialization.
type Model struct {
	infer.SpanRules
	// IsProperName is set, by label, for entities that are mostly capitalized. Only these can be predicted
	// on a token that has no vote for them.
	IsProperName []bool `json:"name_like"`
	// TrimmedStopWords is the sorted list of words that are removed from the boundaries of entity votes.
	TrimmedStopWords []string `json:"loose"`
	// BoundaryExemptions is set, by LF, if the starts (index 0) or ends (index 1) of its spans incur no boundaryPenalty.
	BoundaryExemptions [][2]bool `json:"cuts"`
	// CompetingEntities lists, by LF, the entities that can replace its votes without receiving a vote.
	CompetingEntities map[int][]int `json:"rivals,omitempty"`
	// AbstainScores is the log emission score of each state if all LFs abstain.
	AbstainScores []float64 `json:"silent"`
	// VoteScores[lf][tag][state] is added to AbstainScores[state] if the LF emits the tag.
	VoteScores     [][][]float64 `json:"votes"`
	InitialWeights []float64     `json:"start"`
	Transitions    []float64     `json:"moves"`

	chain *chain
}

func (m *Model) getStateCount() int { return len(m.AbstainScores) }
func (m *Model) getLabelCount() int { return len(m.IsProperName) }

// InitModel implements infer.Model.
func (m *Model) InitModel(schema infer.Schema) error {
	if err := m.validateShapes(schema); err != nil {
		return err
	}
	linkedTransitions := slices.Clone(m.Transitions)
	for i := 1; i < len(linkedTransitions); i++ { // index 0 is O to O, which is not a boundary
		if !isInsideState(i % m.getStateCount()) {
			linkedTransitions[i] *= math.Exp(-boundaryPenalty)
		}
	}
	n := m.getStateCount()
	boundaryTransitions := slices.Clone(m.Transitions)
	for from := 1; from < n; from++ {
		floats.ScaleTo(boundaryTransitions[from*n:][1:n], m.Transitions[from*n], m.Transitions[1:n])
	}
	m.chain = newChain(m.InitialWeights, m.Transitions, linkedTransitions, boundaryTransitions)
	// EM can estimate an O vote as evidence for an entity, if it frequently occurs next to one.
	for _, tagScores := range m.VoteScores {
		for state := 1; len(tagScores) > 0 && state < len(tagScores[0]); state++ {
			tagScores[0][state] = min(tagScores[0][state], tagScores[0][0])
		}
	}
	return nil
}

func (m *Model) validateShapes(schema infer.Schema) error {
	stateCount := countStates(schema)
	if err := cmp.Or(
		infer.CheckLength("name_like", len(m.IsProperName), len(schema.Entities)+1, "label count"),
		infer.CheckLength("silent", len(m.AbstainScores), stateCount, "state count"),
		infer.CheckLength("votes", len(m.VoteScores), len(schema.LFs), "LF count"),
		infer.CheckLength("cuts", len(m.BoundaryExemptions), len(schema.LFs), "LF count"),
		infer.CheckLength("start", len(m.InitialWeights), stateCount, "state count"),
		infer.CheckLength("moves", len(m.Transitions), stateCount*stateCount, "state count squared"),
	); err != nil {
		return err
	}
	for i, lf := range schema.LFs {
		for _, tag := range listTags(schema, lf) {
			if err := infer.CheckLength(fmt.Sprintf("votes[%d]", i), len(m.VoteScores[i]), stateCount, "tag count"); err != nil {
				return err
			}
			if err := infer.CheckLength(fmt.Sprintf("votes[%d][%d]", i, tag), len(m.VoteScores[i][tag]), stateCount, "state count"); err != nil {
				return err
			}
		}
	}
	return nil
}

// GetRequiredFeatures implements infer.Model.
func (*Model) GetRequiredFeatures() label.Features { return label.TokensFeature }

// PredictSpans implements infer.SpanModel.
func (m *Model) PredictSpans(example *infer.Example) infer.SpanPrediction {
	return m.predictWithLattice(example, func(input sequence, _ int) lattice { return m.buildVoteLattice(input, false) })
}

func (m *Model) predictWithLattice(example *infer.Example, buildLattice func(input sequence, firstTokenIndex int) lattice) infer.SpanPrediction {
	example = m.ApplyVetoes(example)
	trimmed := &infer.Example{Text: example.Text, Tokens: example.Tokens, Spans: m.trimVotes(example), RequiresOnlySpans: example.RequiresOnlySpans}
	prediction := decodeInWindows(trimmed, m.getLabelCount(), func(window *infer.Example, firstTokenIndex int) ([]int, []float64) {
		input := buildLattice(m.buildSequence(window), firstTokenIndex)
		labels := m.chain.decodeViterbi(input)
		for t, state := range labels {
			labels[t] = getStateLabel(state)
		}
		if example.RequiresOnlySpans && !slices.ContainsFunc(labels, func(entity int) bool { return entity > 0 }) {
			return labels, make([]float64, len(labels)*m.getLabelCount())
		}
		return labels, m.computeLabelMarginals(m.chain.computePosteriors(input, nil))
	})
	return m.BuildPrediction(trimmed, prediction, fragmentTokenCost)
}

// computeLabelMarginals sums the posteriors of each entity's B and I states.
func (m *Model) computeLabelMarginals(posteriors []float64) []float64 {
	stateCount, labelCount := m.getStateCount(), m.getLabelCount()
	marginals := make([]float64, len(posteriors)/stateCount*labelCount)
	for t := range len(posteriors) / stateCount {
		for state, probability := range posteriors[t*stateCount:][:stateCount] {
			marginals[t*labelCount+getStateLabel(state)] += probability
		}
	}
	return marginals
}

// buildVoteLattice computes the emission scores of the votes. If isVoteRequired is set, proper names are
// also forbidden on tokens that have no vote for them.
func (m *Model) buildVoteLattice(input sequence, isVoteRequired bool) lattice {
	stateCount, labelCount := m.getStateCount(), m.getLabelCount()
	scores := slices.Repeat(m.AbstainScores, len(input.tokens))
	for _, vote := range input.votes {
		for t := vote.Start; t < vote.End; t++ {
			floats.Add(scores[t*stateCount:][:stateCount], m.VoteScores[vote.LF][getVoteTag(vote, t)])
			if input.goldLabels == nil && m.IsVeto(vote) {
				floats.AddConst(-forbiddenStatePenalty, scores[t*stateCount:][1:stateCount])
			}
		}
	}
	isExcluded := m.findExcludedEntities(input)
	for t := range input.tokens {
		tokenScores := scores[t*stateCount:][:stateCount]
		if input.goldLabels != nil {
			for state := range tokenScores {
				if getStateLabel(state) != input.goldLabels[t] {
					tokenScores[state] -= 2 * forbiddenStatePenalty
				}
			}
			continue
		}
		// Votes are the only evidence for an entity that is not a proper name. A token with votes for only
		// such entities is therefore restricted to them, which also excludes O.
		hasVote := input.hasVote[t*labelCount:][:labelCount]
		isRestricted := !hasVote[0] && slices.Contains(hasVote, true)
		for entity, isProperName := range m.IsProperName {
			isRestricted = isRestricted && (!hasVote[entity] || !isProperName)
		}
		for state := range tokenScores {
			if entity := getStateLabel(state); !hasVote[entity] && (isRestricted || entity > 0 && (isVoteRequired || !m.IsProperName[entity] || isExcluded[t*labelCount+entity])) {
				tokenScores[state] -= forbiddenStatePenalty
			}
		}
	}
	return lattice{scores: scores, transitionKinds: input.transitionKinds}
}

// findExcludedEntities returns the token-by-label matrix of the entities that cannot replace a token's entity votes.
func (m *Model) findExcludedEntities(input sequence) []bool {
	labelCount := m.getLabelCount()
	isExcluded := make([]bool, len(input.tokens)*labelCount)
	for _, vote := range input.votes {
		if vote.Label == 0 {
			continue
		}
		competingEntities := m.CompetingEntities[vote.LF]
		for entity := 1; entity < labelCount; entity++ {
			isCompeting := slices.Contains(competingEntities, entity)
			for t := vote.Start; t < vote.End; t++ {
				if !isCompeting || infer.IsIdentifier(input.tokens[t].Text) {
					isExcluded[t*labelCount+entity] = true
				}
			}
		}
	}
	return isExcluded
}

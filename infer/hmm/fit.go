package hmm

import (
	"context"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

const (
	emIterationCount = 5
	// transitionExponent tempers the transition probabilities. Without it, the O to O transition outweighs a vote.
	transitionExponent = 0.5
)

// A trainer contains the state of one EM run.
type trainer struct {
	set                    *infer.TrainingSet
	model                  *Model
	stateCount, labelCount int
	examples               []infer.Example // the unlabeled and the gold examples, after the vetoes
	sequences              []sequence
	storableWords          map[string]bool
	stopWords              map[string]bool
	redundancyWeights      []float64 // indexed by LF
	statePrior             []float64
}

// A posteriorFunc is an E-step. It returns the token-by-state posteriors of a sequence, and adds the
// expected transition counts to transitionCounts.
type posteriorFunc func(input sequence, transitionCounts []float64) []float64

// FitModel fits an HMM to the span votes and the gold token labels of set.
func FitModel(ctx context.Context, set *infer.TrainingSet) (*Model, error) {
	tr := newTrainer(set)
	if err := tr.runEM(ctx); err != nil {
		return nil, err
	}
	return tr.model, nil
}

func newTrainer(set *infer.TrainingSet) *trainer {
	tr := &trainer{set: set, labelCount: len(set.Entities) + 1, stateCount: countStates(set.Schema), model: &Model{SpanRules: infer.FitSpanRules(set)}}
	for i := range set.Examples {
		tr.examples = append(tr.examples, *tr.model.ApplyVetoes(&set.Examples[i]))
	}
	unlabeledExamples := tr.examples
	for i := range set.Gold {
		tr.examples = append(tr.examples, *tr.model.ApplyVetoes(&set.Gold[i].Example))
	}
	tr.storableWords = findStorableWords(tr.examples)
	tr.stopWords = findStopWords(unlabeledExamples)
	maps.DeleteFunc(tr.stopWords, func(word string, _ bool) bool { return !tr.storableWords[word] })
	tr.model.IsProperName = findProperNameLabels(unlabeledExamples, tr.labelCount)
	tr.model.TrimmedStopWords = findTrimmedStopWords(unlabeledExamples, tr.stopWords)
	tr.model.CompetingEntities = findCompetingEntities(unlabeledExamples, len(set.LFs), tr.labelCount)
	tr.model.fitBoundaryExemptions(unlabeledExamples, len(set.LFs))
	for i := range unlabeledExamples {
		if example := &unlabeledExamples[i]; len(example.Tokens) > 0 {
			tr.sequences = append(tr.sequences, tr.model.buildSequence(example))
		}
	}
	for i := range set.Gold {
		if goldLabels := set.Gold[i].Labels; len(goldLabels) > 0 {
			goldSequence := tr.model.buildSequence(&tr.examples[len(unlabeledExamples)+i])
			goldSequence.goldLabels = goldLabels
			tr.sequences = append(tr.sequences, goldSequence)
		}
	}
	tr.redundancyWeights = computeRedundancyWeights(tr.sequences, len(set.LFs))
	return tr
}

func (tr *trainer) runEM(ctx context.Context) error {
	if err := tr.updateModel(tr.computeInitialPosteriors); err != nil {
		return err
	}
	for range emIterationCount {
		if err := tr.updateModel(tr.computeModelPosteriors); err != nil {
			return err
		}
		if err := tr.set.ReportStep(ctx, emIterationCount); err != nil {
			return err
		}
	}
	return nil
}

// computeRedundancyWeights returns, for each LF, the reciprocal of the effective number of LFs with the same
// votes: 1 / sum over b of P(b agrees | the LF votes)², where b includes the LF itself.
func computeRedundancyWeights(sequences []sequence, lfCount int) (weights []float64) {
	agreementCounts := make([]float64, lfCount*lfCount)
	for _, input := range sequences {
		for _, votes := range label.GroupVotesByToken(input.votes, len(input.tokens)) {
			for _, a := range votes {
				for _, b := range votes {
					if a.Class == b.Class {
						agreementCounts[a.LF*lfCount+b.LF]++
					}
				}
			}
		}
	}
	for lf := range lfCount {
		row := agreementCounts[lf*lfCount:][:lfCount]
		voteCount := max(1, row[lf])
		weights = append(weights, 1/max(1, floats.Dot(row, row)/(voteCount*voteCount)))
	}
	return weights
}

// computeInitialPosteriors is the posteriorFunc of the redundancy-weighted vote.
func (tr *trainer) computeInitialPosteriors(input sequence, transitionCounts []float64) []float64 {
	stateCount, labelCount := tr.stateCount, tr.labelCount
	voteFractions := make([]float64, len(input.tokens)*labelCount)
	for _, vote := range input.votes {
		for t := vote.Start; t < vote.End; t++ {
			voteFractions[t*labelCount+vote.Label] += tr.redundancyWeights[vote.LF]
		}
	}
	posteriors := make([]float64, len(input.tokens)*stateCount)
	for t := range input.tokens {
		fractions := voteFractions[t*labelCount:][:labelCount]
		if floats.Sum(fractions[1:]) == 0 {
			fractions[0] = 1
		}
		infer.NormalizeWeights(fractions)
		posterior := posteriors[t*stateCount:][:stateCount]
		posterior[0] = fractions[0]
		for entity := 1; entity < labelCount; entity++ {
			if t > 0 && input.transitionKinds[t] != boundaryTransition {
				posterior[getInsideState(entity)] = min(fractions[entity], voteFractions[(t-1)*labelCount+entity])
			}
			posterior[getBeginState(entity)] = fractions[entity] - posterior[getInsideState(entity)]
		}
		for from := 0; t > 0 && from < stateCount; from++ {
			floats.AddScaled(transitionCounts[from*stateCount:][:stateCount], posteriors[(t-1)*stateCount+from], posterior)
		}
	}
	return posteriors
}

// computeModelPosteriors is the posteriorFunc of the current model.
func (tr *trainer) computeModelPosteriors(input sequence, transitionCounts []float64) []float64 {
	return tr.model.chain.computePosteriors(tr.model.buildVoteLattice(input, true), transitionCounts)
}

// updateModel performs one EM iteration with the given E-step.
func (tr *trainer) updateModel(computePosteriors posteriorFunc) error {
	n := tr.stateCount
	stateCounts := make([]float64, n)
	initialCounts := make([]float64, n)
	transitionCounts := make([]float64, n*n)
	emissionCounts := make([][][]float64, len(tr.set.LFs)) // indexed by LF, tag and state; nil for tags that the LF cannot emit
	for i, lf := range tr.set.LFs {
		for _, tag := range listTags(tr.set.Schema, lf) {
			if emissionCounts[i] == nil {
				emissionCounts[i] = make([][]float64, n)
			}
			emissionCounts[i][tag] = make([]float64, n)
		}
	}
	for _, input := range tr.sequences {
		posteriors := computePosteriors(input, transitionCounts)
		floats.Add(initialCounts, posteriors[:n])
		for posterior := range slices.Chunk(posteriors, n) {
			floats.Add(stateCounts, posterior)
		}
		for _, vote := range input.votes {
			for t := vote.Start; t < vote.End; t++ {
				floats.Add(emissionCounts[vote.LF][getVoteTag(vote, t)], posteriors[t*n:][:n])
			}
		}
	}

	model := tr.model
	model.AbstainScores = make([]float64, n)
	for lf, counts := range emissionCounts {
		if counts != nil {
			floats.Add(model.AbstainScores, convertCountsToScores(counts, stateCounts, tr.redundancyWeights[lf]))
		}
	}
	model.VoteScores = emissionCounts
	model.InitialWeights = estimateTransitionWeights(initialCounts, 0)
	model.Transitions = nil
	for from := range n {
		model.Transitions = append(model.Transitions, estimateTransitionWeights(transitionCounts[from*n:][:n], getStateLabel(from))...)
	}
	floats.AddConst(1, stateCounts)
	tr.statePrior = infer.NormalizeWeights(stateCounts)
	return model.InitModel(tr.set.Schema)
}

// convertCountsToScores replaces one LF's tag-by-state counts with log scores relative to abstention, and
// returns the log scores of abstention.
//
// Each state's emissions are smoothed toward the LF's marginal tag distribution. With uniform smoothing,
// every abstaining LF would be evidence against a rare state.
func convertCountsToScores(tagCounts [][]float64, stateCounts []float64, redundancyWeight float64) []float64 {
	const (
		marginalPseudoCount  = 0.01 // per tag, in the marginal distribution
		smoothingCount       = 2    // the weight of the marginal distribution in each state
		agreementPseudoCount = 0.1  // for the tag that equals an entity state
		abstainTag           = -1
	)
	abstainCounts := slices.Clone(stateCounts)
	for _, row := range tagCounts {
		if row != nil {
			floats.Sub(abstainCounts, row)
		}
	}
	marginalTotal := floats.Sum(stateCounts) + marginalPseudoCount*float64(len(stateCounts)+1)
	convertRow := func(row []float64, tag int) []float64 {
		marginal := (max(floats.Sum(row), 0) + marginalPseudoCount) / marginalTotal
		for state := range row {
			count := max(row[state], 0) + smoothingCount*marginal
			total := stateCounts[state] + smoothingCount
			if state > 0 {
				total += agreementPseudoCount
			}
			if state > 0 && state == tag {
				count += agreementPseudoCount
			}
			row[state] = redundancyWeight * math.Log(count/total)
		}
		return row
	}
	abstainScores := convertRow(abstainCounts, abstainTag)
	for tag, row := range tagCounts {
		if row != nil {
			floats.Sub(convertRow(row, tag), abstainScores)
		}
	}
	return abstainScores
}

// estimateTransitionWeights converts the transition counts from a state with label fromLabel to tempered
// weights, with add-one smoothing. An I state must follow the same entity, and a B state must not.
func estimateTransitionWeights(counts []float64, fromLabel int) []float64 {
	weights := make([]float64, len(counts))
	for to, count := range counts {
		if to == 0 || isInsideState(to) == (getStateLabel(to) == fromLabel) {
			weights[to] = count + 1
		}
	}
	for to, probability := range infer.NormalizeWeights(weights) {
		weights[to] = math.Pow(probability, transitionExponent)
	}
	return weights
}

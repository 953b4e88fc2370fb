package flow

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/nn"
	"github.com/weakstream/weakstream/internal/base/spelling"
)

const defaultMinMatchCount = 10

// A fitter contains the state of one call of FitModel.
type fitter struct {
	*infer.TrainingSet
	architecture
	variant               Variant
	random                *rand.Rand
	examples              []infer.Example
	voters                []infer.Voter
	samplingProbabilities []float64 // indexed by voter
	votersByExample       [][]int   // ascending voter indexes
	roundCount            int
}

// FitModel trains a flow on the vectors and votes of set. It returns an error that wraps infer.ErrInsufficientData
// if a class has no LF with enough matches, or if the vectors have no variance.
func FitModel(ctx context.Context, set *infer.TrainingSet, variant Variant) (*Model, error) {
	if err := set.EnsureVectors(ctx); err != nil {
		return nil, err
	}
	f := newFitter(set, variant)
	voters, err := f.selectVoters()
	if err != nil {
		return nil, err
	}
	f.setVoters(voters)
	model, err := f.fitRound(ctx)
	for round := 1; round < f.roundCount && err == nil; round++ {
		if err = f.assignUncoveredExamples(ctx, model, voters); err == nil {
			model, err = f.fitRound(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	return model, f.calibrateModel(ctx, model)
}

func newFitter(set *infer.TrainingSet, variant Variant) *fitter {
	f := &fitter{
		TrainingSet:  set,
		architecture: resolveArchitecture(set.Settings),
		variant:      variant,
		random:       set.NewRandom(),
		examples:     set.Examples,
		roundCount:   1,
	}
	if !set.Settings.KeepDuplicates {
		f.examples = infer.DeduplicateExamples(f.examples)
	}
	if variant == Iterative {
		f.roundCount += cmp.Or(set.Settings.Iterations, 1)
	}
	return f
}

func (f *fitter) listVectors() [][]float32 {
	vectors := make([][]float32, len(f.examples))
	for i := range vectors {
		vectors[i] = f.examples[i].Vector
	}
	return vectors
}

// selectVoters returns the voters whose density can be estimated, and adds notes that list the others.
func (f *fitter) selectVoters() ([]infer.Voter, error) {
	minMatchCount := cmp.Or(f.Settings.MinMatches, defaultMinMatchCount)
	var selected []infer.Voter
	var rareVoterNames []string
	maxMatchCounts := make([]int, len(f.Classes))
	for _, voter := range infer.ListVoters(f.examples) {
		switch matchCount := f.countMatches(voter); {
		case len(voter.RowIndexes) == len(f.examples) && f.variant == Negative:
			f.AddNote("the flow excludes LF %s: it matches every record, so it has no negative examples", f.FormatVoterName(voter.Vote))
		case matchCount < minMatchCount:
			rareVoterNames = append(rareVoterNames, f.FormatVoterName(voter.Vote))
			maxMatchCounts[voter.Class] = max(maxMatchCounts[voter.Class], matchCount)
		default:
			selected = append(selected, voter)
		}
	}
	if class, isFound := findClassWithoutVoter(infer.ListVoterVotes(selected), len(f.Classes)); isFound {
		return nil, fmt.Errorf(
			"%w: no LF for class %q matches %d distinct records (the maximum is %d); provide more records, broaden its LFs, or lower model.min_matches",
			infer.ErrInsufficientData, f.Classes[class], minMatchCount, maxMatchCounts[class])
	}
	if rareVoterNames != nil {
		f.AddNote("the flow excludes the LFs with fewer than %d matches (model.min_matches): %s", minMatchCount, spelling.FormatList(rareVoterNames))
	}
	return selected, nil
}

// countMatches returns the voter's row count, or its count of distinct texts if that is under minTextCount: the
// stored mean of a voter that matches copies of one text would be the vector of that text.
func (f *fitter) countMatches(voter infer.Voter) int {
	const minTextCount = 4
	texts := map[string]bool{}
	for _, row := range voter.RowIndexes {
		texts[f.examples[row].Text] = true
	}
	if len(texts) < minTextCount {
		return len(texts)
	}
	return len(voter.RowIndexes)
}

// setVoters also rebuilds samplingProbabilities and votersByExample.
func (f *fitter) setVoters(voters []infer.Voter) {
	exponent := map[string]float64{"balanced": 0, "sqrt": 0.5, "natural": 1}[f.sampling]
	f.voters = voters
	f.samplingProbabilities = make([]float64, len(voters))
	f.votersByExample = make([][]int, len(f.examples))
	for j, voter := range voters {
		f.samplingProbabilities[j] = math.Pow(float64(len(voter.RowIndexes)), exponent)
		for _, row := range voter.RowIndexes {
			f.votersByExample[row] = append(f.votersByExample[row], j)
		}
	}
	infer.NormalizeWeights(f.samplingProbabilities)
}

// assignUncoveredExamples adds each example that none of originalVoters matches to the voter with the highest density at it.
func (f *fitter) assignUncoveredExamples(ctx context.Context, model *Model, originalVoters []infer.Voter) error {
	f.setVoters(originalVoters)
	assignments := make([]int, len(f.examples))
	err := f.RunParallel(ctx, len(f.examples), func(row int) {
		if f.votersByExample[row] == nil {
			assignments[row] = floats.MaxIdx(model.voterScorer.computeLogDensities(f.examples[row].Vector))
		}
	})
	voters := slices.Clone(originalVoters)
	for j := range voters {
		voters[j].RowIndexes = slices.Clone(voters[j].RowIndexes)
	}
	for row, j := range assignments {
		if f.votersByExample[row] == nil {
			voters[j].RowIndexes = append(voters[j].RowIndexes, row)
		}
	}
	f.setVoters(voters)
	return err
}

// fitRound initializes and trains a new, uncalibrated model on the current voters.
func (f *fitter) fitRound(ctx context.Context) (*Model, error) {
	model := &Model{
		Flow:        realNVP{IsShiftBounded: f.hasSeparateNetworks},
		PredictRule: cmp.Or(f.Settings.Predict, f.variant.ListPredictRules()[0]),
		Voters:      infer.ListVoterVotes(f.voters),
		Temperature: 1,
		ClassBias:   make([]float64, len(f.Classes)),
	}
	if f.variant == Negative {
		model.PriorLogOdds = make([]float64, len(f.voters))
		for j, voter := range f.voters {
			if f.Settings.LFPrior == "coverage" {
				model.PriorLogOdds[j] = math.Log(float64(len(voter.RowIndexes)) / float64(len(f.examples)-len(voter.RowIndexes)))
			}
		}
	}
	projected, err := f.initializeModel(f, model)
	if err == nil && f.stepCount > 0 {
		model.Flow.Couplings, err = f.trainCouplings(ctx, model, projected)
	}
	if err != nil {
		return nil, err
	}
	return model, model.InitModel(f.Schema)
}

func (f *fitter) trainCouplings(ctx context.Context, model *Model, projected [][]float32) ([]coupling, error) {
	sampler := newBatchSampler(f, model)
	trainer, err := newFlowTrainer(&model.Flow, f.couplingOptions, sampler.rowWeights, f.random)
	if err != nil {
		return nil, err
	}
	defer trainer.Close()
	point := make([]float32, model.Flow.getWidth())
	for step := range f.stepCount {
		for row := range f.batchSize {
			exampleIndex, sampled := sampler.sampleRow(row)
			sampled.buildPoint(point, projected[exampleIndex])
			if f.noiseStdDev > 0 {
				for i := range projected[exampleIndex] {
					point[i] += float32(f.noiseStdDev * f.random.NormFloat64())
				}
			}
			model.Flow.setRow(trainer.inputs, row, point, sampled.Condition)
		}
		if _, err := trainer.RunStep(f.learningRate*(1-float64(step)/float64(f.stepCount)), f.weightDecay); err != nil {
			return nil, err
		}
		if err := f.ReportStep(ctx, f.roundCount*f.stepCount); err != nil {
			return nil, err
		}
	}
	return trainer.exportCouplings(), nil
}

// calibrateModel sets the temperature, and the class bias if a prior is configured. High-dimensional log densities
// differ by large amounts, so without temperature scaling almost every confidence would be 1.
func (f *fitter) calibrateModel(ctx context.Context, model *Model) error {
	const (
		maxRowCount    = 4000
		minTemperature = 2
		maxScoreStdDev = 2
	)
	rows := f.random.Perm(len(f.examples))[:min(len(f.examples), maxRowCount)]
	scores := make([][]float64, len(rows))
	if err := f.RunParallel(ctx, len(rows), func(i int) { scores[i] = model.computeClassScores(f.examples[rows[i]].Vector) }); err != nil {
		return err
	}
	variance := 0.0
	for _, rowScores := range scores {
		variance += stat.PopVariance(rowScores, nil) / float64(len(scores))
	}
	if math.IsNaN(variance) {
		return nn.ErrDiverged
	}
	model.Temperature = max(1, math.Sqrt(variance)/maxScoreStdDev)
	if f.variant != Negative {
		model.Temperature = max(model.Temperature, minTemperature)
	}
	if f.Prior != nil {
		// The prior applies to label frequencies, and probabilities at a low temperature approximate one-hot labels.
		const inverseTemperature = 8
		for _, rowScores := range scores {
			floats.Scale(inverseTemperature/model.Temperature, rowScores)
		}
		floats.ScaleTo(model.ClassBias, 1./inverseTemperature, infer.FitPriorShift(scores, f.Prior))
	}
	return nil
}

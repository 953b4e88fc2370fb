package fused

import (
	"math"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// fitLFOffset is added to the index of a fit-only LF, so that its votes differ from all others and sort after them.
const fitLFOffset = 1 << 30

// A fitter contains the state of one call of FitModel.
type fitter struct {
	// TrainingSet is a copy of the caller's, whose Examples are rows.
	*infer.TrainingSet
	addNote    func(format string, args ...any)
	classCount int
	// rows are the sample, the gold examples that are not in it, and the phrases.
	rows        []infer.Example
	sampleCount int
	// annotations are sorted by annotator.
	annotations      []classAnnotation
	lfAnnotatorCount int
	// goldRows is indexed like Gold, and is -1 for an example without a class.
	goldRows []int
	// voters are those that exist when labeling, including the negative ones. Each has a row of weights in the model.
	voters []infer.Voter
	// trainingVoters provide the targets of self-training: the positive and implied voters, and the fit-only ones that are not annotators.
	trainingVoters []infer.Voter
	// trainingVotes are the votes of trainingVoters, by row.
	trainingVotes [][]label.Vote
	// redundancyWeights is indexed like trainingVoters. The weights of identical voters of one class sum to 1.
	redundancyWeights []float64
	defaultVote       *label.Vote
	prototypes        infer.Prototypes
	wordCounts        wordFrequencies
	featurizer        *featurizer
	design            *designMatrix
}

// hasFitOnlyLabels reports whether set has labels that majority vote would discard.
func hasFitOnlyLabels(set *infer.TrainingSet) bool {
	return len(set.Phrases) > 0 || slices.ContainsFunc(set.Gold, func(gold infer.GoldExample) bool { return gold.Class >= 0 }) ||
		slices.ContainsFunc(set.Examples, func(example infer.Example) bool { return example.Fit != nil && len(example.Fit.Classes) > 0 })
}

func newFitter(set *infer.TrainingSet) *fitter {
	f := &fitter{TrainingSet: new(*set), addNote: set.AddNote, classCount: len(set.Classes), rows: slices.Clip(set.Examples), sampleCount: len(set.Examples)}
	f.addGoldRows()
	records := set.Records
	if records == nil {
		records = f.rows
	}
	f.wordCounts = countWords(records)
	f.addPhraseRows()
	f.Examples = f.rows

	annotators := f.addFitOnlyAnnotations()
	f.lfAnnotatorCount = len(annotators)
	modelVotes := make([]infer.Example, len(f.rows))
	trainingVotes := make([]infer.Example, len(f.rows))
	for row := range f.rows {
		modelVotes[row].Votes = slices.Concat(f.rows[row].Votes, f.rows[row].NegativeVotes)
		trainingVotes[row].Votes = f.listTrainingVotes(&f.rows[row], annotators)
		f.trainingVotes = append(f.trainingVotes, trainingVotes[row].Votes)
	}
	f.voters, f.trainingVoters = infer.ListVoters(modelVotes), infer.ListVoters(trainingVotes)
	for _, voter := range f.trainingVoters {
		f.redundancyWeights = append(f.redundancyWeights, 1/f.sumJaccardSimilarities(voter))
	}
	for _, voter := range f.voters {
		if voter.LF < len(f.LFs) && f.LFs[voter.LF].Name == label.DefaultLFName {
			f.defaultVote = &voter.Vote
		}
	}
	return f
}

// listTrainingVotes returns the positive and implied votes of example, except those of annotators.
func (f *fitter) listTrainingVotes(example *infer.Example, annotators map[int]bool) []label.Vote {
	votes := appendImpliedVotes(slices.Clip(example.Votes), example.NegativeVotes, f.classCount, 0)
	if example.Fit == nil {
		return votes
	}
	votes = appendImpliedVotes(votes, example.Fit.Negative, f.classCount, fitLFOffset)
	for _, vote := range example.Fit.Classes {
		if annotators[vote.LF] {
			continue
		}
		for _, weight := range vote.Weights {
			votes = append(votes, label.Vote{LF: fitLFOffset + vote.LF, Class: weight.Class})
		}
	}
	return votes
}

// appendImpliedVotes appends, in a task with two classes, a vote for the other class for each negative vote.
func appendImpliedVotes(votes, negativeVotes []label.Vote, classCount, lfOffset int) []label.Vote {
	if classCount == 2 {
		for _, vote := range negativeVotes {
			votes = append(votes, label.Vote{LF: lfOffset + vote.LF, Class: 1 - vote.Class})
		}
	}
	return votes
}

// listNegativeVotes includes the fit-only ones.
func listNegativeVotes(example *infer.Example) []label.Vote {
	if example.Fit == nil {
		return example.NegativeVotes
	}
	return slices.Concat(example.NegativeVotes, example.Fit.Negative)
}

// sumJaccardSimilarities sums the Jaccard similarity of the rows of voter with those of each voter of its class, itself included.
func (f *fitter) sumJaccardSimilarities(voter infer.Voter) (sum float64) {
	intersectionCounts := make([]float64, len(f.trainingVoters))
	for _, row := range voter.RowIndexes {
		for _, vote := range f.trainingVotes[row] {
			if vote.Class == voter.Class {
				intersectionCounts[findVoter(f.trainingVoters, vote)]++
			}
		}
	}
	for j, intersectionCount := range intersectionCounts {
		sum += intersectionCount / (float64(len(voter.RowIndexes)+len(f.trainingVoters[j].RowIndexes)) - intersectionCount)
	}
	return sum
}

// findVoter returns the index of vote in voters, or -1.
func findVoter(voters []infer.Voter, vote label.Vote) int {
	index, isFound := slices.BinarySearchFunc(voters, vote, func(voter infer.Voter, vote label.Vote) int { return infer.CompareVotes(voter.Vote, vote) })
	if !isFound {
		return -1
	}
	return index
}

func (f *fitter) findVoterIndex(vote label.Vote) int { return findVoter(f.voters, vote) }

func (f *fitter) isDefaultVote(vote label.Vote) bool {
	return f.defaultVote != nil && vote == *f.defaultVote
}

func (f *fitter) countVotedRows() (count int) {
	for _, votes := range f.trainingVotes {
		count += min(1, len(votes))
	}
	return count
}

func (f *fitter) countVotersByClass() []int {
	counts := make([]int, f.classCount)
	for _, voter := range f.trainingVoters {
		counts[voter.Class]++
	}
	return counts
}

// buildFeatures masks no n-gram of a fit-only voter, which the model can learn only from the text.
func (f *fitter) buildFeatures(includesContext bool) {
	f.featurizer = fitFeaturizer(f.rows, f.voters, f.wordCounts, f.DimensionCount, includesContext)
	f.design = f.featurizer.buildDesignMatrix(f.rows)
}

// computeVoteWeight is lower for a redundant training voter, and for one with high coverage, which would otherwise dominate the loss.
func (f *fitter) computeVoteWeight(voterIndex int) float64 {
	return f.redundancyWeights[voterIndex] / math.Sqrt(float64(len(f.trainingVoters[voterIndex].RowIndexes)))
}

// buildVoteTargets returns class-balanced regression targets from the training votes for which isIncluded is true. It omits
// a vote that has a negative vote against it, and the default vote on a row that has another training vote.
func (f *fitter) buildVoteTargets(isIncluded func(voterIndex, row int) bool) matrix {
	targets := newMatrix(len(f.rows), f.classCount)
	for j, voter := range f.trainingVoters {
		for _, row := range voter.RowIndexes {
			isSuperseded := f.isDefaultVote(voter.Vote) && len(f.trainingVotes[row]) > 1
			if isIncluded(j, row) && !isSuperseded && !hasVoteForClass(listNegativeVotes(&f.rows[row]), voter.Class) {
				targets.getRow(row)[voter.Class] += f.computeVoteWeight(j)
			}
		}
	}
	return targets.balanceClasses(1)
}

func hasVoteForClass(votes []label.Vote, class int) bool {
	return slices.ContainsFunc(votes, func(vote label.Vote) bool { return vote.Class == class })
}

package fused

import (
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/label"
)

// addPhraseRows appends each phrase as a row with the vote of its LF. These rows are significant only in a small sample.
func (f *fitter) addPhraseRows() {
	if len(f.Phrases) == 0 {
		return
	}
	f.prototypes = infer.NewPrototypes(f.Phrases, f.rows, f.classCount)
	for _, set := range f.Phrases {
		votes := &label.FitVotes{Classes: []label.FitVote{set.NewVote()}}
		for _, phrase := range set.Examples {
			phrase.Fit = votes
			f.rows = append(f.rows, phrase)
		}
	}
}

func (f *fitter) isPhraseVote(vote label.Vote) bool {
	return slices.ContainsFunc(f.Phrases, func(set infer.PhraseSet) bool { return fitLFOffset+set.LF == vote.LF })
}

// addPrototypeScores adds a multiple of the cosine to each clustered prototype to the scores of model, which corrects
// clusters that moved away from their phrases. The multiple is larger if the sample has few rows per class.
func (f *fitter) addPrototypeScores(model linearModel) {
	const baseWeight, referenceClassRowCount = 10, 10
	weight := baseWeight * (1 + referenceClassRowCount*float64(f.classCount)/float64(len(f.rows)))
	for i, value := range f.prototypes.Vectors {
		model.getRow(i % f.DimensionCount)[i/f.DimensionCount] += weight * float64(value)
	}
	model.centerRows()
}

// computePhraseScoreScale returns the factor that lowers the confidence of a model whose votes no check can validate.
// More phrases per class give more accurate votes, and so do clusters.
func (f *fitter) computePhraseScoreScale() float64 {
	const unclusteredScale = 0.8
	phraseCount := 0.0
	for _, set := range f.Phrases {
		phraseCount += float64(len(set.Examples)) / float64(f.classCount)
	}
	scale := 1 - 1/(phraseCount+3)
	if f.prototypes.IsClustered {
		return scale
	}
	return unclusteredScale * scale
}

// notePhraseDisagreements reports the classes whose similarity votes mostly contradict the other LFs. Their phrases are
// still used, because the other LFs can be the incorrect ones.
func (f *fitter) notePhraseDisagreements() {
	const minSharedRowCount = 10
	sharedCounts, agreementCounts := make([]int, f.classCount), make([]int, f.classCount)
	for row := range f.sampleCount {
		phraseIndex := slices.IndexFunc(f.trainingVotes[row], f.isPhraseVote)
		if phraseIndex < 0 {
			continue
		}
		others := infer.Example{Votes: slices.DeleteFunc(slices.Clone(f.trainingVotes[row]), func(vote label.Vote) bool {
			return f.isPhraseVote(vote) || f.isDefaultVote(vote)
		})}
		majorityClass, isTied := infer.PredictByMajority(&others, f.classCount).FindBestClass()
		if isTied {
			continue
		}
		class := f.trainingVotes[row][phraseIndex].Class
		sharedCounts[class]++
		if class == majorityClass {
			agreementCounts[class]++
		}
	}
	var descriptions []string
	for class, sharedCount := range sharedCounts {
		if sharedCount >= minSharedRowCount && 2*agreementCounts[class] < sharedCount {
			descriptions = append(descriptions, fmt.Sprintf("%s (%d of %d shared records agree)", f.Classes[class], agreementCounts[class], sharedCount))
		}
	}
	if descriptions != nil {
		f.addNote("the similar_to votes mostly disagree with the other LFs for %s; check the phrases and those LFs with `weakstream analyze`", spelling.FormatList(descriptions))
	}
}

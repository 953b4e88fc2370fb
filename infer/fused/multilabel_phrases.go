package fused

import (
	"cmp"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/label"
)

// addPhraseTargets marks the rows that have a similar_to vote as positive. It ignores the phrases of a class
// if they miss most of the rows that its other LFs vote on: such phrases lowered validation F1 by up to 9 points.
func (f *multiLabelFitter) addPhraseTargets(positives matrix) {
	const minVoteCount, minRecall = 10, 0.5
	rowsByClass := make([][]int, f.classCount)
	for row := range f.Examples {
		for _, vote := range cmp.Or(f.Examples[row].Fit, new(label.FitVotes)).Classes {
			if f.isPhraseVote(vote) {
				class := vote.Weights[0].Class
				rowsByClass[class] = append(rowsByClass[class], row)
			}
		}
	}
	var ignoredClasses []string
	for class, rows := range rowsByClass {
		rows = slices.Compact(rows) // the LFs of one class cast the same votes
		var voteCount, recalledCount float64
		for row := range f.Examples {
			voteCount += positives.getRow(row)[class]
		}
		for _, row := range rows {
			recalledCount += positives.getRow(row)[class]
		}
		// The phrases of a frequent class select fewer rows than its LFs.
		if voteCount >= minVoteCount && recalledCount < minRecall*min(voteCount, float64(len(rows))) {
			ignoredClasses = append(ignoredClasses, f.Classes[class])
			continue
		}
		for _, row := range rows {
			positives.getRow(row)[class] = 1
		}
	}
	if ignoredClasses != nil {
		f.AddNote("the similar_to phrases of %s are ignored, because they do not resemble the records that the other LFs of the class match; "+
			"write phrases that are more like those records", spelling.FormatList(ignoredClasses))
	}
}

func (f *multiLabelFitter) isPhraseVote(vote label.FitVote) bool {
	return slices.ContainsFunc(f.Phrases, func(set infer.PhraseSet) bool { return set.LF == vote.LF })
}

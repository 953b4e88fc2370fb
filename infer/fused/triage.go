package fused

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
)

const (
	// Triage should change at most targetChangeRate of the labels. It may change more, up to maxChangeRate overall
	// and maxClassChangeRate per class, only as required to reach targetTriageRate, at which the speedup is significant.
	targetChangeRate, maxChangeRate, maxClassChangeRate = 0.01, 0.03, 0.1
	targetTriageRate                                    = 0.75
	// minTriageMargin excludes near ties from triage, even if the small holdout set has no errors among them.
	minTriageMargin  = 0.5
	holdoutFoldCount = 5
)

func isHoldoutExample(example *infer.Example) bool {
	return computeFoldIndex(example, holdoutFoldCount) == 0
}

func (f *fitter) splitHoldoutRows() (trainingRows, holdoutRows []int) {
	for row := range f.Examples {
		if isHoldoutExample(&f.Examples[row]) {
			holdoutRows = append(holdoutRows, row)
		} else {
			trainingRows = append(trainingRows, row)
		}
	}
	return trainingRows, holdoutRows
}

// configureTriage distills the student of model from fullSolution, and selects its margin by evaluating the student of
// validationSolution on holdoutRows. Embedding a lexicon has a latency of seconds, so it requires a large sample and a low triage rate.
func (f *fitter) configureTriage(ctx context.Context, model *Model, fullSolution, validationSolution solution, holdoutRows []int) error {
	const (
		minLexiconExampleCount = 2000
		maxLexiconWordCount    = 30_000
		sufficientTriageRate   = 0.9
		maxErrorRatio          = 0.9 // of the squared errors with and without the lexicon
	)
	evaluateLexicon := func(lexicon *wordLexicon) holdoutResult {
		candidate := *model.validationModel
		f.distillStudent(&candidate, validationSolution, lexicon)
		return f.evaluateStudent(&candidate, holdoutRows)
	}
	var selectedLexicon *wordLexicon
	result := evaluateLexicon(nil)
	if result.triageRate < sufficientTriageRate && len(f.Examples) >= minLexiconExampleCount && f.EmbedVocabulary != nil {
		words, err := f.EmbedVocabulary(ctx, maxLexiconWordCount)
		if err != nil {
			return err
		}
		if len(words) > 0 {
			lexicon := newWordLexicon(words, f.Examples)
			if lexiconResult := evaluateLexicon(lexicon); lexiconResult.squaredError < maxErrorRatio*result.squaredError {
				selectedLexicon = lexicon
				result = lexiconResult
			}
		}
	}
	f.distillStudent(model, fullSolution, selectedLexicon)
	model.TriageMargin = result.triageMargin
	return ctx.Err()
}

// A holdoutResult is the evaluation of a student on the holdout rows.
type holdoutResult struct {
	triageMargin float64 // the selected threshold on the decision margin
	triageRate   float64 // the fraction of rows triaged at triageMargin
	squaredError float64 // between the student's and the teacher's scores, summed over rows
}

// A labelChange is a holdout row on which the student and the teacher predict different classes.
type labelChange struct {
	decisionMargin float64 // of the student
	teacherClass   int
}

func (f *fitter) evaluateStudent(model *Model, holdoutRows []int) (result holdoutResult) {
	var changes []labelChange
	decisionMargins := []float64{0}
	labelCounts := make([]float64, f.classCount)
	for _, row := range holdoutRows {
		example, features := &f.rows[row], f.design.ngramFeatures[row]
		teacherScores := model.computeScores(model.Head, example, features)
		studentScores := model.computeScores(model.Student, example, features)
		distance := floats.Distance(teacherScores, studentScores, 2)
		result.squaredError += distance * distance
		model.applyOverrideMargins(teacherScores, example)
		decisionMargin := model.applyOverrideMargins(studentScores, example)
		teacherClass := floats.MaxIdx(teacherScores)
		labelCounts[teacherClass]++
		if teacherClass != floats.MaxIdx(studentScores) {
			changes = append(changes, labelChange{decisionMargin, teacherClass})
		}
		decisionMargins = append(decisionMargins, decisionMargin)
	}
	slices.Sort(decisionMargins)
	slices.SortStableFunc(changes, func(a, b labelChange) int { return cmp.Compare(b.decisionMargin, a.decisionMargin) })
	targetRateMargin := decisionMargins[int((1-targetTriageRate)*float64(len(holdoutRows)))]
	// A margin below the RMS error of a score difference is not significant, and accepting it mainly degrades rare classes.
	rmsError := math.Sqrt(2 * result.squaredError / float64(max(1, len(holdoutRows))*(f.classCount-1)))
	result.triageMargin = max(minTriageMargin, rmsError, findMinMargin(changes, labelCounts, maxChangeRate, maxClassChangeRate),
		min(targetRateMargin, findMinMargin(changes, labelCounts, targetChangeRate, maxClassChangeRate/2)))
	untriagedCount, _ := slices.BinarySearch(decisionMargins, result.triageMargin)
	result.triageRate = 1 - float64(untriagedCount)/float64(len(decisionMargins))
	return result
}

// findMinMargin returns the smallest triage margin that changes at most overallRate of all labels and classRate of the labels
// of each class. changes is sorted by descending margin. One extra change per class is allowed, because otherwise
// the smallest class would determine the result.
func findMinMargin(changes []labelChange, labelCounts []float64, overallRate, classRate float64) float64 {
	changeCounts := make([]float64, len(labelCounts))
	for i, change := range changes {
		class := change.teacherClass
		changeCounts[class]++
		if float64(i+1) > overallRate*floats.Sum(labelCounts) || changeCounts[class] > 1+classRate*labelCounts[class] {
			return change.decisionMargin
		}
	}
	return 0
}

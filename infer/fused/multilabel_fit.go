package fused

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/label"
)

// A multiLabelFitter contains the state of one call of FitMultiLabelModel.
type multiLabelFitter struct {
	*infer.TrainingSet
	classCount  int
	rows        []infer.Example // Examples followed by Gold
	design      *designMatrix
	isAnnotator map[int]bool // by fit-only LF
}

// FitMultiLabelModel fits the weak head on the votes, and then the gold head and the weights of the votes on the rows
// whose classes are all known.
func FitMultiLabelModel(ctx context.Context, set *infer.TrainingSet) (*MultiLabelModel, error) {
	if err := set.EnsureVectors(ctx); err != nil {
		return nil, err
	}
	if err := set.SetSimilarityVotes(ctx); err != nil {
		return nil, err
	}
	f := &multiLabelFitter{TrainingSet: set, classCount: len(set.Classes), rows: slices.Clip(set.Examples)}
	f.isAnnotator = f.findAnnotators()
	records := slices.Clip(set.ListRecords())
	for _, gold := range set.Gold {
		f.rows = append(f.rows, gold.Example)
	}
	if set.Records == nil { // otherwise the gold rows are sentences, and one record could count several times
		records = f.rows
	}
	// Unlike in the single-label model, the n-grams that the LFs match are retained: without them, validation scores decrease.
	model := &MultiLabelModel{Featurizer: fitFeaturizer(f.rows, nil, countWords(records), set.DimensionCount, false)}
	model.Featurizer.removeNgrams(model.Featurizer.isPrivate)
	f.design = model.Featurizer.buildDesignMatrix(f.rows)
	weakModel, err := f.fitWeakModel(ctx)
	if err != nil {
		return nil, err
	}
	if err := f.fitOnAnnotations(ctx, model, weakModel); err != nil {
		return nil, err
	}
	return model, cmp.Or(ctx.Err(), model.InitModel(set.Schema))
}

// weakTargets are the targets of the weak head, each with one row per example and one column per class.
type weakTargets struct {
	// positives has the strongest vote for each class, and negatives is 1 for a vote against it.
	positives, negatives matrix
	// unknowns is 1 for the classes of a voted parent, which are not negative examples although they have no vote.
	unknowns matrix
}

func (f *multiLabelFitter) buildWeakTargets() weakTargets {
	rowCount := len(f.Examples)
	targets := weakTargets{newMatrix(rowCount, f.classCount), newMatrix(rowCount, f.classCount), newMatrix(rowCount, f.classCount)}
	for row := range f.Examples {
		example, positives := &f.Examples[row], targets.positives.getRow(row)
		fitVotes := cmp.Or(example.Fit, new(label.FitVotes))
		for _, vote := range example.Votes {
			positives[vote.Class] = 1
		}
		for _, vote := range fitVotes.Classes {
			for _, entry := range vote.Weights {
				if !f.isCompleteVote(vote) && !f.isPhraseVote(vote) { // complete votes train the gold head
					positives[entry.Class] = max(positives[entry.Class], entry.Weight)
				}
			}
		}
		for _, vote := range slices.Concat(example.NegativeVotes, fitVotes.Negative) {
			targets.negatives.getRow(row)[vote.Class] = 1
		}
		for _, vote := range example.ParentVotes {
			for _, class := range f.Parents.ListClasses(vote.Class) {
				targets.unknowns.getRow(row)[class] = 1
			}
		}
	}
	if len(f.Phrases) > 0 {
		f.addPhraseTargets(targets.positives)
	}
	for i, negative := range targets.negatives.values {
		targets.positives.values[i] *= 1 - negative
	}
	return targets
}

// fitWeakModel returns one logistic regression per class, with a constant score for a class whose votes the text does not predict.
func (f *multiLabelFitter) fitWeakModel(ctx context.Context) (linearModel, error) {
	const holdoutFoldCount, untrainedScore = 4, -1.5
	targets := f.buildWeakTargets()
	allRows := listIndexes(len(f.Examples))
	isHoldoutRow := func(row int) bool { return computeFoldIndex(&f.Examples[row], holdoutFoldCount) == 0 }
	rowSets := [][]int{allRows, slices.DeleteFunc(slices.Clone(allRows), isHoldoutRow)}
	models := make([]linearModel, len(rowSets))
	if err := f.RunParallel(ctx, len(rowSets), func(i int) { models[i] = f.regressOnVotes(ctx, targets, rowSets[i]) }); err != nil {
		return linearModel{}, err
	}
	holdoutScores := f.design.computeScores(models[1])
	holdoutRows := slices.DeleteFunc(allRows, func(row int) bool { return !isHoldoutRow(row) })
	var unpredictableClasses []string
	for class, name := range f.Classes {
		if isAtChanceLevel(class, holdoutScores, targets.positives, holdoutRows) {
			unpredictableClasses = append(unpredictableClasses, name)
		} else if models[0].getIntercept()[class] != 0 { // it is 0 for a class without positive or without negative examples
			continue
		}
		for weights := range slices.Chunk(models[0].values, f.classCount) {
			weights[class] = 0
		}
		models[0].getIntercept()[class] = untrainedScore
	}
	if unpredictableClasses != nil {
		f.AddNote("the text does not predict the votes for %s, so the model does not generalize from them; add LFs that depend on the text, or gold labels",
			spelling.FormatList(unpredictableClasses))
	}
	return models[0], nil
}

// isAtChanceLevel reports whether the scores select the positive rows of a class hardly more often than the other rows.
func isAtChanceLevel(class int, scores, positives matrix, rows []int) bool {
	const minLift = 2
	var positiveCount, truePositiveCount, falsePositiveCount float64
	for _, row := range rows {
		target := positives.getRow(row)[class]
		positiveCount += target
		if scores.getRow(row)[class] > minWeakScore {
			truePositiveCount += target
			falsePositiveCount += 1 - target
		}
	}
	falsePositiveRate := falsePositiveCount / max(1, float64(len(rows))-positiveCount)
	chanceCount := positiveCount * falsePositiveRate
	// With a negligible false positive rate, a rare class is retained even if no holdout row confirms it.
	const negligibleRate = 0.005
	return falsePositiveRate > negligibleRate && truePositiveCount <= minLift*chanceCount+math.Sqrt(chanceCount*(1-falsePositiveRate))
}

// regressOnVotes treats the rows without a vote as negative examples. For each class, the positive and the negative
// examples have equal total weights, and a vote against the class weighs at least as much as one for it.
func (f *multiLabelFitter) regressOnVotes(ctx context.Context, targets weakTargets, rows []int) linearModel {
	const penalty = 0.001
	positiveCounts := make([]float64, f.classCount)
	for _, row := range rows {
		floats.Add(positiveCounts, targets.positives.getRow(row))
	}
	scale := 1 / float64(f.classCount)
	positiveWeights, negativeWeights := make([]float64, f.classCount), make([]float64, f.classCount)
	for class, positiveCount := range positiveCounts {
		if negativeCount := float64(len(rows)) - positiveCount; positiveCount > 0 && negativeCount > 0 {
			positiveWeights[class], negativeWeights[class] = scale/2/positiveCount, scale/2/negativeCount
		}
	}
	loss := f.design.newLinearLoss(f.classCount, rows, scale*penalty, func(row int, scores []float32, residuals []float64) (loss float64) {
		negatives, unknowns := targets.negatives.getRow(row), targets.unknowns.getRow(row)
		for class, target := range targets.positives.getRow(row) {
			negativeWeight := negativeWeights[class] * (1 - target) * (1 - unknowns[class])
			if negatives[class] > 0 {
				negativeWeight = max(negativeWeights[class], positiveWeights[class])
			}
			var classLoss float64
			classLoss, residuals[class] = computeLogisticLoss(float64(scores[class]), target*positiveWeights[class], negativeWeight)
			loss += classLoss
			scores[class] = float32(residuals[class])
		}
		return loss
	})
	model := f.design.newLinearModel(f.classCount)
	model.values = (&objective{evaluateLoss: loss.evaluateLoss}).findMinimum(ctx, model.values)
	return model
}

// computeLogisticLoss returns the weighted cross-entropy of logOdds against both outcomes, and its derivative.
func computeLogisticLoss(logOdds, positiveWeight, negativeWeight float64) (loss, derivative float64) {
	oddsRatio := math.Exp(-math.Abs(logOdds))
	probability := 1 / (1 + oddsRatio)
	if logOdds < 0 {
		probability *= oddsRatio
	}
	totalWeight := positiveWeight + negativeWeight
	return totalWeight*(max(logOdds, 0)+math.Log(1+oddsRatio)) - positiveWeight*logOdds, totalWeight*probability - positiveWeight
}

package fused

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// The parameters that all classes of a MultiLabelModel share, by index. One correction per LF follows them.
const (
	weakScaleIndex = iota
	biasIndex
	voteWeightIndex
	negativeVoteWeightIndex
	sharedParameterCount
)

const (
	// minWeakScore is the weak score from which a class without a vote is assigned, in a model without annotations.
	minWeakScore = 0.5
	// The prior means of the shared parameters.
	priorWeakScale, priorBias, priorVoteWeight, priorNegativeVoteWeight = 1.4, -1.4, 2, -3
	// priorCutoff is the calibrated log odds that correspond to minWeakScore.
	priorCutoff = priorWeakScale*minWeakScore + priorBias
)

// An annotation is a row whose classes are all known: from gold, or with a lower weight from a complete fit-only vote.
type annotation struct {
	row     int
	targets []float64
	weight  float64
}

// findAnnotators returns the fit-only LFs whose single labels name most of the classes. Such an LF chose among all
// classes, so a row without its vote is not a negative example, as it is for an LF that flags a few classes.
func (f *multiLabelFitter) findAnnotators() (isAnnotator map[int]bool) {
	classesByLF := map[int]map[int]bool{}
	for row := range f.Examples {
		for _, vote := range cmp.Or(f.Examples[row].Fit, new(label.FitVotes)).Classes {
			if len(vote.Weights) == 1 && !f.isPhraseVote(vote) {
				if classesByLF[vote.LF] == nil {
					classesByLF[vote.LF] = map[int]bool{}
				}
				classesByLF[vote.LF][vote.Weights[0].Class] = true
			}
		}
	}
	isAnnotator = map[int]bool{}
	for lf, classes := range classesByLF {
		isAnnotator[lf] = len(classes) > max(1, f.classCount/2)
	}
	return isAnnotator
}

func (f *multiLabelFitter) isCompleteVote(vote label.FitVote) bool {
	return vote.IsComplete || f.isAnnotator[vote.LF] && len(vote.Weights) == 1
}

func (f *multiLabelFitter) listAnnotations() (annotations []annotation) {
	const fitOnlyWeight = 0.5
	for row := range f.Examples {
		if f.Examples[row].Fit == nil {
			continue
		}
		votes := slices.DeleteFunc(slices.Clone(f.Examples[row].Fit.Classes), func(vote label.FitVote) bool { return !f.isCompleteVote(vote) })
		if len(votes) == 0 {
			continue
		}
		targets := make([]float64, f.classCount)
		for _, vote := range votes {
			for _, entry := range vote.Weights {
				targets[entry.Class] += entry.Weight / float64(len(votes))
			}
		}
		annotations = append(annotations, annotation{row: row, targets: targets, weight: fitOnlyWeight})
	}
	for i, gold := range f.Gold {
		targets := make([]float64, f.classCount)
		for _, class := range gold.Classes {
			targets[class] = 1
		}
		annotations = append(annotations, annotation{row: len(f.Examples) + i, targets: targets, weight: 1})
	}
	return annotations
}

// A goldRegression fits the gold head and the shared parameters jointly. Its weights are the values of a linearModel,
// followed by the scaled deviation of each parameter from its prior mean.
type goldRegression struct {
	*multiLabelFitter
	weakModel  linearModel
	weakScores matrix // 0 for a class with a vote
	textCount  int    // the number of values of the linearModel
}

// A parameterPrior is a normal distribution. The optimizer's variable is the deviation from its mean divided by scale,
// which is small for a parameter that affects many rows, so that all variables have a similar curvature.
type parameterPrior struct{ mean, precision, scale float64 }

func getParameterPrior(index int) parameterPrior {
	if index >= sharedParameterCount {
		return parameterPrior{precision: 1.5, scale: 0.5}
	}
	return [...]parameterPrior{
		weakScaleIndex:          {mean: priorWeakScale, precision: 1, scale: 0.05},
		biasIndex:               {mean: priorBias, precision: 0.3, scale: 0.05},
		voteWeightIndex:         {mean: priorVoteWeight, precision: 0.3, scale: 0.1},
		negativeVoteWeightIndex: {mean: priorNegativeVoteWeight, precision: 0.3, scale: 0.1},
	}[index]
}

func (r *goldRegression) getParameters(weights []float64) []float64 {
	parameters := slices.Clone(weights[r.textCount:])
	for i := range parameters {
		prior := getParameterPrior(i)
		parameters[i] = prior.mean + prior.scale*parameters[i]
	}
	return parameters
}

// getSharedWeightIndex returns the index of the parameter that the LF's own correction is added to.
func (r *goldRegression) getSharedWeightIndex(lf int) int {
	if r.LFs[lf].IsNegative() {
		return negativeVoteWeightIndex
	}
	return voteWeightIndex
}

func (r *goldRegression) computeVoteWeight(parameters []float64, lf int) float64 {
	return parameters[r.getSharedWeightIndex(lf)] + parameters[sharedParameterCount+lf]
}

// fitWeights minimizes the cross-entropy of annotations, which are sorted by row, starting from initial.
func (r *goldRegression) fitWeights(ctx context.Context, annotations []annotation, penalty float64, initial []float64) []float64 {
	const classBiasPrecision = 1.5
	scale := 1 / float64(len(annotations)+1)
	rows := make([]int, len(annotations))
	annotationsByRow := make(map[int]annotation, len(annotations))
	for i, entry := range annotations {
		rows[i], annotationsByRow[entry.row] = entry.row, entry
	}
	var parameters, parameterGradient []float64
	textLoss := r.design.newLinearLoss(r.classCount, rows, scale*penalty, func(row int, scores []float32, residuals []float64) (loss float64) {
		entry, weakScores := annotationsByRow[row], r.weakScores.getRow(row)
		for vote := range iterateClassVotes(&r.rows[row]) {
			scores[vote.Class] += float32(r.computeVoteWeight(parameters, vote.LF))
		}
		for class, target := range entry.targets {
			logOdds := float64(scores[class]) + parameters[weakScaleIndex]*weakScores[class] + parameters[biasIndex]
			var classLoss float64
			classLoss, residuals[class] = computeLogisticLoss(logOdds, scale*entry.weight*target, scale*entry.weight*(1-target))
			loss += classLoss
			scores[class] = float32(residuals[class])
		}
		parameterGradient[weakScaleIndex] += floats.Dot(residuals, weakScores)
		parameterGradient[biasIndex] += floats.Sum(residuals)
		for vote := range iterateClassVotes(&r.rows[row]) {
			parameterGradient[r.getSharedWeightIndex(vote.LF)] += residuals[vote.Class]
			parameterGradient[sharedParameterCount+vote.LF] += residuals[vote.Class]
		}
		return loss
	})
	return (&objective{evaluateLoss: func(gradient, weights []float64) float64 {
		parameters, parameterGradient = r.getParameters(weights), gradient[r.textCount:]
		clear(parameterGradient)
		loss := textLoss.evaluateLoss(gradient[:r.textCount], weights[:r.textCount])
		for i := r.textCount - r.classCount; i < r.textCount; i++ {
			loss += scale * classBiasPrecision * weights[i] * weights[i] / 2
			gradient[i] += scale * classBiasPrecision * weights[i]
		}
		for i, parameter := range parameters {
			prior := getParameterPrior(i)
			deviation := parameter - prior.mean
			loss += scale * prior.precision * deviation * deviation / 2
			parameterGradient[i] = prior.scale * (parameterGradient[i] + scale*prior.precision*deviation)
		}
		return loss
	}}).findMinimum(ctx, initial)
}

func (r *goldRegression) setWeights(model *MultiLabelModel, weights []float64) {
	parameters := r.getParameters(weights)
	scaledModel, goldModel := r.weakModel, r.weakModel
	scaledModel.values = floats.ScaleTo(make([]float64, r.textCount), parameters[weakScaleIndex], r.weakModel.values)
	goldModel.values = slices.Clone(weights[:r.textCount])
	floats.AddConst(parameters[biasIndex], goldModel.getIntercept())
	model.WeakHead, model.GoldHead = newTextHead(scaledModel), newTextHead(goldModel)
	model.VoteWeights = make(infer.Floats, len(r.LFs))
	for lf := range r.LFs {
		model.VoteWeights[lf] = float32(r.computeVoteWeight(parameters, lf))
	}
}

// fitOnAnnotations sets the weights of model. Without annotations, the shared parameters have their prior means.
func (f *multiLabelFitter) fitOnAnnotations(ctx context.Context, model *MultiLabelModel, weakModel linearModel) error {
	r := &goldRegression{multiLabelFitter: f, weakModel: weakModel, textCount: len(weakModel.values)}
	priorWeights := make([]float64, r.textCount+sharedParameterCount+len(f.LFs))
	annotations := f.listAnnotations()
	if annotations == nil {
		r.setWeights(model, priorWeights)
		// Nothing calibrates the probabilities, so they are shifted to the conventional threshold.
		model.GoldHead, model.Threshold = textHead{Bias: slices.Repeat(infer.Floats{priorBias - priorCutoff}, f.classCount)}, 0.5
		return nil
	}
	r.weakScores = f.design.computeScores(weakModel)
	for row := range f.rows {
		for vote := range iterateClassVotes(&f.rows[row]) {
			r.weakScores.getRow(row)[vote.Class] = 0
		}
	}
	// The gold rows are last, so cross-validation covers all of them, and a bounded number of the others.
	const maxFitOnlyCount = 3000
	validated := annotations[max(0, len(annotations)-len(f.Gold)-maxFitOnlyCount):]
	penalty, logOdds, err := r.selectPenalty(ctx, model.Featurizer, validated, priorWeights)
	if err != nil {
		return err
	}
	r.setWeights(model, r.fitWeights(ctx, annotations, penalty, priorWeights))
	model.Threshold = selectThreshold(validated, logOdds)
	f.AddNote("a class is assigned from a probability of %.2f, which maximizes the cross-validated F1, unless model.min_confidence or a threshold applies", model.Threshold)
	if err := model.InitModel(f.Schema); err != nil {
		return err
	}
	for i, scores := range logOdds[len(logOdds)-len(f.Gold):] {
		model.goldProbabilities = append(model.goldProbabilities, model.convertToProbabilities(scores, &f.Gold[i].Example))
	}
	return nil
}

// selectPenalty decreases the penalty while the cross-validated loss decreases. It also returns the cross-validated
// log odds of each annotation under the selected penalty.
func (r *goldRegression) selectPenalty(ctx context.Context, source *featurizer, annotations []annotation, priorWeights []float64) (bestPenalty float64, bestLogOdds [][]float64, err error) {
	const foldCount = 4
	penalties := []float64{1, 0.3, 0.1, 0.03}
	foldWeights := slices.Repeat([][]float64{priorWeights}, foldCount)
	bestLoss := math.Inf(1)
	for _, penalty := range penalties {
		logOdds := make([][]float64, len(annotations))
		if err := r.RunParallel(ctx, foldCount, func(fold int) {
			isHeldOut := func(entry annotation) bool { return computeFoldIndex(&r.rows[entry.row], foldCount) == fold }
			foldWeights[fold] = r.fitWeights(ctx, slices.DeleteFunc(slices.Clone(annotations), isHeldOut), penalty, foldWeights[fold])
			foldModel := &MultiLabelModel{Featurizer: source}
			r.setWeights(foldModel, foldWeights[fold])
			for i, entry := range annotations {
				if isHeldOut(entry) {
					logOdds[i] = foldModel.computeLogOdds(&r.rows[entry.row])
				}
			}
		}); err != nil {
			return 0, nil, err
		}
		loss := 0.0
		for i, entry := range annotations {
			for class, target := range entry.targets {
				classLoss, _ := computeLogisticLoss(logOdds[i][class], entry.weight*target, entry.weight*(1-target))
				loss += classLoss
			}
		}
		if loss >= bestLoss {
			break
		}
		bestLoss, bestPenalty, bestLogOdds = loss, penalty, logOdds
		if err := r.ReportStep(ctx, len(penalties)); err != nil {
			return 0, nil, err
		}
	}
	return bestPenalty, bestLogOdds, nil
}

// selectThreshold returns the probability from which a class is assigned. F1 is maximal at a probability of
// half that maximum (Lipton et al., 2014), an estimate with a lower variance than the empirically best threshold.
func selectThreshold(annotations []annotation, logOdds [][]float64) float64 {
	const pseudoCount = 50 // positive labels in favor of priorCutoff
	const minThreshold = 0.1
	positiveCount, maxF1 := 0.0, 0.0
	for _, entry := range annotations {
		positiveCount += floats.Sum(entry.targets)
	}
	for probability := minThreshold; probability < 0.51; probability += 0.05 {
		cutoff := infer.ComputeLogOdds(probability)
		var predictedCount, correctCount float64
		for i, entry := range annotations {
			for class, score := range logOdds[i] {
				if score >= cutoff {
					predictedCount++
					correctCount += entry.targets[class]
				}
			}
		}
		maxF1 = max(maxF1, 2*correctCount/max(1, predictedCount+positiveCount))
	}
	threshold := (positiveCount*maxF1/2 + pseudoCount*infer.ComputeSigmoid(priorCutoff)) / (positiveCount + pseudoCount)
	return max(minThreshold, math.Round(100*threshold)/100)
}

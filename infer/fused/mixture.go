package fused

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/weakstream/weakstream/infer"
)

// The mixture's parameters are the log of the weight of each term, the score of a vote, one reliability per voter,
// one bias per class, and the logit of the noise rate of each annotator.
const (
	selfTrainedTerm = iota
	supervisedTerm
	propagatedTerm
	frequencyTerm
	termCount

	voteParameter, scalarParameterCount = termCount, termCount + 1
)

// A mixture combines the scores of three regressions, the class frequencies and the votes. An annotator follows the resulting
// probabilities, except that it picks a class uniformly at its noise rate. The parameters have a Gaussian prior,
// whose mean approximates the model without annotations, so a few annotations change little.
type mixture struct {
	*supervisedProblem
	voters []infer.Voter
	// termScores and voterIndexes are indexed like rows. No regression was trained on the annotations of a row that it scores.
	termScores   [termCount]matrix
	voterIndexes [][]int
	// voteMultipliers is the factor of voteParameter for each voter.
	voteMultipliers                        []float64
	parameters, priorMeans, priorVariances []float64
}

func (f *fitter) newMixture(problem *supervisedProblem, weakScores matrix, checks *infer.Checks) *mixture {
	m := &mixture{supervisedProblem: problem, voters: f.voters}
	for term := range m.termScores {
		m.termScores[term] = newMatrix(len(problem.rows), f.classCount)
	}
	var logFrequencies [holdoutFoldCount][]float64
	for fold := range logFrequencies {
		logFrequencies[fold] = problem.computeLogFrequencies(fold)
	}
	for i, row := range problem.rows {
		copy(m.termScores[selfTrainedTerm].getRow(i), weakScores.getRow(row))
		copy(m.termScores[frequencyTerm].getRow(i), logFrequencies[problem.folds[i]])
		m.voterIndexes = append(m.voterIndexes, f.listVoterIndexes(row))
	}
	f.setMixturePrior(m, checks)
	m.parameters = slices.Clone(m.priorMeans)
	return m
}

func (m *mixture) addParameter(priorMean, priorVariance float64) {
	m.priorMeans = append(m.priorMeans, priorMean)
	m.priorVariances = append(m.priorVariances, priorVariance)
}

// setMixturePrior adds the parameters in index order. The override margins and the trust, which protect a model without
// annotations, become the prior means of the score of a vote and of the gold's noise rate.
func (f *fitter) setMixturePrior(m *mixture, checks *infer.Checks) {
	const frequencyWeight, maxVoteScore = 0.1, 3
	const minGoldNoiseRate, anchorNoiseRate, lfNoiseRate = 0.05, 0.3, 0.15
	supervisedWeight := 0.2
	hasVotersForAllClasses := !slices.Contains(f.countVotersByClass(), 0)
	if !hasVotersForAllClasses {
		supervisedWeight = 1 // self-training did not learn every class
	}
	for _, weight := range [termCount]float64{inverseTemperature, supervisedWeight, supervisedWeight / 2, frequencyWeight} {
		m.addParameter(math.Log(weight), 1)
	}
	m.addParameter(inverseTemperature*min(maxVoteScore, stat.Mean(f.computeOverrideMargins(), nil)), 2)
	m.voteMultipliers = make([]float64, len(f.voters))
	for j, voter := range f.voters {
		index := findVoter(f.trainingVoters, voter.Vote)
		if index < 0 { // a negative voter
			m.voteMultipliers[j] = -1
			m.addParameter(-negativeVotePenalty/2, 4)
			continue
		}
		if !f.isDefaultVote(voter.Vote) {
			m.voteMultipliers[j] = f.redundancyWeights[index]
		}
		m.addParameter(0, 0.5)
	}
	// The biases are not cross-validated, so their total variance is bounded.
	biasVariance := min(1, 4/float64(f.classCount))
	if len(f.Gold) == 0 && hasVotersForAllClasses {
		biasVariance = 1e-4 // a bias cannot be distinguished from an LF's noise, and the error costs a rare class its recall
	}
	for range f.classCount {
		m.addParameter(0, biasVariance)
	}
	m.addParameter(computeLogit(max(minGoldNoiseRate, 1-f.computeTrust(checks))), 2)
	m.addParameter(computeLogit(anchorNoiseRate), 1)
	for range f.lfAnnotatorCount {
		m.addParameter(computeLogit(lfNoiseRate), 1)
	}
}

func computeLogit(p float64) float64   { return math.Log(p / (1 - p)) }
func computeSigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func (m *mixture) getBiases(parameters []float64) []float64 {
	return parameters[scalarParameterCount+len(m.voters):][:m.classCount]
}

func (m *mixture) getNoiseIndex(annotator int) int {
	return scalarParameterCount + len(m.voters) + m.classCount + annotator
}

func (m *mixture) getNoiseRate(annotator int) float64 {
	return computeSigmoid(m.parameters[m.getNoiseIndex(annotator)])
}

// computeVoteScore returns the score that a voter adds to its class.
func (m *mixture) computeVoteScore(parameters []float64, voterIndex int) float64 {
	return parameters[voteParameter]*m.voteMultipliers[voterIndex] + parameters[scalarParameterCount+voterIndex]
}

// computeScores writes the logits of row to dst, and returns dst.
func (m *mixture) computeScores(dst, parameters []float64, row int) []float64 {
	copy(dst, m.getBiases(parameters))
	for term, scores := range m.termScores {
		floats.AddScaled(dst, math.Exp(parameters[term]), scores.getRow(row))
	}
	for _, j := range m.voterIndexes[row] {
		dst[m.voters[j].Class] += m.computeVoteScore(parameters, j)
	}
	return dst
}

// listPredictableAnnotations omits those whose class has no annotation in another fold. The final regression is
// trained on that class, so they would underestimate its accuracy.
func (m *mixture) listPredictableAnnotations() []classAnnotation {
	foldCounts := newMatrix(holdoutFoldCount+1, m.classCount)
	totalCounts := foldCounts.getRow(holdoutFoldCount)
	for _, entry := range m.annotations {
		for _, target := range entry.classes {
			if entry.annotator != anchorAnnotator {
				foldCounts.getRow(m.folds[entry.row])[target.Class]++
				totalCounts[target.Class]++
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(m.annotations), func(entry classAnnotation) bool {
		class := entry.classes[0].Class
		return entry.annotator != anchorAnnotator && len(entry.classes) == 1 && foldCounts.getRow(m.folds[entry.row])[class] == totalCounts[class]
	})
}

// computeLoss returns the negative log posterior of parameters, and writes its gradient.
func (m *mixture) computeLoss(gradient, parameters []float64, annotations []classAnnotation) (loss float64) {
	for i, parameter := range parameters {
		gradient[i] = (parameter - m.priorMeans[i]) / m.priorVariances[i]
		loss += gradient[i] * (parameter - m.priorMeans[i]) / 2
	}
	probabilities, scoreGradient := make([]float64, m.classCount), make([]float64, m.classCount)
	uniform := 1 / float64(m.classCount)
	for _, entry := range annotations {
		infer.ApplySoftmax(m.computeScores(probabilities, parameters, entry.row))
		noiseIndex := m.getNoiseIndex(entry.annotator)
		noiseRate := computeSigmoid(parameters[noiseIndex])
		clear(scoreGradient)
		for _, target := range entry.classes {
			weight := target.Weight
			if entry.annotator == anchorAnnotator { // the noise rate already discounts the others
				weight *= entry.weight
			}
			probability := probabilities[target.Class]
			likelihood := (1-noiseRate)*probability + noiseRate*uniform
			loss -= weight * math.Log(likelihood)
			gradient[noiseIndex] -= weight * (uniform - probability) / likelihood * noiseRate * (1 - noiseRate)
			responsibility := weight * (1 - noiseRate) * probability / likelihood
			floats.AddScaled(scoreGradient, responsibility, probabilities)
			scoreGradient[target.Class] -= responsibility
		}
		for term, scores := range m.termScores {
			gradient[term] += math.Exp(parameters[term]) * floats.Dot(scoreGradient, scores.getRow(entry.row))
		}
		for _, j := range m.voterIndexes[entry.row] {
			gradient[voteParameter] += m.voteMultipliers[j] * scoreGradient[m.voters[j].Class]
			gradient[scalarParameterCount+j] += scoreGradient[m.voters[j].Class]
		}
		floats.Add(m.getBiases(gradient), scoreGradient)
	}
	return loss
}

// fitParameters maximizes the posterior. It stops early if ctx is canceled.
func (m *mixture) fitParameters(ctx context.Context) {
	annotations := m.listPredictableAnnotations()
	posterior := objective{evaluateLoss: func(gradient, parameters []float64) float64 { return m.computeLoss(gradient, parameters, annotations) }}
	// From the prior mean, the errors of a confident LF can be mistaken for noise, so a second search starts without votes.
	supervisedStart := slices.Clone(m.priorMeans)
	supervisedStart[selfTrainedTerm], supervisedStart[supervisedTerm], supervisedStart[voteParameter] = math.Log(0.1), 0, 0
	candidates := [][]float64{posterior.findMinimum(ctx, m.priorMeans), posterior.findMinimum(ctx, supervisedStart)}
	m.parameters = slices.MinFunc(candidates, func(a, b []float64) int { return cmp.Compare(posterior.computeLoss(a), posterior.computeLoss(b)) })
}

// reweightAnnotations lowers the weight of each fit-only LF in the supervised regression according to its noise rate.
func (m *mixture) reweightAnnotations() {
	for i, entry := range m.annotations {
		if entry.annotator >= firstLFAnnotator {
			m.annotations[i].weight *= math.Pow(1-m.getNoiseRate(entry.annotator), 2)
		}
	}
}

// computeTrust returns the complement of the gold's noise rate, which measures the errors that the scores do not predict.
// The noise rate of another annotator also includes its own errors, so without gold it is an upper bound.
func (m *mixture) computeTrust() float64 {
	noiseRate := m.getNoiseRate(goldAnnotator)
	if m.annotations[0].annotator != goldAnnotator {
		noiseRate = min(noiseRate, computeSigmoid(slices.Min(m.parameters[m.getNoiseIndex(firstLFAnnotator):])))
	}
	return max(minTrust, 1-noiseRate)
}

// mergeSolution replaces weak by its mixture with the other terms, and overwrites supervised. All terms are linear, so
// the result has one set of weights.
func (m *mixture) mergeSolution(weak *solution, heldOutFold int, supervised, propagated linearModel) {
	supervisedWeight := math.Exp(m.parameters[supervisedTerm]) / inverseTemperature
	floats.AddScaled(supervised.values, math.Exp(m.parameters[propagatedTerm]-m.parameters[supervisedTerm]), propagated.values)
	weak.scaleScores(math.Exp(m.parameters[selfTrainedTerm]) / inverseTemperature)
	ngramWeights := weak.textModel.getNgramWeights()
	floats.AddScaled(weak.textModel.getVectorWeights(), supervisedWeight, supervised.getVectorWeights())
	floats.AddScaled(ngramWeights, supervisedWeight, supervised.getNgramWeights()[:len(ngramWeights)])
	floats.AddScaled(weak.voterWeights.values, supervisedWeight*supervisedVoteScale, supervised.getNgramWeights()[len(ngramWeights):])
	floats.AddScaled(weak.bias, supervisedWeight, supervised.getIntercept())
	floats.AddScaled(weak.bias, math.Exp(m.parameters[frequencyTerm])/inverseTemperature, m.computeLogFrequencies(heldOutFold))
	floats.AddScaled(weak.bias, 1/inverseTemperature, m.getBiases(m.parameters))
	for j, voter := range m.voters {
		weak.voterWeights.getRow(j)[voter.Class] += m.computeVoteScore(m.parameters, j) / inverseTemperature
	}
}

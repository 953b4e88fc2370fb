package infer

import "slices"

// A Prediction is the output of a Classifier.
type Prediction struct {
	Probabilities []float64 // indexed by class; the sum is 1, except in a multi-label task
	// Threshold, if nonzero, is the probability from which a multi-label model assigns a class, unless the task sets one.
	Threshold float64
	// HasNoEvidence is set if the model reads only votes and the example has none.
	HasNoEvidence bool
	// IsTriaged is set if a model that supports sentence vectors predicted without one.
	IsTriaged bool
	// IsUnrelated is set if the example is unlike the training examples of every class. See Settings.RejectUnrelated.
	IsUnrelated bool
}

// FindBestClass returns the first class with the maximum probability, and whether another class is within rounding error of it.
func (p Prediction) FindBestClass() (bestClass int, isTied bool) {
	const tolerance = 1e-12
	for class, probability := range p.Probabilities {
		if probability > p.Probabilities[bestClass] {
			bestClass = class
		}
	}
	for class, probability := range p.Probabilities {
		isTied = isTied || class != bestClass && p.Probabilities[bestClass]-probability < tolerance
	}
	return bestClass, isTied
}

// CountNetVotes returns the number of votes for each class minus the number against it.
func CountNetVotes(example *Example, classCount int) []float64 {
	voteCounts := make([]float64, classCount)
	for _, vote := range example.Votes {
		voteCounts[vote.Class]++
	}
	for _, vote := range example.NegativeVotes {
		voteCounts[vote.Class]--
	}
	return voteCounts
}

// PredictByMajority returns each class's fraction of the votes, after each negative vote has canceled one vote for its
// class. If no vote remains, the classes with the highest net count are equally probable.
func PredictByMajority(example *Example, classCount int) Prediction {
	voteCounts := CountNetVotes(example, classCount)
	if example.NegativeVotes != nil {
		baseline := min(0, slices.Max(voteCounts)-1)
		for class, count := range voteCounts {
			voteCounts[class] = max(0, count-baseline)
		}
	}
	return Prediction{Probabilities: NormalizeWeights(voteCounts), HasNoEvidence: len(example.Votes)+len(example.NegativeVotes) == 0}
}

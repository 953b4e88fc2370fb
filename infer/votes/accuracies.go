package votes

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weakstream/weakstream/infer"
)

// Accuracies has, by LF and true label, the probability that a vote of the LF is correct. Incorrect
// votes are uniformly distributed over the other labels, and abstention is independent of the true label.
type Accuracies [][]float64

// NewAccuracies returns a table in which every element is accuracy.
func NewAccuracies(lfCount, labelCount int, accuracy float64) Accuracies {
	accuracies := make(Accuracies, lfCount)
	for lf := range accuracies {
		accuracies[lf] = slices.Repeat([]float64{accuracy}, labelCount)
	}
	return accuracies
}

// ValidateTable checks the shape, and that each accuracy is in (0, 1), so that every log-likelihood is finite.
func (a Accuracies) ValidateTable(lfCount, labelCount int) error {
	err := infer.CheckLength("accuracies", len(a), lfCount, "LF count")
	for lf, row := range a {
		name := fmt.Sprintf("accuracies[%d]", lf)
		err = cmp.Or(err, infer.CheckLength(name, len(row), labelCount, "label count"))
		if err == nil && (slices.Min(row) <= 0 || slices.Max(row) >= 1) {
			err = fmt.Errorf("%s is %v, expected values in the open interval (0, 1)", name, row)
		}
	}
	return err
}

// LogLikelihoods contains log P(vote | true label) for correct and incorrect votes, indexed by LF and true label.
type LogLikelihoods struct{ correct, incorrect [][]float64 }

// ComputeLogLikelihoods precomputes the logarithms that scoring requires.
func (a Accuracies) ComputeLogLikelihoods() LogLikelihoods {
	var result LogLikelihoods
	for _, row := range a {
		correct := make([]float64, len(row))
		incorrect := make([]float64, len(row))
		for trueLabel, accuracy := range row {
			correct[trueLabel] = math.Log(accuracy)
			incorrect[trueLabel] = math.Log((1 - accuracy) / float64(len(row)-1))
		}
		result.correct = append(result.correct, correct)
		result.incorrect = append(result.incorrect, incorrect)
	}
	return result
}

// addVote adds the log-likelihood of one vote to the score of each label.
func (l LogLikelihoods) addVote(scores []float64, lf, votedLabel int) {
	for trueLabel, logLikelihood := range l.incorrect[lf] {
		if trueLabel == votedLabel {
			logLikelihood = l.correct[lf][trueLabel]
		}
		scores[trueLabel] += logLikelihood
	}
}

// ComputeTokenScores returns the log-likelihood of each token's votes, as a row-major token-by-label matrix.
func (l LogLikelihoods) ComputeTokenScores(example *infer.Example, labelCount int) []float64 {
	scores := make([]float64, len(example.Tokens)*labelCount)
	for _, vote := range example.Spans {
		for t := vote.Start; t < vote.End; t++ {
			l.addVote(scores[t*labelCount:][:labelCount], vote.LF, vote.Label)
		}
	}
	return scores
}

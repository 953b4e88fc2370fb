package hmm

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A chain is a Markov chain with unnormalized weights and one transition matrix per transition kind.
// A zero weight forbids a transition.
type chain struct {
	stateCount                  int
	transitions, logTransitions [][]float64 // indexed by kind, then by from*stateCount+to
	initial, logInitial         []float64
}

func newChain(initial []float64, transitions ...[]float64) *chain {
	c := &chain{stateCount: len(initial), transitions: transitions, initial: initial, logInitial: computeLogs(initial)}
	for _, matrix := range transitions {
		c.logTransitions = append(c.logTransitions, computeLogs(matrix))
	}
	return c
}

func computeLogs(values []float64) []float64 {
	logs := make([]float64, len(values))
	for i, value := range values {
		logs[i] = math.Log(value)
	}
	return logs
}

// A lattice is the input of decoding.
type lattice struct {
	scores          []float64 // log emission scores, as a row-major token-by-state matrix
	transitionKinds []uint8   // the kind of the transition into each token
}

// minRelativeScore clamps a score relative to the maximum score of its token. It prevents underflow in
// computePosteriors, provided that state 0 can follow every state and precede every state except I states.
const minRelativeScore = -200

// computePosteriors returns the token-by-state matrix of posterior probabilities, by the forward-backward
// algorithm. If transitionCounts is not nil, it adds the expected count of each transition to it.
func (c *chain) computePosteriors(input lattice, transitionCounts []float64) []float64 {
	n := c.stateCount
	tokenCount := len(input.transitionKinds)
	buffer := make([]float64, 2*tokenCount*n+2*n)
	forward := buffer[:tokenCount*n]
	emissions := buffer[tokenCount*n : 2*tokenCount*n]
	backward := buffer[2*tokenCount*n:][:n]
	weightedBackward := buffer[2*tokenCount*n+n:]
	for t := range tokenCount {
		scores := input.scores[t*n:][:n]
		emission := emissions[t*n:][:n]
		if t > 0 && slices.Equal(scores, input.scores[(t-1)*n:][:n]) { // as in a run of tokens without votes
			copy(emission, emissions[(t-1)*n:])
		} else {
			maxScore := slices.Max(scores)
			for state, score := range scores {
				emission[state] = math.Exp(max(score-maxScore, minRelativeScore))
			}
		}
		current := forward[t*n:][:n]
		if t == 0 {
			copy(current, c.initial)
		} else {
			transitions := c.transitions[input.transitionKinds[t]]
			for from, probability := range forward[(t-1)*n:][:n] {
				for to, weight := range transitions[from*n:][:n] {
					current[to] += probability * weight
				}
			}
		}
		sum := 0.0
		for state := range current {
			current[state] *= emission[state]
			sum += current[state]
		}
		floats.Scale(1/sum, current)
	}

	// The backward pass overwrites the forward probabilities with the posteriors.
	floats.AddConst(1, backward)
	for t := tokenCount - 1; t > 0; t-- {
		floats.MulTo(weightedBackward, backward, emissions[t*n:][:n])
		floats.Scale(1/floats.Sum(weightedBackward), weightedBackward)
		transitions := c.transitions[input.transitionKinds[t]]
		for from := range backward {
			backward[from] = floats.Dot(transitions[from*n:][:n], weightedBackward)
		}
		previous := forward[(t-1)*n:][:n]
		scale := 1 / floats.Dot(previous, backward)
		for from := range previous {
			previous[from] *= scale
			if transitionCounts != nil {
				for to, weight := range transitions[from*n:][:n] {
					transitionCounts[from*n+to] += previous[from] * weight * weightedBackward[to]
				}
			}
			previous[from] *= backward[from]
		}
	}
	return forward
}

// decodeViterbi returns the state path with the maximum score. Ties resolve to the lower state index.
func (c *chain) decodeViterbi(input lattice) []int {
	n := c.stateCount
	tokenCount := len(input.transitionKinds)
	path := make([]int, tokenCount)
	if tokenCount == 0 {
		return path
	}
	pathScores := floats.AddTo(make([]float64, n), c.logInitial, input.scores[:n])
	nextScores := make([]float64, n)
	backpointers := make([]int32, tokenCount*n)
	for t := 1; t < tokenCount; t++ {
		logTransitions := c.logTransitions[input.transitionKinds[t]]
		predecessors := backpointers[t*n:][:n]
		floats.AddConst(pathScores[0], floats.ScaleTo(nextScores, 1, logTransitions[:n]))
		for from := 1; from < n; from++ {
			for to, logWeight := range logTransitions[from*n:][:n] {
				if score := pathScores[from] + logWeight; score > nextScores[to] {
					nextScores[to] = score
					predecessors[to] = int32(from)
				}
			}
		}
		floats.AddTo(pathScores, nextScores, input.scores[t*n:][:n])
	}
	path[tokenCount-1] = floats.MaxIdx(pathScores)
	for t := tokenCount - 1; t > 0; t-- {
		path[t-1] = int(backpointers[t*n+path[t]])
	}
	return path
}

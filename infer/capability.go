package infer

// Capabilities is a bit set of the task features that a Family supports. A task that uses another one is rejected.
type Capabilities uint16

// The capabilities.
const (
	// FitOnlyVotes means that the family learns from Example.Fit.
	FitOnlyVotes Capabilities = 1 << iota
	// SimilarPhrases means that the family learns from TrainingSet.Phrases.
	SimilarPhrases
	// NegativeVotes means that the family reads Example.NegativeVotes.
	NegativeVotes
	// GoldOnlyClasses means that the family can learn a class that occurs only in TrainingSet.Gold, even without any LF.
	GoldOnlyClasses
	// UnrelatedRejection means that the family sets Prediction.IsUnrelated if Settings.RejectUnrelated is set.
	UnrelatedRejection
)

// HasAll reports whether c has all of the given capabilities.
func (c Capabilities) HasAll(capabilities Capabilities) bool { return c&capabilities == capabilities }

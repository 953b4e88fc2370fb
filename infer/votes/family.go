package votes

import (
	"context"

	"github.com/weakstream/weakstream/infer"
)

// NewMajorityFamily returns the class model "majority".
func NewMajorityFamily() infer.Family {
	family := infer.NewFamily("majority", FitMajority)
	family.ReadsOnlyVotes = true
	family.Capabilities = infer.NegativeVotes
	return family
}

// NewNaiveBayesFamily returns the class model "naive-bayes".
func NewNaiveBayesFamily() infer.Family {
	family := infer.NewFamily("naive-bayes", FitNaiveBayes)
	family.ReadsOnlyVotes = true
	family.Capabilities = infer.NegativeVotes
	return family
}

// NewSpanMajorityFamily returns the span model "majority".
func NewSpanMajorityFamily() infer.Family { return infer.NewFamily("majority", FitSpanMajority) }

// NewTokenBayesFamily returns a naive Bayes span model. If isPerLabel is set, it has one accuracy per LF and true label.
func NewTokenBayesFamily(name string, isPerLabel bool) infer.Family {
	return infer.NewFamily(name, func(_ context.Context, set *infer.TrainingSet) (*TokenBayes, error) {
		return FitTokenBayes(set, isPerLabel)
	})
}

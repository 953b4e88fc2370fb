package hmm

import "github.com/weakstream/weakstream/infer"

// minFusedExampleCount is the sample size above which FusedModel reliably outperforms majority vote.
const minFusedExampleCount = 300

// NewSingleFamily returns the span model "hmm-single".
func NewSingleFamily() infer.Family { return infer.NewFamily("hmm-single", FitSingleAccuracyModel) }

// NewFamily returns the span model "hmm".
func NewFamily() infer.Family {
	family := infer.NewFamily("hmm", FitModel)
	family.UsesGold = true
	return family
}

// NewFusedFamily returns the span model "fused".
func NewFusedFamily() infer.Family {
	family := infer.NewFamily("fused", FitFusedModel)
	family.UsesGold = true
	family.Capabilities = infer.FitOnlyVotes | infer.GoldOnlyClasses
	family.MinExampleCount = minFusedExampleCount
	return family
}

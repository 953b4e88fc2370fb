package fused

import "github.com/weakstream/weakstream/infer"

// NewFamily returns the classifier family "fused".
func NewFamily() infer.Family {
	family := infer.NewFamily("fused", FitModel)
	family.UsesGold = true
	family.Capabilities = infer.FitOnlyVotes | infer.SimilarPhrases | infer.NegativeVotes | infer.GoldOnlyClasses | infer.UnrelatedRejection
	return family
}

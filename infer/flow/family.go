package flow

import (
	"context"

	"github.com/weakstream/weakstream/infer"
)

// A Variant is one of the four models of the WeaNF paper.
type Variant int

// The variants.
const (
	Standard  Variant = iota // WeaNF-S models P(x | LF)
	Iterative                // WeaNF-I refits after assigning each uncovered text to its most likely LF
	Negative                 // WeaNF-N also models P(x | LF abstains)
	Mixed                    // WeaNF-M models mixtures of co-occurring LFs
)

// ListPredictRules returns the valid values of model.predict. The first is the default.
func (v Variant) ListPredictRules() []string {
	switch v {
	case Negative:
		return []string{ruleNoisyOr, ruleUnion}
	case Mixed:
		return []string{ruleMax, ruleSimplex}
	}
	return []string{ruleMax}
}

// NewFamily returns the classifier family that fits variant.
func NewFamily(name string, variant Variant) infer.Family {
	family := infer.NewFamily(name, func(ctx context.Context, set *infer.TrainingSet) (*Model, error) { return FitModel(ctx, set, variant) })
	family.RequiresEncoder = true
	family.PredictRules = variant.ListPredictRules()
	return family
}

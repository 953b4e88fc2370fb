// Package infer defines the inputs, outputs and interfaces of label models. The model families are
// implemented by the subpackages votes, hmm, flow, mlp and fused.
//
// A fitted model is a struct that is serializable as JSON. It is immutable after InitModel and safe for
// concurrent use, and each prediction depends only on its example.
//
//	model, err := family.FitModel(ctx, &infer.TrainingSet{Schema: schema, Examples: examples})
//	prediction := model.(infer.Classifier).PredictClass(&example)
package infer

import "github.com/weakstream/weakstream/label"

// A Model is a fitted label model.
type Model interface {
	// InitModel validates the weights against the schema and computes derived state. After it succeeds, no
	// example that conforms to the schema causes a panic.
	InitModel(Schema) error
	// GetRequiredFeatures returns the features that the model reads in addition to the votes and the text.
	GetRequiredFeatures() label.Features
}

// A Classifier predicts the class of a record or sentence.
type Classifier interface {
	Model
	PredictClass(*Example) Prediction
}

// A SpanModel predicts a label for each token.
type SpanModel interface {
	Model
	PredictSpans(*Example) SpanPrediction
}

// A Triager is a classifier that can predict some examples without their sentence vectors.
type Triager interface {
	// IsTriageEnabled reports whether the model was fitted with a student model for triage.
	IsTriageEnabled() bool
	// TriageExample returns the result of PredictClass and true, if that result does not depend on Example.Vector.
	TriageExample(*Example) (Prediction, bool)
}

// A DensityModel is a classifier that estimates the density of a text conditional on each LF.
type DensityModel interface {
	// ComputeLikelihoods returns one element per voter, in the same order for every example.
	ComputeLikelihoods(*Example) []Likelihood
}

// A Likelihood is the density of a text under the distribution of the texts that receive a given vote.
type Likelihood struct {
	label.Vote
	LogDensity float64 // log P(x | LF)
	// Posterior is P(LF | x). It is defined only if the model also estimates the density where the LF abstains.
	Posterior    float64
	HasPosterior bool
}

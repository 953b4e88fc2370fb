package infer

// Checks measure, without gold labels, how well the text predicts the votes. An agreement is 0 at chance
// level and at most 1. The field names are part of the root API's Summary.
type Checks struct {
	// Rows is the cross-validated agreement with the votes of held-out records.
	Rows float64 `json:"row_agreement"`
	// LFs is the cross-validated agreement with the votes of held-out LFs.
	LFs float64 `json:"lf_agreement"`
	// Clash is the fraction of records whose text also occurs with different votes.
	Clash float64 `json:"clash"`
}

// Diagnostics are the results of the validation that a classifier performs during fitting.
type Diagnostics struct {
	Checks *Checks // nil if the sample was too small for cross-validation
	// Trust is the interpolation weight of the model's probabilities in a mixture with the uniform distribution.
	Trust float64
	// IsMajorityFallback is set if a check failed, so that the model predicts by majority vote.
	IsMajorityFallback bool
	// Holdout is set only on a model that FitModel returned, not on a deserialized one.
	Holdout *Holdout
	// GoldProbabilities are the cross-validated class probabilities of each row of TrainingSet.Gold, or nil
	// for a row without a class. They are set only on a model that FitModel returned.
	GoldProbabilities [][]float64
}

// A Holdout estimates the predictions for new records, which differ from those for memorized training examples.
type Holdout struct {
	// Classifier is fitted without the examples for which ContainsExample returns true.
	Classifier      Classifier
	ContainsExample func(*Example) bool
}

// A Diagnoser is a classifier that computes Diagnostics during fitting.
type Diagnoser interface {
	GetDiagnostics() Diagnostics
}

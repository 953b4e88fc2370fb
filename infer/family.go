package infer

import "context"

// A Family is one type of label model: its name, its training function and its training requirements.
type Family struct {
	// Name is the value of model.classes or model.spans in a task, and is stored in model files.
	Name string
	// NewModel returns an empty model to unmarshal stored weights into.
	NewModel func() Model
	// FitModel returns a Classifier or a SpanModel. It may add notes to the training set, and returns an
	// error that wraps ErrInsufficientData if the examples are insufficient in count or variance.
	FitModel func(context.Context, *TrainingSet) (Model, error)

	// Capabilities are the optional task features that the family supports.
	Capabilities Capabilities
	// RequiresEncoder is set if the family cannot be fitted without sentence vectors.
	RequiresEncoder bool
	// UsesGold is set if the family learns from TrainingSet.Gold.
	UsesGold bool
	// ReadsOnlyVotes is set if the family reads only Example.Votes, so training need not retain texts.
	ReadsOnlyVotes bool
	// MinExampleCount is the sample size below which training substitutes majority vote.
	MinExampleCount int
	// PredictRules are the accepted values of Settings.Predict.
	PredictRules []string
}

// NewFamily returns the family whose models have the type that fitModel returns.
func NewFamily[M any, P interface {
	*M
	Model
}](name string, fitModel func(context.Context, *TrainingSet) (P, error)) Family {
	return Family{
		Name:     name,
		NewModel: func() Model { return P(new(M)) },
		FitModel: func(ctx context.Context, set *TrainingSet) (Model, error) { return fitModel(ctx, set) },
	}
}

package fused

import (
	"cmp"
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/weakstream/weakstream/infer"
)

// MinExampleCount is the sample size below which cross-validation is unreliable, and a model of votes alone is majority vote.
const MinExampleCount = 50

// FitModel fits the model, using sentence vectors if set has an encoder. If set has nothing but votes, and is too small
// or a check fails, it returns a majority vote model and adds a note with the reason.
func FitModel(ctx context.Context, set *infer.TrainingSet) (*Model, error) {
	if len(set.Examples) < MinExampleCount && !hasFitOnlyLabels(set) && !set.Settings.RejectUnrelated {
		set.AddNote("classes use majority vote: training on text requires at least %d records, and the sample has %d", MinExampleCount, len(set.Examples))
		fallback := &Model{Trust: fallbackTrust}
		return fallback, fallback.InitModel(set.Schema)
	}
	if err := set.EnsureVectors(ctx); err != nil {
		return nil, err
	}
	if err := set.SetSimilarityVotes(ctx); err != nil {
		return nil, err
	}
	f := newFitter(set)
	f.notePhraseDisagreements()
	checks, err := f.runChecks(ctx)
	if err != nil {
		return nil, err
	}
	model := &Model{Trust: fallbackTrust, Checks: checks, classCount: f.classCount}
	if reason := f.findFallbackReason(checks); reason != "" {
		set.AddNote("classes fall back to majority vote: %s; alternatively, provide default_class, class_prior or gold labels", reason)
	} else {
		model, err = f.fitTextModel(ctx, checks)
		if err != nil {
			return nil, err
		}
	}
	if set.Settings.RejectUnrelated {
		model.Domain, err = f.fitDomain(model)
	}
	return model, cmp.Or(ctx.Err(), err, model.InitModel(set.Schema))
}

// fitTextModel trains on the votes, combines the result with the annotations if there are any, and distills the student.
func (f *fitter) fitTextModel(ctx context.Context, checks *infer.Checks) (*Model, error) {
	// The validation model is trained without the holdout rows, on which it estimates the behavior on new records.
	trainingRows, holdoutRows := f.splitHoldoutRows()
	solutions := make([]solution, 2)
	if err := f.RunParallel(ctx, 2, func(i int) {
		solutions[i] = f.runSelfTraining(ctx, [][]int{listIndexes(len(f.Examples)), trainingRows}[i])
	}); err != nil {
		return nil, err
	}
	full, validation := &solutions[0], &solutions[1]
	if checks == nil && len(f.Phrases) > 0 {
		full.scaleScores(f.computePhraseScoreScale())
		validation.scaleScores(f.computePhraseScoreScale())
	}
	f.featurizer.removeNgrams(f.featurizer.isPrivate, &full.textModel, &validation.textModel)
	if len(f.annotations) > 0 {
		f.featurizer.restoreMaskedNgrams(&full.textModel, &validation.textModel)
	}
	f.design = f.featurizer.buildDesignMatrix(f.rows)
	if len(f.annotations) > 0 {
		if err := f.learnFromAnnotations(ctx, checks, full, validation); err != nil {
			return nil, err
		}
	}
	model := f.buildModel(*full, checks)
	model.validationModel = f.buildModel(*validation, checks)
	model.RetentionMargins = f.computeRetentionMargins(model.validationModel, holdoutRows)
	model.validationModel.RetentionMargins = model.RetentionMargins
	if f.DimensionCount > 0 && len(f.rows) >= MinExampleCount && *cmp.Or(f.Settings.Triage, new(true)) {
		return model, f.configureTriage(ctx, model, *full, *validation, holdoutRows)
	}
	return model, nil
}

// buildModel converts fitted to a model without a student.
func (f *fitter) buildModel(fitted solution, checks *infer.Checks) *Model {
	model := &Model{
		Checks:     checks,
		Featurizer: f.featurizer,
		Voters:     infer.ListVoterVotes(f.voters),
		Head: &linearHead{
			VectorWeights: infer.ConvertToFloats(fitted.textModel.getVectorWeights()),
			NgramWeights:  infer.ConvertToFloats(fitted.textModel.getNgramWeights()),
			VoterWeights:  infer.ConvertToFloats(fitted.voterWeights.values),
			Bias:          infer.ConvertToFloats(floats.AddTo(make([]float64, f.classCount), fitted.bias, fitted.textModel.getIntercept())),
		},
		ClassFractions: fitted.classFractions,
		classCount:     f.classCount,
	}
	if fitted.calibration != nil {
		model.IsCalibrated = true
		model.Trust = fitted.calibration.trust
		model.goldProbabilities = fitted.calibration.goldProbabilities
		return model
	}
	model.Trust, model.UnvotedTrust = f.computeTrust(checks), f.computeUnvotedTrust(checks)
	model.OverrideMargins = f.computeOverrideMargins()
	if checks == nil || checks.Rows >= minRowAgreement {
		model.DefaultVote = f.defaultVote
	}
	for _, voter := range f.voters {
		model.MatchCounts = append(model.MatchCounts, len(voter.RowIndexes))
	}
	return model
}

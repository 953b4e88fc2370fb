package train

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/stages"
)

// A ThresholdSummary has the cross-validated effect of the thresholds of one level, on its gold labels.
type ThresholdSummary struct {
	Level     string  `json:"level"` // classes, parents or entities
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
}

// ValidateTargetPrecision returns an error unless precision is a valid Job.TargetPrecision other than 0.
func ValidateTargetPrecision(precision float64, hasGold bool) error {
	switch {
	case !(precision > 0 && precision < 1):
		return fmt.Errorf("the target precision is %v, expected a fraction above 0 and below 1, such as 0.95", precision)
	case !hasGold:
		return hint.Errorf(hint.GoldFile, "a target precision requires gold labels")
	}
	return nil
}

// A thresholdLevel has the cross-validated candidates of the classes, the parents or the entities.
type thresholdLevel struct {
	name              string
	labels            []string
	candidatesByLabel [][]eval.ScoredLabel
	goldCount         int
}

func newThresholdLevel(name string, labels []string) *thresholdLevel {
	return &thresholdLevel{name: name, labels: labels, candidatesByLabel: make([][]eval.ScoredLabel, len(labels))}
}

// addRecord adds the labels that a threshold could assign: the most probable one or, in a multi-label task, any from minProbability.
func (l *thresholdLevel) addRecord(probabilities []float64, goldLabels []int, isMultiLabel bool, minProbability float64) {
	l.goldCount += len(goldLabels)
	bestIndex, isTied := infer.Prediction{Probabilities: probabilities}.FindBestClass()
	for i, probability := range probabilities {
		if isMultiLabel && probability >= minProbability || !isMultiLabel && i == bestIndex && !isTied {
			l.candidatesByLabel[i] = append(l.candidatesByLabel[i], eval.ScoredLabel{Confidence: probability, IsCorrect: slices.Contains(goldLabels, i)})
		}
	}
}

// collectClassCandidates returns the levels of the classes and of the parents.
func (t *trainer) collectClassCandidates(ctx context.Context, scorer *stages.Scorer, targetPrecision float64) ([]*thresholdLevel, error) {
	gold, err := t.predictGold(ctx, scorer)
	if err != nil {
		return nil, err
	}
	classes, parents := newThresholdLevel("classes", scorer.Classes), newThresholdLevel("parents", scorer.Parents.ListNames())
	for _, predicted := range gold {
		result := scorer.ClassifyPrediction(predicted.Example, predicted.Prediction)
		// A high target must not add labels that the default threshold omits, which are mostly incorrect.
		minProbability := min(cmp.Or(predicted.Threshold, 1), targetPrecision/2)
		probabilities, parentProbabilities := make([]float64, len(classes.labels)), make([]float64, len(parents.labels))
		if result.Status == stages.Labeled || result.Status == stages.LowConfidence || result.Status == stages.Tie {
			for class := range probabilities {
				probabilities[class] = result.GetProbability(class)
			}
			for i, prob := range result.ParentProbs {
				parentProbabilities[i] = prob.P
			}
		}
		if !slices.ContainsFunc(predicted.GoldLabels, func(labelIndex int) bool { return labelIndex >= len(classes.labels) }) {
			classes.addRecord(probabilities, predicted.GoldLabels, scorer.IsMultiLabel, minProbability)
		}
		if scorer.Parents != nil {
			parents.addRecord(parentProbabilities, scorer.Parents.ListParentIndexes(predicted.GoldLabels), scorer.IsMultiLabel, minProbability)
		}
	}
	return []*thresholdLevel{classes, parents}, nil
}

// collectSpanCandidates scores the gold records with spanModel or, if its family learns from gold, with one model per fold.
func (t *trainer) collectSpanCandidates(ctx context.Context, spanModel infer.SpanModel, family infer.Family, reader *eval.GoldReader) (*thresholdLevel, error) {
	foldCount := uint32(1)
	if family.UsesGold {
		foldCount = 3
	}
	evaluator := eval.NewEvaluator(reader.SelectLevel(true), stages.Decoding{})
	for fold := range foldCount {
		isHeldOut := func(example *infer.Example) bool { return crc32.ChecksumIEEE([]byte(example.Text))%foldCount == fold }
		scorer := model.NewScorer(t.task, nil, spanModel) // no classifier, because evaluator reads no gold classes
		if family.UsesGold {
			level := t.spans
			level.gold = slices.DeleteFunc(slices.Clone(level.gold), func(gold infer.GoldExample) bool { return isHeldOut(&gold.Example) })
			if _, err := t.fitFamily(ctx, &level, family, t.task.Model.Settings, scorer); err != nil {
				return nil, fmt.Errorf("cross-validation of %s: %w", family.Name, err)
			}
		}
		records := slices.DeleteFunc(slices.Clone(t.goldRecords), func(record *stages.Record) bool { return !isHeldOut(record.GetDocumentExample()) })
		if err := (&comparison{trainer: t, testRecords: records}).evaluateScorer(ctx, scorer, evaluator); err != nil {
			return nil, err
		}
	}
	level := newThresholdLevel("entities", nil)
	for i, entity := range t.task.Entities {
		if !slices.Contains(t.task.Output.Redact, entity) { // a threshold would leave uncertain values in the output
			candidates, goldCount := evaluator.GetSpanCandidates(i)
			level.labels, level.candidatesByLabel, level.goldCount = append(level.labels, entity), append(level.candidatesByLabel, candidates), level.goldCount+goldCount
		}
	}
	return level, nil
}

func (t *trainer) listThresholdLevels(ctx context.Context, job Job, names model.FamilyNames, scorer *stages.Scorer) (levels []*thresholdLevel, err error) {
	if scorer.Classifier != nil {
		if levels, err = t.collectClassCandidates(ctx, scorer, job.TargetPrecision); err != nil {
			return nil, err
		}
	}
	if scorer.SpanModel == nil {
		return levels, nil
	}
	if t.spans.gold == nil {
		return append(levels, newThresholdLevel("entities", t.task.Entities)), nil
	}
	family, err := t.spans.families.FindFamily(names.Spans)
	if err != nil {
		return nil, err
	}
	level, err := t.collectSpanCandidates(ctx, scorer.SpanModel, family, job.GoldReader)
	return append(levels, level), err
}

// fitThresholds sets the thresholds of scorer and of summary for job.TargetPrecision. It never lowers one that the task sets.
func (t *trainer) fitThresholds(ctx context.Context, job Job, names model.FamilyNames, scorer *stages.Scorer, summary *Summary) error {
	levels, err := t.listThresholdLevels(ctx, job, names, scorer)
	if err != nil {
		return err
	}
	summary.TargetPrecision, summary.Thresholds = job.TargetPrecision, map[string]float64{}
	maps.Copy(summary.Thresholds, scorer.Thresholds)
	scorer.Thresholds = summary.Thresholds
	for _, level := range levels {
		if level.goldCount > 0 {
			err = cmp.Or(err, level.fitThresholds(scorer, summary))
		} else if len(level.labels) > 0 {
			summary.addNote("the gold has no label of the %s, so the target precision does not apply to them", level.name)
		}
	}
	if len(t.task.Output.Redact) > 0 {
		summary.addNote("the target precision does not apply to the entities of output.redact, because a threshold would leave values unredacted")
	}
	return err
}

func (l *thresholdLevel) fitThresholds(scorer *stages.Scorer, summary *Summary) error {
	minConfidence := scorer.MinConfidence
	if l.name == "entities" && len(scorer.Classes) > 0 {
		minConfidence = 0
	}
	var minThresholds []float64
	for _, name := range l.labels {
		minThresholds = append(minThresholds, scorer.GetThreshold(name, minConfidence))
	}
	fit := eval.FitThresholds(l.candidatesByLabel, minThresholds, summary.TargetPrecision)
	if fit.ComputePrecision() < summary.TargetPrecision {
		return hint.Errorf(hint.TargetPrecision, "no thresholds give the %s a precision of %g on the gold labels (the best is %.3f, on %d predictions); "+
			"add gold labels, improve the LFs, or lower the target", l.name, summary.TargetPrecision, fit.ComputePrecision(), fit.RetainedCount)
	}
	if eval.ComputeRatio(fit.CorrectCount, fit.RetainedCount+1) < summary.TargetPrecision {
		summary.addNote("the thresholds of the %s rest on only %d gold predictions, too few to confirm a precision of %g; add gold labels",
			l.name, fit.RetainedCount, summary.TargetPrecision)
	}
	for i, name := range l.labels {
		scorer.Thresholds[name] = fit.Thresholds[i]
	}
	summary.CrossValidation = append(summary.CrossValidation, ThresholdSummary{
		Level: l.name, Precision: fit.ComputePrecision(), Recall: eval.ComputeRatio(fit.CorrectCount, l.goldCount),
	})
	return nil
}

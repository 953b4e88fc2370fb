package train

import (
	"context"
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/parallel"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/internal/eval"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// A Summary has the diagnostics of a fit that require no gold labels. Fractions are in [0, 1].
type Summary struct {
	Model    string        `json:"model"`
	Rows     int           `json:"rows"`
	RowsRead int           `json:"rows_read"`
	GoldRows int           `json:"gold_rows"`
	Rejected int64         `json:"rejected"`
	Classes  *ClassSummary `json:"classes,omitempty"`
	Spans    *SpanSummary  `json:"spans,omitempty"`
	// TargetPrecision, Thresholds and CrossValidation are set only if the fit had a target precision.
	TargetPrecision float64            `json:"target_precision,omitempty"`
	Thresholds      map[string]float64 `json:"thresholds,omitempty"`
	CrossValidation []ThresholdSummary `json:"cross_validation,omitempty"`
	LFs             []LFSummary        `json:"lfs"`
	Notes           []string           `json:"notes"`
}

// A ClassSummary describes the class model, over records or, for a sentence-level task, over sentences.
type ClassSummary struct {
	Model string `json:"model"`
	// Coverage is the fraction with a vote, and Labeled the fraction that the model labels.
	Coverage float64           `json:"coverage"`
	Labeled  float64           `json:"labeled"`
	Shares   []model.LabelRate `json:"predicted_shares"`
	// Agreement is the fraction of majority-vote labels that the model also predicts, and Overturned the
	// fraction of unanimous votes for which it predicts another class, estimated for new records if the model has a holdout.
	Agreement  float64 `json:"majority_agreement"`
	Overturned float64 `json:"unanimous_overturned"`
	// MajorityLabelCount is the denominator of Agreement. It is 0 if only fit-only, parent or negative votes occur.
	MajorityLabelCount int `json:"majority_labels"`
	// Triaged is the fraction of the training sample that is classified without the encoder.
	Triaged float64 `json:"triaged"`
	// Checks and Trust are the fused model's validation results. FellBack reports a fallback to majority vote.
	Checks   *infer.Checks `json:"checks,omitempty"`
	Trust    float64       `json:"trust,omitempty"`
	FellBack bool          `json:"fell_back"`
}

// A SpanSummary describes the span model.
type SpanSummary struct {
	Model string `json:"model"`
	// Coverage is the fraction of records with a vote for an entity.
	Coverage float64 `json:"coverage"`
	// PerRecord is the mean number of spans of each entity.
	PerRecord []model.LabelRate `json:"spans_per_record"`
	// Agreement is the F1 score of the model's spans against majority vote's.
	Agreement float64 `json:"majority_agreement"`
}

// An LFSummary has the number and the fraction of examples on which an LF votes.
type LFSummary struct {
	Name     string  `json:"name"`
	Label    string  `json:"label,omitempty"`
	Matches  int     `json:"matches"`
	Coverage float64 `json:"coverage"`
	// FitOnly is set if the LF votes only during fitting. Invalid is the number of its values that were not valid votes.
	FitOnly bool `json:"fit_only,omitempty"`
	Invalid int  `json:"invalid,omitempty"`
}

func (s *Summary) addNote(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *Summary) getBaseline() model.Baseline {
	var baseline model.Baseline
	for _, lf := range s.LFs {
		if !lf.FitOnly {
			baseline.LFCoverages = append(baseline.LFCoverages, lf.Coverage)
		}
	}
	if s.Classes != nil {
		baseline.Classes = s.Classes.Shares
	}
	if s.Spans != nil {
		baseline.Entities = s.Spans.PerRecord
	}
	return baseline
}

// subsampleExamples returns evenly spaced examples, limited so that scoring them adds little to the fit time.
func subsampleExamples(examples []infer.Example) []*infer.Example {
	const maxExampleCount = 10_000
	subsample := make([]*infer.Example, min(len(examples), maxExampleCount))
	for i := range subsample {
		subsample[i] = &examples[i*len(examples)/len(subsample)]
	}
	return subsample
}

// newSummary returns the part of the summary that describes the sample.
func (t *trainer) newSummary() *Summary {
	summary := &Summary{
		Rows: len(t.spans.examples), RowsRead: t.readCount, GoldRows: max(len(t.classes.gold)+len(t.parentGold), len(t.spans.gold)),
		Rejected: t.rejectedCount, LFs: []LFSummary{}, Notes: append([]string{}, t.promptNotes...),
	}
	if field := t.task.Input.ID; field != "" && t.positionalIDCount > 0 {
		summary.addNote("%d of the %d records have no field %q, so their position is used as the id; check input.id", t.positionalIDCount, t.readCount, field)
	}
	return summary
}

// completeSummary adds the statistics of the LFs and of the fitted models.
func (t *trainer) completeSummary(ctx context.Context, summary *Summary, names model.FamilyNames, scorer *stages.Scorer) error {
	classCoverage, spanCoverage := t.summarizeLFs(summary)
	if scorer.Classifier != nil {
		summary.Classes = &ClassSummary{Model: names.Classes, Coverage: classCoverage}
		if err := t.summarizeClasses(ctx, summary.Classes, scorer); err != nil {
			return err
		}
	}
	if scorer.SpanModel == nil {
		return nil
	}
	summary.Spans = &SpanSummary{Model: names.Spans, Coverage: spanCoverage}
	return t.summarizeSpans(ctx, summary.Spans, scorer)
}

func (t *trainer) summarizeLFs(summary *Summary) (classCoverage, spanCoverage float64) {
	lfs := t.task.LFSet.ListAllLFs()
	matchCounts := make([]int, len(lfs))
	hasEntityVote := make([]bool, len(t.task.Entities)+1)
	var classCoveredCount, spanCoveredCount int
	for i := range t.classes.examples {
		votes := t.classes.examples[i].ListAllVotes()
		for j, vote := range votes {
			if label.IsFirstVoteOfLF(votes, j) {
				matchCounts[vote.LF]++
			}
		}
		if t.classes.examples[i].HasClassVote() {
			classCoveredCount++
		}
	}
	for i := range t.spans.examples {
		votes := t.spans.examples[i].ListAllSpanVotes() // grouped by LF
		isCovered := false
		for j, vote := range votes {
			if j == 0 || votes[j-1].LF != vote.LF {
				matchCounts[vote.LF]++
			}
			hasEntityVote[vote.Label] = true
			isCovered = isCovered || vote.Label > 0
		}
		if isCovered {
			spanCoveredCount++
		}
	}
	var unmatchedLFs []string
	invalidCounts, invalidNotes := CountInvalidValues(t.task.LFSet, listPointers(t.classes.examples), listPointers(t.spans.examples))
	summary.Notes = append(summary.Notes, invalidNotes...)
	for i, lf := range lfs {
		exampleCount := len(t.classes.examples)
		if lf.IsSpanLevel {
			exampleCount = len(t.spans.examples)
		}
		coverage := eval.ComputeRatio(matchCounts[i], exampleCount)
		summary.LFs = append(summary.LFs, LFSummary{
			Name: lf.Name, Label: lf.FormatVote(lf.Label), Matches: matchCounts[i], Coverage: coverage, FitOnly: lf.IsFitOnly, Invalid: invalidCounts[i],
		})
		if matchCounts[i] == 0 {
			unmatchedLFs = append(unmatchedLFs, lf.Name)
		}
	}
	if unmatchedLFs != nil {
		summary.addNote("these LFs match no record: %s", spelling.FormatList(unmatchedLFs))
	}
	for i, entity := range t.task.Entities {
		if !hasEntityVote[i+1] && !slices.ContainsFunc(t.spans.gold, func(gold infer.GoldExample) bool { return slices.Contains(gold.Labels, i+1) }) {
			summary.addNote("no LF votes for %s on any record, so the model has no training examples of it", entity)
		}
	}
	return eval.ComputeRatio(classCoveredCount, len(t.classes.examples)), eval.ComputeRatio(spanCoveredCount, len(t.spans.examples))
}

// ListMajorityClasses returns the class with the most votes unless it is tied or, in a multi-label task, each class
// with more votes for it than against it.
func ListMajorityClasses(t *task.Task, example *infer.Example) (classes []int) {
	if !t.IsMultiLabel {
		if class, isTied := infer.PredictByMajority(example, len(t.Classes)).FindBestClass(); !isTied {
			return []int{class}
		}
		return nil
	}
	for class, voteCount := range infer.CountNetVotes(example, len(t.Classes)) {
		if voteCount > 0 {
			classes = append(classes, class)
		}
	}
	return classes
}

func (t *trainer) summarizeClasses(ctx context.Context, summary *ClassSummary, scorer *stages.Scorer) error {
	examples := subsampleExamples(t.classes.examples)
	results := make([]stages.Classification, len(examples))
	if err := parallel.RunRange(ctx, t.workerCount, len(examples), func(i int) error {
		results[i] = scorer.ClassifyExample(examples[i])
		return nil
	}); err != nil {
		return err
	}
	countByLabel := map[string]int{}
	var labeledCount, majorityCount, agreementCount, triagedCount int
	for i, example := range examples {
		labels := results[i].ListLabels()
		for _, name := range labels {
			countByLabel[name]++
		}
		labeledCount += min(1, len(labels))
		if results[i].Triaged {
			triagedCount++
		}
		for _, class := range ListMajorityClasses(t.task.Task, example) {
			majorityCount++
			if slices.Contains(labels, t.task.Classes[class]) {
				agreementCount++
			}
		}
	}
	summary.Labeled = eval.ComputeRatio(labeledCount, len(examples))
	summary.Agreement = eval.ComputeRatio(agreementCount, majorityCount)
	summary.MajorityLabelCount = majorityCount
	summary.Triaged = eval.ComputeRatio(triagedCount, len(examples))
	var holdout *infer.Holdout
	if diagnoser, ok := scorer.Classifier.(infer.Diagnoser); ok {
		diagnostics := diagnoser.GetDiagnostics()
		summary.Checks = diagnostics.Checks
		summary.Trust = diagnostics.Trust
		summary.FellBack = diagnostics.IsMajorityFallback
		holdout = diagnostics.Holdout
	}
	if t.task.IsMultiLabel {
		summary.Overturned = eval.ComputeRatio(majorityCount-agreementCount, majorityCount)
	} else {
		summary.Overturned = estimateOverturnedFraction(examples, results, scorer, holdout)
	}
	for _, class := range t.task.Classes {
		summary.Shares = append(summary.Shares, model.LabelRate{Label: class, Value: eval.ComputeRatio(countByLabel[class], len(examples))})
	}
	return nil
}

func (t *trainer) summarizeSpans(ctx context.Context, summary *SpanSummary, scorer *stages.Scorer) error {
	majority, err := model.NewMajorityScorer(t.task)
	if err != nil {
		return err
	}
	examples := subsampleExamples(t.spans.examples)
	if scorer.RequiresTokenVectors() {
		examples = limitTokenCount(examples)
	}
	modelSpans, majoritySpans := make([][]infer.Span, len(examples)), make([][]infer.Span, len(examples))
	if err := parallel.RunRange(ctx, t.workerCount, len(examples), func(i int) error {
		_, modelSpans[i] = scorer.PredictSpans(examples[i])
		majoritySpans[i] = majority.SpanModel.PredictSpans(examples[i]).Spans
		return nil
	}); err != nil {
		return err
	}
	countByLabel := make([]int, len(t.task.Entities)+1)
	var commonCount, totalCount int
	for i := range examples {
		totalCount += len(modelSpans[i]) + len(majoritySpans[i])
		isMajoritySpan := map[infer.Span]bool{}
		for _, span := range majoritySpans[i] {
			span.Confidence = 0
			isMajoritySpan[span] = true
		}
		for _, span := range modelSpans[i] {
			countByLabel[span.Label]++
			span.Confidence = 0
			if isMajoritySpan[span] {
				commonCount++
			}
		}
	}
	summary.Agreement = eval.ComputeRatio(2*commonCount, totalCount)
	for i, entity := range t.task.Entities {
		summary.PerRecord = append(summary.PerRecord, model.LabelRate{Label: entity, Value: eval.ComputeRatio(countByLabel[i+1], len(examples))})
	}
	return nil
}

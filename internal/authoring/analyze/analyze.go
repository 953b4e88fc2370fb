// Package analyze computes the statistics of a task's LFs on a corpus, and flags the LFs that never
// match, are duplicated or have excessive coverage. Start with BuildReport. Only the accuracies depend on gold.
package analyze

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/authoring/corpus"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
)

// A Report is the analysis of one task on one corpus. Fractions are in [0, 1].
type Report struct {
	Task         string `json:"task,omitempty"`
	RowCount     int    `json:"rows"`
	ReadRowCount int    `json:"rows_read"`
	// Coverage is the fraction of records with a vote for a class or, in a task without classes, for an entity.
	Coverage float64 `json:"coverage"`
	// Conflicts is the fraction of records on which two LFs vote for different labels.
	Conflicts float64   `json:"conflicts"`
	LFs       []LF      `json:"lfs"` // in declaration order
	Findings  []Finding `json:"findings"`
	// Correlation is the Pearson correlation matrix of the LFs' vote indicators, in the order of LFs.
	Correlation [][]float64 `json:"correlation"`
	// Model is the ID of the model that produced the confidences. It is empty for majority vote.
	Model      string                   `json:"model,omitempty"`
	Confidence []ConfidenceDistribution `json:"confidence"`
	Notes      []string                 `json:"notes"`
}

// LF contains the statistics of one LF, a superset of Snorkel's lf_summary. Counts and fractions are over
// records or sentences for a class LF, and over tokens for a span LF.
type LF struct {
	Name      string `json:"name"`
	Level     string `json:"level"` // class or span
	IsFitOnly bool   `json:"fit_only,omitzero"`
	// IsPending is set for a similar_to or prompt LF that was not evaluated, so its statistics are zero.
	IsPending bool     `json:"not_evaluated,omitzero"`
	Polarity  []string `json:"polarity"`
	VoteCount int      `json:"votes"`
	Coverage  float64  `json:"coverage"`
	Overlaps  float64  `json:"overlaps"`
	Conflicts float64  `json:"conflicts"`
	// EstimatedPrecision is computed without gold. It is nil for an LF that never votes.
	EstimatedPrecision *float64 `json:"estimated_precision"`
	// Accuracy is nil unless the LF votes on a record with gold.
	Accuracy       *float64 `json:"accuracy"`
	CorrectCount   int      `json:"correct"`
	IncorrectCount int      `json:"incorrect"`
	Microseconds   float64  `json:"microseconds_per_record"`
	// PartialWordFraction is the fraction of the LF's matches that start or end within a word.
	PartialWordFraction float64  `json:"inside_words"`
	TopPhrases          []Phrase `json:"commonest_matches"`

	index int // in the task's LFSet
}

// BuildReport analyzes a corpus. Accuracy is computed over gold.Records and the corpus's other records that have gold.
func BuildReport(ctx context.Context, c *corpus.Corpus, gold corpus.Gold) (*Report, error) {
	report := &Report{Task: c.Task.Name, RowCount: len(c.Records), ReadRowCount: c.ReadRowCount, Model: c.ModelID, LFs: []LF{}, Notes: []string{}, Findings: []Finding{}}
	stats := label.NewStats(c.Task.LFSet)
	var coveredCount, conflictCount int
	for _, record := range c.Records {
		record.CountVotes(stats)
		if corpus.HasLabelVote(record) {
			coveredCount++
		}
		if corpus.HasConflict(c.Task, record) {
			conflictCount++
		}
	}
	report.Coverage = corpus.ComputeFraction(coveredCount, report.RowCount)
	report.Conflicts = corpus.ComputeFraction(conflictCount, report.RowCount)
	if err := report.addLFSummaries(ctx, c, stats); err != nil {
		return nil, err
	}
	report.addCorrelations(stats)
	report.addAccuracies(ctx, c, gold)
	report.addFindings(c, stats)
	report.addConfidenceDistributions(c)
	report.addSourceNotes(c)
	if i := slices.IndexFunc(c.AllRecords, func(record *stages.Record) bool { return record.Fault != nil }); i >= 0 {
		report.addNote("%d invalid records are excluded, the first at %s: %s", len(c.AllRecords)-len(c.Records), c.AllRecords[i].Origin, c.AllRecords[i].Fault)
	}
	return report, nil
}

// HasGold reports whether any LF has an accuracy.
func (r *Report) HasGold() bool {
	return slices.ContainsFunc(r.LFs, func(lf LF) bool { return lf.Accuracy != nil })
}

// DescribeModel returns the source of the confidences, for a caption.
func (r *Report) DescribeModel() string {
	if r.Model == "" {
		return "majority vote"
	}
	return "model " + r.Model
}

func (r *Report) addNote(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Report) addLFSummaries(ctx context.Context, c *corpus.Corpus, stats *label.Stats) error {
	phrases, err := countPhrases(ctx, c)
	if err != nil {
		return err
	}
	microseconds := measureMicroseconds(c)
	precisions := estimatePrecisions(c, stats)
	for _, j := range listDeclarationOrder(c) {
		lf := c.Task.LFSet.ListAllLFs()[j]
		summary := LF{
			Name: lf.Name, Level: "class", IsFitOnly: lf.IsFitOnly, IsPending: !c.IsEvaluated(&lf), Polarity: []string{}, VoteCount: stats.GetCooccurrenceCount(j, j), index: j,
			Coverage: stats.GetCoverage(j), Overlaps: stats.GetOverlapFraction(j), Conflicts: stats.GetConflictFraction(j),
			EstimatedPrecision: precisions[j], Microseconds: microseconds[j],
			PartialWordFraction: corpus.ComputeFraction(phrases[j].partialWordCount, phrases[j].matchCount), TopPhrases: phrases[j].listTopPhrases(),
		}
		getLabelName := func(labelIndex int) string { return lf.FormatVote(c.Task.GetSchema().GetLabelName(labelIndex)) }
		if lf.IsSpanLevel {
			summary.Level = "span"
			getLabelName = func(labelIndex int) string { return corpus.GetSpanLabelName(c.Task, labelIndex) }
		}
		for _, labelIndex := range stats.GetPolarity(j) {
			summary.Polarity = append(summary.Polarity, getLabelName(labelIndex))
		}
		r.LFs = append(r.LFs, summary)
	}
	return nil
}

func (r *Report) addCorrelations(stats *label.Stats) {
	for _, rowLF := range r.LFs {
		var row []float64
		for _, columnLF := range r.LFs {
			row = append(row, stats.ComputeCorrelation(rowLF.index, columnLF.index))
		}
		r.Correlation = append(r.Correlation, row)
	}
}

// listDeclarationOrder returns the LF indexes in the order of the task file, with the default LF last.
func listDeclarationOrder(c *corpus.Corpus) []int {
	positions := map[string]int{label.DefaultLFName: len(c.Task.LFs)}
	for i, spec := range c.Task.LFs {
		positions[spec.Name] = i
	}
	lfs := c.Task.LFSet.ListAllLFs()
	order := make([]int, len(lfs))
	for j, lf := range lfs {
		order[positions[lf.Name]] = j
	}
	return order
}

// measureMicroseconds returns each LF's mean duration per record, on a sample of the corpus.
func measureMicroseconds(c *corpus.Corpus) []float64 {
	const maxRecordCount = 500
	sample := corpus.SampleEvenly(c.Records, maxRecordCount)
	durations := make([]time.Duration, len(c.Task.LFSet.ListAllLFs()))
	for _, record := range sample {
		c.Task.LFSet.MeasureDurations(&record.Input, durations)
	}
	microseconds := make([]float64, len(durations))
	for j, duration := range durations {
		microseconds[j] = corpus.ComputeFraction(int(duration), len(sample)) / float64(time.Microsecond)
	}
	return microseconds
}

// addAccuracies scores the votes against gold. A record in gold.Records overrides the corpus's records with the same subject.
func (r *Report) addAccuracies(ctx context.Context, c *corpus.Corpus, gold corpus.Gold) {
	isOverridden := map[infer.Subject]bool{}
	for _, record := range gold.Records {
		isOverridden[record.GetDocumentExample().GetSubject()] = true
	}
	otherRecords := slices.DeleteFunc(slices.Clone(c.Records), func(record *stages.Record) bool {
		return isOverridden[record.GetDocumentExample().GetSubject()]
	})
	evaluator := c.NewEvaluator(gold.Reader)
	var invalidCount int
	var firstError string
	for records := slices.Concat(gold.Records, otherRecords); len(records) > 0; {
		writtenCount, err := evaluator.Write(ctx, records)
		if err == nil {
			break
		}
		if invalidCount == 0 {
			firstError = fmt.Sprintf("%s: %v", records[writtenCount].Origin, err)
		}
		invalidCount++
		records = records[writtenCount+1:]
	}
	if invalidCount > 0 {
		r.addNote("accuracy excludes %d records with invalid gold, the first at %s", invalidCount, firstError)
	}
	for i := range r.LFs {
		lf := &r.LFs[i]
		if voteCount, correctCount := evaluator.GetVoteCounts(lf.index); voteCount > 0 {
			lf.Accuracy = new(corpus.ComputeFraction(correctCount, voteCount))
			lf.CorrectCount, lf.IncorrectCount = correctCount, voteCount-correctCount
		}
	}
}

// estimatePrecisions returns, for each LF, the mean fraction of the vote weight that agrees with its votes.
// A vote's weight is 1/sqrt(coverage), so low-coverage LFs have higher weights. The mean is scaled by maxPrecision,
// because a vote without a conflict can still be incorrect.
func estimatePrecisions(c *corpus.Corpus, stats *label.Stats) []*float64 {
	const maxPrecision = 0.9
	agreementSums := make([]float64, len(c.Task.LFSet.ListAllLFs()))
	addAgreement := func(votes []label.Vote) {
		for i, vote := range votes {
			if !label.IsFirstVoteOfLF(votes, i) {
				continue
			}
			var agreeingWeight, totalWeight float64
			for _, otherVote := range votes {
				weight := 1 / math.Sqrt(stats.GetCoverage(otherVote.LF))
				totalWeight += weight
				if !c.Task.LFSet.HaveConflict(vote, otherVote) {
					agreeingWeight += weight
				}
			}
			agreementSums[vote.LF] += agreeingWeight / totalWeight
		}
	}
	for _, record := range c.Records {
		corpus.VisitVoteGroups(record, addAgreement)
	}
	estimates := make([]*float64, len(agreementSums))
	for j, sum := range agreementSums {
		if voteCount := stats.GetCooccurrenceCount(j, j); voteCount > 0 {
			estimates[j] = new(maxPrecision * sum / float64(voteCount))
		}
	}
	return estimates
}

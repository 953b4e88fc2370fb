// Package eval scores results against gold labels.
//
// Abstentions and rejected records count as incorrect, so a model cannot raise its scores by omitting records.
//
//	report, err := eval.EvaluateModel(ctx, input, labelModel.GetUnredactedChainConfig(), eval.NewGoldReader(labelModel.Task, "", ""))
package eval

import (
	"context"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// An Evaluator is a pipeline.Sink that compares scored records with their gold. It is not safe for concurrent use.
type Evaluator struct {
	goldReader *GoldReader
	decoding   stages.Decoding
	schema     infer.Schema
	lfs        []label.LF // fit-only LFs included

	rowCount, rejectedCount, missingGoldCount int
	classes, parents                          outcomeSet
	spanCandidates                            [][]ScoredLabel // by entity
	spanCountsByRecord                        []spanCounts
	spanCountsByLabel                         []spanCounts // index 0 is O, of which only the gold token count is used
	lfCounts                                  []lfCounts
	ignoredSpans                              IgnoredSpanCounts
}

type lfCounts struct {
	voteCount, correctCount int
	votedLabels             []int
}

func (c *lfCounts) addVote(votedLabel int, isCorrect bool) {
	c.voteCount++
	if isCorrect {
		c.correctCount++
	}
	if !slices.Contains(c.votedLabels, votedLabel) {
		c.votedLabels = append(c.votedLabels, votedLabel)
	}
}

// EvaluateModel scores the results of the chain for config against the gold labels in input.
func EvaluateModel(ctx context.Context, input *stages.Input, config stages.ChainConfig, goldReader *GoldReader) (*Report, error) {
	evaluator := NewEvaluator(goldReader, input.Decoding)
	if _, err := goldReader.ProcessInput(ctx, input, config, evaluator); err != nil {
		return nil, err
	}
	return evaluator.BuildReport()
}

// NewEvaluator returns an empty evaluator. It uses decoding to read the gold of rejected records.
func NewEvaluator(goldReader *GoldReader, decoding stages.Decoding) *Evaluator {
	schema := goldReader.task.GetSchema()
	lfs := goldReader.task.LFSet.ListAllLFs()
	return &Evaluator{
		goldReader: goldReader, decoding: decoding, schema: schema, lfs: lfs, ignoredSpans: IgnoredSpanCounts{},
		classes: outcomeSet{names: schema.Classes}, parents: outcomeSet{names: schema.Parents.ListNames()}, spanCandidates: make([][]ScoredLabel, len(schema.Entities)),
		spanCountsByLabel: make([]spanCounts, len(schema.Entities)+1), lfCounts: make([]lfCounts, len(lfs)),
	}
}

// Write implements pipeline.Sink.
func (e *Evaluator) Write(ctx context.Context, records []*stages.Record) (int, error) {
	for i, record := range records {
		switch {
		case record.Kind != stages.Message:
			continue
		case record.Fault != nil:
			content, _ := e.decoding.DecodeContent(ctx, record)
			e.addRejectedRecord(e.goldReader.readRejectedGold(content.JSON))
		default:
			gold, err := e.goldReader.ReadGold(record)
			if err != nil {
				return i, err
			}
			e.addRecord(record, gold)
		}
		e.rowCount++
	}
	return len(records), nil
}

// GetVoteCounts returns the number of an LF's votes that have a gold label, and the number that are correct.
func (e *Evaluator) GetVoteCounts(lfIndex int) (voteCount, correctCount int) {
	return e.lfCounts[lfIndex].voteCount, e.lfCounts[lfIndex].correctCount
}

func (e *Evaluator) addRejectedRecord(gold Gold) {
	e.rejectedCount++
	for _, goldLabels := range gold.Classes {
		e.addOutcomes(goldLabels, outcome{isRejected: true}, outcome{isRejected: true})
	}
	if gold.HasSpans {
		tokens := make([]tokenize.Token, gold.Spans[len(gold.Spans)-1].End)
		for i := range tokens {
			tokens[i].Range = tokenize.Range{Start: i, End: i + 1}
		}
		e.addSpans(&infer.Example{Tokens: tokens}, gold.Spans, nil)
	}
}

func (e *Evaluator) addRecord(record *stages.Record, gold Gold) {
	if !gold.HasSpans && !slices.ContainsFunc(gold.Classes, func(labels []int) bool { return labels != nil }) {
		e.missingGoldCount++
	}
	for i, result := range record.Result.ListClassifications() {
		if gold.Classes[i] != nil {
			e.addClassification(&record.ListClassExamples()[i], result, gold.Classes[i])
		}
	}
	if !gold.HasSpans {
		return
	}
	e.ignoredSpans.AddGold(gold)
	offsets := tokenize.OffsetConverter{Text: record.Result.Text, Unit: e.goldReader.config.OffsetUnit}
	var predictedSpans []label.Span
	for _, span := range record.Result.Spans {
		start, _ := offsets.ConvertToBytes(span.Start)
		byteRange := tokenize.Range{Start: start, End: start + len(span.Text)}
		predictedSpans = append(predictedSpans, label.Span{Range: byteRange, Label: slices.Index(e.schema.Entities, span.Label) + 1})
		added := predictedSpans[len(predictedSpans)-1]
		e.spanCandidates[added.Label-1] = append(e.spanCandidates[added.Label-1], ScoredLabel{span.Confidence, slices.Contains(gold.Spans, added)})
	}
	e.addSpans(record.GetDocumentExample(), gold.Spans, predictedSpans)
}

func (e *Evaluator) addSpans(example *infer.Example, goldSpans, predictedSpans []label.Span) {
	countsByLabel := make([]spanCounts, len(e.spanCountsByLabel))
	isGold := make(map[label.Span]bool, len(goldSpans))
	for _, span := range goldSpans {
		countsByLabel[span.Label].spans.goldCount++
		isGold[span] = true
	}
	for _, span := range predictedSpans {
		countsByLabel[span.Label].spans.addPrediction(isGold[span])
	}
	for _, layer := range e.schema.EntityLayers.ListLayers(len(e.schema.Entities)) {
		goldLabels := computeTokenLabels(example.Tokens, goldSpans, layer)
		for i, predictedLabel := range computeTokenLabels(example.Tokens, predictedSpans, layer) {
			countsByLabel[goldLabels[i]].tokens.goldCount++
			countsByLabel[predictedLabel].tokens.addPrediction(predictedLabel == goldLabels[i])
		}
		e.addSpanVotes(example.ListAllSpanVotes(), goldLabels, layer)
	}
	var recordCounts spanCounts
	for labelIndex, counts := range countsByLabel {
		e.spanCountsByLabel[labelIndex].addCounts(counts)
		if labelIndex > 0 {
			recordCounts.addCounts(counts)
		}
	}
	e.spanCountsByRecord = append(e.spanCountsByRecord, recordCounts)
}

func (e *Evaluator) addSpanVotes(votes []label.SpanVote, goldLabels []int, layer label.EntityLayer) {
	for _, vote := range votes {
		if !layer.ContainsLabel(vote.Label) {
			continue
		}
		for _, goldLabel := range goldLabels[vote.Start:vote.End] {
			e.lfCounts[vote.LF].addVote(vote.Label, e.lfs[vote.LF].IsCorrect(vote.Label, goldLabel))
		}
	}
}

// computeTokenLabels returns the label of the layer's span that overlaps each token, or 0.
func computeTokenLabels(tokens []tokenize.Token, spans []label.Span, layer label.EntityLayer) []int {
	labels := make([]int, len(tokens))
	for _, span := range spans {
		for i, end := tokenize.FindCoveringTokens(tokens, span.Range); i < end && layer.ContainsLabel(span.Label); i++ {
			labels[i] = span.Label
		}
	}
	return labels
}

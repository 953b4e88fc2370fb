package stages

import (
	"context"
	"errors"

	"github.com/weakstream/weakstream/embed"
	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// A ChainStart is the first stage of a chain. Records must already have passed the stages before it.
type ChainStart uint8

// The possible first stages.
const (
	StartAtDecode ChainStart = iota
	StartAfterDecode
	StartAfterVote
)

// A ChainConfig describes what a chain computes. The chain ends after vote without a Scorer, after
// score without a Serializer, and otherwise after encode.
type ChainConfig struct {
	Start ChainStart

	Analyzer   *tokenize.Analyzer
	FieldPaths FieldPaths
	Decoding   Decoding
	// Where, if set, selects the records to process. The decode stage marks the others as Filtered.
	Where *label.Predicate
	// Filter, if set, converts each decoded record for which it returns false into a Gap.
	Filter func(*Record) bool
	LFSet  *label.Set

	Scorer *Scorer
	// Encoder is nil if the models read no vectors, or if every example already has its vector.
	Encoder embed.Encoder
	// ObserveResults, if set, receives each scored batch. It is called concurrently and must not retain the records.
	ObserveResults func([]*Record)

	// RedactedEntities are the entities whose values are replaced in the results.
	RedactedEntities []string

	// Router, if set, selects the Destinations of each record.
	Router     *Router
	Serializer Serializer
	// MergeKey, if set, makes the output the input record, with the Serializer's output under this key.
	MergeKey string
}

// BuildChain returns the stages for config, without those whose features nothing requires. Training,
// labeling and the authoring commands all build their chains here.
func BuildChain(config ChainConfig) (chain []Stage) {
	if config.Start == StartAtDecode {
		chain = append(chain, newDecodeStage(config.Analyzer, config.FieldPaths, config.Decoding, config.Where))
	}
	if config.Filter != nil {
		chain = append(chain, newFilterStage(config.Filter))
	}
	if config.Start != StartAfterVote {
		if features := config.LFSet.GetRequiredFeatures(); features != 0 {
			chain = append(chain, newTokenizeStage(features))
		}
		chain = append(chain, newVoteStage(config.LFSet))
	}
	if config.Scorer == nil {
		return chain
	}
	if config.Encoder != nil && config.Scorer.RequiresVectors() {
		if triager, ok := config.Scorer.Classifier.(infer.Triager); ok && triager.IsTriageEnabled() {
			chain = append(chain, newTriageStage(triager))
		}
		chain = append(chain, newEmbedStage(config.Encoder))
	}
	if config.Scorer.RequiresTokenVectors() {
		chain = append(chain, newSpansStage(config.Scorer.SpanModel.(infer.BatchSpanModel)))
	}
	chain = append(chain, newScoreStage(config.Scorer))
	if config.ObserveResults != nil {
		chain = append(chain, Stage{Name: "monitor", ProcessBatch: func(_ context.Context, batch []*Record) error {
			config.ObserveResults(batch)
			return nil
		}})
	}
	if len(config.RedactedEntities) > 0 {
		chain = append(chain, newRedactStage(config.Scorer, config.RedactedEntities))
	}
	if config.Router != nil {
		chain = append(chain, newRouteStage(config.Router))
	}
	if config.Serializer != nil {
		if config.MergeKey != "" {
			config.Serializer = mergingSerializer{jsonpath.NewPath(config.MergeKey), config.Serializer}
		}
		chain = append(chain, newEncodeStage(config.Serializer))
	}
	return chain
}

// ErrFiltered reports that a record has no result because the task's input.where is false for it.
var ErrFiltered = errors.New("the task's input.where is false for this record, so it has no result")

// ProcessRecord runs one record through chain on the calling goroutine, and returns its fault or ErrFiltered as the error.
func ProcessRecord(ctx context.Context, chain []Stage, record *Record) error {
	err := ApplyChain(ctx, chain, record)
	switch {
	case err == nil && record.Fault != nil:
		return record.Fault
	case err == nil && record.Kind == Filtered:
		return ErrFiltered
	}
	return err
}

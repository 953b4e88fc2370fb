package stages

import (
	"context"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
)

// newVoteStage returns the stage that applies the LFs and builds the record's examples.
func newVoteStage(lfSet *label.Set) Stage {
	return NewRecordStage("vote", func(ctx context.Context, record *Record) error {
		votes, err := lfSet.ApplyLFs(ctx, &record.Input)
		if err != nil {
			return newLFError(ctx, err)
		}
		doc := &record.Input.Doc
		example := record.GetDocumentExample()
		*example = infer.Example{
			Text: doc.Source, Votes: votes.Classes, NegativeVotes: votes.Negative, ParentVotes: votes.Parent,
			Tokens: votes.Tokens, Spans: votes.Spans, IsPairTask: lfSet.HasPairs(),
		}
		if record.Input.HasPair {
			example.Pair = new(record.Input.Pair)
		}
		record.isSentenceLevel = votes.Sentences != nil
		for i, sentenceVotes := range votes.Sentences {
			record.Sentences = append(record.Sentences, infer.Example{Text: doc.Sentences()[i].Text(), Votes: sentenceVotes})
		}
		for i, negativeVotes := range votes.NegativeSentences {
			record.Sentences[i].NegativeVotes = negativeVotes
		}
		for i, parentVotes := range votes.ParentSentences {
			record.Sentences[i].ParentVotes = parentVotes
		}
		if len(lfSet.ListFitLFs()) == 0 {
			return nil
		}
		return record.addFitVotes(ctx, lfSet)
	})
}

// addFitVotes applies the fit-only LFs, which the task of a loaded model does not have.
func (s *State) addFitVotes(ctx context.Context, lfSet *label.Set) error {
	example := s.GetDocumentExample()
	documentVotes, sentenceVotes, err := lfSet.ApplyFitLFs(ctx, &s.Input, example.Tokens)
	if err != nil {
		return newLFError(ctx, err)
	}
	example.Fit = documentVotes
	for i, votes := range sentenceVotes {
		s.Sentences[i].Fit = votes
	}
	return nil
}

func newLFError(ctx context.Context, err error) error {
	if ctx.Err() != nil { // the record has no fault, and must be processed again
		return ctx.Err()
	}
	return NewFault(ReasonLF, "%v", err)
}

// CountVotes adds the record's votes to the statistics.
func (s *State) CountVotes(stats *label.Stats) {
	for _, example := range s.ListClassExamples() {
		stats.AddClassVotes(example.ListAllVotes())
	}
	stats.AddSpanVotes(s.GetDocumentExample().ListAllSpanVotes(), len(s.GetDocumentExample().Tokens))
}

// HasVote reports whether an LF of label.Set.ListAllLFs votes on the record, one of its sentences or any of its tokens.
func (s *State) HasVote(lfIndex int) bool {
	for _, example := range s.ListClassExamples() {
		if slices.ContainsFunc(example.ListAllVotes(), func(vote label.Vote) bool { return vote.LF == lfIndex }) {
			return true
		}
	}
	return slices.ContainsFunc(s.GetDocumentExample().ListAllSpanVotes(), func(vote label.SpanVote) bool { return vote.LF == lfIndex })
}

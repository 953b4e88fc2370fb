package infer

import (
	"slices"

	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// An Example is the input of a label model: a record or one of its sentences. It contains no gold label.
type Example struct {
	Text  string
	Votes []label.Vote
	// NegativeVotes are the votes against a class, from LFs with not_label. Votes omits them.
	NegativeVotes []label.Vote
	// ParentVotes are the votes for a parent class. Votes omits them, and a Hierarchy applies them to any classifier's prediction.
	ParentVotes []label.Vote
	// Fit has the votes of the fit-only LFs. It is nil if there are none. Only fitting may read it.
	Fit    *label.FitVotes
	Tokens []tokenize.Token // set if the task has entities
	Spans  []label.SpanVote
	Vector []float32 // set if the model requires label.SentenceVectorFeature
	// IsPairTask is set if the class describes a pair of mentions. Pair has their ranges, or is nil if they were not found.
	IsPairTask bool
	Pair       *[2]tokenize.Range
	// RequiresOnlySpans permits a span model to omit the marginals that no span's confidence or boundaries depend on.
	RequiresOnlySpans bool
	// TriagePrediction is the result of triage, or nil if triage produced none.
	TriagePrediction *Prediction
}

// GetTextBetweenMentions returns the text between the two mentions. Pair must not be nil.
func (e *Example) GetTextBetweenMentions() string {
	gapRange := label.GetRangeBetween(*e.Pair)
	return e.Text[gapRange.Start:gapRange.End]
}

// GetEncoderText returns the input of the encoder. For a pair it is the text between the mentions, with a
// placeholder for each, because the vector of the full text does not identify the pair.
func (e *Example) GetEncoderText() string {
	if e.Pair == nil {
		return e.Text
	}
	return "X" + e.GetTextBetweenMentions() + "Y"
}

// A Subject is a comparable key for the labeled item: a text, or a pair of mentions in a text.
type Subject struct {
	Text string
	Pair [2]tokenize.Range
}

// GetSubject returns the key of the example's text and pair.
func (e *Example) GetSubject() Subject {
	if e.Pair == nil {
		return Subject{Text: e.Text}
	}
	return Subject{Text: e.Text, Pair: *e.Pair}
}

// DeduplicateExamples returns the first example of each distinct combination of subject and votes, in input order.
func DeduplicateExamples(examples []Example) []Example {
	indexesBySubject := make(map[Subject][]int, len(examples))
	var distinct []Example
	for _, example := range examples {
		subject := example.GetSubject()
		if !slices.ContainsFunc(indexesBySubject[subject], func(i int) bool { return CompareClassVotes(&distinct[i], &example) == 0 }) {
			indexesBySubject[subject] = append(indexesBySubject[subject], len(distinct))
			distinct = append(distinct, example)
		}
	}
	return distinct
}

// GetByteRange returns the range of Text that the tokens [start, end) cover.
func (e *Example) GetByteRange(start, end int) tokenize.Range {
	return tokenize.Range{Start: e.Tokens[start].Start, End: e.Tokens[end-1].End}
}

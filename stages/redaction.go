package stages

import (
	"context"
	"slices"

	"github.com/weakstream/weakstream/stages/redact"
	"github.com/weakstream/weakstream/tokenize"
)

// An envelope is the key and the headers of a Kafka message.
type envelope struct {
	key     []byte
	headers []Header
}

// GetOutputEnvelope returns the key and the headers of the record's result. They differ from the record's only by redaction.
func (r *Record) GetOutputEnvelope() (key []byte, headers []Header) {
	if r.redactedEnvelope != nil {
		return r.redactedEnvelope.key, r.redactedEnvelope.headers
	}
	return r.Key, r.Headers
}

// GetOutputText returns a byte range of the record's text as the result has it, which is after redaction.
func (s *State) GetOutputText(byteRange tokenize.Range) string {
	if s.Redaction != nil {
		return s.Redaction.GetExcerpt(byteRange)
	}
	return s.Input.Doc.Source[byteRange.Start:byteRange.End]
}

// ListOutputTokens returns the tokens with ranges in Result.Text. A placeholder is, or is inside, one token.
func (s *State) ListOutputTokens() []tokenize.Token {
	tokens := s.GetDocumentExample().Tokens
	if s.Redaction == nil {
		return tokens
	}
	outputTokens, _ := mapTokens(tokens, s.Redaction)
	return outputTokens
}

// mapTokens returns the tokens of the redacted text, and for each the index of its first original token.
func mapTokens(tokens []tokenize.Token, text *redact.Text) (mapped []tokenize.Token, originalIndexes []int) {
	for i, token := range tokens {
		byteRange := text.MapRange(token.Range)
		if last := len(mapped) - 1; last >= 0 && byteRange.Start < mapped[last].End {
			mapped[last].End = byteRange.End
			continue
		}
		mapped = append(mapped, tokenize.Token{Range: byteRange})
		originalIndexes = append(originalIndexes, i)
	}
	return mapped, originalIndexes
}

// newRedactStage returns the stage that replaces the values of the entities in everything that an output is
// built from: Result, Input.JSON, and the key and headers. Input.Doc and the examples retain the original text.
func newRedactStage(scorer *Scorer, entities []string) Stage {
	return NewRecordStage("redact", func(_ context.Context, record *Record) error {
		mentions := scorer.listMentions(record.State, entities)
		if mentions == nil {
			return nil
		}
		document, isValid := redact.ParseJSON(record.Input.JSON)
		if !isValid {
			return NewFault(ReasonUndecodable, "the record cannot be redacted, because it is not valid JSON")
		}
		texts := append([]string{record.Result.Text}, document.Texts...)
		texts = append(texts, record.Result.ID, string(record.Key))
		for _, header := range record.Headers {
			texts = append(texts, header.Key, string(header.Value))
		}
		redacted := redact.ReplaceMentions(texts, mentions)
		record.Redaction = &redacted[0]
		record.redactResult(scorer.OffsetUnit)
		record.Input.JSON = document.ReplaceTexts(redacted[1:][:len(document.Texts)])
		redacted = redacted[1+len(document.Texts):]
		record.Result.ID = redacted[0].Redacted
		record.redactEnvelope(redacted[1], redacted[2:])
		return nil
	})
}

// listMentions returns the spans of the entities, and their authoritative matches, which a longer match may have replaced.
func (s *Scorer) listMentions(state *State, entities []string) (mentions []redact.Mention) {
	converter := tokenize.OffsetConverter{Text: state.Result.Text, Unit: s.OffsetUnit}
	for _, span := range state.Result.Spans {
		if slices.Contains(entities, span.Label) {
			mentions = append(mentions, redact.Mention{Range: convertToByteRange(&converter, span.Start, span.Text), Label: span.Label})
		}
	}
	example := state.GetDocumentExample()
	for _, vote := range example.Spans {
		if vote.Label > 0 && s.LFs[vote.LF].IsAuthoritative && slices.Contains(entities, s.Entities[vote.Label-1]) {
			mentions = append(mentions, redact.Mention{Range: example.GetByteRange(vote.Start, vote.End), Label: s.Entities[vote.Label-1]})
		}
	}
	return mentions
}

func convertToByteRange(converter *tokenize.OffsetConverter, start int, text string) tokenize.Range {
	startByte, _ := converter.ConvertToBytes(start)
	return tokenize.Range{Start: startByte, End: startByte + len(text)}
}

// redactResult converts the text and the offsets of Result to those of Redaction.
func (s *State) redactResult(unit tokenize.OffsetUnit) {
	result := &s.Result
	originalOffsets := tokenize.OffsetConverter{Text: result.Text, Unit: unit}
	result.Text = s.Redaction.Redacted
	offsets := tokenize.OffsetConverter{Text: result.Text, Unit: unit}
	describeRange := func(byteRange tokenize.Range) (start, end int, text string) {
		return offsets.ConvertFromBytes(byteRange.Start), offsets.ConvertFromBytes(byteRange.End), result.Text[byteRange.Start:byteRange.End]
	}
	for i := range result.Spans {
		span := &result.Spans[i]
		span.Start, span.End, span.Text = describeRange(s.Redaction.MapRange(convertToByteRange(&originalOffsets, span.Start, span.Text)))
	}
	for i := range result.Sentences {
		sentence := &result.Sentences[i]
		sentence.Start, sentence.End, sentence.Text = describeRange(s.Redaction.MapRange(convertToByteRange(&originalOffsets, sentence.Start, sentence.Text)))
	}
	if result.Tokens == nil {
		return
	}
	tokens, originalIndexes := mapTokens(s.GetDocumentExample().Tokens, s.Redaction)
	for i, originalIndex := range originalIndexes {
		token := &result.Tokens[i]
		token.Probs = result.Tokens[originalIndex].Probs
		token.Start, token.End, token.Text = describeRange(tokens[i].Range)
	}
	result.Tokens = result.Tokens[:len(tokens)]
}

// redactEnvelope sets the key and the headers of the result. headerTexts has the key and the value of each header.
func (r *Record) redactEnvelope(key redact.Text, headerTexts []redact.Text) {
	r.redactedEnvelope = &envelope{key: r.Key, headers: slices.Clone(r.Headers)}
	if key.IsModified() {
		// With the placeholder as the key, a compacted topic would retain one result for all such records.
		r.redactedEnvelope.key = []byte(r.Origin.formatID())
	}
	for i := range r.Headers {
		header := &r.redactedEnvelope.headers[i]
		header.Key = headerTexts[2*i].Redacted
		if value := headerTexts[2*i+1]; value.IsModified() {
			header.Value = []byte(value.Redacted)
		}
	}
}

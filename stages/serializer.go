package stages

import (
	"time"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/tokenize"
)

// A Serializer converts a scored record to its output. It is called concurrently.
type Serializer interface {
	// AppendOutput appends the output to dst. A *Fault rejects this record; any other error ends the run.
	AppendOutput(dst []byte, record *Record) ([]byte, error)
}

// An OutputSchema describes the results of one model, for serializers and output formats.
type OutputSchema struct {
	infer.Schema
	ModelID                                        string
	IsSentenceLevel, IncludeText, IncludeMarginals bool
	// Fields are the paths of the record's fields that are copied to the output.
	Fields     []string
	OffsetUnit tokenize.OffsetUnit
	// MergeKey is that of ChainConfig.
	MergeKey string
}

type resultSerializer struct {
	OutputSchema
	fieldPaths []jsonpath.Path
}

// NewResultSerializer returns the serializer of the JSON object that docs/output.md describes.
func NewResultSerializer(schema OutputSchema) Serializer {
	return &resultSerializer{schema, compilePaths(schema.Fields)}
}

func (s *resultSerializer) AppendOutput(dst []byte, record *Record) ([]byte, error) {
	result := &record.Result
	buffer := jsonBuffer(dst).appendDelimiter('{').appendKey("id").appendString(result.ID)
	buffer = s.appendText(buffer, result.Text)
	switch {
	case s.IsSentenceLevel:
		buffer = buffer.appendKey("sentences").appendDelimiter('[')
		for i := range result.Sentences {
			sentence := &result.Sentences[i]
			buffer = buffer.appendSeparator().appendDelimiter('{').appendOffsets(sentence.Start, sentence.End)
			buffer = s.appendText(buffer, sentence.Text).appendClassification(&sentence.Classification).appendDelimiter('}')
		}
		buffer = buffer.appendDelimiter(']')
	case len(s.Classes) > 0:
		buffer = buffer.appendClassification(&result.Classification)
	}
	if len(s.Entities) > 0 {
		buffer = s.appendSpans(buffer, result.Spans)
	}
	if s.IncludeMarginals {
		buffer = buffer.appendKey("tokens").appendDelimiter('[')
		for _, token := range result.Tokens {
			buffer = buffer.appendSeparator().appendDelimiter('{').appendOffsets(token.Start, token.End)
			buffer = s.appendText(buffer, token.Text).appendProbabilities("probs", token.Probs).appendDelimiter('}')
		}
		buffer = buffer.appendDelimiter(']')
	}
	if result.Truncated {
		buffer = buffer.appendKey("truncated").appendLiteral("true")
	}
	if len(s.fieldPaths) > 0 {
		buffer = buffer.appendKey("fields").appendDelimiter('{')
		for _, path := range s.fieldPaths {
			buffer = buffer.appendEscapedKey(path.String()).appendRawValue(path.GetValue(record.Input.JSON).GetRaw())
		}
		buffer = buffer.appendDelimiter('}')
	}
	buffer = buffer.appendKey("model").appendString(s.ModelID)
	if record.Origin.IsTopic {
		buffer = buffer.appendSource(&record.Origin)
	}
	return buffer.appendDelimiter('}'), nil
}

// appendText is the only writer of the record's text or a part of it.
func (s *resultSerializer) appendText(b jsonBuffer, text string) jsonBuffer {
	if !s.IncludeText {
		return b
	}
	return b.appendKey("text").appendString(text)
}

func (b jsonBuffer) appendSource(origin *Origin) jsonBuffer {
	b = b.appendKey("source").appendDelimiter('{').appendKey("topic").appendString(origin.Name)
	b = b.appendKey("partition").appendInteger(int64(origin.Partition)).appendKey("offset").appendInteger(origin.Offset)
	b = origin.Time.UTC().AppendFormat(b.appendKey("timestamp").appendDelimiter('"'), time.RFC3339Nano)
	return append(b, '"', '}')
}

func (b jsonBuffer) appendOffsets(start, end int) jsonBuffer {
	return b.appendKey("start").appendInteger(int64(start)).appendKey("end").appendInteger(int64(end))
}

func (b jsonBuffer) appendProbabilities(key string, probs []Prob) jsonBuffer {
	b = b.appendKey(key).appendDelimiter('{')
	for _, prob := range probs {
		b = b.appendEscapedKey(prob.Label).appendDecimal(prob.P)
	}
	return b.appendDelimiter('}')
}

// appendName appends null for an empty name.
func (b jsonBuffer) appendName(name string) jsonBuffer {
	if name == "" {
		return b.appendLiteral("null")
	}
	return b.appendString(name)
}

// AppendVotes appends the JSON object that maps each LF to its label, or to a list if it has several.
func AppendVotes(dst []byte, votes []NamedVote) []byte {
	b := jsonBuffer(dst).appendDelimiter('{')
	for i, vote := range votes {
		isFirst, isLast := i == 0 || votes[i-1].LF != vote.LF, i+1 == len(votes) || votes[i+1].LF != vote.LF
		switch {
		case isFirst && isLast:
			b = b.appendEscapedKey(vote.LF).appendString(vote.Label)
		case isFirst:
			b = b.appendEscapedKey(vote.LF).appendDelimiter('[').appendString(vote.Label)
		case isLast:
			b = b.appendSeparator().appendString(vote.Label).appendDelimiter(']')
		default:
			b = b.appendSeparator().appendString(vote.Label)
		}
	}
	return b.appendDelimiter('}')
}

func (b jsonBuffer) appendClassification(classification *Classification) jsonBuffer {
	if classification.Labels != nil {
		b = b.appendKey("labels").appendStrings(classification.Labels)
	} else {
		b = b.appendKey("label").appendName(classification.Label).appendKey("confidence").appendDecimal(classification.Confidence)
	}
	b = b.appendKey("status").appendString(string(classification.Status)).appendProbabilities("probs", classification.Probs)
	if classification.Parents != nil {
		b = b.appendKey("parents").appendStrings(classification.Parents)
	} else if classification.ParentProbs != nil {
		b = b.appendKey("parent").appendName(classification.Parent)
	}
	if classification.ParentProbs != nil {
		b = b.appendProbabilities("parent_probs", classification.ParentProbs)
	}
	b = AppendVotes(b.appendKey("votes"), classification.Votes)
	if classification.Triaged {
		b = b.appendKey("triaged").appendLiteral("true")
	}
	if classification.Likelihoods == nil {
		return b
	}
	b = b.appendKey("likelihoods").appendDelimiter('{')
	for _, likelihood := range classification.Likelihoods {
		b = b.appendEscapedKey(likelihood.LF).appendDelimiter('{').appendKey("log_density").appendDecimal(likelihood.LogDensity)
		if likelihood.Posterior != nil {
			b = b.appendKey("posterior").appendDecimal(*likelihood.Posterior)
		}
		b = b.appendDelimiter('}')
	}
	return b.appendDelimiter('}')
}

func (s *resultSerializer) appendSpans(b jsonBuffer, spans []Span) jsonBuffer {
	b = b.appendKey("spans").appendDelimiter('[')
	for _, span := range spans {
		b = b.appendSeparator().appendDelimiter('{').appendOffsets(span.Start, span.End)
		b = s.appendText(b, span.Text).appendKey("label").appendString(span.Label)
		b = b.appendKey("confidence").appendDecimal(span.Confidence).appendKey("votes").appendStrings(span.Votes).appendDelimiter('}')
	}
	return b.appendDelimiter(']')
}

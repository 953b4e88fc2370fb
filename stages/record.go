package stages

import (
	"slices"
	"sync"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages/redact"
)

// A Record is one message or row. Its source sets the fields up to IsPlainText.
type Record struct {
	Key, Value []byte
	Headers    []Header
	Origin     Origin
	Kind       Kind
	// IsPlainText is set if Value is the text itself, regardless of the source's Decoder.
	IsPlainText bool
	// IsWritten is for a sink that writes records out of order, so that its next call skips this one.
	IsWritten bool

	// State is set from decode until encode, which releases it.
	*State
	Output []byte // one JSON object
	// Destinations are the topics that Output is still to be written to, or nil for all of them. Records share
	// the slice, so it is replaced instead of modified.
	Destinations []string
	Fault        *Fault

	redactedEnvelope *envelope // nil unless the redact stage found a value
}

// A Header is one of a Kafka message's headers.
type Header struct {
	Key   string
	Value []byte
}

// Kind distinguishes messages, which are labeled, from other records.
type Kind uint8

// The kinds of record.
const (
	Message Kind = iota
	// A Tombstone has a null value. It is forwarded unchanged.
	Tombstone
	// A Gap represents offsets without a message, such as a transaction marker. It is only acknowledged.
	Gap
	// A Reset is a gap after which the offsets restart, possibly at a lower value.
	Reset
	// Filtered is a message for which the task's input.where is false. It is only counted and acknowledged.
	Filtered
)

// GetSize returns the approximate size in bytes of the record's key, value and headers.
func (r *Record) GetSize() int {
	const headerOverheadBytes = 10 // two varint lengths
	size := len(r.Key) + len(r.Value)
	for _, header := range r.Headers {
		size += len(header.Key) + len(header.Value) + headerOverheadBytes
	}
	return size
}

// isValidMessage reports whether the record is a message without a fault.
func (r *Record) isValidMessage() bool { return r.Kind == Message && r.Fault == nil }

// State contains the intermediate and final results of the stages for one record.
type State struct {
	Input  label.Input
	Result Result
	// HasPositionalID is set if the record has no id field, so that its position is its id.
	HasPositionalID bool
	// Sentences has an example for each sentence, if the task labels sentences.
	Sentences []infer.Example
	// Redaction maps the record's text to Result.Text. It is nil if nothing was redacted.
	Redaction *redact.Text

	documentExample [1]infer.Example
	isSentenceLevel bool
	spanPrediction  *infer.SpanPrediction // set from the spans stage, if there is one, until score
}

// statePool contains zeroed states. Without it, states would be over a third of the bytes allocated in labeling by votes.
var statePool = sync.Pool{New: func() any { return new(State) }}

// ReleaseState returns the record's State to the pool. The caller must not retain any pointer into it.
func (r *Record) ReleaseState() {
	*r.State = State{}
	statePool.Put(r.State)
	r.State = nil
}

// GetDocumentExample returns the example for the entire text.
func (s *State) GetDocumentExample() *infer.Example { return &s.documentExample[0] }

// ListClassExamples returns the examples to classify: the entire text, or each sentence.
func (s *State) ListClassExamples() []infer.Example {
	if s.isSentenceLevel {
		return s.Sentences
	}
	return s.documentExample[:]
}

// ListValidRecords returns the records that have a State: those that were decoded and have no fault.
func ListValidRecords(records []*Record) []*Record {
	return slices.DeleteFunc(slices.Clone(records), func(record *Record) bool { return record.State == nil })
}

package corpus

import (
	"unicode/utf8"

	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// GetSpanRange returns the byte range of a span in a record's result.
func GetSpanRange(t *task.Compiled, record *stages.Record, span stages.Span) tokenize.Range {
	converter := tokenize.OffsetConverter{Text: record.Result.Text, Unit: t.Output.GetOffsetUnit()}
	start, _ := converter.ConvertToBytes(span.Start)
	return tokenize.Range{Start: start, End: start + len(span.Text)}
}

// HasOverlap reports whether two ranges intersect.
func HasOverlap(a, b tokenize.Range) bool { return a.Start < b.End && b.Start < a.End }

// An Excerpt is a substring of a record's text with its left and right context.
type Excerpt struct {
	ID     string `json:"id"`
	Before string `json:"before"`
	Match  string `json:"match"`
	After  string `json:"after"`
}

// NewExcerpt returns the excerpt for a byte range. An empty range has no left context, and twice the right context.
func NewExcerpt(record *stages.Record, match tokenize.Range) Excerpt {
	const contextBytes = 48
	text := record.Result.Text
	start, end := max(0, match.Start-contextBytes), min(len(text), match.End+contextBytes)
	if match.Start == match.End {
		start, end = match.Start, min(len(text), end+contextBytes)
	}
	for start > 0 && start < len(text) && !utf8.RuneStart(text[start]) {
		start--
	}
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	excerpt := Excerpt{ID: record.Result.ID, Before: text[start:match.Start], Match: text[match.Start:match.End], After: text[match.End:end]}
	if start > 0 {
		excerpt.Before = "…" + excerpt.Before
	}
	if end < len(text) {
		excerpt.After += "…"
	}
	return excerpt
}

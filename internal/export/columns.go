package export

import (
	"slices"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/stages"
)

// A row of a tabular format is a record, or one of its sentences.
type row struct {
	record *stages.Record
	stages.Sentence
	// textPrefixLength is the count of ASCII characters that the format writes before the text, in the same cell.
	textPrefixLength int
}

func listRows(record *stages.Record, isSentenceLevel bool) (rows []row) {
	if !isSentenceLevel {
		return []row{{record: record, Sentence: stages.Sentence{Text: record.Result.Text, Classification: record.Result.Classification}}}
	}
	for _, sentence := range record.Result.Sentences {
		rows = append(rows, row{record: record, Sentence: sentence})
	}
	return rows
}

// A columnType is the type of a column's values. Any value may also be nil.
type columnType uint8

const (
	stringColumn  columnType = iota // string or numberLiteral
	floatColumn                     // float64
	integerColumn                   // int64
)

// A numberLiteral is the unchanged text of a JSON number. Unlike a string, it is not escaped as a formula.
type numberLiteral string

type column struct {
	name      string
	valueType columnType
	getValue  func(*row) any
}

func listColumns(schema stages.OutputSchema) (columns []column) {
	addColumn := func(name string, valueType columnType, getValue func(*row) any) {
		if slices.ContainsFunc(columns, func(existing column) bool { return existing.name == name }) {
			name = "fields." + name
		}
		columns = append(columns, column{name: name, valueType: valueType, getValue: getValue})
	}
	addColumn("id", stringColumn, func(row *row) any { return row.record.Result.ID })
	if schema.IsSentenceLevel {
		addColumn("start", integerColumn, func(row *row) any { return int64(row.Start) })
		addColumn("end", integerColumn, func(row *row) any { return int64(row.End) })
	}
	if schema.IncludeText {
		addColumn("text", stringColumn, func(row *row) any { return row.Text })
	}
	if len(schema.Classes) > 0 {
		if schema.IsMultiLabel {
			addColumn("labels", stringColumn, func(row *row) any { return formatJSON(row.Labels) })
		} else {
			addColumn("label", stringColumn, func(row *row) any { return convertName(row.Label) })
			addColumn("confidence", floatColumn, func(row *row) any { return row.Confidence })
		}
		addColumn("status", stringColumn, func(row *row) any { return string(row.Status) })
		for class, name := range schema.Classes {
			addColumn("prob_"+name, floatColumn, func(row *row) any { return findProbability(row.Probs, class, name) })
		}
		if schema.Parents != nil {
			if schema.IsMultiLabel {
				addColumn("parents", stringColumn, func(row *row) any { return formatJSON(row.Parents) })
			} else {
				addColumn("parent", stringColumn, func(row *row) any { return convertName(row.Parent) })
			}
			addColumn("parent_probs", stringColumn, (*row).formatParentProbs)
		}
		addColumn("votes", stringColumn, func(row *row) any { return string(stages.AppendVotes(nil, row.Votes)) })
	}
	if len(schema.Entities) > 0 {
		addColumn("spans", stringColumn, func(row *row) any { return row.formatSpans(&schema) })
	}
	addColumn("model", stringColumn, func(*row) any { return schema.ModelID })
	for _, name := range schema.Fields {
		path := jsonpath.NewPath(name)
		addColumn(name, stringColumn, func(row *row) any { return convertField(path.GetValue(row.record.Input.JSON)) })
	}
	return columns
}

// convertName returns nil for an empty name.
func convertName(name string) any {
	if name == "" {
		return nil
	}
	return name
}

// findProbability returns nil if output.top_k omits the label. Without that key, the label is at index.
func findProbability(probs []stages.Prob, index int, labelName string) any {
	if index >= len(probs) || probs[index].Label != labelName {
		index = slices.IndexFunc(probs, func(prob stages.Prob) bool { return prob.Label == labelName })
	}
	if index < 0 {
		return nil
	}
	return probs[index].P
}

func (r *row) formatParentProbs() any {
	probabilitiesByName := map[string]float64{}
	for _, prob := range r.ParentProbs {
		probabilitiesByName[prob.Label] = prob.P
	}
	return formatJSON(probabilitiesByName)
}

// formatSpans returns the spans that the row contains, with offsets that index the row's text cell.
func (r *row) formatSpans(schema *stages.OutputSchema) string {
	type rowSpan struct {
		Start      int     `json:"start"`
		End        int     `json:"end"`
		Text       string  `json:"text,omitempty"`
		Label      string  `json:"label"`
		Confidence float64 `json:"confidence"`
	}
	spans := []rowSpan{}
	for _, span := range r.record.Result.Spans {
		if schema.IsSentenceLevel && (span.Start < r.Start || span.End > r.End) {
			continue
		}
		written := rowSpan{Start: span.Start - r.Start, End: span.End - r.Start, Label: span.Label, Confidence: span.Confidence}
		if schema.IncludeText {
			written.Start += r.textPrefixLength
			written.End += r.textPrefixLength
			written.Text = span.Text
		}
		spans = append(spans, written)
	}
	return formatJSON(spans)
}

func convertField(value jsonpath.Value) any {
	switch {
	case value.IsNull():
		return nil
	case value.IsString():
		return value.GetText()
	case value.IsNumber():
		return numberLiteral(value.GetRaw())
	}
	return value.GetRaw()
}

package label

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/tokenize"
)

// The keys of a span object, in order of preference: weakstream's, then those of doccano, Label Studio, Presidio
// and Hugging Face pipelines. The numbers index a [start, end, label] triple, as doccano and spaCy write it.
var (
	spanStartKeys = []string{"start", "start_offset", "0"}
	spanEndKeys   = []string{"end", "end_offset", "1"}
	spanTypeKeys  = []string{"label", "labels", "entity_type", "entity_group", "2"}
)

func findFirstChild(element jsonpath.Value, keys []string) (child jsonpath.Value) {
	for _, key := range keys {
		child = element.GetChild(key)
		if child.IsPresent() {
			break
		}
	}
	return child
}

// unwrapSpan returns the span inside a Label Studio result, or element itself.
func unwrapSpan(element jsonpath.Value) jsonpath.Value {
	if inner := element.GetChild("value"); inner.IsObject() {
		return inner
	}
	return element
}

// GetSpanType returns the type name of one element of a list of spans, or "" if it does not have exactly one.
func GetSpanType(element jsonpath.Value) string {
	name := findFirstChild(unwrapSpan(element), spanTypeKeys)
	if names := name.ListElements(); len(names) == 1 {
		name = names[0]
	}
	if name.IsArray() || name.IsObject() {
		return ""
	}
	return name.FormatScalar()
}

func readOffsetSpans(list jsonpath.Value, text string, unit tokenize.OffsetUnit) (annotations []Annotation, err error) {
	// The converters after the first are tested only for a span whose stated text differs from the text at its offsets.
	converters := []tokenize.OffsetConverter{{Text: text, Unit: unit}}
	for _, otherUnit := range []tokenize.OffsetUnit{tokenize.Chars, tokenize.UTF16, tokenize.Bytes} {
		if otherUnit != unit {
			converters = append(converters, tokenize.OffsetConverter{Text: text, Unit: otherUnit})
		}
	}
	for i, element := range list.ListElements() {
		annotation := Annotation{Type: GetSpanType(element)}
		if annotation.Type == "" {
			return nil, fmt.Errorf("span %d does not have exactly one label; expected {start, end, label}", i)
		}
		if annotation.Range, err = readSpanRange(unwrapSpan(element), converters); err != nil {
			return nil, fmt.Errorf("span %d %w", i, err)
		}
		annotations = append(annotations, annotation)
	}
	slices.SortStableFunc(annotations, func(a, b Annotation) int {
		return cmp.Or(a.Start-b.Start, a.End-b.End, strings.Compare(a.Type, b.Type))
	})
	return slices.Compact(annotations), nil
}

// readSpanRange returns the byte range of a span without its leading and trailing white space.
func readSpanRange(span jsonpath.Value, converters []tokenize.OffsetConverter) (tokenize.Range, error) {
	start, hasStart := findFirstChild(span, spanStartKeys).GetInteger()
	end, hasEnd := findFirstChild(span, spanEndKeys).GetInteger()
	if !hasStart || !hasEnd {
		return tokenize.Range{}, errors.New("has no integer start and end; expected {start, end, label}")
	}
	statedText := span.GetChild("text")
	for i := range converters {
		converter := &converters[i]
		startByte, isStartValid := converter.ConvertToBytes(start)
		endByte, isEndValid := converter.ConvertToBytes(end)
		isValid := isStartValid && isEndValid && startByte < endByte
		if !isValid && !statedText.IsString() {
			return tokenize.Range{}, fmt.Errorf("has invalid offsets; expected 0 <= start < end <= text length, in %s (output.offsets)", converter.Unit)
		}
		if !isValid {
			continue
		}
		spanText := converter.Text[startByte:endByte]
		// Annotation tools rewrite line breaks in the stated text, so only the words are compared.
		if statedText.IsString() && !slices.Equal(strings.Fields(spanText), strings.Fields(statedText.GetText())) {
			continue
		}
		trimmed := strings.TrimSpace(spanText)
		if trimmed == "" {
			return tokenize.Range{}, errors.New("contains only white space")
		}
		startByte += strings.Index(spanText, trimmed)
		return tokenize.Range{Start: startByte, End: startByte + len(trimmed)}, nil
	}
	return tokenize.Range{}, errors.New("has a text that differs from the text at its offsets in chars, utf16 and bytes; export the spans together with the text that was annotated")
}

package label

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/tokenize"
)

// ReadClass returns the class index for a value that is a class name or index. It returns -1 for -1, null or a missing value.
func (c *Config) ReadClass(value jsonpath.Value) (int, error) {
	if value.IsNull() {
		return -1, nil
	}
	if value.IsString() {
		if class := slices.Index(c.Classes, value.GetText()); class >= 0 {
			return class, nil
		}
		return -1, fmt.Errorf("the value is a string that is not a class; %s", spelling.SuggestName(value.GetText(), c.Classes))
	}
	if class, ok := value.GetInteger(); ok && class >= -1 && class < len(c.Classes) {
		return class, nil
	}
	return -1, fmt.Errorf("the value is %s that is not a class; expected a class name, an index from 0 to %d, or -1 or null for no class",
		value.DescribeType(), len(c.Classes)-1)
}

// A Span is a labeled byte range of a text. Label is numbered as in SpanVote.
type Span struct {
	tokenize.Range
	Label int
}

// ReadSpans is ReadAnnotations for the task's entities and offset unit. Any other type is an error.
func (c *Config) ReadSpans(value jsonpath.Value, doc *tokenize.Doc) ([]Span, error) {
	annotations, err := ReadAnnotations(value, doc, c.OffsetUnit)
	spans := make([]Span, len(annotations))
	for i, annotation := range annotations {
		spans[i] = Span{annotation.Range, c.findSpanLabel(annotation.Type)}
		if spans[i].Label < 0 {
			return nil, fmt.Errorf("the label of span %d is not an entity; %s", i, spelling.SuggestName(annotation.Type, c.Entities))
		}
	}
	return spans, err
}

// An Annotation is a byte range of a text with the name of its type.
type Annotation struct {
	tokenize.Range
	Type string
}

// ReadAnnotations returns the spans in value, sorted and without duplicates. value is a list of tags, one per
// token of doc, or a list of spans with offsets in unit. The result is empty for -1, null or a missing value.
func ReadAnnotations(value jsonpath.Value, doc *tokenize.Doc, unit tokenize.OffsetUnit) ([]Annotation, error) {
	if value.IsNull() || value.GetRaw() == "-1" {
		return nil, nil
	}
	value = value.ParseEmbeddedJSON()
	if !value.IsArray() {
		return nil, fmt.Errorf("the value is %s, expected a list of BIO tags or of {start, end, label}", value.DescribeType())
	}
	switch first := value.GetChild("0"); {
	case first.IsString():
		return readTags(value, doc)
	case first.IsNumber():
		return nil, errors.New("the tags are numbers, expected BIO strings such as B-PERSON; map each tag id to its name")
	}
	return readOffsetSpans(value, doc.Source, unit)
}

// readTags accepts the IOB1, IOB2, IOBES and BILOU schemes. A tag that continues no span starts one.
func readTags(tags jsonpath.Value, doc *tokenize.Doc) (annotations []Annotation, err error) {
	if !doc.HasGivenTokens() {
		return nil, errors.New("BIO tags require tokens in the input record; set input.tokens to their field")
	}
	tokens := doc.Tokens()
	tagCount := 0
	openType := ""
	for _, tag := range tags.IterateChildren() {
		i := tagCount
		tagCount++
		if i >= len(tokens) || tag.GetText() == OutsideLabel {
			openType = ""
			continue
		}
		prefix, name, _ := strings.Cut(tag.GetText(), "-")
		switch {
		case len(prefix) != 1 || !strings.Contains("BIESLU", prefix) || name == "" || name == OutsideLabel:
			return nil, fmt.Errorf("tag %d is invalid: expected O, or B-, I-, E-, S-, L- or U- followed by an entity", i)
		case strings.Contains("IEL", prefix) && name == openType:
			annotations[len(annotations)-1].End = tokens[i].End
		default:
			annotations = append(annotations, Annotation{tokens[i].Range, name})
		}
		openType = ""
		if prefix == "B" || prefix == "I" {
			openType = name
		}
	}
	if tagCount != len(tokens) {
		return nil, fmt.Errorf("the list has %d tags for %d tokens, expected one tag per token", tagCount, len(tokens))
	}
	return annotations, nil
}

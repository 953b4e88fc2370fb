package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/hint"
	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/internal/task"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// NoClass is the class index of missing gold and of an abstention.
const NoClass = -1

// Gold is the known labels of one record.
type Gold struct {
	// Classes has one entry for the record, or one for each sentence. An entry is nil without gold, and otherwise has the
	// label index of one class or parent or, in a multi-label task, any number of sorted class indexes.
	Classes  [][]int
	Spans    []label.Span
	HasSpans bool
	// IgnoredTypes has one entry per span whose type is not among the task's entities.
	IgnoredTypes []string
}

// A GoldReader reads the gold labels of records. It is safe for concurrent use.
type GoldReader struct {
	task      *task.Compiled
	config    label.Config
	classPath jsonpath.Path
	spanPaths []jsonpath.Path

	readsClasses, readsSpans bool
}

// NewGoldReader returns a reader of classField, by default "label", and of spansField, by default "spans" or
// "tags". For a task without classes, classField is the fallback for spansField.
func NewGoldReader(compiled *task.Compiled, classField, spansField string) *GoldReader {
	if len(compiled.Classes) == 0 {
		spansField = cmp.Or(spansField, classField)
		classField = ""
	}
	spanPaths := []jsonpath.Path{jsonpath.NewPath("spans"), jsonpath.NewPath("tags")}
	if spansField != "" {
		spanPaths = []jsonpath.Path{jsonpath.NewPath(spansField)}
	}
	return &GoldReader{
		task: compiled, config: compiled.GetLabelConfig(), classPath: jsonpath.NewPath(cmp.Or(classField, "label")), spanPaths: spanPaths,
		readsClasses: len(compiled.Classes) > 0, readsSpans: len(compiled.Entities) > 0,
	}
}

// SelectLevel returns a reader of only the spans if isSpanLevel is set, and otherwise of only the classes.
func (g *GoldReader) SelectLevel(isSpanLevel bool) *GoldReader {
	reader := *g
	reader.readsClasses = g.readsClasses && !isSpanLevel
	reader.readsSpans = g.readsSpans && isSpanLevel
	return &reader
}

// ListFields returns the paths of the gold fields.
func (g *GoldReader) ListFields() (fields []string) {
	if g.readsClasses {
		fields = append(fields, g.classPath.String())
	}
	for _, path := range g.spanPaths {
		if g.readsSpans {
			fields = append(fields, path.String())
		}
	}
	return fields
}

// ReadGold returns the gold of a record that has passed the vote stage.
func (g *GoldReader) ReadGold(record *stages.Record) (gold Gold, err error) {
	if g.readsClasses {
		if gold.Classes, err = g.readClasses(g.classPath.GetValue(record.Input.JSON), len(record.ListClassExamples())); err != nil {
			return gold, fmt.Errorf("gold field %q: %w", g.classPath, err)
		}
	}
	path, value := g.findSpansField(record.Input.JSON)
	if value.IsNull() {
		return gold, nil
	}
	doc := &record.Input.Doc
	goldTokens := jsonpath.ParseValue(record.Input.JSON).GetChild("tokens")
	if !doc.HasGivenTokens() && goldTokens.IsArray() {
		// The tags are aligned with the record's tokens field, which the task does not read.
		goldDoc := g.task.Analyzer.NewDoc(doc.Source)
		var texts []string
		for _, token := range goldTokens.IterateChildren() {
			texts = append(texts, token.GetText())
		}
		if err := goldDoc.SetTokens(texts, nil); err == nil {
			doc = &goldDoc
		}
	}
	if gold.Spans, gold.IgnoredTypes, err = g.readSpans(value, doc); err != nil {
		return gold, fmt.Errorf("gold field %q: %w", path, err)
	}
	gold.HasSpans = true
	return gold, nil
}

// findSpansField returns the first span field that is not null, or a null value.
func (g *GoldReader) findSpansField(recordJSON string) (path jsonpath.Path, value jsonpath.Value) {
	if !g.readsSpans {
		return path, value
	}
	for _, path = range g.spanPaths {
		value = path.GetValue(recordJSON)
		if !value.IsNull() {
			break
		}
	}
	return path, value
}

// readRejectedGold returns the readable part of a rejected record's gold, which counts as false negatives.
// Its spans refer to placeholder tokens of one byte each.
func (g *GoldReader) readRejectedGold(recordJSON string) (gold Gold) {
	if g.readsClasses {
		labels, _ := g.readLabels(g.classPath.GetValue(recordJSON))
		gold.Classes = [][]int{labels}
	}
	_, value := g.findSpansField(recordJSON)
	items := value.ParseEmbeddedJSON().ListElements()
	if len(items) > 0 && !items[0].IsString() {
		for i, item := range items {
			if entity := slices.Index(g.task.Entities, label.GetSpanType(item)); entity >= 0 {
				gold.Spans = append(gold.Spans, label.Span{Range: tokenize.Range{Start: i, End: i + 1}, Label: entity + 1})
			}
		}
	} else {
		doc := g.task.Analyzer.NewDoc(strings.Repeat("x", len(items)))
		if err := doc.SetTokens(slices.Repeat([]string{"x"}, len(items)), nil); err == nil {
			gold.Spans, _, _ = g.readSpans(value, &doc)
		}
	}
	gold.HasSpans = len(gold.Spans) > 0
	return gold
}

// BuildExamples returns the examples that have a gold class, and those that have gold spans. It skips faulty records.
func (g *GoldReader) BuildExamples(records []*stages.Record) (classExamples, spanExamples []infer.GoldExample, err error) {
	for _, record := range records {
		if record.State == nil {
			continue
		}
		gold, err := g.ReadGold(record)
		if err != nil {
			return nil, nil, err
		}
		for i, labels := range gold.Classes {
			switch {
			case labels == nil:
			case g.task.IsMultiLabel:
				classExamples = append(classExamples, infer.GoldExample{Example: record.ListClassExamples()[i], Class: NoClass, Classes: labels})
			default:
				classExamples = append(classExamples, infer.GoldExample{Example: record.ListClassExamples()[i], Class: labels[0]})
			}
		}
		if gold.HasSpans {
			spanExamples = append(spanExamples, buildSpanExample(record.GetDocumentExample(), gold.Spans))
		}
	}
	if classExamples == nil && spanExamples == nil {
		err = hint.Errorf(hint.GoldField, "no record has gold in the field %s", strings.Join(g.ListFields(), " or "))
	}
	return classExamples, spanExamples, err
}

func buildSpanExample(document *infer.Example, goldSpans []label.Span) infer.GoldExample {
	var spans []infer.Span
	for _, span := range goldSpans {
		if start, end := tokenize.FindCoveringTokens(document.Tokens, span.Range); start < end {
			spans = append(spans, infer.Span{Start: start, End: end, Label: span.Label})
		}
	}
	return infer.NewGoldSpanExample(document, spans)
}

package eval

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/internal/base/spelling"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// IgnoredSpanCounts counts gold spans by type, for the types that are not among a task's entities. A corpus
// often annotates more types than a task uses, so their tokens count as O.
type IgnoredSpanCounts map[string]int

// AddGold counts the ignored spans of one record.
func (c IgnoredSpanCounts) AddGold(gold Gold) {
	for _, name := range gold.IgnoredTypes {
		c[name]++
	}
}

// String lists the types with their counts.
func (c IgnoredSpanCounts) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, fmt.Sprintf("%.40q (%d)", name, c[name]))
	}
	return spelling.FormatList(parts)
}

// readSpans returns the spans of the task's entities, and the type of each other span.
func (g *GoldReader) readSpans(value jsonpath.Value, doc *tokenize.Doc) (spans []label.Span, ignoredTypes []string, err error) {
	annotations, err := label.ReadAnnotations(value, doc, g.config.OffsetUnit)
	for _, annotation := range annotations {
		if entity := slices.Index(g.config.Entities, annotation.Type); entity >= 0 {
			spans = append(spans, label.Span{Range: annotation.Range, Label: entity + 1})
		} else if annotation.Type != label.OutsideLabel {
			ignoredTypes = append(ignoredTypes, annotation.Type)
		}
	}
	return spans, ignoredTypes, err
}

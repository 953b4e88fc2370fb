package label

import (
	"cmp"
	"fmt"

	"github.com/weakstream/weakstream/internal/base/jsonpath"
	"github.com/weakstream/weakstream/tokenize"
)

// A fieldMatcher reads precomputed votes from a record field.
type fieldMatcher struct {
	fieldName   string // as written in the spec
	path        jsonpath.Path
	isSpanLevel bool
	config      Config
}

func isSpanField(_ *Config, spec *Spec) bool { return spec.Level == "span" }

func compileField(c *CompileContext, spec *Spec) (Matcher, error) {
	m := &fieldMatcher{fieldName: spec.Field, path: jsonpath.NewPath(spec.Field), isSpanLevel: isSpanField(&c.Config, spec), config: c.Config}
	if spec.Label != "" {
		return nil, newSpecError("label", "a field LF reads its label from the record; remove label, or use `expr: fields.%s == true`", spec.Field)
	}
	if !m.isSpanLevel && len(c.Classes) == 0 {
		return nil, newSpecError("field", "the task has no classes; if field %q contains spans, add `level: span`", spec.Field)
	}
	return m, cmp.Or(c.validateLevel(spec), rejectGoldField("field", m.path.GetRootKey()))
}

func (c *CompileContext) validateLevel(spec *Spec) error {
	switch {
	case spec.Level != "" && spec.Level != "span" && spec.Level != "record":
		return newSpecError("level", "level is %q, expected record or span", spec.Level)
	case spec.Level == "span" && len(c.Entities) == 0:
		return newSpecError("level", "level is span, but the task has no entities; add them under entities")
	case spec.Level == "record" && len(c.Classes) == 0:
		return newSpecError("level", "level is record, but the task has no classes; add them under classes")
	}
	return nil
}

func (*fieldMatcher) GetRequiredFeatures() Features { return 0 }

func (m *fieldMatcher) ListFields() []string { return []string{m.fieldName} }

func (m *fieldMatcher) AppendMatches(dst []Match, state *MatchState, doc *tokenize.Doc, _ bool) ([]Match, error) {
	value := m.path.GetValue(state.Input.JSON)
	var err error
	if m.isSpanLevel {
		var spans []Span
		spans, err = m.config.ReadSpans(value, doc)
		for _, span := range spans {
			dst = append(dst, Match(span))
		}
	} else if m.config.IsMultiLabel && value.ParseEmbeddedJSON().IsArray() {
		dst, err = m.config.appendListedLabels(dst, value.ParseEmbeddedJSON(), doc)
	} else {
		var class int
		class, err = m.config.ReadLabel(value)
		if class >= 0 {
			dst = append(dst, Match{doc.Range, class})
		}
	}
	if err != nil {
		return nil, fmt.Errorf("field %q: %w", m.path, err)
	}
	return dst, nil
}

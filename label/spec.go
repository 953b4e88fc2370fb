package label

import (
	"reflect"
	"slices"
	"strings"
)

// Strings is a list that a task file may abbreviate to a single value.
type Strings []string

// A Spec is the definition of one LF in a task file. docs/task-file.md describes the keys.
type Spec struct {
	Name  string `yaml:"name"`
	Label string `yaml:"label,omitempty"`
	// Labels replaces Label in an LF that votes for several classes. A task file may also write it under the key label.
	Labels []string `yaml:"labels,omitempty"`
	// NotLabel replaces Label in an LF that votes against a class.
	NotLabel string `yaml:"not_label,omitempty"`

	// Exactly one of these keys is set. It selects the Kind.
	Keywords  Strings     `yaml:"keywords,omitempty"`
	Regex     string      `yaml:"regex,omitempty"`
	Gazetteer Strings     `yaml:"gazetteer,omitempty"`
	Tokens    []TokenTest `yaml:"tokens,omitempty"`
	Expr      string      `yaml:"expr,omitempty"`
	Field     string      `yaml:"field,omitempty"`
	Func      string      `yaml:"func,omitempty"`
	SimilarTo Strings     `yaml:"similar_to,omitempty"`
	Prompt    string      `yaml:"prompt,omitempty"`

	// These keys constrain the tokens around and inside a match.
	Before   []TokenTest `yaml:"before,omitempty"`
	After    []TokenTest `yaml:"after,omitempty"`
	Near     *TokenTest  `yaml:"near,omitempty"`
	Starts   *TokenTest  `yaml:"starts,omitempty"`
	Contains *TokenTest  `yaml:"contains,omitempty"`

	CaseSensitive bool      `yaml:"case_sensitive,omitempty"`
	MinTokens     int       `yaml:"min_tokens,omitempty"`
	Scope         string    `yaml:"scope,omitempty"`
	Window        int       `yaml:"window,omitempty"`
	Level         string    `yaml:"level,omitempty"`
	Version       string    `yaml:"version,omitempty"`
	FitOnly       bool      `yaml:"fit_only,omitempty"`
	MaxRows       int       `yaml:"max_rows,omitempty"`
	Group         int       `yaml:"group,omitempty"`
	Checksum      string    `yaml:"checksum,omitempty"`
	Authoritative bool      `yaml:"authoritative,omitempty"`
	Examples      *Examples `yaml:"examples,omitempty"`
}

// A TokenTest matches a token if all of its nonzero fields match. A list matches if any element does.
type TokenTest struct {
	Text  Strings    `yaml:"text,omitempty"`
	Lower Strings    `yaml:"lower,omitempty"`
	Tag   Strings    `yaml:"tag,omitempty"`
	Shape Strings    `yaml:"shape,omitempty"`
	Regex string     `yaml:"regex,omitempty"`
	In    Strings    `yaml:"in,omitempty"`
	Not   *TokenTest `yaml:"not,omitempty"`
	// Op is the quantifier of a test in a sequence: ?, * or +.
	Op string `yaml:"op,omitempty"`
	// Within is the maximum distance, in tokens, for Spec.Near.
	Within int `yaml:"within,omitempty"`
}

// Examples are the inputs that an LF must match and must not match. Each is a text, or a record as a map.
type Examples struct {
	Match []any `yaml:"match,omitempty"`
	Skip  []any `yaml:"skip,omitempty"`
}

// listPresentKeys returns the YAML keys of the nonzero fields, sorted. Reflection makes Spec the only list of keys.
func (s *Spec) listPresentKeys() []string {
	var keys []string
	for field, value := range reflect.ValueOf(s).Elem().Fields() {
		if !value.IsZero() {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// ListResources returns a pointer to the path of each file that the LF reads. Serialization stores those
// files in the model file, and rewrites the paths through the pointers.
func (s *Spec) ListResources() []*string {
	var paths []*string
	for _, kind := range kinds {
		if kind.ListResources != nil {
			paths = append(paths, kind.ListResources(s)...)
		}
	}
	for _, test := range s.ListTokenTests() {
		paths = append(paths, listElementPointers(test.In)...)
	}
	return paths
}

// ListTokenTests returns every token test of the LF, including those nested under `not`.
func (s *Spec) ListTokenTests() []*TokenTest {
	roots := []*TokenTest{s.Near, s.Starts, s.Contains}
	for _, kind := range kinds {
		if kind.ListTokenTests != nil {
			roots = append(roots, kind.ListTokenTests(s)...)
		}
	}
	roots = slices.Concat(roots, listElementPointers(s.Before), listElementPointers(s.After))

	var tests []*TokenTest
	for _, test := range roots {
		for ; test != nil; test = test.Not {
			tests = append(tests, test)
		}
	}
	return tests
}

func listElementPointers[T any](elements []T) []*T {
	pointers := make([]*T, len(elements))
	for i := range elements {
		pointers[i] = &elements[i]
	}
	return pointers
}

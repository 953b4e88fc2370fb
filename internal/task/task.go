// Package task parses, validates, compiles and serializes task files.
//
// Every error in a task file is an *Error with the path, the line and the fix.
//
//	parsed, err := task.LoadTask("task.yaml")
//	compiled, err := parsed.Compile(tokenize.NewAnalyzer(), nil)
package task

import (
	"cmp"

	"go.yaml.in/yaml/v3"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/stages"
	"github.com/weakstream/weakstream/tokenize"
)

// A Task is the contents of a task file. docs/task-file.md describes the keys.
type Task struct {
	Name         string             `yaml:"name,omitempty"`
	Input        Input              `yaml:"input,omitempty"`
	ClassGroups  LabelGroups        `yaml:"classes,omitempty"`
	IsMultiLabel bool               `yaml:"multi_label,omitempty"`
	EntityGroups LabelGroups        `yaml:"entities,omitempty"`
	ClassPrior   map[string]float64 `yaml:"class_prior,omitempty"`
	DefaultClass string             `yaml:"default_class,omitempty"`
	LFs          []label.Spec       `yaml:"lfs"`
	Model        Model              `yaml:"model,omitempty"`
	Output       Output             `yaml:"output,omitempty"`

	// Classes are the leaves of ClassGroups, and Parents its groups.
	Classes []string      `yaml:"-"`
	Parents label.Parents `yaml:"-"`
	// Entities and EntityLayers are derived from EntityGroups.
	Entities     []string           `yaml:"-"`
	EntityLayers label.EntityLayers `yaml:"-"`

	path          string
	isStored      bool // the task is from a model file
	root          *yaml.Node
	readGazetteer func(path string) (string, error)
}

// Input selects the fields of a record, by field path, and the unit of classification.
type Input struct {
	Text   label.Strings `yaml:"text,omitempty"`
	ID     string        `yaml:"id,omitempty"`
	Tokens string        `yaml:"tokens,omitempty"`
	POS    string        `yaml:"pos,omitempty"`
	Unit   string        `yaml:"unit,omitempty"`
	Pair   []string      `yaml:"pair,omitempty"`
	Where  string        `yaml:"where,omitempty"`
}

// IsSentenceLevel reports whether each sentence is classified separately.
func (in Input) IsSentenceLevel() bool { return in.Unit == "sentence" }

// Model selects the label models and their settings. An empty name selects the default.
type Model struct {
	Classes        string             `yaml:"classes,omitempty"`
	Spans          string             `yaml:"spans,omitempty"`
	Encoder        string             `yaml:"encoder,omitempty"`
	EncoderLayers  *int               `yaml:"encoder_layers,omitempty"`
	EncoderPrefix  *string            `yaml:"encoder_prefix,omitempty"`
	TokenVectors   *bool              `yaml:"token_vectors,omitempty"`
	MinConfidence  float64            `yaml:"min_confidence,omitempty"`
	Thresholds     map[string]float64 `yaml:"thresholds,omitempty"`
	infer.Settings `yaml:",inline"`
}

// UsesTokenVectors reports whether the span model may read the encoder.
func (m Model) UsesTokenVectors() bool {
	return m.Encoder != NoEncoder && (m.TokenVectors == nil || *m.TokenVectors)
}

// NoEncoder is the value of model.encoder that disables the encoder.
const NoEncoder = "none"

// Output selects the optional contents of each result.
type Output struct {
	Fields      label.Strings       `yaml:"fields,omitempty"`
	Text        *bool               `yaml:"text,omitempty"`
	Offsets     tokenize.OffsetUnit `yaml:"offsets,omitempty"`
	Likelihoods bool                `yaml:"likelihoods,omitempty"`
	Marginals   bool                `yaml:"marginals,omitempty"`
	MergeInto   string              `yaml:"merge_into,omitempty"`
	Redact      label.Strings       `yaml:"redact,omitempty"`
	TopK        int                 `yaml:"top_k,omitempty"`
}

// GetOffsetUnit returns the unit of offsets.
func (o Output) GetOffsetUnit() tokenize.OffsetUnit { return cmp.Or(o.Offsets, tokenize.Chars) }

// HasText reports whether results include the record's text.
func (o Output) HasText() bool { return o.Text == nil || *o.Text }

// GetClassPrior returns class_prior in the order of the classes, scaled to sum to 1, or nil.
func (t *Task) GetClassPrior() []float64 {
	if t.ClassPrior == nil {
		return nil
	}
	var prior []float64
	for _, class := range t.Classes {
		prior = append(prior, t.ClassPrior[class])
	}
	return infer.NormalizeWeights(prior)
}

// GetLabelConfig returns the configuration common to all LFs of the task.
func (t *Task) GetLabelConfig() label.Config {
	return label.Config{
		Classes: t.Classes, Parents: t.Parents, IsMultiLabel: t.IsMultiLabel,
		Entities: t.Entities, EntityLayers: t.EntityLayers, DefaultClass: t.DefaultClass, IsSentenceLevel: t.Input.IsSentenceLevel(),
		HasGivenTokens: t.Input.Tokens != "", HasGivenPOSTags: t.Input.POS != "", HasPairs: t.Input.Pair != nil, OffsetUnit: t.Output.GetOffsetUnit(),
	}
}

// GetFieldPaths returns the input field paths, with the defaults applied.
func (t *Task) GetFieldPaths() stages.FieldPaths {
	input := t.Input
	paths := stages.FieldPaths{Text: input.Text, ID: cmp.Or(input.ID, "id"), Tokens: input.Tokens, POS: input.POS, Pair: input.Pair}
	if len(paths.Text) == 0 {
		paths.Text = []string{"text"}
	}
	return paths
}

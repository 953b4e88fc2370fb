package model

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/model/modelfile"
	"github.com/weakstream/weakstream/label"
	"github.com/weakstream/weakstream/tokenize"
)

// The blobs of a model file, besides those of the task. Their JSON is encoded by encoding/json v1, whose
// omitempty semantics and key order the model id depends on.
const (
	classesBlob   = "classes.json"
	spansBlob     = "spans.json"
	hierarchyBlob = "hierarchy.json"
	baselineBlob  = "baseline.json"
)

// SerializeModel returns the model file of a fitted model. It completes the manifest with the tokenizer and
// tagger versions, and omits the encoder if no model reads it.
func (m *Model) SerializeModel() (*modelfile.File, error) {
	blobs, err := m.Task.SerializeTask()
	if err != nil {
		return nil, err
	}
	values := map[string]any{classesBlob: m.Scorer.Classifier, spansBlob: m.Scorer.SpanModel, baselineBlob: m.Baseline}
	if m.Scorer.Hierarchy != nil {
		values[hierarchyBlob] = m.Scorer.Hierarchy
	}
	for name, value := range values {
		if value == nil {
			continue
		}
		data, err := json.Marshal(value) // rejects NaN and infinities
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		blobs[name] = string(data)
	}
	manifest := m.Manifest
	manifest.Tokenizer = tokenize.Version
	if !m.Scorer.RequiresVectors() && !m.Scorer.RequiresTokenVectors() {
		manifest.Encoder = nil
	}
	if m.Task.LFSet.GetRequiredFeatures().HasAny(label.POSTagsFeature) || m.Task.LFSet.MayReadUndeclaredFeatures() {
		manifest.Tagger = tokenize.TaggerVersion
	}
	return modelfile.NewFile(manifest, blobs)
}

// deserializeWeights sets the scorer and the baseline of a model whose task is set.
func (m *Model) deserializeWeights(file *modelfile.File) (err error) {
	schema := m.Task.GetSchema()
	if file.Manifest.Encoder != nil {
		schema.DimensionCount = file.Manifest.Encoder.Dimensions
	}
	if m.tokenEncoders != nil {
		schema.TokenEncoders = &infer.TokenEncoders{Main: m.tokenEncoders[0], Static: m.tokenEncoders[1]}
	}
	m.Scorer = NewScorer(m.Task, nil, nil)
	var classErr, spanErr error
	if len(schema.Classes) > 0 {
		m.Scorer.Classifier, classErr = deserializeModel[infer.Classifier](file, classesBlob, GetClassFamilies(m.Task.Task), file.Manifest.Classes, schema)
	}
	if m.Scorer.Hierarchy != nil {
		classErr = cmp.Or(classErr, deserializeBlob(file, hierarchyBlob, m.Scorer.Hierarchy, schema))
	}
	if len(schema.Entities) > 0 {
		m.Scorer.SpanModel, spanErr = deserializeModel[infer.SpanModel](file, spansBlob, SpanFamilies, file.Manifest.Spans, schema)
	}
	return cmp.Or(classErr, spanErr, deserializeBlob(file, baselineBlob, &m.Baseline, schema))
}

func deserializeModel[M infer.Model](file *modelfile.File, blobName string, families FamilyTable, familyName string, schema infer.Schema) (M, error) {
	var zero M
	family, err := families.FindFamily(familyName)
	if err != nil {
		return zero, fmt.Errorf("%s: this version of weakstream has no model %q", blobName, familyName)
	}
	if blobName == spansBlob {
		family = infer.NewLayeredFamily(family, schema)
	}
	model := family.NewModel().(M)
	return model, deserializeBlob(file, blobName, model, schema)
}

func deserializeBlob(file *modelfile.File, name string, target interface{ InitModel(infer.Schema) error }, schema infer.Schema) error {
	data, err := file.GetBlob(name)
	if err != nil {
		return err
	}
	if err = json.Unmarshal([]byte(data), target); err == nil {
		err = target.InitModel(schema)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

package explain

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/model"
	"github.com/weakstream/weakstream/stages"
)

// A Serializer writes a model's result with the additional key "explanation".
type Serializer struct {
	model  *model.Model
	result stages.Serializer
}

// NewSerializer returns the serializer for a model's results.
func NewSerializer(labelModel *model.Model) *Serializer {
	return &Serializer{labelModel, stages.NewResultSerializer(labelModel.GetOutputSchema())}
}

// AppendOutput implements stages.Serializer.
func (s *Serializer) AppendOutput(dst []byte, record *stages.Record) ([]byte, error) {
	explanation := BuildExplanation(s.model.Task, s.model.Scorer, record)
	if !s.model.Task.Output.HasText() {
		for _, attribution := range slices.Concat([]*Attribution{explanation.Attribution}, explanation.Labels, explanation.Sentences, explanation.Tokens) {
			attribution.removeText()
		}
	}
	encoded, err := json.Marshal(explanation)
	if err != nil {
		return nil, err
	}
	if dst, err = s.result.AppendOutput(dst, record); err != nil {
		return nil, err
	}
	return fmt.Appendf(dst[:len(dst)-1], `,"explanation":%s}`, stages.EscapeControlCharacters(encoded)), nil
}

// removeText removes all record text, and merges the words into one unnamed part. a may be nil.
func (a *Attribution) removeText() {
	if a == nil {
		return
	}
	parts := a.Parts
	a.Text = ""
	a.Parts = []Part{}
	for _, part := range parts {
		if part.Kind == infer.WordContribution {
			a.getOrAddPart(part.Kind, "").Weight += part.Weight
			continue
		}
		part.Matches = nil
		a.Parts = append(a.Parts, part)
	}
}

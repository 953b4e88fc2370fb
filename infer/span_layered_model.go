package infer

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/weakstream/weakstream/label"
)

// A LayeredSpanModel has an independent model of one family for each entity layer.
type LayeredSpanModel struct {
	Models []SpanModel `json:"layers"`
	layers []SpanLayer
}

// NewLayeredFamily returns the span family for schema: family itself, or one that applies it to each entity layer.
func NewLayeredFamily(family Family, schema Schema) Family {
	if schema.EntityLayers == nil {
		return family
	}
	layered := family
	layered.NewModel = func() Model {
		model := &LayeredSpanModel{}
		for range schema.EntityLayers {
			model.Models = append(model.Models, family.NewModel().(SpanModel))
		}
		return model
	}
	layered.FitModel = func(ctx context.Context, set *TrainingSet) (Model, error) {
		model := &LayeredSpanModel{layers: set.ListSpanLayers()}
		for _, layer := range model.layers {
			layerSet := layer.selectTrainingSet(set)
			fitted, err := family.FitModel(ctx, layerSet)
			if err != nil {
				return nil, fmt.Errorf("layer %s: %w", layer.Name, err)
			}
			model.Models = append(model.Models, fitted.(SpanModel))
			for _, note := range layerSet.Notes {
				set.AddNote("layer %s: %s", layer.Name, note)
			}
		}
		return model, nil
	}
	return layered
}

// UnmarshalJSON decodes each layer into the empty model that Family.NewModel created for it.
func (m *LayeredSpanModel) UnmarshalJSON(data []byte) error {
	var stored struct {
		Layers []json.RawMessage `json:"layers"`
	}
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	err := CheckLength("layers", len(stored.Layers), len(m.Models), "entity layer count")
	for i := 0; err == nil && i < len(m.Models); i++ {
		err = json.Unmarshal(stored.Layers[i], m.Models[i])
	}
	return err
}

// InitModel implements Model.
func (m *LayeredSpanModel) InitModel(schema Schema) error {
	m.layers = schema.ListSpanLayers()
	for i, layer := range m.layers {
		if err := m.Models[i].InitModel(layer.Schema); err != nil {
			return fmt.Errorf("layers[%d]: %w", i, err)
		}
	}
	return nil
}

// GetRequiredFeatures implements Model.
func (m *LayeredSpanModel) GetRequiredFeatures() (features label.Features) {
	for _, model := range m.Models {
		features |= model.GetRequiredFeatures()
	}
	return features
}

// PredictSpans implements SpanModel. It applies the authoritative votes, which compete only within a layer.
func (m *LayeredSpanModel) PredictSpans(example *Example) (prediction SpanPrediction) {
	for i, model := range m.Models {
		layerExample := m.layers[i].SelectExample(example)
		m.layers[i].addPrediction(&prediction, layerExample, model.PredictSpans(layerExample))
	}
	return prediction
}

func (l *SpanLayer) addPrediction(prediction *SpanPrediction, layerExample *Example, layerPrediction SpanPrediction) {
	layerPrediction = l.Schema.ApplyAuthoritativeSpans(layerExample, layerPrediction)
	prediction.Layers = append(prediction.Layers, layerPrediction)
	for _, span := range layerPrediction.Spans {
		span.Label += l.Start
		prediction.Spans = append(prediction.Spans, span)
	}
}

// PredictSpanBatch implements BatchSpanModel, which the models of the layers must implement.
func (m *LayeredSpanModel) PredictSpanBatch(ctx context.Context, examples []*Example) ([]SpanPrediction, error) {
	predictions := make([]SpanPrediction, len(examples))
	for i, model := range m.Models {
		layerExamples := make([]*Example, len(examples))
		for j, example := range examples {
			layerExamples[j] = m.layers[i].SelectExample(example)
		}
		layerPredictions, err := model.(BatchSpanModel).PredictSpanBatch(ctx, layerExamples)
		if err != nil {
			return nil, err
		}
		for j := range examples {
			m.layers[i].addPrediction(&predictions[j], layerExamples[j], layerPredictions[j])
		}
	}
	return predictions, nil
}

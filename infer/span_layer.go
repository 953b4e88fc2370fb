package infer

import (
	"slices"

	"github.com/weakstream/weakstream/label"
)

// A SpanLayer is one entity layer as a separate task, in which the layer's entities are numbered from 1.
type SpanLayer struct {
	label.EntityLayer
	Schema Schema
}

// ListSpanLayers returns at least one layer. LF indexes are unchanged, and the LFs of other layers are not span-level.
func (s Schema) ListSpanLayers() (layers []SpanLayer) {
	for _, layer := range s.EntityLayers.ListLayers(len(s.Entities)) {
		schema := s
		schema.Entities, schema.EntityLayers = s.Entities[layer.Start:layer.End], nil
		schema.LFs, schema.FitLFs = selectLayerLFs(s.LFs, schema.Entities), selectLayerLFs(s.FitLFs, schema.Entities)
		layers = append(layers, SpanLayer{layer, schema})
	}
	return layers
}

func selectLayerLFs(lfs []label.LF, entities []string) []label.LF {
	lfs = slices.Clone(lfs)
	for i, lf := range lfs {
		lfs[i].IsSpanLevel = lf.IsSpanLevel && (lf.Label == "" || lf.Label == label.OutsideLabel || slices.Contains(entities, lf.Label))
	}
	return lfs
}

// SelectExample returns a copy of example with the layer's span votes.
func (l *SpanLayer) SelectExample(example *Example) *Example {
	selected := *example
	selected.Spans = l.selectVotes(example.Spans)
	if example.Fit != nil {
		selected.Fit = new(*example.Fit)
		selected.Fit.Spans = l.selectVotes(example.Fit.Spans)
	}
	return &selected
}

func (l *SpanLayer) selectVotes(votes []label.SpanVote) (selected []label.SpanVote) {
	for _, vote := range votes {
		if l.ContainsLabel(vote.Label) {
			vote.Label = max(0, vote.Label-l.Start)
			selected = append(selected, vote)
		}
	}
	return selected
}

// selectTrainingSet returns a copy of set with the layer's votes and gold spans, and without notes.
func (l *SpanLayer) selectTrainingSet(set *TrainingSet) *TrainingSet {
	selected := *set
	selected.Schema, selected.Examples, selected.Gold, selected.Notes = l.Schema, make([]Example, len(set.Examples)), nil, nil
	for i := range set.Examples {
		selected.Examples[i] = *l.SelectExample(&set.Examples[i])
	}
	for _, gold := range set.Gold {
		var spans []Span
		for _, span := range gold.GoldSpans {
			if l.ContainsLabel(span.Label) {
				span.Label -= l.Start
				spans = append(spans, span)
			}
		}
		selected.Gold = append(selected.Gold, NewGoldSpanExample(l.SelectExample(&gold.Example), spans))
	}
	return &selected
}

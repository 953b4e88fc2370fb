package label

import "slices"

// An EntityLayer is a group of entities whose spans are disjoint: Config.Entities[Start:End].
type EntityLayer struct {
	Name       string
	Start, End int
}

// EntityLayers partition the entities, in order. Spans of different layers can overlap. It is nil if there is only one layer.
type EntityLayers []EntityLayer

// ContainsLabel reports whether a SpanVote.Label is O or one of the layer's entities.
func (l EntityLayer) ContainsLabel(spanLabel int) bool {
	return spanLabel == 0 || l.Start < spanLabel && spanLabel <= l.End
}

// ListLayers returns the layers, or one unnamed layer with all entityCount entities.
func (l EntityLayers) ListLayers(entityCount int) []EntityLayer {
	if l == nil {
		return []EntityLayer{{End: entityCount}}
	}
	return l
}

// FindLayer returns the index of the layer of a SpanVote.Label. It is 0 for O.
func (l EntityLayers) FindLayer(spanLabel int) int {
	return max(0, slices.IndexFunc(l, func(layer EntityLayer) bool { return layer.ContainsLabel(spanLabel) }))
}

// shareLayer reports whether two span labels are in one layer. O is in every layer.
func (l EntityLayers) shareLayer(a, b int) bool {
	return l == nil || min(a, b) == 0 || l.FindLayer(a) == l.FindLayer(b)
}

// findPreviousEnd returns the end of the last of votes that vote must not overlap, or 0: an LF has at most one
// vote per token and layer.
func (l EntityLayers) findPreviousEnd(votes []SpanVote, vote SpanVote) int {
	for _, previous := range slices.Backward(votes) {
		if previous.LF != vote.LF {
			break
		}
		if l.shareLayer(previous.Label, vote.Label) {
			return previous.End
		}
	}
	return 0
}

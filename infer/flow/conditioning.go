package flow

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// A conditioning encodes an LF as input to the flow.
type conditioning struct {
	// Offset is subtracted from the projected vector, which is first zero-padded to the same length.
	Offset infer.Floats `json:"offset"`
	// Condition is an additional input of every coupling.
	Condition infer.Floats `json:"condition"`
}

func (f *realNVP) newConditioning() conditioning {
	return conditioning{Offset: make(infer.Floats, f.getWidth()), Condition: make(infer.Floats, f.ConditionWidth)}
}

// checkConditionings returns an error that starts with name if a conditioning does not match the shape of the flow.
func (f *realNVP) checkConditionings(name string, conditionings []conditioning) error {
	for i, element := range conditionings {
		if err := cmp.Or(
			infer.CheckLength("offset", len(element.Offset), f.getWidth(), "sum of flow.halves"),
			infer.CheckLength("condition", len(element.Condition), f.ConditionWidth, "flow.condition_width"),
		); err != nil {
			return fmt.Errorf("%s[%d].%w", name, i, err)
		}
	}
	return nil
}

func (c conditioning) addScaled(weight float64, other conditioning) {
	vec.AddScaledVector(c.Offset, float32(weight), other.Offset)
	vec.AddScaledVector(c.Condition, float32(weight), other.Condition)
}

// buildPoint overwrites point with the flow's input for a projected vector.
func (c conditioning) buildPoint(point, projected []float32) {
	clear(point[copy(point, projected):])
	vec.AddScaledVector(point, -1, c.Offset)
}

// A densityScorer computes the log density of one vector under each of a fixed list of conditionings.
type densityScorer struct {
	model         *Model
	conditionings []conditioning
	batchPool     sync.Pool
}

func (m *Model) newDensityScorer(conditionings []conditioning) *densityScorer {
	return &densityScorer{model: m, conditionings: conditionings, batchPool: sync.Pool{New: func() any { return m.Flow.newBatch(len(conditionings)) }}}
}

func (s *densityScorer) computeLogDensities(vector []float32) []float64 {
	flow, projection := &s.model.Flow, &s.model.Projection
	projected := make([]float32, projection.GetOutputCount())
	projection.ComputeOutputs(projected, vec.NewMatrix(vector, len(vector)))
	points := s.batchPool.Get().(*batch)
	defer s.batchPool.Put(points)
	point := make([]float32, flow.getWidth())
	for row, element := range s.conditionings {
		element.buildPoint(point, projected)
		flow.setRow(points, row, point, element.Condition)
	}
	logDensities := make([]float64, len(s.conditionings))
	flow.computeLogDensities(logDensities, points)
	return logDensities
}

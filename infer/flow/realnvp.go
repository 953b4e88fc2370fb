package flow

import (
	"cmp"
	"fmt"
	"math"

	"github.com/weakstream/weakstream/infer"
	"github.com/weakstream/weakstream/infer/nn"
	"github.com/weakstream/weakstream/internal/base/vec"
)

// A realNVP is an invertible map from points to a standard normal distribution. A point is stored as two
// halves. Coupling i scales and shifts half 1-i%2 by functions of half i%2.
type realNVP struct {
	HalfWidths [2]int `json:"halves"`
	// ConditionWidth is the length of the condition vector, an additional input of every coupling. It may be 0.
	ConditionWidth int        `json:"condition_width"`
	IsShiftBounded bool       `json:"bounded_shift"`
	Couplings      []coupling `json:"couplings"`
}

// A coupling has either one hidden layer common to LogScale and Shift, or one for each.
type coupling struct {
	Hidden   []nn.Dense `json:"hidden"`
	LogScale nn.Dense   `json:"log_scale"`
	Shift    nn.Dense   `json:"shift"`
}

func (f *realNVP) getWidth() int { return f.HalfWidths[0] + f.HalfWidths[1] }

func (f *realNVP) checkShape() error {
	if f.HalfWidths[0] <= 0 || f.HalfWidths[1] <= 0 {
		return fmt.Errorf("flow.halves is %v, expected two positive widths", f.HalfWidths)
	}
	if f.ConditionWidth < 0 {
		return fmt.Errorf("flow.condition_width is %d, expected at least 0", f.ConditionWidth)
	}
	for i := range f.Couplings {
		if err := f.Couplings[i].checkShape(f.HalfWidths[i%2]+f.ConditionWidth, f.HalfWidths[1-i%2]); err != nil {
			return fmt.Errorf("flow.couplings[%d].%w", i, err)
		}
	}
	return nil
}

func (c *coupling) checkShape(inputCount, outputCount int) error {
	if len(c.Hidden) < 1 || len(c.Hidden) > 2 {
		return fmt.Errorf("hidden has length %d, expected 1 or 2", len(c.Hidden))
	}
	for i, hidden := range c.Hidden {
		if err := cmp.Or(
			hidden.CheckShape(fmt.Sprintf("hidden[%d]", i), inputCount),
			infer.CheckLength("log_scale.bias", c.LogScale.GetOutputCount(), outputCount, "width of the transformed half"),
			infer.CheckLength("shift.bias", c.Shift.GetOutputCount(), outputCount, "width of the transformed half"),
			c.LogScale.CheckShape("log_scale", hidden.GetOutputCount()),
			c.Shift.CheckShape("shift", hidden.GetOutputCount()),
		); err != nil {
			return err
		}
	}
	return nil
}

// A batch contains the input rows of a flow, and the scratch buffers for transforming them.
type batch struct {
	halves          [2][]float32
	conditions      []float32
	logDeterminants []float64

	hidden, logScale, shift []float32
}

func (f *realNVP) newBatch(rowCount int) *batch {
	maxHiddenWidth := 0
	for i := range f.Couplings {
		maxHiddenWidth = max(maxHiddenWidth, f.Couplings[i].Hidden[0].GetOutputCount())
	}
	maxHalfWidth := max(f.HalfWidths[0], f.HalfWidths[1])
	newBuffer := func(width int) []float32 { return make([]float32, rowCount*width) }
	return &batch{
		halves:          [2][]float32{newBuffer(f.HalfWidths[0]), newBuffer(f.HalfWidths[1])},
		conditions:      newBuffer(f.ConditionWidth),
		logDeterminants: make([]float64, rowCount),
		hidden:          newBuffer(maxHiddenWidth),
		logScale:        newBuffer(maxHalfWidth),
		shift:           newBuffer(maxHalfWidth),
	}
}

// setRow copies point and condition into one row of points.
func (f *realNVP) setRow(points *batch, row int, point, condition []float32) {
	copy(points.halves[0][row*f.HalfWidths[0]:], point[:f.HalfWidths[0]])
	copy(points.halves[1][row*f.HalfWidths[1]:], point[f.HalfWidths[0]:])
	copy(points.conditions[row*f.ConditionWidth:], condition)
}

// computeAffineParameters returns the log scale and shift of the coupling at index. They depend only on the
// half that it does not transform and on the conditions, and alias the scratch buffers of points.
func (f *realNVP) computeAffineParameters(index int, points *batch) (logScale, shift []float32) {
	layers := &f.Couplings[index]
	inputWidth := f.HalfWidths[index%2]
	var hidden vec.Matrix
	computeHidden := func(layer *nn.Dense) {
		hidden = vec.NewMatrix(points.hidden[:len(points.logDeterminants)*layer.GetOutputCount()], layer.GetOutputCount())
		layer.ComputeOutputs(hidden.Data, vec.NewMatrix(points.halves[index%2], inputWidth))
		if f.ConditionWidth > 0 {
			layer.AddPartialOutputs(hidden.Data, vec.NewMatrix(points.conditions, f.ConditionWidth), inputWidth)
		}
		vec.ApplyLeakyReLU(hidden.Data)
	}
	outputLength := len(points.halves[1-index%2])
	logScale, shift = points.logScale[:outputLength], points.shift[:outputLength]
	computeHidden(&layers.Hidden[0])
	layers.LogScale.ComputeOutputs(logScale, hidden)
	vec.ApplyTanh(logScale)
	if len(layers.Hidden) > 1 {
		computeHidden(&layers.Hidden[1])
	}
	layers.Shift.ComputeOutputs(shift, hidden)
	if f.IsShiftBounded {
		vec.ApplyTanh(shift)
	}
	return logScale, shift
}

// transformBatch maps points to the latent space in place, and sets the log-determinant of each row's Jacobian.
func (f *realNVP) transformBatch(points *batch) {
	clear(points.logDeterminants)
	for i := range f.Couplings {
		logScale, shift := f.computeAffineParameters(i, points)
		half, width := points.halves[1-i%2], f.HalfWidths[1-i%2]
		for row := range points.logDeterminants {
			sum := float32(0)
			for _, value := range logScale[row*width:][:width] {
				sum += value
			}
			points.logDeterminants[row] += float64(sum)
		}
		scale := logScale
		vec.ComputeExp(scale, logScale)
		for j, x := range half {
			half[j] = x*scale[j] + shift[j]
		}
	}
}

// computeLogDensities writes the log density of each row to dst. It overwrites points.
func (f *realNVP) computeLogDensities(dst []float64, points *batch) {
	f.transformBatch(points)
	for row, logDeterminant := range points.logDeterminants {
		squaredNorm := float32(0)
		for half, width := range f.HalfWidths {
			for _, z := range points.halves[half][row*width:][:width] {
				squaredNorm += z * z
			}
		}
		dst[row] = logDeterminant - (float64(squaredNorm)+float64(f.getWidth())*math.Log(2*math.Pi))/2
	}
}
